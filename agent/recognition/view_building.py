"""Makes a view from its exemplar."""

from dataclasses import replace
from functools import cache

import numpy as np

from ..model.features import Features, join_features
from ..model.portraits import Portrait
from ..model.symmetry import symmetry_of
from ..model.templates import build_template, unit_frame
from ..model.views import Exemplar, View
from ..networks.dense import shipped_network
from .parts import find_grey_parts, find_parts
from .solids.looks import with_embedding

_RECIPE = 5  # raise it with any change to parts or templates, so that stored features are rebuilt


def build_view(exemplar: Exemplar) -> View:
    view = bare_view(exemplar)
    shown = exemplar.cutout, view.unit_from_object @ exemplar.object_from_cutout
    parts, grey_parts = (
        Features(one.keypoints, one.descriptors.astype(np.float16))
        for one in (find_parts(*shown), find_grey_parts(*shown))
    )
    return with_embedding(replace(view, parts=parts, grey_parts=grey_parts, symmetry=symmetry_of(*shown)))


def bare_view(exemplar: Exemplar) -> View:
    """Without parts it can be verified but not searched for, and takes a tenth of the time to make."""
    unit_from_cutout = unit_frame((exemplar.cutout[..., 3] > 127).astype(np.uint8))
    return View(
        join_features([]),
        join_features([]),
        build_template(exemplar.cutout, unit_from_cutout, outlined=exemplar.outlined),
        Portrait.of(exemplar.cutout, unit_from_cutout),
        exemplar.box_wh,
        unit_from_cutout @ np.linalg.inv(exemplar.object_from_cutout),
    )


@cache
def feature_version() -> str:
    """Views built under another version cannot be compared with today's features."""
    return f"{_RECIPE}-{shipped_network('key').fingerprint()}"
