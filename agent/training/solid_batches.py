"""Batches for the `cells` and `look` networks: scenes, windows in them, and taught views of the things shown."""

from collections import deque
from collections.abc import Iterator
from itertools import islice

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import resized
from ...core.pyramid import Pyramid
from ...sim import artwork
from ..recognition.solids.windows import CELL_PX, WINDOW_PX, scene_window, view_window, window_from_scene
from .stage import SIDES, Placed, as_taught, crowd, flat_family, graphic_family, in_palette, sides_of, solid_family
from .studio import Studio

_SCENE_WH = (384, 320)
_VIEWS_TAUGHT = (1, 1, 2, 3, 4, 5, 6, 8)  # by turns
_NEW_SHARE, _STOCK = 1 / 10, 8  # of a batch's subjects are newly drawn; so many batches' worth are kept
_THINGS_PER_SCENE, _COLOURS = 10, 5
_MIN_VISIBLE_SHARE = 0.4
_GREY_SHARE = 0.08  # of batches, as from a monochrome camera

type _Subject = list[Array]


def batches(seed: int, scenes: int) -> Iterator[dict[str, Array]]:
    """Their sizes never vary. Subject -1 is none that is taught, and -2 is no example of either kind."""
    studio = Studio(np.random.default_rng(seed), stock=30)
    rng, taught = studio.rng, 4 * scenes
    families: deque[list[_Subject]] = deque(maxlen=_STOCK * taught // 2)
    owed = 1.4 * taught
    while True:
        while owed > 0 or sum(map(len, families)) < 1.4 * taught:
            families.append(_family(studio))
            owed -= len(families[-1])
        owed += _NEW_SHARE * taught
        studio.palette = [artwork.any_colour(rng) for _ in range(_COLOURS)]
        subjects: list[_Subject] = []
        rows = iter(rng.permutation(len(families)).tolist())
        while len(subjects) < 1.4 * taught:
            subjects += in_palette(studio, families[next(rows)])
        extras = [in_palette(studio, [families[row][0][:1]])[0][0] for row in islice(rows, 20)]
        studio.things = [*extras, *studio.things[-10:], graphic_family(studio)[0]]
        yield _batch(studio, [subjects[row] for row in rng.permutation(len(subjects))], taught, scenes)


def _family(studio: Studio) -> list[_Subject]:
    if studio.rng.random() < 0.85:
        return [sides_of(studio, solid) for solid in solid_family(studio)]
    things = [resized(thing, 170 / max(thing.shape))[0] for thing in flat_family(studio)]
    return [[studio.turned(thing, 0.3) for _ in range(3)] * (SIDES // 3) for thing in things]


def _batch(studio: Studio, subjects: list[_Subject], taught: int, scenes: int) -> dict[str, Array]:
    rng = studio.rng
    # A view is stored at eight turns, so one of them is always within some 25 degrees.
    angles = rng.uniform(0, 2 * np.pi, len(subjects)) * (rng.random(len(subjects)) < 0.4)
    subjects = [[subject[row] for row in rng.permutation(SIDES)] for subject in subjects]
    counts = np.resize(_VIEWS_TAUGHT, taught)
    views = [
        view_window(as_taught(studio, side)[0], angles[number] + rng.uniform(-0.4, 0.4))
        for number, count in enumerate(counts)
        for side in subjects[number][:count]
    ]
    rows = []
    for _ in range(scenes):
        cast = []
        for number in rng.integers(len(subjects), size=rng.integers(1, _THINGS_PER_SCENE + 4)):
            first = counts[number] if number < taught and rng.random() < 0.85 else 0
            cast.append((number, subjects[number][rng.integers(first, SIDES)], angles[number] + rng.normal(0, 0.2)))
        rows.append(_scene(studio, cast, taught))
    batch = {name: np.stack([row[name] for row in rows]) for name in rows[0]}
    batch |= {"views": np.stack(views), "view_subjects": np.repeat(np.arange(taught), counts)}
    if rng.random() < _GREY_SHARE:
        for name in ("scenes", "windows", "views"):
            batch[name][:] = cv2.cvtColor(batch[name].reshape(1, -1, 3), cv2.COLOR_BGR2GRAY).reshape(
                *batch[name].shape[:-1], 1
            )
    return batch


def _scene(studio: Studio, cast: list[tuple[int, Array, float]], taught: int) -> dict[str, Array]:
    rng, scene = studio.rng, studio.backdrop(_SCENE_WH)
    sides_px = np.exp(rng.normal(5.4 - 0.1 * len(cast), 0.4, len(cast))).clip(24, 330)
    placed, owners = crowd(
        studio, scene, cast, np.sort(sides_px)[::-1] if rng.random() < 0.6 else sides_px, rng.uniform(0.02, 0.12)
    )
    scene = studio.photographed(scene, rng.uniform(0.1, 1.2), grey_share=0)
    boxes = np.array([one.box_xyxy for one in placed] + [[0, 0, 1, 1]], np.float32)
    subjects = np.array([_label(one, taught) for one in placed] + [-1])
    cells = owners[CELL_PX // 2 :: CELL_PX, CELL_PX // 2 :: CELL_PX].copy()
    for number, box in enumerate(boxes[:-1]):  # a thin thing may cover no cell's middle
        x, y = ((box[:2] + box[2:]) / 2 // CELL_PX).astype(int)
        cells[y, x] = number if cells[y, x] < 0 else cells[y, x]

    good = np.flatnonzero(subjects[:-1] > -2)
    chosen = np.resize(rng.permutation(good) if len(good) else [len(placed) - 1], _THINGS_PER_SCENE)
    halves = (boxes[chosen, 2:] - boxes[chosen, :2]).max(1, keepdims=True) / 2
    slack = rng.uniform(0.03, 0.25, halves.shape)
    middles = (boxes[chosen, :2] + boxes[chosen, 2:]) / 2 + halves * rng.normal(0, slack, (len(chosen), 2))
    tried = _squares(middles, np.exp(rng.normal(0, slack)) * halves)
    # Stray windows: anywhere, on a piece of a thing, and round far more than a thing.
    strays = _squares(rng.random((3, 2)) * _SCENE_WH, np.exp(rng.uniform(2.7, 4.5, (3, 1))))
    piece = _squares(middles[0] + halves[0] * rng.normal(0, 0.5, 2), halves[0] * rng.uniform(0.25, 0.55))
    wide = _squares(middles[1] + halves[1] * rng.normal(0, 0.7, 2), halves[1] * rng.uniform(1.8, 3))
    pyramid = Pyramid(scene)
    windows = [_window(pyramid, box, boxes[:-1], subjects, owners) for box in (*tried, *strays, piece, wide)]
    return {
        "scenes": scene,
        "cell_boxes": boxes[cells],
        "cell_subjects": subjects[cells],
        "cell_is_thing": cells >= 0,
    } | {name: np.stack([window[name] for window in windows]) for name in windows[0]}


def _squares(middles: Array, half_sides: Array) -> Array:
    return np.concatenate([middles - half_sides, middles + half_sides], -1)


def _label(placed: Placed, taught: int) -> int:
    return -2 if placed.visible_share < _MIN_VISIBLE_SHARE else placed.subject if placed.subject < taught else -1


def _window(pyramid: Pyramid, box: Array, boxes: Array, subjects: Array, owners: Array) -> dict[str, Array]:
    """It is about the thing that it fits best. A poor fit still teaches the box, but says nothing of likeness."""
    from_scene = window_from_scene(box)
    fitted = (boxes * from_scene[0, 0] + np.tile(from_scene[:2, 2], 2)) / WINDOW_PX - 0.5
    long_sides = (fitted[:, 2:] - fitted[:, :2]).max(1) + 1e-3
    misfits = np.linalg.norm(fitted[:, :2] + fitted[:, 2:], axis=1) / long_sides + abs(np.log(long_sides * 1.2))
    best = (misfits + 0.3 * (subjects[:-1] == -2)).argmin()
    is_near = misfits[best] < 1.1
    cover = cv2.warpAffine(255 * (owners == best).astype(np.uint8), from_scene[:2], (WINDOW_PX,) * 2)
    return {
        "windows": scene_window(pyramid, box),
        "window_subjects": np.array(subjects[best] if misfits[best] < 0.7 else -2 if is_near else -1),
        "window_fits": np.array([np.clip(1.2 - misfits[best], 0, 1), *fitted[best]], np.float32),
        "window_is_near": np.array(is_near),
        "window_covers": cv2.resize(cover, (7, 7), interpolation=cv2.INTER_AREA).ravel() / np.float32(255),
    }
