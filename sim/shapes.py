"""Solid shapes made of rounded blocks, and a ray marcher that shows them from any side."""

import math
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from ..core.arrays import Array
from ..core.kernels import inlined, kernel

# A shape is one row a block, with y up. One formula gives boxes, cylinders, cones, balls, tubes and rings.
CENTRE, HALF_SIDES, TURN = 0, 3, 6  # three columns each; the turn is a rotation vector
ROUND_SECTION, ROUND_ENDS, TAPER, WALL, BLEND, IS_CUT, MATERIAL = range(9, 16)
MATERIALS = 4
# What the marcher gives for each pixel.
POINT, NORMAL, OPENNESS, SEEN_MATERIAL, COVER = 0, 3, 6, 7, 8

_LYING, _FACING = (0, 0, math.pi / 2), (math.pi / 2, 0, 0)  # a block's axis along x, and along z
CAMERA_DISTANCE = 5.0

type _Triple = tuple[float, float, float]


def block(
    centre: _Triple | Array,
    half_sides: _Triple | Array,
    turn: _Triple | Array = (0, 0, 0),
    *,
    section: float = 1.0,
    ends: float = 1.0,
    taper: float = 0.0,
    wall: float = 0.0,
    blend: float = 0.0,
    is_cut: bool = False,
    material: int = 0,
) -> list[float]:
    """`section` and `ends` run from 0 for square to 1 for round. A `wall` makes it a tube."""
    return [*centre, *half_sides, *turn, section, ends, taper, wall, blend, is_cut, material]


def limb(start: Array, end: Array, radius: float, taper: float, blend: float, material: int) -> list[float]:
    length = float(np.linalg.norm(end - start))
    axis = np.cross((0, 1, 0), end - start) + 1e-6
    turn = axis / np.linalg.norm(axis) * math.acos(np.clip((end - start)[1] / length, -1, 1))
    half_sides = radius, length / 2 + radius, radius
    return block((start + end) / 2, half_sides, turn, taper=taper, blend=blend, material=material)


def mirrored(row: list[float]) -> list[list[float]]:
    other = np.array(row)
    other[[CENTRE + 2, TURN, TURN + 1]] *= -1
    return [row, other.tolist()]


def _fruit(rng: Generator) -> list[list[float]]:
    rows = [block((0, 0, 0), (0.6, 0.6, 0.6))]
    for _ in range(rng.integers(4)):
        rows.append(block(rng.normal(0, (0.12, 0.35, 0.12)), np.full(3, rng.uniform(0.25, 0.55)), blend=0.3))
    top = max(row[1] + row[4] for row in rows)
    if rng.random() < 0.6:
        rows.append(limb(np.array([0, top - 0.1, 0]), rng.normal((0, top + 0.1, 0), 0.06), 0.04, 0, 0, 1))
    return rows


def _animal(rng: Generator) -> list[list[float]]:
    long, fat, leg, blend = rng.uniform((0.2, 0.17, 0.15, 0.04), (0.5, 0.33, 0.65, 0.16))
    head = np.array([long + rng.uniform(0.1, 0.35), rng.uniform(0, 0.55), rng.normal(0, 0.08)])
    skull, accents = fat * rng.uniform(0.45, 0.9), rng.integers(MATERIALS, size=4) * (rng.random(4) < 0.4)
    tail = np.array([-long - fat * 0.8, fat / 2, 0])
    rows = [
        limb(np.array([-long, 0, 0]), np.array([long, 0, 0]), fat, rng.normal(0, 0.1), 0, 0),
        limb(np.array([long, 0.05, 0]), head, skull * 0.9, -0.15, blend, 0),
        limb(head, head + rng.uniform((0.05, -0.2, 0), (0.25, 0, 0.01)), skull, -0.3, blend, accents[0]),
        limb(tail, tail + rng.uniform((-0.3, -0.5, -0.1), (0, 0.3, 0.1)), rng.uniform(0.03, 0.08), 0, 0.03, accents[1]),
    ]
    for side in (-1, 1):
        ear = head + np.array([-0.03, skull * 0.7, side * skull * 0.6])
        rows.append(limb(ear, ear + np.array([0, 0.08, side * 0.04]), 0.04, -0.3, 0.02, accents[2]))
        for end in (-1, 1):
            hip = np.array([end * long, -fat / 2, side * fat / 2])
            foot = hip + np.array([rng.normal(0, 0.1), -leg, side * 0.03])
            rows.append(limb(hip, foot, fat * 0.3, -0.3, blend, accents[3]))
    return rows


