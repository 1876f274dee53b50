"""Where a thing of known size is, in metres in the camera's optical frame, and how it is turned."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import inverse, transform_points
from ...core.pinhole import Pinhole
from ..model.objects import ObjectModel
from ..model.sizes import size_of
from ..records import Position, Quaternion
from .detections import Detection

_MAX_MISFIT = 0.03  # of a view's radius; more, and no rigid plane would look like that
_MEMORY, _CLEAR_LEAD = 0.9, 0.004  # of the misfits of earlier frames; and by how much the other tilt must fit better
_LATTICE = np.indices((3, 3)).reshape(2, -1).T * 0.75 - 0.75  # in the unit frame


@dataclass(slots=True)
class Tilt:
    """Which of the two tilts that fit a small flat thing it has had so far."""

    lean: complex = 0j  # of its normal away from the line of sight
    lead: float = 0.0  # in misfit, over the other

    def choose(self, leans: list[complex], misfits: list[float]) -> int:
        """The one that carries on from the last, until the other has clearly fitted better."""
        same = int(abs(leans[1] - self.lean) < abs(leans[0] - self.lean)) if self.lean else int(np.argmin(misfits))
        self.lead = _MEMORY * self.lead + (1 - _MEMORY) * (misfits[1 - same] - misfits[same])
        if self.lead < -_CLEAR_LEAD:
            same, self.lead = 1 - same, 0.0
        self.lean = leans[same]
        return same


def locate(
    model: ObjectModel,
    view_id: int,
    detection: Detection,
    to_given: Callable[[Array], Array],
    lens: Pinhole,
    tilt: Tilt,
) -> tuple[Position, Quaternion | None]:
    """Of the point at the detection's centre. The object must have a width."""

    def to_rays(pixels: Array) -> Array:
        return transform_points(inverse(lens.matrix), lens.undistorted(to_given(pixels)))

    if detection.is_aligned and (pose := _as_a_plane(model, view_id, detection, to_rays, tilt)):
        return _rounded(pose[0]), _quaternion(pose[1])
    return _rounded(_by_size(model, view_id, detection, to_rays)), None


def _as_a_plane(
    model: ObjectModel, view_id: int, detection: Detection, to_rays: Callable[[Array], Array], tilt: Tilt
) -> tuple[Array, Array] | None:
    """Its translation and rotation vector."""
    view = detection.view
    upright_from_unit = view.upright_from_unit
    centre = transform_points(upright_from_unit @ view.unit_from_object, view.box_centre)
    in_unit = _LATTICE * abs(view.template.hull).max(0)
    on_plane = (transform_points(upright_from_unit, in_unit) - centre) * model.gauge.metres_per_px(view_id)
    points, rays = np.pad(on_plane, ((0, 0), (0, 1))), to_rays(transform_points(detection.scene_from_unit, in_unit))
    _, turns, shifts, errors = cv2.solvePnPGeneric(points, rays, np.eye(3), np.zeros(5), flags=cv2.SOLVEPNP_IPPE)
    misfits = (np.ravel(errors) / np.linalg.norm(rays - rays.mean(0), axis=1).mean()).tolist()
    if len(turns) != 2 or not min(misfits) < _MAX_MISFIT:
        return None
    sight = shifts[0].ravel() / np.linalg.norm(shifts[0])
    normals = [cv2.Rodrigues(turn)[0][:, 2] for turn in turns]
    chosen = tilt.choose([complex(*(normal - sight * (normal @ sight))[:2]) for normal in normals], misfits)
    turn, shift = cv2.solvePnPRefineLM(points, rays, np.eye(3), np.zeros(5), turns[chosen], shifts[chosen])
    return shift.ravel(), turn.ravel()


def _by_size(model: ObjectModel, view_id: int, detection: Detection, to_rays: Callable[[Array], Array]) -> Array:
    """From the angles that it spans, along its own axes if it was aligned."""
    view = detection.view
    if detection.is_aligned:
        outline, scene_from_own = model.outline_in(view_id), detection.scene_from_object
    else:
        outline, scene_from_own = detection.hull, np.eye(3)
    low, high = outline.min(0), outline.max(0)
    middle = (low + high) / 2
    marks: list[Any] = [(low[0], middle[1]), (middle[0], low[1]), (high[0], middle[1]), (middle[0], high[1])]
    marks.append(view.box_centre if detection.is_aligned else middle)
    rays = np.pad(to_rays(transform_points(scene_from_own, np.array(marks))), ((0, 0), (0, 1)), constant_values=1)
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    spans = 2 * np.linalg.norm(rays[:2] - rays[2:4], axis=1) / np.linalg.norm(rays[:2] + rays[2:4], axis=1)
    position: Array = rays[4] * model.gauge.size_m(view_id) / max(size_of(spans), 1e-9)
    return position


def _rounded(position: Array) -> Position:
    x, y, z = (position.round(5) + 0.0).tolist()
    return x, y, z


def _quaternion(turn: Array) -> Quaternion:
    half_rad = float(np.linalg.norm(turn)) / 2
    x, y, z = ((turn * np.sinc(half_rad / math.pi) / 2).round(6) + 0.0).tolist()
    return x, y, z, round(math.cos(half_rad), 6)
