"""From a detection to what a user is told."""

import cmath
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.geometry import box_corners, box_round, similarity, transform_points
from ...core.pinhole import Pinhole
from ...core.poses import Bearing
from ..model.objects import ObjectModel
from ..records import Recognition
from .detections import Detection
from .metric import Tilt, locate
from .tracking.tracks import Track

_CROSS = np.array([(0, 0), (0, 0.5), (0, -0.5), (0.5, 0), (-0.5, 0)])


class _Pose(NamedTuple):
    centre: complex
    scale: float
    rotation_deg: float | None
    corners: Array


@dataclass(frozen=True, slots=True)
class Vantage:
    """What is known of the camera that took the given picture."""

    lens: Pinhole
    pose: Bearing = Bearing(0.0, 0.0)  # noqa: RUF009
    gives_metres: bool = True


def report(
    model: ObjectModel,
    detection: Detection,
    to_given: Callable[[Array], Array],
    given_wh: tuple[int, int],
    vantage: Vantage | None = None,
    track: Track | None = None,
) -> Recognition:
    """`to_given` maps points of the picture that was searched into the one that the user gave."""
    view = detection.view
    view_id = model.view_ids[model.views.index(view)]
    bearing = position_m = orientation_xyzw = None
    if vantage:
        pan_deg, tilt_deg = vantage.lens.angles_deg(to_given(detection.centre), vantage.pose).tolist()
        bearing = Bearing(round(pan_deg, 3), round(tilt_deg, 3))
    if detection.is_aligned:
        simplified = detection.simplified()
        box = box_round(to_given(transform_points(simplified.scene_from_object, model.outline_in(view_id))), given_wh)
        pose, turn = _least_turned_pose(simplified, to_given)
        detection = detection if turn is None else replace(detection, scene_from_unit=detection.scene_from_unit @ turn)
    else:
        box = box_round(to_given(detection.hull), given_wh)
        pose = _pose_of_box(detection, to_given, box)
    if vantage and vantage.gives_metres and model.widths_m:
        tilt = track.tilt if track else Tilt()
        position_m, orientation_xyzw = locate(model, view_id, detection, to_given, vantage.lens, tilt)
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
        bearing=bearing,
        position_m=position_m,
        orientation_xyzw=orientation_xyzw,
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


def _least_turned_pose(detection: Detection, to_given: Callable[[Array], Array]) -> tuple[_Pose, Array | None]:
    """Of those that look alike; with the turn of the unit frame that it took, if any."""
    pose, symmetry = _aligned_pose(detection, to_given), detection.view.symmetry
    turn_deg = pose.rotation_deg or 0
    if symmetry:
        turn_deg = round(turn_deg * symmetry / 360) * 360 / symmetry
    if not turn_deg:
        return pose, None
    turn = similarity(angle_rad=math.radians(turn_deg))
    pose = _aligned_pose(replace(detection, scene_from_unit=detection.scene_from_unit @ turn), to_given)
    return pose if symmetry else pose._replace(rotation_deg=0.0), turn


def _pose_of_box(detection: Detection, to_given: Callable[[Array], Array], box: Sequence[float]) -> _Pose:
    """The scale is by area, since it is not known which way up the thing is."""
    corners, view = box_corners(*box), detection.view
    as_taught = transform_points(np.linalg.inv(view.unit_from_object), view.template.hull)
    scale = math.sqrt(np.prod(np.ptp(to_given(detection.hull), axis=0) / np.ptp(as_taught, axis=0)))
    return _Pose(complex(*corners.mean(0).tolist()), scale, None, corners)
