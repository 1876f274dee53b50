"""Runs the `look` network, on boxes in a scene and on views."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ....core.arrays import Array
from ....core.pyramid import Pyramid
from ...model.embeddings import PATCH_LENGTH, TURNS_RAD, Embedding
from ...model.portraits import Portrait
from ...model.views import View
from ...networks.pretrained import graph_file, is_available, pretrained
from .windows import WINDOW_PX, scene_window, view_window, window_from_scene

_BATCH = 4  # larger ones fall out of the processor's cache


@dataclass(frozen=True, slots=True)
class Look:
    """At the thing in the middle of a window. See `Embedding`."""

    gist: Array
    kind: Array
    key: Array
    shares: Array
    patches: Array
    wholeness: float  # log odds that the window suits one whole thing
    box_xyxy: Array  # round that thing, in the scene


def can_look() -> bool:
    return is_available("look") and is_available("cells")


def look_at(pyramid: Pyramid, boxes_xyxy: Sequence[Array]) -> list[Look]:
    if not len(boxes_xyxy):
        return []
    gists, kinds, keys, shares, patches, fits = _run([scene_window(pyramid, box) for box in boxes_xyxy])
    looks = []
    for row, box in enumerate(boxes_xyxy):
        from_scene = window_from_scene(box)
        fitted = ((fits[row, 1:] + 0.5) * WINDOW_PX - np.tile(from_scene[:2, 2], 2)) / from_scene[0, 0]
        fitted[2:] = np.maximum(fitted[2:], fitted[:2] + 1)
        looks.append(Look(gists[row], kinds[row], keys[row], shares[row], patches[row], float(fits[row, 0]), fitted))
    return looks


def lacks_embedding(view: View) -> bool:
    """Whether it has none or an outdated one, and there are weights to make one."""
    return view.entry.fingerprint != _fingerprint() and can_look()


def embedding_of(portrait: Portrait) -> Embedding:
    colours, mask = portrait.unpacked(in_grey=False)
    cutout = np.dstack([colours, 255 * mask])
    *rows, patches, _ = _run([view_window(cutout, angle_rad) for angle_rad in TURNS_RAD])
    rows = [*(one.astype(np.float16) for one in rows), np.rint(PATCH_LENGTH * patches).astype(np.int8)]
    return Embedding(_fingerprint(), *rows)


def _run(windows: list[Array]) -> list[Array]:
    network, stack = pretrained("look"), np.array(windows, np.float32)
    assert network is not None
    batches = [network(stack[start : start + _BATCH]) for start in range(0, len(stack), _BATCH)]
    gists, kinds, keys, covers, patches, fits = map(np.concatenate, zip(*batches, strict=True))
    return [gists, kinds, keys, 0.5 + 0.5 * np.tanh(covers / 2), patches, fits]


@cache
def _fingerprint() -> int:
    return zlib.crc32(graph_file("look").read_bytes())
