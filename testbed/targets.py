"""Flat and solid things of known size, at known poses before a lens."""

import math

import cv2
import numpy as np

from foveal.core.geometry import paste, similarity, size_wh
from foveal.core.pinhole import Pinhole
from foveal.sim.shapes import CAMERA_DISTANCE, step_of
from testbed.staging import staged

LENS = Pinhole((640, 480), 60)


def rotation(tilt_deg, axis_rad=0.0, roll_rad=0.0):
    tilt = math.radians(tilt_deg) * np.array([math.cos(axis_rad), math.sin(axis_rad), 0])
    return cv2.Rodrigues(tilt)[0] @ cv2.Rodrigues(np.array([0, 0, roll_rad], float))[0]


def with_card(room, cutout, width_m, position_m, turn, seed=0, lens=LENS):
    size, picture = np.array(size_wh(cutout)), room.copy()
    card_from_cutout = similarity(scale=width_m / size[0]) @ similarity(shift=(1 - size) / 2)
    paste(picture, cutout, lens.matrix @ np.column_stack([turn[:, :2], position_m]) @ card_from_cutout)
    return staged(picture, seed=seed)


def facing(position_m):
    """The least rotation that turns a card there to the camera."""
    sight = np.divide(position_m, np.linalg.norm(position_m))
    return rotation(math.degrees(math.acos(sight[2])), math.atan2(sight[0], -sight[1]))


def side_of(solid, rng, azimuth_rad, elevation_rad, side_px=200):
    """A cut-out, and its width in the solid's own units, at the solid's middle."""
    cutout = solid.seen_from(rng, azimuth_rad, elevation_rad, side_px)
    tilt, pan = (cv2.Rodrigues(np.array(turn, float))[0] for turn in ((-elevation_rad, 0, 0), (0, azimuth_rad, 0)))
    return cutout, cutout.shape[1] * step_of(solid.shape, pan @ tilt, side_px) * CAMERA_DISTANCE


def distance_error(found, position_m):
    return np.linalg.norm(found.position_m) / np.linalg.norm(position_m) - 1


def orientation_error_deg(found, turn):
    *vector, w = found.orientation_xyzw
    own = cv2.Rodrigues(
        np.array(vector) * 2 * math.atan2(np.linalg.norm(vector), w) / (np.linalg.norm(vector) + 1e-12)
    )[0]
    return math.degrees(np.linalg.norm(cv2.Rodrigues(own.T @ turn)[0]))
