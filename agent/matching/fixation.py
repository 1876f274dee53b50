"""A fixation on each of a batch of hypotheses: align at one stage, then weigh the image evidence there."""

import numpy as np

from ...drivers.arrays import Array, kernel
from .alignment import pull_on_anchors, pull_on_colours, pull_on_outline, take_step
from .evidence import IMAGE_EVIDENCE, TEXTURED_ENERGY, correlation, weigh_cells, weigh_outline
from .reading import LIGHT_SIZE, PRODUCT, READING_COLUMNS, SEEN_ENERGY, fit_light, read_cells
from .templates import CENTRE, ENERGY, STAGE_SPACINGS

_MAX_STEPS = (5, 4, 3)
_MEAN_WEIGHTS = (1.0, 0.3, 0.0)
_SETTLED_SPACINGS = 0.15
_AGREEING = 0.7
_EVIDENCE_COLUMNS = len(IMAGE_EVIDENCE)


@kernel
def fixate(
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
    """Moves `poses` in place and returns (hypotheses, IMAGE_EVIDENCE).

    `stage_starts` is (views, 4): where each view's three stages begin in `cells`, and where the last ends.
    """
    evidence = np.zeros((len(views), _EVIDENCE_COLUMNS), np.float32)
    spacing, light, system = STAGE_SPACINGS[stage], np.empty(LIGHT_SIZE), np.empty((8, 9))
    for n in range(len(views)):
        view, pose = views[n], poses[n]
        own_cells = cells[stage_starts[view, stage] : stage_starts[view, stage + 1]]
        is_outlined = outlines[view, 0, 2] != 0 or outlines[view, 0, 3] != 0
        outline = outlines[view, : outlines.shape[1] * is_outlined]
        readings = np.empty((len(own_cells), READING_COLUMNS), np.float32)
        slack = ((anchors[n, :, 4] > 0).sum() / max(anchors.shape[1], 1)) ** 4
        for step in range(_MAX_STEPS[stage] + 1):
            read_cells(values, layout, own_cells, spacing, pose, readings)
            fit_light(own_cells, readings, light)
            if step == _MAX_STEPS[stage]:
                break
            system.fill(0)
            pull_on_colours(own_cells, readings, light, spacing, _MEAN_WEIGHTS[stage], system)
            pull_on_outline(values, layout, outline[:: 1 if stage else 2], light, spacing, pose, system)
            pull_on_anchors(anchors[n], spacing, pose, system)
            if take_step(system, spacing, slack, pose) < _SETTLED_SPACINGS:
                break
        weigh_cells(own_cells, readings, light, pose, layout[0, 3], evidence[n])
        weigh_outline(values, layout, outline, light, spacing, pose, evidence[n])
    return evidence


@kernel
def agreeing_cells(values: Array, layout: Array, cells: Array, pose: Array) -> Array:
    """(n, 2) the centres of the finest cells that have a pattern, and show it at this pose."""
    readings = np.zeros((len(cells), READING_COLUMNS), np.float32)
    read_cells(values, layout, cells, STAGE_SPACINGS[-1], pose, readings)
    centres, count = np.empty((len(cells), 2), np.float32), 0
    for n in range(len(cells)):
        energy, seen = cells[n, ENERGY] + cells[n, ENERGY + 1], readings[n, SEEN_ENERGY] + readings[n, SEEN_ENERGY + 1]
        product = readings[n, PRODUCT] + readings[n, PRODUCT + 1]
        if min(energy, seen) > TEXTURED_ENERGY and correlation(product, energy, seen) > _AGREEING:
            centres[count, 0], centres[count, 1], count = cells[n, CENTRE], cells[n, CENTRE + 1], count + 1
    return centres[:count]
