"""The retina of chapter 3 and the sketch of chapter 4."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ....core.arrays import Array
from ....drivers.retina.geometry import Retina
from ...retina.sketch.operators import FEATURES, PLACES, STEP_DEG, orientation_steps
from ...retina.sketch.patterns import draw_counter_examples, draw_features
from ...retina.sketch.planes import Sketcher
from .. import logical
from .results import Plot, Result

_CONTRASTS = np.tile(np.arange(21, 101) / 100, 10)  # the thesis's 80, ten times over
_MAX_FALSE_ACCEPTANCE, _MAX_FALSE_REJECTION = 0.01, 0.03


def retina() -> Iterator[Result]:
    reference, published = Retina(), "B = 1.095, diameter 256, 2551 fields"
    measured = f"B = {reference.growth:.3f}, diameter {reference.diameter_px:.0f}, {reference.field_count} fields"
    yield Result("retina", published, measured, measured == published)


@dataclass(frozen=True, slots=True)
class Errors:
    false_acceptance: float
    false_rejection: float
    worst_orientation_deg: float
    logical: float  # both kinds together, at the best threshold
    contrasts: Array  # as the network gives them


def errors_of(sketcher: Sketcher, feature: str, rng: Generator) -> Errors:
    examples = draw_features(rng, feature, _CONTRASTS)
    counters = draw_counter_examples(rng, feature, len(_CONTRASTS), _CONTRASTS.min())
    accepted, mistaken = (sketcher.classify(w)[:, FEATURES[feature]].max(1) for w in (examples.windows, counters))
    period_deg = STEP_DEG * (FEATURES[feature].stop - FEATURES[feature].start)
    turns_deg = STEP_DEG * orientation_steps(examples.windows, feature) - examples.angles_deg
    misses_deg = abs((turns_deg + period_deg / 2) % period_deg - period_deg / 2) * ("blob" not in feature)
    thresholds = np.arange(0, 100, 0.5)[:, None]
    logical_errors = (_logical_response(examples.windows, feature) <= thresholds).mean(1)
    logical_errors += (_logical_response(counters, feature) > thresholds).mean(1)
    return Errors(np.mean(mistaken > 0), np.mean(accepted == 0), misses_deg.max(), logical_errors.min(), accepted)


def sketch() -> Iterator[Result]:
    rng = np.random.default_rng(1)  # training used another seed
    for feature in FEATURES:
        errors = errors_of(Sketcher.load(), feature, rng)
        yield Result(
            f"sketch/{feature}",
            "few errors, and fewer than the logical operators; orientation within 30 degrees (4.4.3)",
            f"false acceptance {errors.false_acceptance:.1%}, false rejection {errors.false_rejection:.1%};"
            f" logical operators {errors.logical:.1%} in all; within {errors.worst_orientation_deg:.0f} degrees",
            bool(
                errors.false_acceptance <= _MAX_FALSE_ACCEPTANCE
                and errors.false_rejection <= _MAX_FALSE_REJECTION
                and errors.false_acceptance + errors.false_rejection < errors.logical
                and errors.worst_orientation_deg <= STEP_DEG
            ),
            Plot("true contrast", "output", {feature: (_CONTRASTS[:80].tolist(), errors.contrasts[:80].tolist())}),
        )


def _logical_response(windows: Array, feature: str) -> Array:
    """The same windows, resampled to 3x3 fields as wide as the features."""
    grid = (np.arange(-1, 2) - 1j * np.arange(-1, 2)[:, None]).ravel() * 1.8
    nearness = np.exp(-6 * abs(PLACES[:, None] - grid) ** 2)
    squares = (windows @ (nearness / nearness.sum(0))).reshape(-1, 3, 3)
    if "end" in feature:
        return logical.corners(squares, 1 if feature[0] == "+" else -1)
    columns = {"edge": logical.EDGES, "+bar": logical.ON_BARS, "-bar": logical.OFF_BARS}
    chosen = (columns | {"+blob": [logical.ON_CENTRE], "-blob": [logical.OFF_CENTRE]})[feature]
    return np.asarray(logical.logical_operators(squares)[:, chosen].max(1))
