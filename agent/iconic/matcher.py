"""The paper's matcher (its section 4): weighted correlation with micro-saccades, and associated models as evidence."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...core.arrays import Array
from ...core.pyramid import Pyramid
from .logical import PLANES_PER_SCALE, RETINAS, image_stack
from .stacks import Stack, correlate

MATCH_THRESHOLD = 0.8
IMAGE_SHARE = 0.7
MICRO_SACCADES_PX = (0j, *(4 * cmath.exp(1j * math.pi / 4 * n) for n in range(8)))

_PLANES = PLANES_PER_SCALE * len(RETINAS)
_RETINA = RETINAS[0]
_BAND_SHIFTS = np.arange(-4, 5)  # half to twice the size
ROTATIONS_DEG = 360 / _RETINA.sectors * np.arange(-7, 8)  # "several nearby rotations"; another view is another model
_RIDGE = 0.05


@dataclass(frozen=True, slots=True)
class Associate:
    model: str
    offset_px: complex  # from this model to that one: x + iy, y down
    importance: float = 1.0


@dataclass(frozen=True, slots=True)
class IconicModel:
    name: str
    stack: Stack
    associates: tuple[Associate, ...] = ()
    # Until they are learned: the plain mean, stretched so that unrelated data scores low.
    weights: Array = field(default_factory=lambda: np.full(_PLANES, 14 / _PLANES))
    bias: float = -5.0


@dataclass(frozen=True, slots=True)
class Match:
    model: str
    gaze_px: complex
    scale: float
    rotation_deg: float  # anticlockwise on screen
    score: float

    def predict(self, associate: Associate) -> complex:
        return self.gaze_px + associate.offset_px * cmath.rect(self.scale, -math.radians(self.rotation_deg))


def stack_at(pyramid: Pyramid, gaze_px: complex) -> Stack:
    return Stack.of(image_stack(pyramid, (gaze_px.real, gaze_px.imag)))


def micro_saccades(pyramid: Pyramid, gaze_px: complex) -> dict[complex, Stack]:
    return {gaze_px + offset: stack_at(pyramid, gaze_px + offset) for offset in MICRO_SACCADES_PX}


def image_scores(model: IconicModel, stack: Stack) -> Array:
    """(scales, ROTATIONS_DEG) Eq. 4."""
    scores: Array = _sigmoid(np.tensordot(model.weights, _correlations(model, stack), 1) + model.bias)
    return scores


def best_match(model: IconicModel, stacks: dict[complex, Stack], found: Sequence[Match] = ()) -> Match:
    """Over micro-saccades, scales and rotations. `found` holds the matches already in the stable feature frame."""
    matches = []
    for gaze_px, stack in stacks.items():
        scores = image_scores(model, stack)
        row, column = divmod(int(scores.argmax()), len(ROTATIONS_DEG))
        rotation_deg, score = float(ROTATIONS_DEG[column]), float(scores[row, column])
        match = Match(model.name, gaze_px, _RETINA.growth ** int(_BAND_SHIFTS[row]), rotation_deg, score)
        # The image's share alone could never reach the threshold, so context only ever raises the score.
        combined = IMAGE_SHARE * score + (1 - IMAGE_SHARE) * associated_evidence(model, match, found)
        matches.append(replace(match, score=max(score, combined)))
    return max(matches, key=lambda match: match.score)


def associated_evidence(model: IconicModel, match: Match, found: Sequence[Match]) -> float:
    """0..1: the scores of earlier matches, each fading with its distance from where this one predicts it."""
    total = 0.0
    for associate in model.associates:
        spread_px = 0.25 * abs(associate.offset_px) * match.scale + 4
        total += associate.importance * max(
            (
                other.score * math.exp(-0.5 * (abs(other.gaze_px - match.predict(associate)) / spread_px) ** 2)
                for other in found
                if other.model == associate.model
            ),
            default=0,
        )
    return min(total, 1.0)


def with_learned_weights(
    model: IconicModel, examples: Sequence[dict[complex, Stack]], counter_examples: Sequence[dict[complex, Stack]]
) -> IconicModel:
    """Eq. 4 is one logistic unit, so this is logistic regression, on the alignments that the weights so far prefer."""
    sets = [
        np.hstack([_correlations(model, s).reshape(_PLANES, -1) for s in one.values()])
        for one in (*examples, *counter_examples)
    ]
    rows, targets = [], []
    for _ in range(3):
        rows += [np.append(own[:, (model.weights @ own).argmax()], 1) for own in sets]
        targets += [1.0] * len(examples) + [0.0] * len(counter_examples)
        inputs, wanted, fit = np.array(rows), np.array(targets), np.zeros(_PLANES + 1)
        shares = np.where(wanted, 0.5 / wanted.mean(), 0.5 / (1 - wanted.mean())) * len(sets) / len(rows)
        ridge = _RIDGE * np.append(np.ones(_PLANES), 1e-3)
        for _ in range(20):  # Newton's method
            scores = _sigmoid(inputs @ fit)
            curvature = (inputs.T * shares * scores * (1 - scores)) @ inputs + np.diag(ridge)
            fit -= np.linalg.solve(curvature, inputs.T @ (shares * (scores - wanted)) + ridge * fit)
        model = replace(model, weights=fit[:-1], bias=float(fit[-1]))
    return model


def _correlations(model: IconicModel, stack: Stack) -> Array:
    every = np.zeros((_PLANES, len(_BAND_SHIFTS), len(ROTATIONS_DEG)), np.float32)
    planes, correlations = correlate(model.stack, stack, _BAND_SHIFTS)
    every[planes] = correlations[..., (ROTATIONS_DEG * stack.sectors / 360).round().astype(int)]
    return every


def _sigmoid(values: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(values / 2))
