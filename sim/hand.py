"""A hand that reaches for a thing, carries it and withdraws, with the shadow and the blur that come with that."""

import math
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from ..core.arrays import Array
from ..core.geometry import paste, similarity, size_wh, transform_points
from .people import draw_arm

_REACHING = 0.22  # of a move, at its start and again at its end
_ARM_PX, _SLEEVE_PX = 360, 800  # as drawn, and how much further it goes on so that it always leaves the picture
_HAND_PX, _FINGERS_PX = 100, 22  # of the drawing: all the hand, and what overlaps the thing
_WAY_RAD = 2.0  # in which the fingers point: down, and a little to the left
_AWAY = 4.0  # sizes of the thing
_EXPOSURES = 3
_SHADOW_PX, _SHADOW_OPACITY, _SHADOW_SHIFT = 24, 0.3, (0.12, 0.08)

type Shown = tuple[Array, Array]
"""A BGRA cut-out, and `picture_from_cutout`."""


def share_carried(phase: float) -> float:
    """How far along its way a thing is, at a phase from 0 to 1 of a move."""
    share = min(max((phase - _REACHING) / (1 - 2 * _REACHING), 0), 1)
    return (1 - math.cos(math.pi * share)) / 2


class Hand:
    def __init__(self, rng: Generator) -> None:
        arm = draw_arm(rng).seen_from(rng, 0, rng.normal(0, 0.3), _ARM_PX)
        self._arm = cv2.copyMakeBorder(arm[:, _ARM_PX // 4 :], 0, 0, _SLEEVE_PX, 0, cv2.BORDER_REPLICATE)
        fingers = np.argwhere(self._arm[:, -_FINGERS_PX:, 3] > 127)
        self._grip = np.array([self._arm.shape[1] - _FINGERS_PX, fingers[:, 0].mean()])

    def draw(self, picture: Array, thing_at: Callable[[float], Shown], phase: float, exposure: float) -> None:
        """With the thing, which is a function of the share carried. The exposure is a share of the whole move."""
        total = np.zeros(picture.shape, np.float32)
        for moment in phase + exposure * np.linspace(-1, 1, _EXPOSURES) / _EXPOSURES:
            sharp, thing = picture.copy(), thing_at(share_carried(moment))
            away = max(_REACHING - moment, moment - 1 + _REACHING, 0) / _REACHING
            draw_with_shadow(sharp, *thing)
            paste(sharp, self._arm, self._pose(*thing, away))
            cv2.accumulate(sharp, total)
        picture[:] = cv2.convertScaleAbs(total, alpha=1 / _EXPOSURES)

    def _pose(self, cutout: Array, picture_from_cutout: Array, away: float) -> Array:
        width, height = size_wh(cutout)
        top, foot = transform_points(picture_from_cutout, np.array([(width / 2, 0), (width / 2, height)]))
        size_px = math.dist(top, foot) * max(width, height) / height
        turn = similarity(scale=0.9 * size_px / _HAND_PX, angle_rad=_WAY_RAD, shift=top)
        pose: Array = turn @ similarity(shift=-self._grip - (away**2 * _AWAY * _HAND_PX, 0))
        return pose


def draw_with_shadow(picture: Array, cutout: Array, picture_from_cutout: Array) -> None:
    size, side, rim = np.array(size_wh(cutout)), _SHADOW_PX, 3
    shadow = np.zeros((side + 2 * rim, side + 2 * rim, 4), np.uint8)
    shadow[..., 3] = cv2.blur(np.pad(cv2.resize(cutout, (side, side))[..., 3], rim), (rim, rim)) * _SHADOW_OPACITY
    cutout_from_shadow = (
        similarity(shift=size * _SHADOW_SHIFT) @ np.diag([*size / side, 1]) @ similarity(shift=(-rim, -rim))
    )
    paste(picture, shadow, picture_from_cutout @ cutout_from_shadow)
    paste(picture, cutout, picture_from_cutout)
