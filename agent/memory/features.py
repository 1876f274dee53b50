"""A view's features as bytes. They are a cache: the stored pixels can always rebuild them.

Its entry comes first, behind its own length and checksum, so that a large memory opens without reading the rest.
"""

import struct
import zlib
from collections.abc import Callable, Iterable

import msgspec
import numpy as np

from ...core.arrays import Array
from ..model.embeddings import Embedding
from ..model.features import Features, Filed
from ..model.portraits import Portrait
from ..model.templates import Template
from ..model.views import Body, Entry, View

HEADER = struct.Struct("<II")

_DECODER = msgspec.msgpack.Decoder(list[tuple[str, tuple[int, ...], memoryview]])


def encode_view(view: View) -> bytes:
    entry, template, embedding = view.entry, view.template, view.embedding
    counts = np.array([view.symmetry, entry.colour_count, entry.fingerprint])
    filed = entry.parts.codes, entry.parts.leaves, entry.keys.codes, entry.keys.leaves
    head = _packed([view.unit_from_object, counts, entry.keypoints, *filed, entry.gists, entry.kinds])
    body = _packed(
        [
            *(view.parts.descriptors, view.grey_parts.descriptors, view.portrait.jpeg, view.portrait.from_unit),
            *(template.cells, template.stage_ends, template.outline, template.hull),
            *((embedding.keys, embedding.shares, embedding.patches) if embedding else ()),
        ]
    )
    return HEADER.pack(len(head), zlib.crc32(head)) + head + body


def decode_view(encoded: bytes, box_wh: tuple[int, int]) -> View:
    length, _ = HEADER.unpack_from(encoded)
    head = memoryview(encoded)[HEADER.size : HEADER.size + length]
    return decode_entry(head, box_wh, lambda entry: decode_body(encoded, entry))


def decode_entry(
    head: bytes | memoryview, box_wh: tuple[int, int], body_for: Callable[[Entry], Body | Callable[[], Body]]
) -> View:
    unit_from_object, counts, keypoints, *filed, gists, kinds = _unpacked(head)
    symmetry, colour_count, fingerprint = counts.tolist()
    entry = Entry(keypoints, Filed(*filed[:2]), colour_count, fingerprint, Filed(*filed[2:]), gists, kinds)
    return View(entry, body_for(entry), box_wh, unit_from_object, symmetry)


def decode_body(encoded: bytes, entry: Entry) -> Body:
    arrays, count = _unpacked(memoryview(encoded)[HEADER.size + HEADER.unpack_from(encoded)[0] :]), entry.colour_count
    parts, grey_parts = Features(entry.keypoints[:count], arrays[0]), Features(entry.keypoints[count:], arrays[1])
    embedding = Embedding(entry.fingerprint, entry.gists, entry.kinds, *arrays[8:]) if arrays[8:] else None
    return Body(parts, grey_parts, Template(*arrays[4:8]), Portrait(*arrays[2:4]), embedding)


def _packed(arrays: Iterable[Array]) -> bytes:
    return msgspec.msgpack.encode([(array.dtype.str, array.shape, array.tobytes()) for array in arrays])


def _unpacked(packed: bytes | memoryview) -> list[Array]:
    return [np.ndarray(shape, kind, content).copy() for kind, shape, content in _DECODER.decode(packed)]
