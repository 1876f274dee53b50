"""Fits the weights that turn evidence into odds (the paper's Eq. 4), by running the recogniser on drawn scenes."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

from ...core.arrays import Array
from ...core.geometry import box_corners, paste, similarity, size_wh, transform_points
from ...core.pyramid import Pyramid
from ...sim import artwork
from ..model.views import Exemplar, View
from ..networks.dense import Network
from ..recognition.judge import SCREENS, image_only_inputs, screen_inputs, verdict_inputs
from ..recognition.recogniser import PROPOSALS, Recogniser, detect_features
from ..recognition.view_building import build_view
from .fitting import as_arrays, optimise
from .studio import Studio

_THINGS_PER_ROUND, _SCENES_PER_ROUND = 36, 24
_SCENE_WH = (640, 480)
_HIDDEN_UNITS = 16
_UNSURE = -1  # the right thing at a poor pose: its better twin wins anyway, so it is no example of either kind


def train_judges(*, rounds: int, steps: int, seed: int) -> dict[str, Network]:
    studio = Studio(np.random.default_rng(seed), stock=200)
    batches = [
        batch for _ in trange(rounds, desc="Recognising", disable=None) for batch in _examples_from_one_round(studio)
    ]
    return fit_judges([np.concatenate(column) for column in zip(*batches, strict=True)], steps=steps, seed=seed)


def fit_judges(columns: list[Array], *, steps: int, seed: int) -> dict[str, Network]:
    coarse, medium, with_context, image_alone, labels = columns
    return {
        SCREENS[0]: _fit_judge(coarse, labels, steps, seed),
        SCREENS[1]: _fit_judge(medium, labels, steps, seed),
        "verdict": _fit_judge(np.concatenate([with_context, image_alone]), np.tile(labels, 2), steps, seed),
    }


def _fit_judge(inputs: Array, labels: Array, steps: int, seed: int) -> Network:
    """Eq. 4's weighted sum, plus a few rectified units for what a sum cannot say, such as "only if it is plain"."""
    torch.manual_seed(seed)
    usable = (labels != _UNSURE) & np.isfinite(inputs).all(1)
    examples, targets = torch.from_numpy(inputs[usable]).float(), torch.from_numpy(labels[usable]).float()
    layers = nn.Linear(inputs.shape[1], 1), nn.Linear(inputs.shape[1], _HIDDEN_UNITS), nn.Linear(_HIDDEN_UNITS, 1)
    direct, hidden, output = layers

    def batch_loss() -> Tensor:
        rows = torch.randint(len(examples), (2048,))
        # Jitter keeps the network from leaning on the fine print of drawn scenes.
        jittered = examples[rows] + 0.05 * torch.randn(len(rows), examples.shape[1])
        log_odds = direct(jittered) + output(hidden(jittered).relu())
        return functional.binary_cross_entropy_with_logits(log_odds[:, 0], targets[rows])

    optimise(nn.ModuleList(layers), batch_loss, steps=steps, rate=3e-2)
    # The sum passes through two more hidden units, one for each sign.
    (weights, bias), (hidden_weights, hidden_biases), (output_weights, output_bias) = map(as_arrays, layers)
    first = np.hstack([hidden_weights, weights, -weights]), np.concatenate([hidden_biases, bias, -bias])
    return Network((first, (np.vstack([output_weights, [[1], [-1]]]), output_bias)))


