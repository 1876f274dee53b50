"""Makes a view from its exemplar."""

from dataclasses import replace
from functools import cache

import numpy as np

from ..model.embeddings import Embedding
from ..model.features import DESCRIPTOR_SIZE, Features, join_features
from ..model.portraits import Portrait
from ..model.symmetry import symmetry_of
from ..model.templates import build_template, unit_frame
from ..model.views import Body, Entry, Exemplar, View
from ..networks.dense import shipped_network
from .index import filed
from .parts import find_grey_parts, find_parts
from .solids.looks import can_look, embedding_of, lacks_embedding

_RECIPE = 6  # raise it with any change to parts or templates, so that stored features are rebuilt


def build_view(exemplar: Exemplar) -> View:
    view = bare_view(exemplar)
    shown = exemplar.cutout, view.unit_from_object @ exemplar.object_from_cutout
    parts, grey_parts = (
        Features(one.keypoints, one.descriptors.astype(np.float16))
        for one in (find_parts(*shown), find_grey_parts(*shown))
    )
    body = Body(parts, grey_parts, view.template, view.portrait, embedding_of(view.portrait) if can_look() else None)
    return replace(view, entry=entry_for(body), source=body, symmetry=symmetry_of(*shown))


def bare_view(exemplar: Exemplar) -> View:
    """Without parts it can be verified but not searched for, and takes a tenth of the time to make."""
    unit_from_cutout = unit_frame((exemplar.cutout[..., 3] > 127).astype(np.uint8))
    template = build_template(exemplar.cutout, unit_from_cutout, outlined=exemplar.outlined)
    body = Body(join_features([]), join_features([]), template, Portrait.of(exemplar.cutout, unit_from_cutout))
    return View(entry_for(body), body, exemplar.box_wh, unit_from_cutout @ np.linalg.inv(exemplar.object_from_cutout))


def with_embedding(view: View) -> View:
    """The same view, if its embedding is up to date or there are no weights to make one."""
    if not lacks_embedding(view):
        return view
    body = replace(view.body, embedding=embedding_of(view.portrait))
    return replace(view, entry=entry_for(body), source=body)


def entry_for(body: Body) -> Entry:
    parts, nothing = join_features([body.parts, body.grey_parts]), np.empty((0, DESCRIPTOR_SIZE), np.float16)
    own = body.embedding or Embedding(0, *[nothing] * 5)
    return Entry(
        parts.keypoints,
        filed(parts.descriptors),
        len(body.parts),
        own.fingerprint,
        filed(own.keys),
        own.gists,
        own.kinds,
    )


@cache
def feature_version() -> str:
    """Views built under another version cannot be compared with today's features."""
    return f"{_RECIPE}-{shipped_network('key').fingerprint()}-{shipped_network('vocabulary').fingerprint()}"
