"""Aligns a batch of proposals at one stage, and then weighs the image evidence there."""

import numpy as np

from ....core.arrays import Array
from ....core.kernels import kernel
from ...model.templates import CENTRE, ENERGY, STAGE_SPACINGS
from .evidence import IMAGE_EVIDENCE, PLAIN_DETAIL, TEXTURED_ENERGY, correlation, detail_of, weigh_cells, weigh_outline
from .gauss_newton import constrain_anchors, constrain_colours, constrain_outline, take_step
from .residuals import PHOTOMETRY_SIZE, PRODUCT, RESIDUAL_COLUMNS, SEEN_ENERGY, fit_photometry, measure_cells

_MAX_STEPS = (5, 4, 3)
_PULLS = (0.5, 0.5, 0.0)
_SETTLED_SPACINGS = 0.15
_AGREEING = 0.7
_EVIDENCE_COLUMNS = len(IMAGE_EVIDENCE)


@kernel
def align(
    values: Array,
    layout: Array,
    cells: Array,
    stage_starts: Array,
    outlines: Array,
    stage: int,
    views: Array,
    poses: Array,
    anchors: Array,
) -> Array:
    """Moves `poses` in place and returns (proposals, IMAGE_EVIDENCE).

    `stage_starts` is (views, 4): where each view's three stages begin in `cells`, and where the last ends.
    """
    evidence = np.zeros((len(views), _EVIDENCE_COLUMNS), np.float32)
    spacing, photometry, system = STAGE_SPACINGS[stage], np.empty(PHOTOMETRY_SIZE), np.empty((8, 9))
    for n in range(len(views)):
        view, pose = views[n], poses[n]
        own_cells = cells[stage_starts[view, stage] : stage_starts[view, stage + 1]]
        is_outlined = outlines[view, 0, 2] != 0 or outlines[view, 0, 3] != 0
        outline = outlines[view, : outlines.shape[1] * is_outlined]
        residuals = np.empty((len(own_cells), RESIDUAL_COLUMNS), np.float32)
        firmness = _firmness_of_parts(cells[stage_starts[view, 2] : stage_starts[view, 3]])
        slack = (firmness * (anchors[n, :, 4] > 0).sum() / max(anchors.shape[1], 1)) ** 4
        pull = _PULLS[stage] * (1 - firmness)
        for step in range(_MAX_STEPS[stage] + 1):
            measure_cells(values, layout, own_cells, spacing, pose, residuals)
            fit_photometry(own_cells, residuals, photometry)
            if step == _MAX_STEPS[stage]:
                break
            system.fill(0)
            held_share = constrain_colours(own_cells, residuals, photometry, stage, system)
            constrain_outline(values, layout, outline[:: 1 if stage else 2], photometry, spacing, pull, pose, system)
            constrain_anchors(anchors[n], firmness, spacing, pose, system)
            if take_step(system, spacing, slack, held_share, pose) < _SETTLED_SPACINGS:
                break
        weigh_cells(own_cells, residuals, photometry, pose, layout[0, 3], evidence[n])
        weigh_outline(values, layout, outline, photometry, spacing, pose, evidence[n])
    return evidence


@kernel
def _firmness_of_parts(cells: Array) -> float:
    """From 0 to 1. Those of a plain thing lie on its outline, and match as well anywhere along it."""
    return min(detail_of(cells) / PLAIN_DETAIL, 1.0) ** 2


@kernel
def agreeing_cells(values: Array, layout: Array, cells: Array, pose: Array) -> Array:
    """(n, 2) the centres of the finest cells that have a pattern, and show it at this pose."""
    residuals = np.zeros((len(cells), RESIDUAL_COLUMNS), np.float32)
    measure_cells(values, layout, cells, STAGE_SPACINGS[-1], pose, residuals)
    centres, count = np.empty((len(cells), 2), np.float32), 0
    for n in range(len(cells)):
        energy = cells[n, ENERGY] + cells[n, ENERGY + 1]
        seen = residuals[n, SEEN_ENERGY] + residuals[n, SEEN_ENERGY + 1]
        product = residuals[n, PRODUCT] + residuals[n, PRODUCT + 1]
        if min(energy, seen) > TEXTURED_ENERGY and correlation(product, energy, seen) > _AGREEING:
            centres[count, 0], centres[count, 1], count = cells[n, CENTRE], cells[n, CENTRE + 1], count + 1
    return centres[:count]
