"""How a tracked thing has looked lately, and where a frame looks most like that.

A correlation filter knows its pattern and a histogram its colours, which outlast a turn (Bertinetto et al., 2016).
"""

import math
from collections import deque
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle

import cv2
import numpy as np

from ....core.arrays import Array
from ....core.kernels import inlined, kernel
from ....core.pyramid import Pyramid
from ..budget import FIT_MS, Budget
from .boxes import Box
from .channels import CELL_PX, channels_of, tapered
from .correlation import WINDOW_CELLS, CorrelationFilter

_THING_CELLS = 11  # across a square thing
_WINDOW_WH = (WINDOW_CELLS * CELL_PX,) * 2
_FROM_MIDDLE = np.arange(WINDOW_CELLS) - WINDOW_CELLS // 2
_NEARNESS = np.exp(-np.add.outer(_FROM_MIDDLE**2, _FROM_MIDDLE**2) / (2 * (1.35 * _THING_CELLS) ** 2))
_COLOUR_WEIGHT = 0.4
_COLOUR_BINS = 16**3
_PATTERN_SHARE, _COLOUR_SHARE = 0.04, 0.06  # of what is known, for each new window
_CLOSE_MARGIN, _CLOSE_SCALE = 1.3, 0.8  # of the close-up, by which the shape is fitted
_SHAPE_STEPS = np.diag([0.04, 0.05, 0.06])  # as `Box.reshaped` takes them
_SHAPE_GAIN = 0.7
_HOPELESS = 0.03  # the product of answer and likeness, below which no shape is fitted
_WAITING_WINDOWS, _WINDOWS_PER_FIT = 6, 2


@dataclass(frozen=True, slots=True)
class Match:
    """Each measure is about 1 for the thing as it has been, and 0 for its surroundings."""

    box: Box
    answer: float  # of the filter
    likeness: float  # of the close-up
    colour: float


