"""Where people are in a scene. The network is slow, so it sees only the windows that are asked about, once each."""

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import similarity, transform_points, warped
from ...core.regions import share_of
from ..networks.people import WINDOW_PX, person_log_odds
from ..world.scenes import Scene

_WINDOW_PER_BOX = 1.9  # fingers are known by the hand that they belong to
_SPILL_LOG_ODDS = 4.0  # a very plain person spills over onto what they hold
_PERSON_LOG_ODDS = -0.7  # a little of the thing is better lost than a fingertip kept


def people_in(scene: Scene, box_xyxy: Array, frame_from_scene: Array, size: tuple[int, int]) -> Array:
    """A boolean mask of that size, which holds in and round the box. Without the network it is empty."""
    for window_from_scene, mask in scene.people:
        box = transform_points(window_from_scene, box_xyxy.reshape(2, 2)) / WINDOW_PX
        if box.min() > 0.1 and box.max() < 0.9 and np.ptp(box, axis=0).max() > 0.3:
            return warped(mask, frame_from_scene @ np.linalg.inv(window_from_scene), size) > 127
    scale = WINDOW_PX / (_WINDOW_PER_BOX * max((box_xyxy[2:] - box_xyxy[:2]).max(), 1))
    window_from_scene = similarity(scale=scale, shift=WINDOW_PX / 2 - scale * (box_xyxy[:2] + box_xyxy[2:]) / 2)
    log_odds = person_log_odds(warped(scene.picture, window_from_scene, (WINDOW_PX,) * 2, cv2.BORDER_REPLICATE))
    if log_odds is None:
        return np.zeros(size[::-1], bool)
    is_person = log_odds > max(_PERSON_LOG_ODDS, log_odds.max() - _SPILL_LOG_ODDS)
    scene.people.append((window_from_scene, mask := 255 * is_person.view(np.uint8)))
    return warped(mask, frame_from_scene @ np.linalg.inv(window_from_scene), size) > 127


def known_share(scene: Scene, box_xyxy: Array) -> float:
    """Of the middle of the box, by the windows that have been seen so far."""
    middle = (3 * box_xyxy + np.roll(box_xyxy, 2)).reshape(2, 2) / 4
    boxes = [(mask, transform_points(from_scene, middle).ravel()) for from_scene, mask in scene.people]
    return max((share_of(mask, box) for mask, box in boxes if box.min() > 0 and box.max() < WINDOW_PX), default=0.0)
