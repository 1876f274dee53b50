"""A view: one picture of an object, reduced to what recognition needs."""

import os
import time
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ..records import ViewOrigin
from .embeddings import Embedding
from .features import Features
from .portraits import Portrait
from .templates import Template


@dataclass(frozen=True, slots=True)
class Provenance:
    """Where a view came from. What was not recorded is None."""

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
    """Descriptors and cells are held at half precision, since a library makes its own copy of them."""

    parts: Features
    grey_parts: Features  # joins the others in a monochrome picture
    template: Template
    portrait: Portrait
    box_wh: tuple[int, int]
    unit_from_object: Array
    symmetry: int = 1  # how many turns about the unit frame's origin look alike; 0 if all do
    embedding: Embedding | None = None  # None without pretrained networks

    @property
    def is_outlined(self) -> bool:
        return bool(self.template.outline.any())

    @property
    def radius_px(self) -> float:
        """Of the unit frame, in the picture that the view came from."""
        return float(abs(np.linalg.det(self.unit_from_object[:2, :2])) ** -0.5)

    @property
    def box_centre(self) -> Array:
        return np.array([(side - 1) / 2 for side in self.box_wh])


class StoredView(NamedTuple):
    """A view, with the pixels that it was made from."""

    exemplar: Exemplar
    view: View
