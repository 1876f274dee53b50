"""Drawn stand-ins for the publications' photographs."""

import cv2
import numpy as np
from numpy.random import Generator

from ....core.arrays import Array
from ....core.geometry import paste, similarity, size_wh
from ....sim import artwork

WORLD_SIDE_PX = 512  # the paper's


def place(picture: Array, cutout: Array, centre_px: complex, scale: float = 1, rotation_deg: float = 0) -> Array:
    """Pastes a BGRA cut-out, turned anticlockwise, and returns the picture."""
    turn = similarity(scale=scale, angle_rad=-np.radians(rotation_deg), shift=(centre_px.real, centre_px.imag))
    paste(picture, cutout, turn @ similarity(shift=(1 - np.array(size_wh(cutout))) / 2))
    return picture


def world(rng: Generator, side_px: int = WORLD_SIDE_PX, mottling: float = 25) -> Array:
    """A grey backdrop that is different every time."""
    grey = np.clip(90 + mottling * artwork.clouds(rng, side_px, side_px, (20, 20)), 0, 255)
    return cv2.cvtColor(grey.astype(np.uint8), cv2.COLOR_GRAY2BGR)


def photographed(picture: Array, rng: Generator) -> Array:
    soft = cv2.GaussianBlur(picture, (0, 0), 0.7)
    return cv2.add(soft, rng.standard_normal(picture.shape, np.float32), dtype=cv2.CV_8U)


def cat() -> Array:
    face = np.zeros((160, 160, 4), np.uint8)
    cv2.ellipse(face, (80, 92), (62, 54), 0, 0, 360, (90, 130, 170, 255), cv2.FILLED)
    for side in (-1, 1):
        cv2.fillConvexPoly(
            face, np.array([(80 + side * x, y) for x, y in ((18, 44), (56, 6), (60, 74))]), (60, 90, 130, 255)
        )
        cv2.ellipse(face, (80 + side * 25, 80), (13, 8), -side * 15, 0, 360, (90, 220, 200, 255), cv2.FILLED)
        cv2.ellipse(face, (80 + side * 25, 80), (3, 8), 0, 0, 360, (10, 10, 10, 255), cv2.FILLED)
        cv2.ellipse(face, (80 + side * 11, 114), (12, 9), 0, 0, 360, (225, 230, 235, 255), cv2.FILLED)
        for droop in (-8, 2, 12):
            cv2.line(face, (80 + side * 16, 114), (80 + side * 70, 114 + droop), (240, 240, 240, 255), 1)
    cv2.fillConvexPoly(face, np.array([(72, 98), (88, 98), (80, 109)]), (70, 60, 130, 255))
    return face


def wedge() -> Array:
    """A cuneiform stroke in clay."""
    clay = np.full((128, 128, 4), (120, 150, 175, 255), np.uint8)
    cv2.fillConvexPoly(clay, np.array([(48, 46), (112, 64), (56, 64)]), (40, 55, 70, 255))
    return cv2.fillConvexPoly(clay, np.array([(48, 82), (112, 64), (56, 64)]), (170, 200, 220, 255))


def telephone() -> tuple[Array, Array]:
    """The handset and the base unit."""
    handset, base = np.zeros((130, 400, 4), np.uint8), np.zeros((270, 380, 4), np.uint8)
    cv2.line(handset, (65, 65), (335, 65), (190, 200, 205, 255), 64)
    for x, hole in ((65, (40, 40, 50, 255)), (335, (120, 50, 30, 255))):
        cv2.circle(handset, (x, 65), 60, (215, 225, 230, 255), cv2.FILLED)
        cv2.circle(handset, (x, 65), 9, hole, cv2.FILLED)
    cv2.rectangle(handset, (300, 25), (318, 45), (60, 160, 60, 255), cv2.FILLED)
    cv2.rectangle(base, (4, 4), (375, 265), (170, 180, 185, 255), cv2.FILLED)
    cv2.rectangle(base, (30, 150), (150, 245), (110, 120, 110, 255), cv2.FILLED)
    cv2.line(base, (210, 25), (350, 25), (90, 90, 90, 255), 7)
    for centre, colour in (
        ((70, 60), (30, 30, 220, 255)),
        ((300, 75), (25, 25, 25, 255)),
        ((265, 205), (200, 110, 20, 255)),
    ):
        cv2.circle(base, centre, 9, colour, cv2.FILLED)
    return handset, base
