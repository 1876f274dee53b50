"""Trains the descriptor network: one part, found by the detector itself in two photos, should get one descriptor."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

from ...core.arrays import Array
from ...core.geometry import paste, size_wh, transform_keypoints
from ...core.pyramid import Pyramid
from ..model.features import DESCRIPTOR_SIZE
from ..networks.dense import Network
from ..recognition.descriptors import PATTERN_SIZE, orient, sample_patterns
from ..recognition.peaks import find_peaks
from .fitting import as_arrays, optimise
from .studio import Studio

_LAYER_SIZES = (PATTERN_SIZE, 240, 144, DESCRIPTOR_SIZE)
_PHOTOS_PER_THING = 4
_PAIRS_PER_PHOTO_PAIR = 16  # so that printed things do not drown out plain ones
_BATCH = 1024
_TEMPERATURE = 0.07


def draw_pairs(*, things: int, seed: int) -> Array:
    """(n, 2, PATTERN_SIZE) patterns at the same part in two photographs."""
    studio = Studio(np.random.default_rng(seed), stock=min(things, 300))
    return np.concatenate([_pairs_from_one_thing(studio) for _ in trange(things, desc="Drawing", disable=None)])


def fit_descriptor(pairs: Array, *, steps: int, seed: int) -> Network:
    """Contrastive loss: every other pair in the batch is a counter-example."""
    torch.manual_seed(seed)
    examples, dense = torch.from_numpy(pairs), [nn.Linear(*sizes) for sizes in pairwise(_LAYER_SIZES)]
    model = nn.Sequential(*[module for layer in dense for module in (layer, nn.ReLU())][:-1])

    def batch_loss() -> Tensor:
        descriptors = functional.normalize(model(examples[torch.randint(len(examples), (_BATCH,))].float()), dim=2)
        return functional.cross_entropy(descriptors[:, 0] @ descriptors[:, 1].T / _TEMPERATURE, torch.arange(_BATCH))

    optimise(model, batch_loss, steps=steps, rate=3e-3)
    return Network(tuple(map(as_arrays, dense)))


def _pairs_from_one_thing(studio: Studio) -> Array:
    rng, thing = studio.rng, studio.new_thing()
    long_side_px = max(thing.shape) * rng.uniform(0.4, 0.9)
    photos = [_photograph(studio, thing, long_side_px * np.exp(rng.normal(0, 0.2))) for _ in range(_PHOTOS_PER_THING)]
    pairs = []
    for index, (keypoints, values) in enumerate(photos):
        for other_keypoints, other_values in photos[:index]:
            rows, other_rows = _same_parts(keypoints, other_keypoints)
            kept = rng.permutation(len(rows))[:_PAIRS_PER_PHOTO_PAIR]
            pair = np.stack([values[rows[kept]], other_values[other_rows[kept]]], axis=1)
            pairs.append(rng.permutation(pair, axis=1))
    return np.concatenate(pairs).astype(np.float16)


def _photograph(studio: Studio, thing: Array, long_side_px: float) -> tuple[Array, Array]:
    """The keypoints that fall on the thing, in its own pixels, and their patterns."""
    side = int(long_side_px * 1.5) + 16
    scene = studio.backdrop((side, side))
    scene_from_thing = studio.placement(thing, np.full(2, side / 2), long_side_px, tilt=0.035)
    paste(scene, studio.turned(thing, 0.13), scene_from_thing)
    pyramid = Pyramid(studio.photographed(scene), base_step_px=2)
    keypoints = orient(pyramid, find_peaks(pyramid, side * side // 250))
    on_thing = transform_keypoints(np.linalg.inv(scene_from_thing), keypoints)
    x, y = np.clip(on_thing[:, :2].round().astype(int) + 1, 0, np.add(size_wh(thing), 1)).T
    inside = np.pad(thing[..., 3], 1)[y, x] > 127
    return on_thing[inside], sample_patterns(pyramid, keypoints[inside])


def _same_parts(these: Array, those: Array) -> tuple[Array, Array]:
    apart = np.linalg.norm(these[:, None, :2] - those[:, :2], axis=2)
    rows, other_rows = np.nonzero(
        (apart < 0.6 * those[:, 2] + 3)
        & (abs(np.log(these[:, None, 2] / those[:, 2])) < 0.3)
        & (np.cos(these[:, None, 3] - those[:, 3]) > 0.88)
    )
    return rows, other_rows
