"""The paper's experiments (its section 5)."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from ....core.arrays import Array
from ....core.errors import FovealError
from ....core.pyramid import Pyramid
from ....drivers.pictures import load_picture, opaque
from ....drivers.sources import list_files
from ..matcher import (
    ROTATIONS_DEG,
    Associate,
    IconicModel,
    best_match,
    image_scores,
    micro_saccades,
    stack_at,
    with_learned_weights,
)
from ..search import search
from . import props
from .results import Plot, Result

MIN_FACES = 14  # one for the model, eight to test on, and five or more to learn weights from

_MIDDLE = (1 + 1j) * props.WORLD_SIDE_PX / 2
_FACE_SIDE_PX = 160
# Where the parts lie in a face that is cropped from brow to chin, as shares of its side from its middle.
_PARTS = (("eye", -0.2 - 0.23j), ("eye", 0.2 - 0.23j), ("nose", 0.03j), ("mouth", 0.28j))
_TABLE_1 = {"cat": "0.00 to 0.11", "wedge": "0.00 to 0.04", "human": "0.44 to 0.97"}
_SACCADES = 9


def _scene(rng: Generator, cutout: Array, scale: float = 1, rotation_deg: float = 0) -> Pyramid:
    return Pyramid(props.photographed(props.place(props.world(rng), cutout, _MIDDLE, scale, rotation_deg), rng), 1)


def rotation() -> Iterator[Result]:
    rng, angles_deg = np.random.default_rng(0), (-30, 0, 45)
    model = IconicModel("cat", stack_at(_scene(rng, props.cat()), _MIDDLE))
    scenes = [_scene(rng, props.cat(), 1, angle) for angle in angles_deg]
    found = [best_match(model, micro_saccades(scene, _MIDDLE + 4)).rotation_deg for scene in scenes]
    curves = {
        f"turned {angle}": (ROTATIONS_DEG.tolist(), image_scores(model, stack_at(scene, _MIDDLE)).max(0).tolist())
        for angle, scene in zip(angles_deg, scenes, strict=True)
    }
    yield Result(
        "rotation",
        "the best match is close to the real rotation, on a changing background (Figure 4)",
        ", ".join(f"{got:.1f} for {angle}" for got, angle in zip(found, angles_deg, strict=True)) + " degrees",
        bool(np.allclose(found, angles_deg, atol=7.5)),
        Plot("rotation tried, degrees", "score", curves),
    )


def scale() -> Iterator[Result]:
    rng, sizes = np.random.default_rng(0), (0.5, 1, 2)
    model = IconicModel("cat", stack_at(_scene(rng, props.cat()), _MIDDLE))
    found = [best_match(model, micro_saccades(_scene(rng, props.cat(), size), _MIDDLE + 4)).scale for size in sizes]
    yield Result(
        "scale",
        "half and twice the size are estimated correctly",
        ", ".join(f"{got:.2f} for {size}" for got, size in zip(found, sizes, strict=True)),
        bool(np.allclose(np.log(found), np.log(sizes), atol=np.log(1.2))),
    )


def faces(folder: Path) -> Iterator[Result]:
    files, rng = list_files([folder]), np.random.default_rng(0)
    if len(files) < MIN_FACES:
        raise FovealError(
            f"{folder}: it holds {len(files)} pictures, and the experiments need {MIN_FACES} faces or more"
        )
    crops = (
        cv2.resize(opaque(load_picture(file)), (_FACE_SIDE_PX,) * 2, interpolation=cv2.INTER_CUBIC)
        for file in files[:40]
    )
    scenes = [_scene(rng, cv2.cvtColor(crop, cv2.COLOR_BGR2BGRA)) for crop in crops]
    tests, known = scenes[:8], scenes[8:]
    yield from _generalisation(rng, tests, known)
    yield _context(rng, tests, known)


def _trained(
    name: str, examples: list[tuple[Pyramid, complex]], counters: list[tuple[Pyramid, complex]]
) -> IconicModel:
    """Made from the first example, with weights learned from the rest."""
    return with_learned_weights(
        IconicModel(name, stack_at(*examples[0])),
        *([micro_saccades(*one) for one in own] for own in (examples[1:], counters)),
    )


def _spots(
    rng: Generator, scenes: list[Pyramid], reach: float, clear_of: list[complex]
) -> list[tuple[Pyramid, complex]]:
    """At random, within `reach` sides of a face from the middle."""
    return [
        (scene, spot)
        for scene in scenes
        for spot in _MIDDLE + rng.uniform(-reach, reach, (12, 2)) @ (1, 1j) * _FACE_SIDE_PX
        if min(abs(spot - other) for other in clear_of) > 20
    ]


def _generalisation(rng: Generator, tests: list[Pyramid], known: list[Pyramid]) -> Iterator[Result]:
    kinds = {
        name: [_scene(rng, cutout, rng.uniform(0.9, 1.1), rng.uniform(-8, 8)) for _ in range(6)]
        for name, cutout in (("cat", props.cat()), ("wedge", props.wedge()))
    } | {"human": known}
    looks = [micro_saccades(scene, _MIDDLE) for scene in tests]
    for name, scenes in kinds.items():
        others = [(scene, _MIDDLE) for other in kinds if other != name for scene in kinds[other]]
        model = _trained(name, [(scene, _MIDDLE) for scene in scenes], others + _spots(rng, scenes[:3], 1, [_MIDDLE]))
        scores = [best_match(model, stacks).score for stacks in looks]
        lowest, highest = map(float, _TABLE_1[name].split(" to "))
        yield Result(
            f"faces/{name}",
            f"{_TABLE_1[name]} on eight human faces (Table 1)",
            " ".join(f"{score:.2f}" for score in scores),
            min(scores) >= lowest if name == "human" else max(scores) <= highest,
        )


def _context(rng: Generator, tests: list[Pyramid], known: list[Pyramid]) -> Result:
    parts = [(name, _MIDDLE + offset * _FACE_SIDE_PX) for name, offset in _PARTS]
    alone = []
    for name in dict(parts):
        own = [spot for part, spot in parts if part == name]
        others = [(scene, spot) for scene in known for _, spot in parts if spot not in own]
        alone.append(_trained(name, [(s, spot) for s in known for spot in own], others + _spots(rng, known, 0.55, own)))
    linked = [
        replace(
            model,
            associates=tuple(
                Associate(other, there - here)
                for own, here in parts
                for other, there in parts
                if own == model.name and there != here
            ),
        )
        for model in alone
    ]

    def tally(models: list[IconicModel]) -> tuple[int, int]:
        right = wrong = 0
        for scene in tests:
            matches = [match for _, match in islice(search(scene.picture, models, _MIDDLE), _SACCADES) if match]
            hits = [
                [m.model == name and abs(m.gaze_px - spot) < 0.1 * _FACE_SIDE_PX for name, spot in parts]
                for m in matches
            ]
            right, wrong = right + sum(map(any, zip(*hits, strict=True))), wrong + sum(not any(row) for row in hits)
        return right, wrong

    (without, wrong_without), (with_context, wrong_with) = tally(alone), tally(linked)
    return Result(
        "faces/context",
        f"with context, {_SACCADES} saccades find the eyes, nose and mouth (Figure 5)",
        f"{with_context} of {len(parts) * len(tests)} parts and {wrong_with} false with context;"
        f" {without} and {wrong_without} without",
        with_context > without,
    )
