"""Trains the primal sketch (thesis 4.3 and 4.4): principal components, and then seven small networks on them."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from ...core.arrays import Array
from ..retina.sketch.examples import RealExample
from ..retina.sketch.operators import FEATURES, PLACES, upright
from ..retina.sketch.patterns import draw_counter_examples, draw_features
from ..retina.sketch.planes import HIDDEN_UNITS, INPUTS, Sketcher
from .fitting import optimise

_COMPONENTS = {"edge": 5, "+bar": 5, "+blob": 2, "+end": 5}  # Table 4.2
_EXAMPLES = 6000  # of each class, with twice as many counter-examples
_MIN_CONTRAST = 0.17
_REAL_SHARE = 0.1  # of every training set, however few they are
_TRIES = 4  # networks this small often start badly, so several are trained side by side


def train_sketch(*, steps: int, seed: int, real: list[RealExample]) -> Sketcher:
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    components = _principal_components(rng)
    windows, contrasts = map(np.array, zip(*(_training_set(rng, feature, real) for feature in FEATURES), strict=True))
    # Components of different classes overlap, and such inputs are far easier to fit once they are whitened.
    projected = windows @ components
    _, spreads, axes = np.linalg.svd(projected.reshape(-1, INPUTS)[::7], full_matrices=False)
    whitening = axes.T / (spreads + 0.05 * spreads[0]) * np.sqrt(projected[..., 0].size / 7) * 2
    inputs, targets = (torch.from_numpy(array).float() for array in (projected @ whitening, contrasts))

    shape = len(FEATURES), _TRIES
    hidden = nn.Parameter(0.3 * torch.randn(*shape, INPUTS + 1, HIDDEN_UNITS))
    output = nn.Parameter(0.3 * torch.randn(*shape, HIDDEN_UNITS + 1, 2))

    def losses(rows: Tensor) -> Tensor:
        units = (inputs[:, None, rows] @ hidden[:, :, :-1] + hidden[:, :, -1:]).relu()
        contrast, doubt = (units @ output[:, :, :-1] + output[:, :, -1:]).unbind(-1)
        wanted = targets[:, None, rows].expand_as(contrast)
        cost = functional.binary_cross_entropy_with_logits
        errors = cost(contrast, wanted, reduction="none") + cost(doubt, (wanted == 0).float(), reduction="none")
        errors += 2 * cost(contrast - doubt, (wanted > 0).float(), reduction="none")  # the classification rule
        return errors.mean(-1)

    def batch_loss() -> Tensor:
        return losses(torch.randint(inputs.shape[1], (256,))).sum()

    optimise(nn.ParameterList([hidden, output]), batch_loss, steps=steps, rate=2e-2, decay=0.002)
    best = np.arange(len(FEATURES)), losses(torch.arange(inputs.shape[1])).argmin(1).numpy()
    first, second = hidden.detach().numpy()[best], output.detach().numpy()[best]
    first[:, :-1] = whitening @ first[:, :-1]
    return Sketcher(components, first, second)


def _principal_components(rng: Generator) -> Array:
    """Taking away each window's mean does what dropping the first component does in the thesis, but exactly."""
    columns = []
    for feature, count in _COMPONENTS.items():
        windows = upright(draw_features(rng, feature, rng.uniform(0.3, 1, _EXAMPLES)).windows, feature)
        columns.append(np.linalg.svd(windows - windows.mean(1, keepdims=True), full_matrices=False)[2][:count].T)
    return np.hstack(columns)


def _training_set(rng: Generator, feature: str, real: list[RealExample]) -> tuple[Array, Array]:
    """Upright windows, and their contrasts; zero for a counter-example."""
    # Real features are a little out of place and out of focus, and their surfaces are not quite even.
    roughness = rng.random(_EXAMPLES) ** 2
    shifts = 0.25 * roughness * (rng.standard_normal(_EXAMPLES) + 1j * rng.standard_normal(_EXAMPLES))
    blur = 1 + roughness * rng.random(_EXAMPLES) * (3 if feature == "edge" else 1.2)
    examples = draw_features(rng, feature, _MIN_CONTRAST ** rng.random(_EXAMPLES), shifts, blur)
    unevenness = rng.standard_normal(examples.windows.shape) @ np.exp(-(abs(PLACES[:, None] - PLACES) ** 2))
    examples.windows[:] += 0.1 * (roughness * np.ptp(examples.windows, axis=1))[:, None] * unevenness
    # Real pictures are full of features that lie beside the centre, and those must not pass for others.
    beside = [
        draw_features(
            rng, name, rng.uniform(0.1, 0.9, count), rng.choice([-1j, 1j], count) * rng.uniform(0.8, 1.8, count)
        )
        for name, count in (("edge", _EXAMPLES // 3), ("+bar", _EXAMPLES // 12), ("-bar", _EXAMPLES // 12))
    ]
    counters = draw_counter_examples(rng, feature, 2 * _EXAMPLES, _MIN_CONTRAST)
    windows = np.concatenate([examples.windows, *(patterns.windows for patterns in beside), counters])
    contrasts = np.pad(examples.contrasts, (0, len(windows) - _EXAMPLES))
    rows = np.resize(rng.permutation(len(windows)), 3 * _EXAMPLES)
    windows, contrasts = windows[rows], contrasts[rows]
    for row in range(int(_REAL_SHARE * len(rows)) if real else 0):
        example = real[row % len(real)]
        windows[row], contrasts[row] = example.window, example.contrast * (example.feature == feature)
    return upright(windows, feature), contrasts
