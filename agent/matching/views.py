"""A view: one picture of an object, reduced to what recognition needs."""

from dataclasses import dataclass

import numpy as np

from ...drivers.arrays import Array
from .glances import Glances
from .networks import shipped_network
from .parts import find_parts
from .templates import Template, build_template, unit_frame

_RECIPE = 1  # raise it with any change to parts or templates, so that stored features are rebuilt


@dataclass(frozen=True, slots=True)
class Source:
    """The pixels that a view is made from. They are what the memory keeps for good."""

    cutout: Array  # BGRA; alpha is the mask
    outlined: bool  # the mask follows the object's real edge, and is not just a crop
    box_wh: tuple[int, int]  # the picture or box that reported poses refer to
    object_from_cutout: Array  # into the pixels of that box


@dataclass(frozen=True, slots=True, eq=False)
class View:
    parts: Glances
    template: Template
    box_wh: tuple[int, int]
    unit_from_object: Array

    @property
    def box_centre(self) -> Array:
        return np.array([(side - 1) / 2 for side in self.box_wh])


def build_view(source: Source) -> View:
    unit_from_cutout = unit_frame((source.cutout[..., 3] > 127).astype(np.uint8))
    return View(
        find_parts(source.cutout, unit_from_cutout),
        build_template(source.cutout, unit_from_cutout, outlined=source.outlined),
        source.box_wh,
        unit_from_cutout @ np.linalg.inv(source.object_from_cutout),
    )


def feature_version() -> str:
    """Views built under another version cannot be compared with today's glances."""
    return f"{_RECIPE}-{shipped_network('key').fingerprint()}"
