"""A view: one picture of an object, reduced to what recognition needs."""

import os
import time
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from ...core.arrays import Array
from ..networks.dense import shipped_network
from ..recognition.keypoints import Features, join_features
from ..recognition.parts import find_grey_parts, find_parts
from ..records import ViewOrigin
from .portraits import Portrait
from .templates import Template, build_template, unit_frame

_RECIPE = 4  # raise it with any change to parts or templates, so that stored features are rebuilt


@dataclass(frozen=True, slots=True)
class Provenance:
    """Where a view came from. The fields are those of `KnownView`."""

    origin: ViewOrigin | None = None
    source: str | None = None
    time: float | None = None

    @staticmethod
    def now(origin: ViewOrigin, source: str | None) -> Provenance:
        """A file's name need not be valid text."""
        return Provenance(origin, source and os.fsencode(source).decode(errors="replace"), round(time.time(), 3))


@dataclass(frozen=True, slots=True)
class Exemplar:
    """The pixels that a view is made from. They are what the memory keeps for good."""

    cutout: Array  # BGRA; alpha is the mask
    outlined: bool  # the mask follows the object's real edge, and is not just a crop
    box_wh: tuple[int, int]  # the picture or box that reported poses refer to
    object_from_cutout: Array  # into the pixels of that box
    provenance: Provenance = field(default_factory=Provenance)


@dataclass(frozen=True, slots=True, eq=False)
class View:
    """Keys and cells are held at half precision, since a library makes its own copy of them."""

    parts: Features
    grey_parts: Features  # joins the others in a monochrome picture
    template: Template
    portrait: Portrait
    box_wh: tuple[int, int]
    unit_from_object: Array

    @property
    def is_outlined(self) -> bool:
        return bool(self.template.outline.any())

    @property
    def box_centre(self) -> Array:
        return np.array([(side - 1) / 2 for side in self.box_wh])


type Pictures = list[tuple[Exemplar, View]]
"""An object's views, each with the pixels that it was made from."""


def build_view(source: Exemplar) -> View:
    view = bare_view(source)
    shown = source.cutout, view.unit_from_object @ source.object_from_cutout
    parts, grey_parts = (
        Features(one.keypoints, one.descriptors.astype(np.float16))
        for one in (find_parts(*shown), find_grey_parts(*shown))
    )
    return replace(view, parts=parts, grey_parts=grey_parts)


def bare_view(source: Exemplar) -> View:
    """Without parts it can be verified but not searched for, and takes a tenth of the time to make."""
    unit_from_cutout = unit_frame((source.cutout[..., 3] > 127).astype(np.uint8))
    return View(
        join_features([]),
        join_features([]),
        build_template(source.cutout, unit_from_cutout, outlined=source.outlined),
        Portrait.of(source.cutout, unit_from_cutout),
        source.box_wh,
        unit_from_cutout @ np.linalg.inv(source.object_from_cutout),
    )


@cache
def feature_version() -> str:
    """Views built under another version cannot be compared with today's features."""
    return f"{_RECIPE}-{shipped_network('key').fingerprint()}"
