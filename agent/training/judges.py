"""Fits the weights that turn evidence into odds (the paper's Eq. 4)."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from ...core.arrays import Array
from ..networks.dense import Network
from ..recognition.judge import SCREENS
from .fitting import as_arrays, optimise
from .trials import KINDS, UNSURE, trial

_SCREEN_UNITS, _VERDICT_UNITS, _LOOK_UNITS = 16, 32, 16
_FITS = 3
_JITTER, _LOOK_JITTER = 0.05, 0.2
_LOOK_NEGATIVE_WEIGHT = 1.5  # real rooms hold more that a look may mistake than drawn ones do

type Examples = tuple[Array, Array]  # inputs and labels


def train_judges(*, rounds: int, steps: int, seed: int) -> dict[str, Network]:
    with ProcessPoolExecutor() as pool:
        trials = pool.map(trial, range(seed * rounds, (seed + 1) * rounds))
        return fit_judges(list(tqdm(trials, "Recognising", rounds, disable=None)), steps=steps, seed=seed)


def fit_judges(trials: list[Mapping[str, Examples]], *, steps: int, seed: int) -> dict[str, Network]:
    examples = {kind: _usable(one[kind] for one in trials if kind in one) for kind in KINDS}
    networks = {name: _fit_judge([examples[name]], _SCREEN_UNITS, steps, seed) for name in SCREENS}
    seeds, alignments = range(seed, seed + _FITS), [examples["in_context"], examples["image_alone"]]
    verdict = _averaged([_fit_judge(alignments, _VERDICT_UNITS, steps, one) for one in seeds])
    of_looks = _LOOK_JITTER, _LOOK_NEGATIVE_WEIGHT
    with_look = _averaged([_fit_judge([examples["with_look"]], _LOOK_UNITS, steps, one, *of_looks) for one in seeds])
    return networks | {"verdict": verdict, "with_look": with_look}


def _averaged(networks: list[Network]) -> Network:
    """Fits agree on drawn scenes, and each strays its own way on real ones."""
    hidden, output = zip(*(network.layers for network in networks), strict=True)
    first = np.hstack([weights for weights, _ in hidden]), np.concatenate([biases for _, biases in hidden])
    last = np.vstack([weights for weights, _ in output]) / len(networks), np.mean([bias for _, bias in output], 0)
    return Network((first, last))


def _usable(batches: Iterable[Examples]) -> Examples:
    inputs, labels = map(np.concatenate, zip(*batches, strict=True))
    is_usable = (labels != UNSURE) & np.isfinite(inputs).all(1)
    return inputs[is_usable], labels[is_usable]


def _fit_judge(
    kinds: list[Examples], units: int, steps: int, seed: int, jitter: float = _JITTER, negative_weight: float = 1.0
) -> Network:
    """Eq. 4's weighted sum, plus a few rectified units for what a sum cannot say, such as "only if it is plain"."""
    torch.manual_seed(seed)
    tables = [torch.from_numpy(np.column_stack(examples)).float() for examples in kinds]
    columns = kinds[0][0].shape[1]
    layers = direct, hidden, output = nn.Linear(columns, 1), nn.Linear(columns, units), nn.Linear(units, 1)

    def batch_loss() -> Tensor:
        rows = torch.cat([table[torch.randint(len(table), (1024,))] for table in tables])
        # Jitter keeps the network from leaning on the fine print of drawn scenes.
        jittered = rows[:, :-1] + jitter * torch.randn(len(rows), columns)
        log_odds = direct(jittered) + output(hidden(jittered).relu())
        weights = torch.where(rows[:, -1] > 0, 1, negative_weight)
        return functional.binary_cross_entropy_with_logits(log_odds[:, 0], rows[:, -1], weights)

    optimise(nn.ModuleList(layers), batch_loss, steps=steps, rate=3e-2)
    # The sum passes through two more hidden units, one for each sign.
    (weights, bias), (hidden_weights, hidden_biases), (output_weights, output_bias) = map(as_arrays, layers)
    first = np.hstack([hidden_weights, weights, -weights]), np.concatenate([hidden_biases, bias, -bias])
    return Network((first, (np.vstack([output_weights, [[1], [-1]]]), output_bias)))