def _examples_from_one_round(studio: Studio) -> list[tuple[Array, ...]]:
    rng, things = studio.rng, [studio.new_thing()]
    while len(things) < _THINGS_PER_ROUND:  # products come in families
        things.append(studio.relative_of(things[-1]) if rng.random() < 0.25 else studio.new_thing())
    # Votes mean something else in a small memory than in a large one, and the untaught must be left unnamed.
    taught = int(rng.choice([1, 4, 12, 24, _THINGS_PER_ROUND, _THINGS_PER_ROUND]))
    recogniser = Recogniser([_taught(studio, thing) for thing in things[:taught]])
    library, things = recogniser.library, things[: 2 * taught + 2]
    batches: list[tuple[Array, ...]] = []
    for _ in range(_SCENES_PER_ROUND):
        scene, placed = _scene(studio, things)
        pyramid = Pyramid(scene)
        features = detect_features(pyramid)
        found = recogniser.propose(pyramid, features)[:PROPOSALS]
        coarse, medium, fine = (library.image_evidence(pyramid, stage, found) for stage in range(3))
        labels = np.zeros(len(found.views), np.int8)
        for index, scene_from_thing in placed:
            for row in np.flatnonzero(found.views == index):
                truth = scene_from_thing @ np.linalg.inv(library.views[index].unit_from_object)
                labels[row] = _label(truth, found.poses[row]) or labels[row]
        screens = screen_inputs(coarse, found), screen_inputs(medium, found)
        with_context = verdict_inputs(fine, found, library.context_evidence(pyramid, features, found))
        batches.append((*screens, with_context, image_only_inputs(fine), labels))
    return batches


def _label(true_pose: Array, pose: Array) -> int:
    probes = box_corners(-0.2, -0.2, 1.4, 1.4)
    misses = transform_points(np.linalg.inv(true_pose) @ pose, probes) - probes
    if np.linalg.norm(misses, axis=1).mean() < 0.28:
        return 1
    return _UNSURE if np.linalg.norm(misses.mean(0)) < 0.6 else 0


def _taught(studio: Studio, thing: Array) -> View:
    """Mostly a clean cut-out; at times a ragged mask, as the learner makes, or a plain box, as users draw."""
    rng, (width, height) = studio.rng, size_wh(thing)
    scale, kind = rng.uniform(0.45, 1), rng.random()
    size = (int(width * scale) + 12, int(height * scale) + 12)
    picture_from_thing = similarity(scale=scale, shift=(6, 6))
    picture, silhouette = studio.backdrop(size), np.zeros((size[1], size[0], 3), np.uint8)
    paste(picture, thing, picture_from_thing)
    paste(silhouette, np.dstack([np.full_like(thing[..., :3], 255), thing[..., 3]]), picture_from_thing)
    mask, is_outlined = silhouette[..., 0], kind > 0.2
    if kind < 0.1:
        mask = np.pad(np.full((size[1] - 12, size[0] - 12), 255, np.uint8), 6)
    elif 0.2 < kind < 0.45:
        ragged = cv2.GaussianBlur(mask, (0, 0), 3) + 35 * artwork.clouds(rng, *size, (6, 6))
        mask, picture = 255 * (ragged > 127).astype(np.uint8), studio.photographed(picture)
    return build_view(
        Exemplar(np.dstack([picture, mask]), is_outlined, (width, height), np.linalg.inv(picture_from_thing))
    )


def _scene(studio: Studio, things: list[Array]) -> tuple[Array, list[tuple[int, Array]]]:
    rng, scene = studio.rng, studio.backdrop(_SCENE_WH)
    placed = []
    is_close_up = rng.random() < 0.4
    for cell in rng.permutation(6)[: 1 if is_close_up else rng.integers(2, 6)]:
        index = int(rng.integers(len(things)))
        centre = (np.array([cell % 3, cell // 3]) + rng.uniform(0.25, 0.75, 2)) * _SCENE_WH / (3, 2)
        long_side_px = np.exp(rng.uniform(5.3, 6.1) if is_close_up else rng.uniform(3.8, 5.4))
        scene_from_thing = studio.placement(
            things[index], centre, long_side_px, tilt=rng.uniform(0, 0.11 if is_close_up else 0.06)
        )
        seen = studio.turned(things[index], 0.2)
        if rng.random() < (0.6 if is_close_up else 0.2):
            seen = studio.partly_changed(seen)
        paste(scene, seen, scene_from_thing)
        placed.append((index, scene_from_thing))
        if rng.random() < 0.15:
            cover, offset = studio.any_thing(), 0.35 * long_side_px * np.exp(2j * np.pi * rng.random())
            paste(
                scene,
                cover,
                studio.placement(
                    cover, centre + np.array([offset.real, offset.imag]), long_side_px * rng.uniform(0.4, 0.8)
                ),
            )
    return studio.photographed(scene), placed