class Appearance:
    """Nothing is worked out until it is asked to find the thing, so it costs little while a view is aligned."""

    def __init__(self, box: Box) -> None:
        aspect = float(np.clip(box.log_aspect, -0.4, 0.4))
        self._half_cells = _THING_CELLS / 2 * np.exp([aspect, -aspect])
        self._close_cells = np.round(2 * _CLOSE_MARGIN * _CLOSE_SCALE * self._half_cells).astype(int)
        self._waiting: deque[tuple[Array, Array]] = deque(maxlen=_WAITING_WINDOWS)
        self._model: _Model | None = None
        self._shape_steps = cycle(range(3))  # two of the three in each frame

    def remember(self, pyramid: Pyramid, box: Box) -> None:
        self._waiting.append((self.window(pyramid, box), self._close_up(pyramid, box)))

    def window(self, pyramid: Pyramid, box: Box) -> Array:
        return box.cut(pyramid, CELL_PX * self._half_cells, _WINDOW_WH)

    def find(self, pyramid: Pyramid, expected: Box, budget: Budget) -> Match:
        """Within about its own size of where it is expected. Something must have been remembered."""
        model, window = self._up_to_date(budget), self.window(pyramid, expected)
        answers, colours = model.filter.answers(channels_of(window)), model.colour_shares(window)
        worth = answers + _COLOUR_WEIGHT * colours
        row, column = np.add(divmod(int((worth * _NEARNESS)[1:-1, 1:-1].argmax()), WINDOW_CELLS - 2), 1)
        fraction = _summit(*worth[row, column - 1 : column + 2]), _summit(*worth[row - 1 : row + 2, column])
        shift = (_FROM_MIDDLE[[column, row]] + fraction) / self._half_cells
        box = expected.moved(expected.scene_from_box[:2, :2] @ shift)

        def likeness(box: Box) -> float:
            return model.likeness(self._close_up(pyramid, box))

        own = likeness(box)
        if own * answers[row, column] > _HOPELESS:
            shape = _SHAPE_STEPS[[next(self._shape_steps) for _ in range(2)]]
            steps = [_summit(likeness(box.reshaped(*-one)), own, likeness(box.reshaped(*one))) for one in shape]
            box = box.reshaped(*_SHAPE_GAIN * (steps @ shape))
        return Match(box, float(answers[row, column]), own, model.colour_likeness(float(colours[row, column])))

    def _close_up(self, pyramid: Pyramid, box: Box) -> Array:
        width, height = (CELL_PX * self._close_cells).tolist()
        return box.cut(pyramid, CELL_PX * self._close_cells / (2 * _CLOSE_MARGIN), (width, height))

    def _up_to_date(self, budget: Budget) -> _Model:
        """A fit can wait for a frame that has the time."""
        steps = min(3 * len(self._waiting) // 2, 8) if self._model else 12
        price_ms = FIT_MS * (steps + len(self._waiting))
        is_due = len(self._waiting) >= (_WINDOWS_PER_FIT if budget.left_ms > 2 * price_ms else _WAITING_WINDOWS)
        if self._model and not is_due:
            return self._model
        budget.charge(price_ms)
        self._model = model = self._model or _Model(*self._waiting.popleft(), self._half_cells)
        while self._waiting:
            model.remember(*self._waiting.popleft())
        model.filter.fit(steps)
        return model


class _Model:
    def __init__(self, window: Array, close_up: Array, half_cells: Array) -> None:
        across, down = ((_FROM_MIDDLE + 0.5) ** 2 / half**2 for half in half_cells)
        squared_radii = np.add.outer(down, across)
        self.filter = CorrelationFilter(channels_of(window), squared_radii)
        radii = cv2.resize(squared_radii, _WINDOW_WH).ravel()
        self._regions = np.array(
            [region / region.sum() for region in (np.maximum(1 - radii, 0), 1.0 * ((radii > 1.8) & (radii < 6)))],
            np.float32,
        ).reshape(2, *_WINDOW_WH)
        self._inner_cells = tuple(2 * int(0.8 * half) + 1 for half in half_cells)
        self._histograms = self._histograms_of(window)
        rows, columns = (np.hanning(side // CELL_PX + 2)[1:-1] for side in close_up.shape[:2])
        self._taper = np.sqrt(np.outer(rows, columns), dtype=np.float32)
        self._pattern = self._pattern_of(close_up)

    def remember(self, window: Array, close_up: Array) -> None:
        self.filter.remember(channels_of(window), _PATTERN_SHARE)
        self._histograms += _COLOUR_SHARE * (self._histograms_of(window) - self._histograms)
        vars(self).pop("_chances", None)
        self._pattern += _COLOUR_SHARE * (self._pattern_of(close_up) - self._pattern)

    def likeness(self, close_up: Array) -> float:
        return float(np.vdot(self._pattern_of(close_up), self._pattern) / (np.linalg.norm(self._pattern) + 1e-6))

    def colour_shares(self, window: Array) -> Array:
        """For each shift of the box, how much of it has the thing's colours and not those of the surroundings."""
        cells = _cell_means(window, self._chances)
        return cv2.blur(cv2.blur(cells, self._inner_cells), (2, 2))

    def colour_likeness(self, share: float) -> float:
        return share / float(self._histograms[0] @ self._chances)

    @cached_property
    def _chances(self) -> Array:
        own, around = self._histograms
        chances: Array = ((own + 1e-5) / (own + around + 3e-5)).astype(np.float32)
        return chances

    def _histograms_of(self, window: Array) -> Array:
        return _histograms(window, self._regions)

    def _pattern_of(self, close_up: Array) -> Array:
        pattern = tapered(channels_of(close_up), self._taper)
        pattern /= math.sqrt(np.vdot(pattern, pattern)) + 1e-6
        return pattern


@inlined
def _bin(window: Array, y: int, x: int) -> int:
    return int(256 * (window[y, x, 0] >> 4) + 16 * (window[y, x, 1] >> 4) + (window[y, x, 2] >> 4))


@kernel
def _histograms(window: Array, regions: Array) -> Array:
    histograms = np.zeros((len(regions), _COLOUR_BINS), np.float32)
    for region in range(len(regions)):
        for y in range(len(window)):
            for x in range(window.shape[1]):
                if regions[region, y, x]:
                    histograms[region, _bin(window, y, x)] += regions[region, y, x]
    return histograms


@kernel
def _cell_means(window: Array, by_bin: Array) -> Array:
    """From half of the pixels, as on a chessboard."""
    cells = np.zeros((WINDOW_CELLS, WINDOW_CELLS), np.float32)
    for y in range(len(window)):
        for x in range(y % 2, window.shape[1], 2):
            cells[y // CELL_PX, x // CELL_PX] += by_bin[_bin(window, y, x)] * np.float32(2 / CELL_PX**2)
    return cells


def _summit(before: float, middle: float, after: float) -> float:
    """Of the parabola through three values a step apart, in steps from the middle one and at most one."""
    return float(min(max((before - after) / (2 * min(before - 2 * middle + after, -1e-6)), -1), 1))
