"""Iconic model instances, and how alike two are over 53 planes (thesis 5.1.2 and 5.1.3)."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import similarity, transform_points
from ...core.kernels import kernel
from ...core.pyramid import Pyramid
from ...drivers.retina.foveation import foveate
from ...drivers.retina.geometry import Retina
from ..model.views import Exemplar
from ..recognition.peaks import vertex
from ..recognition.recogniser import Recogniser
from ..recognition.view_building import bare_view
from ..retina.sketch.operators import PLANES
from ..retina.sketch.planes import sketch_planes
from .stacks import Stack, correlate

REFERENCE = Retina()
RING_SHIFTS = np.arange(-8, 9, 2)  # odd ones would break the stagger

_PATCH_RADIUS_PX = 56


@dataclass(frozen=True, slots=True)
class Relation:
    """Sm, rS and rO: what carries one instance onto another."""

    similarity: float
    scale: float
    orientation_deg: float  # anticlockwise, 0..360

    def reversed(self) -> Relation:
        return Relation(self.similarity, 1 / self.scale, -self.orientation_deg % 360)


def instance_at(pyramid: Pyramid, gaze_px: tuple[float, float], retina: Retina = REFERENCE) -> Stack:
    """Eq. 5.1. As in section 3.4, matching leaves the fovea out."""
    look = foveate(retina, pyramid, gaze_px)
    planes = np.column_stack([sketch_planes(retina, look), look.values[:, ::-1]])
    planes[~look.inside] = np.nan
    return Stack.of(planes[retina.index(retina.fovea_rings, 0) :].T.reshape(PLANES + 3, -1, retina.sectors))


def similarities(one: Stack, other: Stack) -> Array:
    """(scales, sectors) Eq. 5.7, except that a feature plane which is empty in both has no say.

    Its correlation is 0/0; counted as zero, it would keep a picture from matching itself.
    """
    planes, correlations = correlate(one, other, RING_SHIFTS)
    features = int(np.count_nonzero(one.totals[:PLANES, -1, 1] + other.totals[:PLANES, -1, 1]))
    return _weighted_sum(correlations.reshape(len(planes), len(RING_SHIFTS) * one.sectors), planes, features).reshape(
        -1, one.sectors
    )


def compare(one: Stack, other: Stack, retina: Retina = REFERENCE) -> Relation:
    """The best match over every rotation and nine scales, refined between the steps."""
    scores = similarities(one, other)
    row, sector = divmod(int(scores.argmax()), one.sectors)
    shift, turn = _refined(scores, row, sector)
    return Relation(
        float(scores[row, sector]), retina.growth ** float(RING_SHIFTS[0] + 2 * shift), turn / one.sectors % 1 * 360
    )


def refixate(model: Pyramid, model_gaze_px: Array, pyramid: Pyramid, gaze_px: Array) -> Array:
    """Moves a gaze to where the model's own would be, by the alignment with which the agent verifies a pose."""
    side = 2 * _PATCH_RADIUS_PX + 1
    mask = cv2.circle(np.zeros((side, side), np.uint8), (_PATCH_RADIUS_PX,) * 2, _PATCH_RADIUS_PX, (255,), cv2.FILLED)
    patch = cv2.getRectSubPix(model.picture, (side, side), model_gaze_px.tolist())
    view = bare_view(Exemplar(np.dstack([patch, mask]), False, (side, side), np.eye(3)))
    guess = similarity(shift=gaze_px - _PATCH_RADIUS_PX) @ np.linalg.inv(view.unit_from_object)
    (detection,) = Recogniser([view]).verify(pyramid, [(view, guess)], 0)
    return transform_points(detection.scene_from_object, view.box_centre)


@kernel
def _weighted_sum(correlations: Array, planes: Array, features: int) -> Array:
    total = np.zeros(correlations.shape[1], np.float32)
    for row in range(len(planes)):
        weight = np.float32(0.5 / (features if planes[row] < PLANES else 3))
        for n in range(len(total)):
            total[n] += weight * max(correlations[row, n], np.float32(0))
    return total


@kernel
def _refined(scores: Array, row: int, sector: int) -> tuple[float, float]:
    peak, sectors = scores[row, sector] + np.float32(1e-6), scores.shape[1]
    rise = vertex(scores[row - 1, sector], peak, scores[row + 1, sector]) if 0 < row < len(scores) - 1 else 0.0
    return row + rise, sector + vertex(scores[row, sector - 1], peak, scores[row, (sector + 1) % sectors])
