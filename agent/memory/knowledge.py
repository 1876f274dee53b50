"""An immutable snapshot of the known objects, which perception reads while the learner makes the next."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...drivers.arrays import Array
from ...drivers.planar import box_corners, carry
from ...drivers.poses import Bearing
from ..matching.library import Library
from ..matching.recogniser import Claim
from ..matching.views import View
from ..records import KnownObject, Origin, Recognition


@dataclass(frozen=True, slots=True, kw_only=True)
class Model:
    """A taught or learned object; the two differ only in `origin`."""

    id: int
    label: str
    origin: Origin
    sightings: int
    views: tuple[View, ...]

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
    def __init__(self, models: Iterable[Model]) -> None:
        self.models = {model.id: model for model in models}
        self._owners = {view: model for model in self.models.values() for view in model.views}

    @cached_property
    def library(self) -> Library:
        """Built on first use, so that teaching a folder does not build one for every picture."""
        return Library(list(self._owners))

    def with_model(self, model: Model) -> "Knowledge":
        updated = Knowledge((self.models | {model.id: model}).values())
        if "library" in vars(self) and tuple(updated._owners) == self.library.views:
            updated.library = self.library
        return updated

    def owner(self, view: View) -> Model:
        return self._owners[view]

    def describe(self, claim: Claim, track: int | None = None, bearing: Bearing | None = None) -> Recognition:
        model, (width, height) = self.owner(claim.view), claim.view.box_wh
        # Going round a thing narrows and shears it, but leaves its upright axis alone.
        foot, top = carry(claim.scene_from_object, claim.view.box_centre + np.array([(0, 0.5), (0, -0.5)]))
        turn = complex(*(foot - top)) / 1j
        return Recognition(
            id=model.id,
            label=model.label,
            track=track,
            score=round(claim.score, 4),
            center=_point(claim.centre),
            scale=round(abs(turn), 4),
            rotation_deg=round(-float(np.angle(turn, deg=True)), 2) + 0.0,
            corners=tuple(map(_point, carry(claim.scene_from_object, box_corners(0, 0, width, height)))),
            bearing=bearing and Bearing(round(bearing.pan_deg, 3), round(bearing.tilt_deg, 3)),
        )


def _point(xy: Array) -> tuple[float, float]:
    return round(float(xy[0]), 2), round(float(xy[1]), 2)
