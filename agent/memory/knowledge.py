"""An immutable snapshot of the known objects, which perception reads while the learner makes the next."""

import cmath
import math
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np

from ...core.arrays import Array
from ...core.errors import FovealError
from ...core.geometry import box_corners, transform_points
from ...core.poses import Bearing
from ..model.views import View
from ..recognition.detections import Detection
from ..recognition.library import Library
from ..recognition.tracking.tracker import Track
from ..records import KnownObject, Origin, Recognition

_CROSS = np.array([(0, 0), (0, 0.5), (0, -0.5), (0.5, 0), (-0.5, 0)])


@dataclass(frozen=True, slots=True, kw_only=True)
class Model:
    """A taught or learned object; both are matched alike."""

    id: int
    label: str
    origin: Origin
    is_named: bool  # by a user; the learner then only ever adds to it
    sightings: int
    aliases: tuple[int, ...] = ()  # the ids of objects that were merged into it
    views: tuple[View, ...]
    view_ids: tuple[int, ...]

    def summary(self) -> KnownObject:
        parts = sum(len(view.parts) for view in self.views)
        return KnownObject(
            id=self.id,
            label=self.label,
            origin=self.origin,
            views=len(self.views),
            parts=parts,
            sightings=self.sightings,
        )


class Knowledge:
    def __init__(self, models: Iterable[Model], reloads: int = 0) -> None:
        """`reloads` rises whenever the file had to be read anew, after which an id may mean another object."""
        self.reloads = reloads
        self.models = {model.id: model for model in models}
        self._owners = {view: model for model in self.models.values() for view in model.views}

    @cached_property
    def present_ids(self) -> dict[int, int]:
        """What each present or former id stands for today."""
        return {key: model.id for model in self.models.values() for key in (model.id, *model.aliases)}

    @cached_property
    def library(self) -> Library:
        """Built on first use, so that teaching a folder does not build one for every picture."""
        return Library(list(self._owners), [model.id for model in self._owners.values()])

    def changed(self, *models: Model, without: int | None = None) -> Knowledge:
        every = self.models | {model.id: model for model in models}
        updated = Knowledge((model for model in every.values() if model.id != without), self.reloads)
        if (
            "library" in vars(self)
            and updated.models.keys() == self.models.keys()
            and tuple(updated._owners) == self.library.views
        ):
            updated.library = self.library
        return updated

    def labelled(self, label: str) -> Model | None:
        return next((model for model in self.models.values() if model.label == label), None)

    def resolve(self, which: int | str) -> Model:
        """By label, or by a present or former id."""
        if isinstance(which, str):
            model = self.labelled(unicodedata.normalize("NFC", which).strip())
        elif isinstance(which, Integral):
            model = self.models.get(self.present_ids.get(which, which))
        else:
            raise FovealError(f"An object is given by its id or its label, not by a {type(which).__name__}")
        if model is None:
            raise FovealError(f"No object has the {'label' if isinstance(which, str) else 'id'} {which!r}")
        return model

    def owner(self, view: View) -> Model:
        return self._owners[view]

    def describe(
        self,
        detection: Detection,
        to_given: Callable[[Array], Array],
        track: Track | None = None,
        bearing: Bearing | None = None,
    ) -> Recognition:
        """`to_given` carries points of the picture that was searched into the one that the user gave."""
        model = self.models[track.object_id] if track else self.owner(detection.view)
        marks = np.concatenate([detection.view.box_centre + _CROSS, box_corners(0, 0, *detection.view.box_wh)])
        cross, corners = np.split(to_given(transform_points(detection.scene_from_object, marks)), [len(_CROSS)])
        centre, foot, top, right, left = (complex(x, y) for x, y in cross.tolist())
        # Going round a thing narrows and shears it, but leaves its upright axis nearly alone.
        upright = (foot - top) / 1j
        turn = 0.75 * upright + 0.25 * (right - left)
        return Recognition(
            id=model.id,
            label=model.label,
            track=track.number if track else None,
            score=round(detection.score, 4),
            center=(round(centre.real, 2), round(centre.imag, 2)),
            scale=round(abs(upright), 4),
            rotation_deg=round(-math.degrees(cmath.phase(turn)), 2) + 0.0,
            corners=tuple(map(tuple, corners.round(2).tolist())),
            bearing=bearing and Bearing(round(bearing.pan_deg, 3), round(bearing.tilt_deg, 3)),
        )
