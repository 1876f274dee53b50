"""The paper's whole loop: points of interest draw the saccades, and so do the parts that each match predicts."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import size_wh
from ...core.pyramid import Pyramid
from ...drivers.retina.defoveation import defoveate
from .logical import PLANES_PER_SCALE, POINT_PLANES, RETINAS, image_stack
from .matcher import MATCH_THRESHOLD, IconicModel, Match, best_match, micro_saccades

_SUPPRESSION_PX, _PREDICTION_PX = 9.0, 4.0
_SAME_MATCH_PX = 12.0
_HALF_INTEREST = 10.0  # grey levels


def search(picture: Array, models: Sequence[IconicModel], start_px: complex) -> Iterator[tuple[complex, Match | None]]:
    """Endlessly, each gaze and the new match made there, if any."""
    pyramid, size = Pyramid(picture, 1), size_wh(picture)
    places = np.arange(size[0]) + 1j * np.arange(size[1])[:, None]
    points, predicted, unexplored = np.zeros(places.shape), np.zeros(places.shape), np.ones(places.shape)
    found: list[Match] = []
    gaze_px = start_px
    while True:
        gaze = gaze_px.real, gaze_px.imag
        for retina, planes in zip(
            RETINAS, image_stack(pyramid, gaze).reshape(len(RETINAS), PLANES_PER_SCALE, -1), strict=True
        ):
            strength = defoveate(retina, planes[POINT_PLANES].max(0)[:, None], gaze, size, "bell")[..., 0]
            points = np.fmax(points, strength / (strength + _HALF_INTEREST))
        stacks = micro_saccades(pyramid, gaze_px)
        model, match = max(((one, best_match(one, stacks, found)) for one in models), key=lambda pair: pair[1].score)
        is_new = match.score > MATCH_THRESHOLD and not any(
            other.model == match.model and abs(other.gaze_px - match.gaze_px) < _SAME_MATCH_PX for other in found
        )
        if is_new:
            found.append(match)
            for associate in model.associates:
                predicted += 3 * _bump(places, match.predict(associate), _PREDICTION_PX)
        unexplored *= 1 - _bump(places, gaze_px, _SUPPRESSION_PX)
        yield gaze_px, match if is_new else None
        gaze_px = complex(places.flat[((cv2.GaussianBlur(points, (0, 0), 2) + predicted) * unexplored**2).argmax()])


def _bump(places: Array, centre_px: complex, sigma_px: float) -> Array:
    return np.asarray(np.exp(-0.5 * (abs(places - centre_px) / sigma_px) ** 2))