def _vehicle(rng: Generator) -> list[list[float]]:
    tall, wide, wheel, soft = rng.uniform((0.1, 0.3, 0.13, 0.1), (0.22, 0.45, 0.22, 0.9))
    middle, cabin, roof = rng.uniform((-0.4, 0.25, 0.08), (0.3, 0.6, 0.2))
    rows = [
        block((0, 0, 0), (0.9, tall, wide), section=soft / 2, ends=soft),
        block((middle, tall, 0), (cabin, roof, wide * 0.9), section=0.3, ends=0.3, taper=-0.25, material=1),
        block((middle, tall + roof, 0), (cabin * 0.7, 0.025, wide * 0.7), section=0.3),
    ][: rng.choice([2, 3, 3])]
    for x in (-0.55, 0.55):
        rows += mirrored(block((x, -tall, wide - 0.04), (wheel, 0.06, wheel), _FACING, ends=0.4, material=3))
        rows += mirrored(block((x, -tall, wide), (wheel / 2, 0.03, wheel / 2), _FACING, ends=0.2, material=2))
    return rows


def _vessel(rng: Generator) -> list[list[float]]:
    radius, tall, taper = rng.uniform(0.22, 0.65), rng.uniform(0.25, 0.75), rng.normal(0.05, 0.12)
    depth, section = (radius, 1.0) if rng.random() < 0.75 else (radius * rng.uniform(0.4, 1), rng.uniform(0.3, 1))
    rows = [block((0, 0, 0), (radius, tall, depth), section=section, ends=rng.random() ** 3, taper=taper)]
    if rng.random() < 0.45:
        ring = rng.uniform(0.18, 0.35)
        rows.append(
            block((radius, 0.05, 0), (ring, 0.05, ring), _FACING, wall=0.045, material=2 * (rng.random() < 1 / 3))
        )
    if rng.random() < 0.5:
        hollow = radius - 0.05, tall, depth - 0.05
        inside = int(rng.random() < 1 / 3)
        return [*rows, block((0, 0.1, 0), hollow, section=section, ends=0, taper=taper, is_cut=True, material=inside)]
    for material in (0, 1)[rng.integers(2) :]:
        radius, height = min(depth, radius) * rng.uniform(0.35, 1.03), rng.uniform(0.04, 0.25 - 0.13 * material)
        half_sides, blend = (radius, height, radius), 0.2 * (1 - material)
        rows.append(block((0, tall + height, 0), half_sides, ends=0.2, blend=blend, material=material))
        tall += 2 * height
    return rows


def _carton(rng: Generator) -> list[list[float]]:
    half_sides = rng.uniform(0.3, 0.7), rng.uniform(0.35, 0.9), math.exp(rng.uniform(-3, -0.7))
    return [block((0, 0, 0), half_sides, section=rng.random() ** 4, ends=0.05)]


def _gadget(rng: Generator) -> list[list[float]]:
    """Tools and machine parts: blocks at right angles, with holes, and some in rows."""
    rows = [block((0, 0, 0), np.exp(rng.uniform(-1.8, -0.3, 3)), section=rng.random(), ends=rng.random() ** 2)]
    cuts: list[list[float]] = []
    blend = float(rng.choice([0, 0, 0.1]))
    for _ in range(rng.integers(1, 9)):
        base = np.array(rng.choice(rows[:3]))
        half_sides, section = np.exp(rng.uniform(-2.9, -0.7, 3)), float(rng.choice([0.1, 1]))
        half_sides[2] = half_sides[0] if section == 1 else half_sides[2]
        turn = np.array(rng.choice([(0, 0, 0), _LYING, _FACING])) + (rng.random() < 0.2) * rng.normal(0, 0.5, 3)
        centre, is_cut = base[:3] + base[3:6] * rng.uniform(-1.1, 1.1, 3), bool(rng.random() < 0.25)
        row = block(centre, half_sides * (0.6 if is_cut else 1), turn, section=section, ends=rng.random() ** 3)
        row[WALL:] = 0.04 * (rng.random() < 0.15), blend, is_cut, int(rng.integers(MATERIALS))
        copies = rng.integers(2, 6) if half_sides.min() < 0.08 and rng.random() < 0.3 else 1
        for copy in range(copies):
            (cuts if is_cut else rows).append([row[0] + 0.16 * copy, *row[1:]])
        if copies == 1 and not is_cut and rng.random() < 0.3:
            rows.append(mirrored(row)[1])
    return rows + cuts


