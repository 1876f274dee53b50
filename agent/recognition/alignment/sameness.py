"""Where an aligned view is visibly the same, and how what differs is spread over it.

Correlations say how much agrees. This also says how the rest disagrees: a hand hides one side, outline and all, while a
stranger of the same kind keeps the outline and differs in a patch, in specks all over, or only in colour.
"""

import math

import numpy as np

from ....core.arrays import Array
from ....core.kernels import inlined, kernel
from ....core.pyramid import level_for
from ...model.templates import BLUR_PER_SPACING, CENTRE, ENERGY, MASS, MEAN, STAGE_SPACINGS
from .evidence import TEXTURED_ENERGY, detail_of, edge_at
from .residuals import PRODUCT, RESIDUAL_COLUMNS, SEEN, SEEN_ENERGY, SEEN_MEAN, measure_cells, radius_px

SAMENESS_EVIDENCE = (
    "same_share",  # of the view, in pattern and colour; users get it as `agreement`
    "same_detail_share",  # of its textured cells
    "recoloured_share",  # the same pattern in another colour
    "blank_share",  # of its textured cells: nothing is there
    "worst_patch",  # the differing share of the worst neighbourhood
    "scatter",  # of the differing cells, how much of their neighbourhood is the same
    "exactness",  # how closely the textured cells that are the same fit
    "outline_share",  # where an edge is seen
    "worst_outline",  # the same, at the end of the view where least is
    "differing_outline",  # the same, beside differing cells
)

_COLUMNS = len(SAMENESS_EVIDENCE)
_FINEST_BLUR_STEPS = 0.33  # of the pyramid's base; a finer lattice would expect detail that the picture cannot have
_FAINT_ENERGY = 50.0  # squared grey levels in a cell that the eye lets pass
_BACKDROP_ENERGY = 600.0  # that may bleed into a cell on the outline
_HALF_MISFIT = 0.5  # at which a cell's pattern counts as half the same
_SHADING = 0.5  # the log ratio of brightness at which it does
_CAST, _CAST_PER_CHROMA = 0.3, 0.55  # and the change in chromaticity
_MOST_GAIN = 3.0  # or a white page would pass for a black part, brightly lit
_DARK_LEVELS = 30.0
_PATCH_UNITS = 0.36
_ENDS = np.column_stack([np.cos(np.arange(8) * np.pi / 4), np.sin(np.arange(8) * np.pi / 4)])


@inlined
def _within(excess_squared: float) -> float:
    """A soft step from 1 down to 0, which is half way at 1."""
    return 1 / (1 + excess_squared**3)


@inlined
def _squared(number: complex) -> float:
    """`abs` guards against overflow, and takes several times as long."""
    return number.real**2 + number.imag**2


@kernel
def weigh_sameness(
    values: Array, layout: Array, cells: Array, stage_starts: Array, outlines: Array, views: Array, poses: Array
) -> Array:
    """(proposals, SAMENESS_EVIDENCE), each from 0 to 1. The arguments are those of `align`."""
    evidence = np.zeros((len(views), _COLUMNS), np.float32)
    for n in range(len(views)):
        view, pose, stage = views[n], poses[n], len(STAGE_SPACINGS) - 1
        while stage and BLUR_PER_SPACING * STAGE_SPACINGS[stage] * radius_px(pose) < _FINEST_BLUR_STEPS * layout[0, 3]:
            stage -= 1
        own_cells = cells[stage_starts[view, stage] : stage_starts[view, stage + 1]]
        residuals = np.zeros((len(own_cells), RESIDUAL_COLUMNS), np.float32)
        measure_cells(values, layout, own_cells, STAGE_SPACINGS[stage], pose, residuals)
        same = _compare_cells(own_cells, residuals, evidence[n])
        _weigh_patches(own_cells, residuals, same, evidence[n])
        if outlines[view, 0, 2] != 0 or outlines[view, 0, 3] != 0:
            _weigh_outline(values, layout, outlines[view], STAGE_SPACINGS[stage], pose, own_cells, same, evidence[n])
    return evidence


@kernel
def _gains(cells: Array, residuals: Array) -> tuple[float, float]:
    """Of brightness and of contrast: medians, so that what differs has no say, and mostly over matching patterns."""
    gains, weights = np.zeros((2, len(cells))), np.zeros((2, len(cells)))
    for n in range(len(cells)):
        known, seen = cells[n, ENERGY] + cells[n, ENERGY + 1], residuals[n, SEEN_ENERGY] + residuals[n, SEEN_ENERGY + 1]
        product = max(residuals[n, PRODUCT] + residuals[n, PRODUCT + 1], 0)
        match = (product**2 / ((known + TEXTURED_ENERGY) * (seen + 1))) ** 3
        gains[0, n], weights[0, n] = (residuals[n, SEEN_MEAN] + 5) / (cells[n, MEAN] + 5), match + 0.05
        gains[1, n], weights[1, n] = math.sqrt(seen / (known + 1)), match
    brightness, contrast = _median(gains[0], weights[0] * residuals[:, SEEN]), _median(gains[1], weights[1])
    textured = weights[1].sum() / (weights[1].sum() + 0.02 * len(cells))
    brightness = min(brightness, _MOST_GAIN)
    return brightness, max(textured * contrast + (1 - textured) * brightness, 0.05)


@kernel
def _median(values: Array, weights: Array) -> float:
    """By bisection, which compiles in a fraction of the time that a sort does."""
    low, high, half = 0.0, 8.0, weights.sum() / 2
    for _ in range(10):
        middle, below = (low + high) / 2, 0.0
        for n in range(len(values)):
            below += weights[n] * (values[n] < middle)
        low, high = (middle, high) if below < half else (low, middle)
    return (low + high) / 2


