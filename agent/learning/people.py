"""Where people are in a scene. The network is slow, so it sees only the windows that are asked about, once each."""

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import similarity, transform_points, warped
from ...core.regions import share_of
from ..networks.people import WINDOW_PX, person_log_odds
from ..world.scenes import Scene

PERSON_LEVEL = 127

_WINDOW_PER_BOX = 1.9  # fingers are known by the hand that they belong to
_PERSON_LOG_ODDS = -0.7  # a little of the thing is better lost than a fingertip kept
_SPILL_LOG_ODDS = 4.0  # a very plain person spills over onto what they hold


def people_in(scene: Scene, box_xyxy: Array, out_from_scene: Array, size: tuple[int, int]) -> Array:
    """A map of that size, which holds in and round the box: above PERSON_LEVEL on people, and 0 without the network."""
    for window_from_scene, levels in scene.people:
        box = transform_points(window_from_scene, box_xyxy.reshape(2, 2)) / WINDOW_PX
        if box.min() > 0.15 and box.max() < 0.85 and np.ptp(box, axis=0).max() > 0.33:
            return warped(levels, out_from_scene @ np.linalg.inv(window_from_scene), size)
    scale = WINDOW_PX / (_WINDOW_PER_BOX * max((box_xyxy[2:] - box_xyxy[:2]).max(), 1))
    window_from_scene = similarity(scale=scale, shift=WINDOW_PX / 2 - scale * (box_xyxy[:2] + box_xyxy[2:]) / 2)
    window = warped(scene.picture, window_from_scene, (WINDOW_PX,) * 2, cv2.BORDER_REPLICATE)
    if (log_odds := person_log_odds(window)) is None:
        return np.zeros(size[::-1], np.uint8)
    margins = log_odds - max(_PERSON_LOG_ODDS, log_odds.max() - _SPILL_LOG_ODDS)
    margins += _by_colour(window, margins > 0)
    scene.people.append((window_from_scene, levels := (PERSON_LEVEL * (1 + np.tanh(margins))).astype(np.uint8)))
    return warped(levels, out_from_scene @ np.linalg.inv(window_from_scene), size)


def _by_colour(window: Array, is_person: Array) -> Array:
    """Log odds that sharpen the network's coarse patches, by the colours that this person has and the rest lacks."""
    bins = (window // 22).astype(np.intp) @ (1, 12, 144)
    own, rest = (np.bincount(bins[side], minlength=12**3) / max(side.sum(), 500) for side in (is_person, ~is_person))
    log_odds = np.log((own + 1e-3) / (rest + 1e-3)).clip(-2, 3).astype(np.float32) / 2
    smooth: Array = cv2.blur(log_odds[bins], (3, 3))
    return smooth


def known_share(scene: Scene, box_xyxy: Array) -> float:
    """That people take of the middle of the box, by the windows that have been seen so far."""
    middle = (3 * box_xyxy + np.roll(box_xyxy, 2)).reshape(2, 2) / 4
    boxes = [(levels, transform_points(from_scene, middle).ravel()) for from_scene, levels in scene.people]
    seen = [(levels, box) for levels, box in boxes if box.min() > 0 and box.max() < WINDOW_PX]
    return max((share_of(levels > PERSON_LEVEL, box) for levels, box in seen), default=0.0)
