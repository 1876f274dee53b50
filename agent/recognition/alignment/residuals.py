"""Holds a scene against a template at a pose, cell by cell. Alignment and evidence both start from these residuals."""

import math

import numpy as np

from ....core.arrays import Array
from ....core.kernels import inlined, kernel
from ....core.pyramid import level_for, tap
from ...model.templates import BLUR_PER_SPACING, CENTRE, COLOURS, ENERGY, MASS, MEAN, SLOPES_X, SLOPES_Y, WEIGHTS

# One row per cell. Energies and products are per sample and about the cell's mean; pairs are brightness, then colour.
SEEN = 0  # the cell's mass, or zero outside the picture
SEEN_MEAN = 1  # three channels
SEEN_ENERGY = 4  # a pair
PRODUCT = 6  # a pair: scene times template
GRADIENT = 8  # scene times the template's slope, along x and y
AGREEMENT = 10  # -1..1, of the pattern within the cell
MEAN_AGREEMENT = 11  # 0..1, of its mean colour
MEAN_ERROR = 12  # three channels
RESIDUAL_COLUMNS = 15

# The light on the object: its gain in contrast and in brightness, and each channel's offset in template units.
GAIN, BRIGHTNESS_GAIN, OFFSET, PHOTOMETRY_SIZE = 0, 1, 2, 5

NOISE_ENERGY = 4.0  # squared grey levels that count as no difference
EDGE_ENERGY = 60.0  # squared grey levels across an outline that count as half an edge


@inlined
def radius_px(pose: Array) -> float:
    """The pose's scale at the unit frame's origin; zero if it mirrors."""
    area = (pose[0, 0] - pose[0, 2] * pose[2, 0]) * (pose[1, 1] - pose[1, 2] * pose[2, 1]) - (
        pose[0, 1] - pose[0, 2] * pose[2, 1]
    ) * (pose[1, 0] - pose[1, 2] * pose[2, 0])
    return math.sqrt(max(area, 0.0))


@kernel
def largest_radius_px(poses: Array) -> float:
    largest = 0.0
    for n in range(len(poses)):
        radius = radius_px(poses[n])
        largest = min(radius, 1e6) if radius > largest else largest
    return largest


@inlined
def shear(pose: Array) -> complex:
    """How far the pose is from a similarity at the origin: the stretch along x, and along the diagonal."""
    xx, xy = pose[0, 0] - pose[0, 2] * pose[2, 0], pose[0, 1] - pose[0, 2] * pose[2, 1]
    yx, yy = pose[1, 0] - pose[1, 2] * pose[2, 0], pose[1, 1] - pose[1, 2] * pose[2, 1]
    return complex(xx - yy, yx + xy) * complex(xx + yy, xy - yx) / float((xx + yy) ** 2 + (yx - xy) ** 2 + 1e-9)


@inlined
def project(pose: Array, u: float, v: float) -> tuple[float, float, float, float, float, float]:
    """A unit-frame point in the scene, and the scene's x, y step per unit of u and per unit of v there."""
    nearness = 1 / max(pose[2, 0] * u + pose[2, 1] * v + 1, 0.1)
    x = (pose[0, 0] * u + pose[0, 1] * v + pose[0, 2]) * nearness
    y = (pose[1, 0] * u + pose[1, 1] * v + pose[1, 2]) * nearness
    return (
        x,
        y,
        (pose[0, 0] - x * pose[2, 0]) * nearness,
        (pose[1, 0] - y * pose[2, 0]) * nearness,
        (pose[0, 1] - x * pose[2, 1]) * nearness,
        (pose[1, 1] - y * pose[2, 1]) * nearness,
    )


@inlined
def is_within(layout: Array, x: float, y: float) -> bool:
    x, y = x - layout[0, 4], y - layout[0, 5]
    return bool(0 <= x <= (layout[0, 1] - 1) * layout[0, 3] and 0 <= y <= (layout[0, 2] - 1) * layout[0, 3])


@inlined
def distance_squared(one: tuple[float, float, float], other: tuple[float, float, float]) -> float:
    return (one[0] - other[0]) ** 2 + (one[1] - other[1]) ** 2 + (one[2] - other[2]) ** 2


@inlined
def colour_agreement(
    seen: tuple[float, float, float], expected: tuple[float, float, float], photometry: Array
) -> float:
    """1 for the expected colour under this light, falling to 0; brighter colours get more slack for shading."""
    gain = photometry[GAIN]
    errors = seen[0] / gain - expected[0], seen[1] / gain - expected[1], seen[2] / gain - expected[2]
    brightness_error = errors[0] - photometry[OFFSET]
    colour_error = (errors[1] - photometry[OFFSET + 1]) ** 2 + (errors[2] - photometry[OFFSET + 2]) ** 2
    return float(1 / (1 + (brightness_error**2 + 2 * colour_error) / (12 + 0.12 * expected[0]) ** 2))


