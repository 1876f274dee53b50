"""Lucas-Kanade alignment: Gauss-Newton steps that settle a pose on the object's colours and on its outline.

A step has eight parameters in the unit frame: shift (2), scale, rotation, shear (2) and perspective (2).
The last four are held near zero, as firmly as the picture leaves them in doubt.
"""

import math

import numpy as np

from ....core.arrays import Array
from ....core.kernels import inlined, kernel
from ....core.pyramid import level_for, tap
from ...model.templates import (
    BLUR_PER_SPACING,
    CENTRE,
    ENERGY,
    MASS,
    MEAN_SLOPE_X,
    MEAN_SLOPE_Y,
    OWN_GRADIENT,
    STAGE_SPACINGS,
    TENSOR,
)
from .residuals import (
    AGREEMENT,
    EDGE_ENERGY,
    GAIN,
    GRADIENT,
    MEAN_AGREEMENT,
    MEAN_ERROR,
    NOISE_ENERGY,
    PRODUCT,
    SEEN,
    SEEN_ENERGY,
    colour_agreement,
    distance_squared,
    is_within,
    project,
    radius_px,
    shear,
)

_SHEAR_SPREAD, _PERSPECTIVE_SPREAD = 0.05, 0.025
_STRICTNESS = (2, 2, 4)  # by stage: the coarse one must reach far, and the fine one must not be dragged
_MEAN_WEIGHTS = (0.7, 0.2, 0.0)  # the cells' means reach far too, but are misled by shading
_INDEPENDENT_SHARE = 0.55  # neighbouring samples err together
_OUTLINE_SPREAD = 0.6  # spacings
_OUTLINE_REACH = 1.4  # spacings
_ANCHOR_SPREAD = 0.02  # units
_OVERSHOOT = 1.3  # slopes that only half match the scene's make every step too short


@inlined
def _add_constraint(
    system: Array, u: float, v: float, xx: float, xy: float, yy: float, gradient_x: float, gradient_y: float
) -> None:
    """Adds a wish for the point (u, v) to move by d, where [[xx, xy], [xy, yy]] d = gradient. `system` is (8, 9)."""
    along_x = (1.0, 0.0, u, -v, u, v, -u * u, -u * v)
    along_y = (0.0, 1.0, v, u, -v, u, -u * v, -v * v)
    for row in range(8):
        x, y = xx * along_x[row] + xy * along_y[row], xy * along_x[row] + yy * along_y[row]
        for column in range(8):
            system[row, column] += x * along_x[column] + y * along_y[column]
        system[row, 8] += gradient_x * along_x[row] + gradient_y * along_y[row]


@inlined
def _trust(residuals: Array, n: int, strictness: int) -> float:
    """A cell's say, up to 1. A lone edge in other artwork often agrees by chance, but seldom in colour too."""
    return float((0.1 + 0.9 * max(residuals[n, AGREEMENT], 0)) ** strictness * residuals[n, MEAN_AGREEMENT])


@kernel
def constrain_colours(cells: Array, residuals: Array, photometry: Array, stage: int, system: Array) -> float:
    """Returns the share of the view that the pose rests on."""
    gain, spacing = photometry[GAIN], STAGE_SPACINGS[stage]
    error, total, mass = 0.0, 1e-6, 0.0
    for n in range(len(cells)):
        mass += cells[n, MASS]
        if residuals[n, SEEN] > 0:
            weight = residuals[n, SEEN] * _trust(residuals, n, _STRICTNESS[stage])
            seen_energy = (residuals[n, SEEN_ENERGY] + residuals[n, SEEN_ENERGY + 1]) / gain**2
            product = (residuals[n, PRODUCT] + residuals[n, PRODUCT + 1]) / gain
            error += weight * (cells[n, ENERGY] + cells[n, ENERGY + 1] + seen_energy - 2 * product)
            total += weight
    precision = _INDEPENDENT_SHARE / (max(error, 0.0) / total + NOISE_ENERGY)

    for n in range(len(cells)):
        if residuals[n, SEEN] == 0:
            continue
        weight = _trust(residuals, n, _STRICTNESS[stage])
        xx, xy, yy = weight * cells[n, TENSOR], weight * cells[n, TENSOR + 1], weight * cells[n, TENSOR + 2]
        gradient_x = weight * (cells[n, OWN_GRADIENT] - residuals[n, GRADIENT] / gain)
        gradient_y = weight * (cells[n, OWN_GRADIENT + 1] - residuals[n, GRADIENT + 1] / gain)
        weight *= _MEAN_WEIGHTS[stage]
        for channel in range(3):
            slope_x, slope_y = cells[n, MEAN_SLOPE_X + channel], cells[n, MEAN_SLOPE_Y + channel]
            xx, xy, yy = xx + weight * slope_x**2, xy + weight * slope_x * slope_y, yy + weight * slope_y**2
            gradient_x -= weight * slope_x * residuals[n, MEAN_ERROR + channel]
            gradient_y -= weight * slope_y * residuals[n, MEAN_ERROR + channel]
        force = precision * residuals[n, SEEN] / spacing
        stiffness = force / spacing
        u, v = np.float64(cells[n, CENTRE]), np.float64(cells[n, CENTRE + 1])
        _add_constraint(
            system, u, v, stiffness * xx, stiffness * xy, stiffness * yy, force * gradient_x, force * gradient_y
        )
    return total / mass