def _figure(rng: Generator) -> list[list[float]]:
    rows, blend = [block((0, 0, 0), np.full(3, rng.uniform(0.25, 0.5)))], rng.uniform(0.03, 0.2)
    for _ in range(rng.integers(2, 6)):
        parent = np.array(rng.choice(rows))
        is_paired, radius = rng.random() < 0.5, parent[3] * rng.uniform(0.3, 0.9)
        way = rng.normal(0, 1, 3) * (1, 1, is_paired)
        start = parent[:3] + way / np.linalg.norm(way) * parent[3]
        end = start + rng.normal(0, 0.2, 3) * (1, 1, is_paired)
        row = limb(start, end, max(radius, 0.04), -rng.random() / 2, blend, int(rng.integers(MATERIALS)))
        rows += mirrored(row)[: 1 + is_paired]
    return rows


def _utensil(rng: Generator) -> list[list[float]]:
    """Long and thin, as spoons, pens and screwdrivers are."""
    head, blend = np.exp(rng.uniform((-2.6, -1.6, -3), (-1.4, -0.7, -1.6))), rng.uniform(0, 0.15)
    handle = limb(np.array([-0.9, 0, 0]), np.array([0.5, 0, 0]), rng.uniform(0.04, 0.13), rng.normal(0, 0.2), 0, 0)
    return [handle, block((0.6, 0, 0), head, _LYING, ends=rng.random(), blend=blend, material=int(rng.integers(2)))]


def _hand(rng: Generator) -> list[list[float]]:
    """Its fingers point along x, and curl away from the viewer."""
    rows = [
        block((-0.3, 0, 0), (0.3, 0.27, 0.1), section=0.9, ends=0.9),
        limb(np.array([-0.5, 0, 0]), rng.normal((-1, 0, 0), 0.1), 0.19, 0.05, 0.1, 0),
    ]
    for finger, y in enumerate((0.2, 0.07, -0.06, -0.19, 0.25)):
        is_thumb = finger == 4
        root = np.array([-0.05 - 0.3 * is_thumb, y, 0])
        knuckle = root + rng.normal((0.27, 0.2 * y + 0.2 * is_thumb, 0), 0.04)
        tip = knuckle + rng.normal((0.2, 0, -0.1), 0.06)
        rows += [limb(root, knuckle, 0.065, 0, 0.04, 0), limb(knuckle, tip, 0.058, -0.1, 0.01, 0)]
    return rows


SHAPES: dict[str, Callable[[Generator], list[list[float]]]] = {
    "fruit": _fruit,
    "animal": _animal,
    "vehicle": _vehicle,
    "vessel": _vessel,
    "carton": _carton,
    "gadget": _gadget,
    "figure": _figure,
    "utensil": _utensil,
    "hand": _hand,
}


def march(shape: Array, shape_from_camera: Array, side_px: int) -> Array:
    """(height, width, 9) round the whole shape, with about `side_px` along the longer side. The camera faces -z."""
    axes, corners, slopes = _blocks_in_sight(shape, shape_from_camera)
    low, high = slopes.min((0, 1)), slopes.max((0, 1))
    step = step_of(shape, shape_from_camera, side_px)
    width, height = ((high - low) / step).astype(int) + 1
    bounds_px = (np.hstack([slopes.min(1), slopes.max(1)]) - np.tile(low, 2)) / step
    depths = np.column_stack([CAMERA_DISTANCE - corners[..., 2].max(1), CAMERA_DISTANCE - corners[..., 2].min(1)])
    seen = np.zeros((height, width, COVER + 1), np.float32)
    _march(shape, axes, np.hstack([bounds_px, depths]), shape_from_camera, low[0], low[1], step, seen)
    return seen


def step_of(shape: Array, shape_from_camera: Array, side_px: int) -> float:
    """Between the pixels that `march` gives, in focal lengths."""
    return float(np.ptp(_blocks_in_sight(shape, shape_from_camera)[2], axis=(0, 1)).max() / side_px)


def _blocks_in_sight(shape: Array, shape_from_camera: Array) -> tuple[Array, Array, Array]:
    """Each one's axes, its corners in the camera's frame, and the slopes of the rays to those."""
    axes = np.array([cv2.Rodrigues(turn)[0] for turn in shape[:, TURN : TURN + 3]])
    spread = 1 + abs(shape[:, TAPER, None]) * (1, 0, 1)
    half_sides = shape[:, HALF_SIDES : HALF_SIDES + 3] * spread + shape[:, WALL, None] + shape[:, BLEND, None] / 4
    signs = np.array(np.meshgrid(*[(-1, 1)] * 3)).reshape(3, 8)
    corners = (shape[:, :3, None] + axes @ (half_sides[..., None] * signs)).swapaxes(1, 2) @ shape_from_camera
    return axes, corners, corners[..., :2] / (CAMERA_DISTANCE - corners[..., 2:]) * (1, -1)