@kernel
def measure_cells(values: Array, layout: Array, cells: Array, spacing: float, pose: Array, residuals: Array) -> None:
    """Fills the columns of `residuals` up to GRADIENT."""
    level = level_for(layout, BLUR_PER_SPACING * spacing * radius_px(pose))
    zero = np.float32(0)
    for n in range(len(cells)):
        x, y, x_per_u, y_per_u, x_per_v, y_per_v = project(pose, cells[n, CENTRE], cells[n, CENTRE + 1])
        if not is_within(layout, x, y):
            residuals[n, SEEN] = 0
            continue
        sum_0 = sum_1 = sum_2 = square = colour_square = product = colour_product = gradient_x = gradient_y = zero
        for sample in range(9):
            weight = cells[n, WEIGHTS + sample]
            if weight == 0:
                continue
            u, v = (sample % 3 - 1) * spacing, (sample // 3 - 1) * spacing
            c0, c1, c2 = tap(values, level, x + u * x_per_u + v * x_per_v, y + u * y_per_u + v * y_per_v)
            w0, w1, w2 = weight * c0, weight * c1, weight * c2
            at = 3 * sample
            sum_0, sum_1, sum_2 = sum_0 + w0, sum_1 + w1, sum_2 + w2
            square += w0 * c0
            colour_square += w1 * c1 + w2 * c2
            product += w0 * cells[n, COLOURS + at]
            colour_product += w1 * cells[n, COLOURS + at + 1] + w2 * cells[n, COLOURS + at + 2]
            gradient_x += (
                w0 * cells[n, SLOPES_X + at] + w1 * cells[n, SLOPES_X + at + 1] + w2 * cells[n, SLOPES_X + at + 2]
            )
            gradient_y += (
                w0 * cells[n, SLOPES_Y + at] + w1 * cells[n, SLOPES_Y + at + 1] + w2 * cells[n, SLOPES_Y + at + 2]
            )
        share = 1 / cells[n, MASS]
        mean_0, mean_1, mean_2 = sum_0 * share, sum_1 * share, sum_2 * share
        residuals[n, SEEN] = cells[n, MASS]
        residuals[n, SEEN_MEAN], residuals[n, SEEN_MEAN + 1], residuals[n, SEEN_MEAN + 2] = mean_0, mean_1, mean_2
        residuals[n, SEEN_ENERGY] = max(square * share - mean_0**2, zero)
        residuals[n, SEEN_ENERGY + 1] = max(colour_square * share - mean_1**2 - mean_2**2, zero)
        residuals[n, PRODUCT], residuals[n, PRODUCT + 1] = product * share, colour_product * share
        residuals[n, GRADIENT], residuals[n, GRADIENT + 1] = gradient_x * share, gradient_y * share


@kernel
def fit_photometry(cells: Array, residuals: Array, photometry: Array) -> None:
    """Fits `photometry` and fills in the agreements, twice over so that what hides the object has no say."""
    for repeat in range(2):
        total = seen_energy = energy = 1e-6
        s0 = s1 = s2 = t0 = t1 = t2 = 0.0
        for n in range(len(cells)):
            weight = residuals[n, SEEN]
            if weight == 0:
                continue
            if repeat:
                weight *= (0.05 + max(residuals[n, AGREEMENT], 0) ** 2) * residuals[n, MEAN_AGREEMENT]
            total += weight
            seen_energy += weight * (residuals[n, SEEN_ENERGY] + residuals[n, SEEN_ENERGY + 1])
            energy += weight * (cells[n, ENERGY] + cells[n, ENERGY + 1])
            s0, t0 = s0 + weight * residuals[n, SEEN_MEAN], t0 + weight * cells[n, MEAN]
            s1, t1 = s1 + weight * residuals[n, SEEN_MEAN + 1], t1 + weight * cells[n, MEAN + 1]
            s2, t2 = s2 + weight * residuals[n, SEEN_MEAN + 2], t2 + weight * cells[n, MEAN + 2]
        brightness_gain = (s0 / total + 3) / (t0 / total + 3)
        # A plain object's contrast says little about the gain, so there its brightness decides.
        plain = 60.0 * total
        gain = math.sqrt((seen_energy + plain * brightness_gain**2) / (energy + plain))
        gain = min(gain, 1.5 * brightness_gain)
        photometry[GAIN], photometry[BRIGHTNESS_GAIN] = gain, brightness_gain
        photometry[OFFSET] = (s0 / gain - t0) / total
        photometry[OFFSET + 1], photometry[OFFSET + 2] = (s1 / gain - t1) / total, (s2 / gain - t2) / total

        for n in range(len(cells)):
            if residuals[n, SEEN] == 0:
                continue
            both = (
                cells[n, ENERGY]
                + cells[n, ENERGY + 1]
                + (residuals[n, SEEN_ENERGY] + residuals[n, SEEN_ENERGY + 1]) / gain**2
            )
            noise = NOISE_ENERGY * (1 + 1 / gain**2)
            residuals[n, AGREEMENT] = (2 * (residuals[n, PRODUCT] + residuals[n, PRODUCT + 1]) / gain + noise) / (
                both + noise
            )
            seen = (residuals[n, SEEN_MEAN], residuals[n, SEEN_MEAN + 1], residuals[n, SEEN_MEAN + 2])
            expected = (cells[n, MEAN], cells[n, MEAN + 1], cells[n, MEAN + 2])
            residuals[n, MEAN_AGREEMENT] = colour_agreement(seen, expected, photometry)
            for channel in range(3):
                residuals[n, MEAN_ERROR + channel] = (
                    seen[channel] / gain - expected[channel] - photometry[OFFSET + channel]
                )
