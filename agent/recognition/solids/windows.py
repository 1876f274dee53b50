"""The square windows that the `look` network sees: one round a box in a scene, and one for each turn of a view."""

import math

import numpy as np

from ....core.arrays import Array
from ....core.boxes import bounds
from ....core.geometry import paste, similarity, transform_points
from ....core.pyramid import Pyramid
from ....core.regions import hull_of

CELL_PX, BLOCK_PX = 16, 64  # of the `cells` network: its outputs, and the squares that its picture must be made of
WINDOW_PX = 7 * CELL_PX
WINDOW_PER_BOX = 1.2  # of its longer side
_GROUND = 120  # the grey behind a view


def window_from_scene(box_xyxy: Array) -> Array:
    scale = WINDOW_PX / (WINDOW_PER_BOX * max((box_xyxy[2:] - box_xyxy[:2]).max(), 1))
    return similarity(scale=scale, shift=(WINDOW_PX - 1) / 2 - scale * (box_xyxy[:2] + box_xyxy[2:]) / 2)


def scene_window(pyramid: Pyramid, box_xyxy: Array) -> Array:
    from_scene = window_from_scene(box_xyxy)
    halvings = max(math.floor(0.4 - math.log2(from_scene[0, 0])), 0)
    return pyramid.cut(np.linalg.inv(from_scene)[:2], (WINDOW_PX,) * 2, halvings)


def view_window(cutout: Array, angle_rad: float) -> Array:
    turn = similarity(angle_rad=angle_rad)
    box = bounds(transform_points(turn, hull_of(cutout[..., 3] > 127)))
    window = np.full((WINDOW_PX, WINDOW_PX, 3), _GROUND, np.uint8)
    paste(window, cutout, window_from_scene(box) @ turn)
    return window
