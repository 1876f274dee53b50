"""A view: one picture of an object, reduced to what recognition needs."""

import cmath
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.geometry import inverse, local_turn, similarity
from ..records import ViewOrigin
from .embeddings import Embedding
from .features import Features, Filed
from .portraits import Portrait
from .templates import Template


def as_text(source: str | None) -> str | None:
    """A file's name need not be valid text."""
    return source and os.fsencode(source).decode(errors="replace")


@dataclass(frozen=True, slots=True)
class Provenance:
    """Where a view came from. What was not recorded is None."""

    origin: ViewOrigin | None = None
    source: str | None = None
    time: float | None = None

    @staticmethod
    def now(origin: ViewOrigin, source: str | None) -> Provenance:
        return Provenance(origin, as_text(source), round(time.time(), 3))


@dataclass(frozen=True, slots=True)
class Exemplar:
    """The pixels that a view is made from. They are what the memory keeps for good."""

    cutout: Array  # BGRA; alpha is the mask
    outlined: bool  # the mask follows the object's real edge, and is not just a crop
    box_wh: tuple[int, int]  # the picture or box that reported poses refer to
    object_from_cutout: Array  # into the pixels of that box
    provenance: Provenance = field(default_factory=Provenance)


@dataclass(frozen=True, slots=True)
class Entry:
    """What an index needs of a view, which is a fifth of it."""

    keypoints: Array  # of its parts, and then of its grey parts
    parts: Filed  # likewise
    colour_count: int  # of those parts that are not grey
    fingerprint: int  # the rest are those of its embedding; without one they are zero or empty
    keys: Filed
    gists: Array
    kinds: Array


@dataclass(frozen=True, slots=True)
class Body:
    """What is needed once a view has been proposed. Descriptors and cells are held at half precision."""

    parts: Features
    grey_parts: Features  # joins the others in a monochrome picture
    template: Template
    portrait: Portrait
    embedding: Embedding | None = None  # None without pretrained networks


@dataclass(frozen=True, slots=True, eq=False)
class View:
    entry: Entry
    source: Body | Callable[[], Body]  # in a large memory, what reads the body
    box_wh: tuple[int, int]
    unit_from_object: Array
    symmetry: int = 1  # how many turns about the unit frame's origin look alike; 0 if all do

    def __reduce__(self) -> tuple[type[View], tuple[object, ...]]:
        """Whole, since a cluster's workers do not have the file."""
        return View, (self.entry, self.body, self.box_wh, self.unit_from_object, self.symmetry)

    @property
    def body(self) -> Body:
        return self.source if isinstance(self.source, Body) else self.source()

    @property
    def parts(self) -> Features:
        return self.body.parts

    @property
    def grey_parts(self) -> Features:
        return self.body.grey_parts

    @property
    def template(self) -> Template:
        return self.body.template

    @property
    def portrait(self) -> Portrait:
        return self.body.portrait

    @property
    def embedding(self) -> Embedding | None:
        return self.body.embedding

    @property
    def is_outlined(self) -> bool:
        return bool(self.template.outline.any())

    @property
    def radius_px(self) -> float:
        """Of the unit frame, in the picture that the view came from."""
        (xx, xy, _), (yx, yy, _), _ = self.unit_from_object.tolist()
        return float(abs(xx * yy - xy * yx) ** -0.5)

    @property
    def upright_from_unit(self) -> Array:
        """Into its box, but without the stretch by which a side was made to fill that of the view before it."""
        turn = complex(local_turn(inverse(self.unit_from_object), np.zeros(2)))
        return similarity(scale=abs(turn), angle_rad=cmath.phase(turn))

    @property
    def box_centre(self) -> Array:
        return np.array([(side - 1) / 2 for side in self.box_wh])


class StoredView(NamedTuple):
    """A view, with the pixels that it was made from."""

    exemplar: Exemplar
    view: View
