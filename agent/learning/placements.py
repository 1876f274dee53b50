"""Marks by which a placement is known again in a later run, when the scenes that showed it are long gone.

A mark is 16-bit floats: a direction, the thing's size in the same units, and the rough brightness of the place.
"""

from collections.abc import Collection, Iterable

import cv2
import numpy as np

from ...core.geometry import size_wh
from ...core.regions import filled
from .observations import SAME_SPOT_SHARE, Observation

_GRID_WH = (8, 6)  # too coarse to be a picture of anything
_SAME_PLACE_CORRELATION = 0.7
_SAME_PLAIN_GREY_LEVELS = 1.0


def _mark_of(observation: Observation) -> bytes:
    scene = observation.scene
    if scene.has_head:
        direction = scene.place_from_scene @ (*observation.centre, 1)
        size = observation.size_px * np.linalg.norm(scene.place_from_scene[:, 0])
        return np.array([*direction / np.linalg.norm(direction), size], np.float16).tobytes()
    small, width = scene.pyramid.octave(3), scene.picture.shape[1]
    thing = filled(observation.hull * small.shape[1] / width, size_wh(small))
    grey = np.where(thing, np.nan, small.mean(2))
    place = cv2.resize(grey, _GRID_WH, interpolation=cv2.INTER_AREA).ravel()
    return np.array([*observation.centre / width, 0, observation.size_px / width, *place], np.float16).tobytes()


def known_mark(observation: Observation, known: list[bytes], of_its_place: Collection[bytes] = ()) -> bytes:
    """The one among these that its placement has; else a new one."""
    mark = _mark_of(observation)
    own = np.frombuffer(mark, np.float16).astype(float)
    others = np.frombuffer(b"".join(one for one in known if len(one) == len(mark)), np.float16).reshape(-1, len(own))
    for other in others[np.linalg.norm(others[:, :3] - own[:3], axis=1) < SAME_SPOT_SHARE * own[3]]:
        places = np.array([own[4:], other[4:]])
        one, two = places[:, ~np.isnan(places).any(0)]
        if other.tobytes() in of_its_place or not len(one) or abs(one - two).max() < _SAME_PLAIN_GREY_LEVELS:
            return bytes(other.tobytes())
        if (one - one.mean()) @ (two - two.mean()) > _SAME_PLACE_CORRELATION * len(one) * one.std() * two.std():
            return bytes(other.tobytes())
    return mark


def unseen_marks(observations: Iterable[Observation], known: list[bytes]) -> dict[Observation, bytes]:
    return {one: mark for one in observations if (mark := known_mark(one, known)) not in known}