@kernel
def constrain_outline(
    values: Array,
    layout: Array,
    outline: Array,
    photometry: Array,
    spacing: float,
    pull: float,
    pose: Array,
    system: Array,
) -> None:
    """Draws each outline point to where the colour is halfway between inside and outside, whatever the outside is.

    With no edge in reach, `pull` is the weight of a guess: further out if this is the object's colour, else further in.
    """
    level = level_for(layout, BLUR_PER_SPACING * spacing * radius_px(pose))
    for n in range(len(outline)):
        u, v, normal_u, normal_v = np.float64(outline[n, 0]), np.float64(outline[n, 1]), outline[n, 2], outline[n, 3]
        x, y, x_per_u, y_per_u, x_per_v, y_per_v = project(pose, u, v)
        if not is_within(layout, x, y):
            continue
        out_x = _OUTLINE_REACH * spacing * (normal_u * x_per_u + normal_v * x_per_v)
        out_y = _OUTLINE_REACH * spacing * (normal_u * y_per_u + normal_v * y_per_v)
        inside, outside = tap(values, level, x - out_x, y - out_y), tap(values, level, x + out_x, y + out_y)
        middle = tap(values, level, x, y)
        step = distance_squared(inside, outside)
        # From -0.5 where the middle has the outside's colour to 0.5 where it has the inside's.
        inwardness = (distance_squared(middle, outside) - distance_squared(middle, inside)) / (2 * step + 1e-3)
        shift = 1.5 * spacing * min(max(inwardness, -0.6), 0.6)
        edge = step / (step + EDGE_ENERGY)
        belonging = colour_agreement(inside, (outline[n, 4], outline[n, 5], outline[n, 6]), photometry)
        guess = pull * (1 - edge)
        weight = edge * belonging + guess + 1e-9
        shift += guess / weight * (1.5 * spacing * (2 * belonging - 1) - shift)
        weight /= (_OUTLINE_SPREAD * spacing) ** 2
        along_u, along_v = weight * normal_u, weight * normal_v
        _add_constraint(
            system, u, v, along_u * normal_u, along_u * normal_v, along_v * normal_v, along_u * shift, along_v * shift
        )


@kernel
def constrain_anchors(anchors: Array, firmness: float, spacing: float, pose: Array, system: Array) -> None:
    """Holds matched parts to where they were seen, so that a half-changed object is not dragged off them."""
    for n in range(len(anchors)):
        if anchors[n, 4] == 0:
            break
        u, v = np.float64(anchors[n, 0]), np.float64(anchors[n, 1])
        x, y, x_per_u, y_per_u, x_per_v, y_per_v = project(pose, u, v)
        miss_x, miss_y = anchors[n, 2] - x, anchors[n, 3] - y
        area = max(x_per_u * y_per_v - x_per_v * y_per_u, 1.0)
        miss_u, miss_v = (y_per_v * miss_x - x_per_v * miss_y) / area, (x_per_u * miss_y - y_per_u * miss_x) / area
        weight = firmness * anchors[n, 4] / _ANCHOR_SPREAD**2 / (1 + (miss_u**2 + miss_v**2) / spacing**2) ** 2
        _add_constraint(system, u, v, weight, 0.0, weight, weight * miss_u, weight * miss_v)


@kernel
def take_step(system: Array, spacing: float, slack: float, held_share: float, pose: Array) -> float:
    """Solves the system and moves the pose. Returns the size of the move, in spacings.

    `slack`, 0 to 1, frees the tilt: many matched parts can vouch for a steep one, where a plain thing would only slip.
    The less of the view the pose rests on, by `held_share`, the nearer it is kept to a similarity.
    """
    stretch = shear(pose)
    for row, (now, spread) in enumerate(
        (
            (stretch.real, _SHEAR_SPREAD),
            (stretch.imag, _SHEAR_SPREAD),
            (pose[2, 0], _PERSPECTIVE_SPREAD),
            (pose[2, 1], _PERSPECTIVE_SPREAD),
        )
    ):
        stiffness = 1 / (spread**2 + slack * held_share * (spread**2 + now**2))
        system[4 + row, 4 + row] += stiffness
        system[4 + row, 8] -= now * stiffness
    for row in range(8):
        system[row, row] += 1 / spacing**2  # damping
    # Gauss-Jordan; the matrix is positive definite. numba's own solver would need SciPy.
    for pivot in range(8):
        for row in range(8):
            if row != pivot:
                factor = system[row, pivot] / system[pivot, pivot]
                for column in range(pivot, 9):
                    system[row, column] -= factor * system[pivot, column]
    moved = 0.0
    for row in range(8):
        system[row, 8] *= _OVERSHOOT / system[row, row]
        moved += system[row, 8] ** 2
    moved = math.sqrt(moved) / spacing
    for row in range(8):
        system[row, 8] /= max(moved / 1.5, 1.0)
    shift_u, shift_v, scale, turn, along, diagonal, tilt_u, tilt_v = system[:, 8]

    for row in range(3):
        a, b, c = pose[row, 0], pose[row, 1], pose[row, 2]
        pose[row, 0] = a * (1 + scale + along) + b * (diagonal + turn) + c * tilt_u
        pose[row, 1] = a * (diagonal - turn) + b * (1 + scale - along) + c * tilt_v
        pose[row, 2] = a * shift_u + b * shift_v + c
    for row in range(3):
        for column in range(3):
            pose[row, column] /= pose[2, 2]  # which comes last
    return moved
