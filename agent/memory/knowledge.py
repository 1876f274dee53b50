"""An immutable snapshot of the known objects, which perception reads while the learner makes the next."""

import cmath
import math
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from numbers import Integral
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.errors import FovealError
from ...core.geometry import box_corners, box_round, similarity, size_wh, transform_points
from ...core.poses import Bearing
from ...core.pyramid import Pyramid
from ...drivers.pictures import Reduced
from ..model.objects import ObjectModel
from ..model.views import View
from ..recognition.detections import Detection, compete
from ..recognition.recogniser import Recogniser
from ..recognition.small_things import SmallThings
from ..recognition.tracking.tracks import Track
from ..records import Recognition

_CROSS = np.array([(0, 0), (0, 0.5), (0, -0.5), (0.5, 0), (-0.5, 0)])


class _Pose(NamedTuple):
    centre: complex
    scale: float
    rotation_deg: float | None
    corners: Array


class Knowledge:
    def __init__(self, models: Iterable[ObjectModel], reloads: int = 0) -> None:
        """`reloads` rises whenever the file had to be read anew, after which an id may mean another object."""
        self.reloads = reloads
        self.models = {model.id: model for model in models}
        self._owners = {view: model for model in self.models.values() for view in model.views}
        self._small_things: dict[int, SmallThings] = {}

    @cached_property
    def present_ids(self) -> dict[int, int]:
        """What each present or former id stands for today."""
        return {key: model.id for model in self.models.values() for key in (model.id, *model.aliases)}

    @cached_property
    def named_ids(self) -> frozenset[int]:
        return frozenset(model.id for model in self.models.values() if model.is_named)

    @cached_property
    def recogniser(self) -> Recogniser:
        """Built on first use, so that teaching a folder does not build one for every picture."""
        return self._weighed(Recogniser(list(self._owners), [model.id for model in self._owners.values()]))

    def _weighed(self, recogniser: Recogniser) -> Recogniser:
        return recogniser.weighing(
            {view: row for one in self.models.values() for view, row in one.part_weights.items()}
        )

    def changed(self, *models: ObjectModel, without: int | None = None) -> Knowledge:
        every = self.models | {model.id: model for model in models}
        updated = Knowledge((model for model in every.values() if model.id != without), self.reloads)
        if (
            "recogniser" in vars(self)
            and updated.models.keys() == self.models.keys()
            and tuple(updated._owners) == self.recogniser.library.views
        ):
            is_as_weighed = all(model.parts == self.models[model.id].parts for model in models)
            updated.recogniser = self.recogniser if is_as_weighed else updated._weighed(self.recogniser)
        return updated

    def labelled(self, label: str) -> ObjectModel | None:
        return next((model for model in self.models.values() if model.label == label), None)

    def resolve(self, which: int | str) -> ObjectModel:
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

    def owner(self, view: View) -> ObjectModel:
        return self._owners[view]

    def find(self, reduced: Reduced, whole: Callable[[], Array] | None = None) -> list[Recognition]:
        """In a picture on its own: surest first, in the pixels of the picture as it was given.

        `whole` gives that picture, if it was halved. It is only called if small things are known.
        """
        pyramid, was_halved = Pyramid(reduced.picture), size_wh(reduced.picture) != reduced.given_wh
        detections = self.recogniser.find(pyramid, was_halved=was_halved)
        whole = whole if was_halved else None
        reduced_from_whole = np.linalg.inv(reduced.given_from_reduced) if whole else np.eye(3)
        small_things = self._small_things_at(round(pyramid.base_step_px / reduced_from_whole[0, 0]))
        if small_things.views:
            small = [one.moved(reduced_from_whole) for one in small_things.find(whole() if whole else reduced.picture)]
            detections = compete(detections + small, self.recogniser.library.object_of)
            detections.sort(key=lambda one: -one.score)
        to_given = partial(transform_points, reduced.given_from_reduced)
        return [self.report(detection, to_given, reduced.given_wh) for detection in detections]

    def _small_things_at(self, step_px: int) -> SmallThings:
        if step_px not in self._small_things:
            self._small_things[step_px] = SmallThings(self.recogniser.library, step_px)
        return self._small_things[step_px]

    def report(
        self,
        detection: Detection,
        to_given: Callable[[Array], Array],
        given_wh: tuple[int, int],
        track: Track | None = None,
        bearing: Bearing | None = None,
    ) -> Recognition:
        """`to_given` maps points of the picture that was searched into the one that the user gave."""
        view = detection.view
        model = self.owner(view)
        view_id = model.view_ids[model.views.index(view)]
        if detection.is_aligned:
            detection = detection.simplified()
            outline = transform_points(detection.scene_from_object, model.outline_in(view_id))
            box, pose = box_round(to_given(outline), given_wh), _least_turned_pose(detection, to_given)
        else:
            box = box_round(to_given(detection.hull), given_wh)
            pose = _pose_of_box(detection, to_given, box)
        return Recognition(
            id=model.id,
            label=model.label,
            track=track.number if track else None,
            score=round(detection.score, 4),
            box=box,
            view=view_id,
            center=(round(pose.centre.real, 2), round(pose.centre.imag, 2)),
            scale=round(pose.scale, 4),
            rotation_deg=pose.rotation_deg,
            corners=tuple(map(tuple, pose.corners.round(2).tolist())),
            agreement=round(detection.same_share, 3) if detection.is_aligned else None,
            symmetry=view.symmetry,
            bearing=bearing and Bearing(round(bearing.pan_deg, 3), round(bearing.tilt_deg, 3)),
        )


@lru_cache(256)
def _marks(width: int, height: int) -> Array:
    """A small cross in the middle of a box, and then its corners."""
    return np.concatenate([np.add(_CROSS, ((width - 1) / 2, (height - 1) / 2)), box_corners(0, 0, width, height)])


def _aligned_pose(detection: Detection, to_given: Callable[[Array], Array]) -> _Pose:
    marks = to_given(transform_points(detection.scene_from_object, _marks(*detection.view.box_wh)))
    (centre, foot, top, right, left), corners = (complex(x, y) for x, y in marks[:-4].tolist()), marks[-4:]
    # Going round a thing narrows and shears it, but leaves its upright axis nearly alone.
    upright = (foot - top) / 1j
    turn = 0.75 * upright + 0.25 * (right - left)
    return _Pose(centre, abs(upright), round(-math.degrees(cmath.phase(turn)), 2) + 0.0, corners)


def _least_turned_pose(detection: Detection, to_given: Callable[[Array], Array]) -> _Pose:
    """Of those that look alike."""
    pose, symmetry = _aligned_pose(detection, to_given), detection.view.symmetry
    turn_deg = pose.rotation_deg or 0
    if symmetry:
        turn_deg = round(turn_deg * symmetry / 360) * 360 / symmetry
    if not turn_deg:
        return pose
    turned_back = detection.scene_from_unit @ similarity(angle_rad=math.radians(turn_deg))
    pose = _aligned_pose(replace(detection, scene_from_unit=turned_back), to_given)
    return pose if symmetry else pose._replace(rotation_deg=0.0)


def _pose_of_box(detection: Detection, to_given: Callable[[Array], Array], box: Sequence[float]) -> _Pose:
    """The scale is by area, since it is not known which way up the thing is."""
    corners, view = box_corners(*box), detection.view
    as_taught = transform_points(np.linalg.inv(view.unit_from_object), view.template.hull)
    scale = math.sqrt(np.prod(np.ptp(to_given(detection.hull), axis=0) / np.ptp(as_taught, axis=0)))
    return _Pose(complex(*corners.mean(0).tolist()), scale, None, corners)
