"""Painted solids that can be photographed from any side, for training and for tests."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from ..core.arrays import Array
from . import artwork
from .shapes import COVER, HALF_SIDES, MATERIALS, NORMAL, OPENNESS, SEEN_MATERIAL, SHAPES, TURN, march
from .things import trim

_KIND_SHARES = {"fruit": 1, "animal": 2, "vehicle": 1, "vessel": 4, "carton": 2, "gadget": 4, "figure": 2, "utensil": 1}
_LABEL_WH, _WAVES = (384, 192), 6


@dataclass(frozen=True, slots=True)
class Paint:
    colours: Array  # (MATERIALS + 1, 3) BGR: of each material, and of the blotches
    waves: Array  # (3 * _WAVES, 4) wave vectors and phases of three noises: blotches, mottle and relief
    blotches: tuple[float, float]  # the level of noise at which they begin, and how sharply
    mottle: float
    relief: float
    gloss: tuple[float, float]  # strength and tightness of the highlight
    label: Array | None  # BGRA, wrapped round the first block


@dataclass(frozen=True, slots=True)
class Solid:
    kind: str
    shape: Array
    paint: Paint

    def seen_from(self, rng: Generator, azimuth_rad: float, elevation_rad: float, side_px: int = 140) -> Array:
        """A BGRA cut-out, under a lamp that `rng` places."""
        tilt, pan = (cv2.Rodrigues(np.array(turn, float))[0] for turn in ((-elevation_rad, 0, 0), (0, azimuth_rad, 0)))
        seen = march(self.shape, pan @ tilt, side_px)
        is_covered = seen[..., COVER] > 0
        surface, cutout = seen[is_covered], np.zeros((*is_covered.shape, 4), np.uint8)
        cutout[is_covered, :3] = self._lit(rng, surface, (pan @ tilt).astype(np.float32)).clip(0, 255)
        cutout[is_covered, 3] = 255
        smooth = cv2.GaussianBlur(cv2.cvtColor(cutout, cv2.COLOR_RGBA2mRGBA), (3, 3), 0.55)
        return trim(cv2.cvtColor(smooth, cv2.COLOR_mRGBA2RGBA))

    def _lit(self, rng: Generator, surface: Array, shape_from_camera: Array) -> Array:
        paint, points = self.paint, surface[:, :NORMAL]
        waves = np.sin(points @ paint.waves[:, :3].T + paint.waves[:, 3]).reshape(-1, 3, _WAVES)
        blotches, mottle = waves[:, :2].sum(2).T / math.sqrt(_WAVES / 2)
        materials = surface[:, SEEN_MATERIAL].astype(int)
        colours = paint.colours[materials]
        share = ((blotches - paint.blotches[0]) * paint.blotches[1]).clip(0, 1) * (materials == 0)
        colours += share[:, None] * (paint.colours[-1] - colours)
        if paint.label is not None:
            ink = self._label_at(surface, paint.label)
            colours += ink[:, 3:] / 255 * (materials == 0)[:, None] * (ink[:, :3] - colours)
        normals = surface[:, NORMAL:OPENNESS] + paint.relief * waves[:, 2] @ _unit(paint.waves[-_WAVES:, :3])
        normals = _unit(normals) @ shape_from_camera
        lamp = _unit(np.array([rng.normal(0, 0.6), rng.normal(0.5, 0.5), 0.8], np.float32))
        ambient, openness = rng.uniform(0.3, 0.8), 1 - rng.uniform(0.2, 0.7) * (1 - surface[:, OPENNESS])
        light = (ambient + 1.25 * (1 - ambient) * (normals @ lamp).clip(0)) * openness * (1 + paint.mottle * mottle)
        highlight = paint.gloss[0] * (normals @ _unit(lamp + np.array([0, 0, 1], np.float32))).clip(0) ** paint.gloss[1]
        lit: Array = colours * light[:, None] + 255 * (highlight * openness)[:, None]
        return lit

    def _label_at(self, surface: Array, label: Array) -> Array:
        x, y, z = (surface[:, :NORMAL] / self.shape[0, HALF_SIDES:TURN]).T
        across, up, towards = surface[:, NORMAL:OPENNESS].T
        if self.kind == "vessel":
            u, v = np.arctan2(x, z) / (2 * np.pi) + 0.5, (1 - y) / 2
            is_printed = (abs(y) < 0.98) & (abs(up) < 0.7) & (x * across + z * towards > 0)
        else:  # front, back and sides each take a third of it
            is_side, is_top = abs(across) > abs(towards), abs(up) > 0.8
            u = np.where(is_side & ~is_top, 5 - z * np.sign(across), np.where(towards > -0.5, 1 + x, 3 - x)) / 6
            v, is_printed = np.where(is_top, 0.2 + 0.2 * z, (1 - y) / 2), np.maximum(abs(x), abs(y)) < 1.05
        columns, rows = (np.column_stack([u, v]).clip(0, 0.999) * _LABEL_WH).astype(int).T
        ink: Array = label[rows, columns].astype(np.float32) * is_printed[:, None]
        return ink


def draw_solid(rng: Generator, kind: str | None = None, photo: Array | None = None) -> Solid:
    """One of `SHAPES`. A photo may become part of its label."""
    shares = np.array(list(_KIND_SHARES.values()))
    kind = kind or str(rng.choice(list(_KIND_SHARES), p=shares / shares.sum()))
    return Solid(kind, np.array(SHAPES[kind](rng), float), _paint(rng, kind, photo))


def relative_of(rng: Generator, solid: Solid) -> Solid:
    """Another thing of its kind: of much the same colours, or else of the very same shape."""
    paint, way = solid.paint, rng.random()
    if way < 0.3 and solid.kind != "carton":  # another piece of the same set
        shape = solid.shape.copy()
        shape[:, :TURN] *= np.exp(rng.normal(0, 0.1, (len(shape), TURN)) + np.tile(rng.normal(0, 0.1, 3), 2))
        other_paint = _paint(rng, solid.kind, None)
        colours = (paint.colours * np.exp(rng.normal(0, 0.08, paint.colours.shape))).clip(0, 255).astype(np.float32)
        return Solid(solid.kind, shape, replace(other_paint, colours=colours))
    if way < 0.6:
        colours = (paint.colours * np.exp(rng.normal(0, 0.12, (MATERIALS + 1, 1)) + rng.normal(0, 0.08, 3))).clip(
            0, 255
        )
        other = draw_solid(rng, solid.kind)
        return replace(other, paint=replace(other.paint, colours=colours.astype(np.float32)))
    if way < 0.85 and paint.label is not None:
        label, tall = paint.label.copy(), int(_LABEL_WH[1] * rng.uniform(0.35, 0.7))
        top = rng.integers(_LABEL_WH[1] - tall)
        label[top : top + tall] = _label(rng, artwork.any_colour(rng), None, is_whole=True)[top : top + tall]
        return replace(solid, paint=replace(paint, label=label))
    return replace(solid, paint=_paint(rng, solid.kind, None))


def waves_of(rng: Generator) -> Array:
    """As `Paint` takes them."""
    frequencies = np.repeat(np.exp(rng.uniform((0.3, 2, 2), (2.3, 3.7, 3.5))), _WAVES)[:, None]
    vectors = frequencies * rng.normal(0, 0.7, (3 * _WAVES, 3))
    return np.column_stack([vectors, rng.uniform(0, 7, 3 * _WAVES)]).astype(np.float32)


def _paint(rng: Generator, kind: str, photo: Array | None) -> Paint:
    colours = np.array([artwork.any_colour(rng) for _ in range(MATERIALS + 1)], np.float32)
    if kind == "animal" and rng.random() < 0.7:
        colours[:] = [artwork.hsv(rng.normal(0.08, 0.03), *rng.uniform((0, 0.1), (0.75, 1))) for _ in colours]
    elif kind == "vehicle":
        colours[1:4] = np.array([[0.2], [0.7], [0.1]]) * rng.uniform(150, 300, (3, 1))
    elif kind == "gadget" and rng.random() < 0.4:
        colours[:] = 255 * rng.uniform(0.25, 1, (len(colours), 1)) ** 2
    elif kind == "hand":
        colours[:] = artwork.hsv(rng.normal(0.05, 0.015), rng.uniform(0.25, 0.55), rng.uniform(0.3, 0.95))
    if kind != "vehicle" and rng.random() < 0.4:
        colours[:MATERIALS] = colours[0]
    waves = waves_of(rng)
    has_blotches = rng.random() < {"hand": 0, "animal": 0.7, "fruit": 0.7, "figure": 0.3}.get(kind, 0.08)
    has_label = rng.random() < {"carton": 0.92, "vessel": 0.6, "vehicle": 0.4, "gadget": 0.15}.get(kind, 0)
    is_whole = kind == "carton" or (kind == "vessel" and rng.random() < 0.55)
    return Paint(
        colours,
        waves,
        (rng.uniform(-0.5, 1) if has_blotches else 9, 0.4 if kind == "fruit" else math.exp(rng.uniform(-0.7, 2.5))),
        mottle=0.1 * rng.random() ** 3,
        relief=(0.02 if kind in ("vessel", "carton") else 0.14) * rng.random() ** 2,
        gloss=((0.1 if kind == "hand" else 0.8) * rng.random() ** 2, math.exp(rng.uniform(2, 5.3))),
        label=_label(rng, tuple(colours[0].tolist()), photo, is_whole=is_whole) if has_label else None,
    )


def _label(rng: Generator, ground: artwork.Colour, photo: Array | None, *, is_whole: bool) -> Array:
    """Printed all over, or else with a few marks on the bare surface."""
    width, height = _LABEL_WH
    if is_whole:
        ground = ground if rng.random() < 0.7 else artwork.any_colour(rng)
        label = np.hstack([artwork.packaging(rng, width // 3, height, ground) for _ in range(3)])
        if photo is not None and rng.random() < 0.5:
            top, tall = rng.integers(height // 2), int(rng.integers(height // 4, height // 2))
            label[top : top + tall] = cv2.resize(photo, (width, tall), interpolation=cv2.INTER_AREA)
        return cv2.cvtColor(cv2.GaussianBlur(label, (0, 0), 0.7), cv2.COLOR_BGR2BGRA)
    label = artwork.pattern(rng, width, height, ground, int(rng.integers(3, 40)))
    if rng.random() < 0.4:
        top = rng.integers(height - 10)
        label[top : top + rng.integers(8, 60)] = artwork.any_colour(rng)
    return np.dstack([label, 255 * (abs(label - np.array(ground)).max(2) > 2).astype(np.uint8)])


def _unit(vectors: Array) -> Array:
    unit: Array = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
    return unit