@kernel
def _compare_cells(cells: Array, residuals: Array, evidence: Array) -> Array:
    """How far each cell is the same. One outside the picture is not."""
    brightness_gain, gain = _gains(cells, residuals)
    same = np.zeros(len(cells))
    mass = textured = same_textured = 1e-6
    same_mass = recoloured = blank = exact = 0.0
    for n in range(len(cells)):
        mass += cells[n, MASS]
        if residuals[n, SEEN] == 0:
            continue
        known = cells[n, ENERGY] + cells[n, ENERGY + 1]
        seen = (residuals[n, SEEN_ENERGY] + residuals[n, SEEN_ENERGY + 1]) / gain**2
        product = (residuals[n, PRODUCT] + residuals[n, PRODUCT + 1]) / gain
        # Blur and glare may halve a pattern's contrast, or double it.
        stretch = min(max(math.sqrt((known + 1) / (seen + 1)), 0.6), 1.6)
        faint = _FAINT_ENERGY * max(1, gain**-2 / 4) + _BACKDROP_ENERGY * min(9 - cells[n, MASS], 1) / gain**2
        misfit = max(known + stretch**2 * seen - 2 * stretch * product, 0) / (known + stretch**2 * seen + 2 * faint)
        pattern = _within((misfit / _HALF_MISFIT) ** 2)

        known_level, seen_level = (
            cells[n, MEAN] + _DARK_LEVELS,
            residuals[n, SEEN_MEAN] / brightness_gain + _DARK_LEVELS,
        )
        known_chroma = complex(cells[n, MEAN + 1], cells[n, MEAN + 2]) / known_level
        seen_chroma = complex(residuals[n, SEEN_MEAN + 1], residuals[n, SEEN_MEAN + 2]) / (brightness_gain * seen_level)
        cast = _CAST + _CAST_PER_CHROMA * math.sqrt(min(_squared(known_chroma), _squared(seen_chroma)))
        colour = _within(
            _squared(seen_chroma - known_chroma) / cast**2 + (math.log(seen_level / known_level) / _SHADING) ** 2
        )

        same[n], texture = pattern * colour, cells[n, MASS] * known / (known + TEXTURED_ENERGY + faint)
        same_mass += cells[n, MASS] * same[n]
        recoloured += cells[n, MASS] * pattern * (1 - colour)
        textured += texture
        same_textured += texture * same[n]
        blank += texture * _within(8 * seen / (known + 1))
        exact += texture * same[n] * math.exp(-10 * misfit)
    evidence[0], evidence[1], evidence[2] = same_mass / mass, same_textured / (textured + 9), recoloured / mass
    evidence[3], evidence[6] = blank / (textured + 9), exact / (same_textured + 9)
    return same


@kernel
def _weigh_patches(cells: Array, residuals: Array, same: Array, evidence: Array) -> None:
    u, v, seen = cells[:, CENTRE].copy(), cells[:, CENTRE + 1].copy(), residuals[:, SEEN].copy()
    differing = (seen * (1 - same)).astype(np.float32)
    worst = scatter = 0.0
    for n in range(len(cells)):
        if differing[n] > 0.2 * seen[n]:
            mass = bad = np.float32(0)
            for other in range(len(u)):
                is_near = np.float32((u[other] - u[n]) ** 2 + (v[other] - v[n]) ** 2 < np.float32(_PATCH_UNITS**2))
                mass, bad = mass + is_near * seen[other], bad + is_near * differing[other]
            worst, scatter = max(worst, float(bad / mass)), scatter + differing[n] * (1 - bad / mass)
    evidence[4], evidence[5] = worst, scatter / (differing.sum() + 0.02 * seen.sum() + 1e-6)


@kernel
def _weigh_outline(
    values: Array,
    layout: Array,
    outline: Array,
    spacing: float,
    pose: Array,
    cells: Array,
    same: Array,
    evidence: Array,
) -> None:
    """A plain thing's outline is most of what there is to see of it, so it also has a say in the same share."""
    level = level_for(layout, BLUR_PER_SPACING * spacing * radius_px(pose))
    edges = np.zeros(len(outline))
    differing, differing_edges, kept = 2.0, 0.0, 0.0
    for n in range(len(outline)):
        edges[n] = min(2 * max(edge_at(values, layout, level, outline, n, spacing, pose)[0], 0), 1)
        nearest, least = 0, 1e9
        for cell in range(len(cells)):
            apart = (cells[cell, CENTRE] - outline[n, 0]) ** 2 + (cells[cell, CENTRE + 1] - outline[n, 1]) ** 2
            if apart < least:
                nearest, least = cell, apart
        differing, differing_edges = differing + 1 - same[nearest], differing_edges + (1 - same[nearest]) * edges[n]
        kept += edges[n] / len(outline)
    worst = 1.0
    for end in range(len(_ENDS)):
        facing, total = 1e-6, 1e-6
        for n in range(len(outline)):
            weight = max(_ENDS[end, 0] * outline[n, 2] + _ENDS[end, 1] * outline[n, 3], 0) ** 4
            facing, total = facing + weight * edges[n], total + weight
        worst = min(worst, facing / total)
    evidence[0] *= 1 - (1 - kept) * (1 - detail_of(cells)) ** 4
    evidence[7], evidence[8], evidence[9] = kept, worst, differing_edges / differing