@inlined
def _rounded_corner(a: float, b: float, radius: float) -> float:
    a, b = a + radius, b + radius
    return min(max(a, b), 0.0) + math.sqrt(max(a, 0.0) ** 2 + max(b, 0.0) ** 2) - radius


@inlined
def _distance(shape: Array, axes: Array, rows: Array, count: int, x: float, y: float, z: float) -> tuple[float, float]:
    """To the surface that the first so many of `rows` make, and its material."""
    nearest, material = 9.0, 0.0
    for index in range(count):
        n = rows[index]
        dx, dy, dz = x - shape[n, 0], y - shape[n, 1], z - shape[n, 2]
        u = dx * axes[n, 0, 0] + dy * axes[n, 1, 0] + dz * axes[n, 2, 0]
        v = dx * axes[n, 0, 1] + dy * axes[n, 1, 1] + dz * axes[n, 2, 1]
        w = dx * axes[n, 0, 2] + dy * axes[n, 1, 2] + dz * axes[n, 2, 2]
        tall, wall, blend = shape[n, HALF_SIDES + 1], shape[n, WALL], shape[n, BLEND]
        spread = 1 + shape[n, TAPER] * min(max(v / tall, -1.0), 1.0)
        wide, deep = shape[n, HALF_SIDES] * spread, shape[n, HALF_SIDES + 2] * spread
        across = _rounded_corner(abs(u) - wide, abs(w) - deep, shape[n, ROUND_SECTION] * min(wide, deep))
        across, thick = (abs(across) - wall, wall) if wall else (across, min(wide, deep))
        own = _rounded_corner(across, abs(v) - tall, shape[n, ROUND_ENDS] * min(thick, tall))
        if shape[n, IS_CUT]:
            nearest, material = (-own, shape[n, MATERIAL]) if -own > nearest else (nearest, material)
        else:
            material = shape[n, MATERIAL] if own < nearest else material
            nearest = min(own, nearest) - max(blend - abs(own - nearest), 0.0) ** 2 / (4 * blend + 1e-9)
    return nearest, material


@kernel
def _march(
    shape: Array, axes: Array, bounds: Array, turn: Array, left: float, top: float, step: float, seen: Array
) -> None:
    """`bounds` has each block's box in pixels and its range of depth, so that a ray meets only a few."""
    rows, every = np.empty(len(shape), np.int64), np.arange(len(shape))
    eye_x, eye_y, eye_z = turn[:, 2] * CAMERA_DISTANCE
    pixel = step * CAMERA_DISTANCE
    for row in range(seen.shape[0]):
        for column in range(seen.shape[1]):
            count, depth, far = 0, 99.0, 0.0
            for n in range(len(shape)):
                if bounds[n, 0] <= column <= bounds[n, 2] and bounds[n, 1] <= row <= bounds[n, 3]:
                    rows[count], count = n, count + 1
                    depth, far = min(depth, bounds[n, 4]), max(far, bounds[n, 5])
            across, up = left + column * step, -top - row * step
            ray_x = turn[0, 0] * across + turn[0, 1] * up - turn[0, 2]
            ray_y = turn[1, 0] * across + turn[1, 1] * up - turn[1, 2]
            ray_z = turn[2, 0] * across + turn[2, 1] * up - turn[2, 2]
            while depth < far:
                x, y, z = eye_x + depth * ray_x, eye_y + depth * ray_y, eye_z + depth * ray_z
                here, material = _distance(shape, axes, rows, count, x, y, z)
                if here < 0.4 * pixel:
                    a = _distance(shape, axes, rows, count, x + 0.003, y, z)[0] - here
                    b = _distance(shape, axes, rows, count, x, y + 0.003, z)[0] - here
                    c = _distance(shape, axes, rows, count, x, y, z + 0.003)[0] - here
                    length = math.sqrt(a * a + b * b + c * c) + 1e-9
                    a, b, c = a / length, b / length, c / length
                    room = _distance(shape, axes, every, len(every), x + 0.2 * a, y + 0.2 * b, z + 0.2 * c)[0]
                    for index, value in enumerate((x, y, z, a, b, c, min(max(room / 0.2, 0.0), 1.0), material, 1.0)):
                        seen[row, column, index] = value
                    break
                depth += max(0.95 * here, 0.7 * pixel)
