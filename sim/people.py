"""Arms and busts, as solids."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from ..core.arrays import Array
from . import artwork
from .shapes import block, limb
from .solids import Paint, Solid, waves_of

_SKIN, _CLOTH, _HAIR, _LIPS = range(4)


def draw_arm(rng: Generator, length: float = 1.0) -> Solid:
    """Its fingers point along x and curl away from the viewer. A `length` of 1 ends just above the elbow."""
    curl, fan = rng.uniform(0.05, 1.2), rng.uniform(0, 0.9)
    wrist = np.array([-0.55, 0, 0])
    elbow = wrist + 1.3 * length * _turned(rng.normal(0, 0.25, 3) * (0, 1, 1), (-1, 0, 0))
    shoulder = elbow + 0.7 * length * _turned(rng.normal(0, 0.4, 3) * (0, 1, 1), elbow - wrist)
    cuff = wrist + rng.choice([0.15, 0.5, 0.95]) * (elbow - wrist)
    rows = [
        block((-0.27, 0, 0), (0.29, 0.23, 0.09), section=0.9, ends=0.9),
        limb(wrist, elbow, 0.175, 0.22, 0.1, _SKIN),
        limb(cuff, elbow, 0.25, 0.1, 0, _CLOTH),
        limb(elbow, shoulder, 0.29, 0.1, 0.1, _CLOTH),
    ]
    for y, bone in ((0.17, 0.2), (0.055, 0.22), (-0.06, 0.2), (-0.17, 0.16)):
        joint, bend = np.array([-0.03 - abs(y) / 5, y, 0]), rng.normal(curl, 0.2) * np.array([0.7, 1.9, 2.6])
        for share, bend_rad in zip((1.15, 0.7, 0.55), bend, strict=True):
            tip = joint + share * bone * _turned(np.array([0, bend_rad, 0]), (1, fan * y, 0))
            rows.append(limb(joint, tip, 0.042 + 0.014 * share, -0.05, 0.025, _SKIN))
            joint = tip
    root, knuckle = np.array([-0.42, 0.13, -0.03]), rng.normal((-0.2, 0.3, -0.1 - 0.1 * curl), 0.04)
    tip = knuckle + rng.normal((0.22, 0.03, -0.1 * curl), 0.05)
    rows += [limb(root, knuckle, 0.085, -0.2, 0.1, _SKIN), limb(knuckle, tip, 0.058, -0.1, 0.02, _SKIN)]
    return Solid("arm", np.array(rows), _paint(rng))


def draw_bust(rng: Generator) -> Solid:
    """It faces along z."""
    fringe, bush = rng.uniform(0.12, 0.3), rng.uniform(0.01, 0.09)
    rows = [
        block((0, 0.6, 0), (0.3, 0.4, 0.34), taper=0.1),
        limb(np.array([0, 0.4, -0.05]), np.array([0, 0, -0.08]), 0.17, 0, 0.06, _SKIN),
        limb(np.array([0, 0.63, 0.31]), np.array([0, 0.51, 0.36]), 0.04, 0.4, 0.05, _SKIN),
        block((0, 0.39, 0.27), (0.09, 0.022, 0.04), material=_LIPS),
        block((0, 0.58 + fringe, -0.07), (0.31 + bush, 0.24 + bush, 0.35 + bush), material=_HAIR),
        block((0, -0.5, -0.08), (0.62, 0.6, 0.28), section=0.9, ends=0.8, material=_CLOTH),
    ]
    for side in (-1, 1):
        shoulder = np.array([0.58 * side, -0.12, -0.08])
        rows += [
            block((0.12 * side, 0.63, 0.295), (0.05, 0.022, 0.03), material=_HAIR),
            block((0.13 * side, 0.7, 0.3), (0.075, 0.014, 0.03), material=_HAIR),
            block((0.31 * side, 0.58, 0), (0.03, 0.08, 0.05)),
            limb(shoulder, rng.normal((0.85 * side, -0.9, 0.1), 0.12), 0.19, -0.1, 0.06, _CLOTH),
        ]
    return Solid("bust", np.array(rows), _paint(rng))


def skin_colour(rng: Generator) -> artwork.Colour:
    return artwork.hsv(rng.normal(0.045, 0.02), rng.uniform(0.18, 0.55), rng.uniform(0.3, 1))


def _paint(rng: Generator) -> Paint:
    skin = np.array(skin_colour(rng))
    cloth = np.multiply(artwork.any_colour(rng), rng.uniform(0.2, 1))
    hair = artwork.hsv(0.07, rng.uniform(0, 0.6), 0.04 + 0.5 * rng.random() ** 3)
    colours = np.array([skin, cloth, hair, skin * (0.7, 0.65, 0.85), skin * (0.85, 0.85, 0.97)], np.float32)
    mottle, relief, gloss = rng.uniform(0, (0.04, 0.09, 0.12))
    return Paint(colours, waves_of(rng), (0, 0.3), mottle, relief, (gloss, math.exp(rng.uniform(1.5, 3))), None)


def _turned(rotation: Array, way: Array | tuple[float, float, float]) -> Array:
    unit: Array = cv2.Rodrigues(rotation)[0] @ way / np.linalg.norm(way)
    return unit
