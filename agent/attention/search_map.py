"""The interest map of the picture: how much each cell needs to be searched, in each of the ways that there are.

A need grows with steady change, and jumps at a surprise or where a track is lost. A look meets it.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.boxes import widened
from ...core.kernels import inlined, kernel
from ..recognition.budget import Budget
from ..recognition.solids.cells import THINGS_PX, octaves_for
from ..retina.periphery import Stir, cells_in

IDLE_NEED = 0.01  # of what can wait until there is nothing else to do
RESTLESS_NEED = 0.3  # the most that steady change comes to

_LEAST_NEED, _FRAMES_TO_RESTLESS = 0.001, 60
_LOSS_NEED, _FOVEAL_PARTS_NEED = 0.6, 0.15
_FOVEA_STEP_PX, _FOVEA_NEED = 2, 0.04  # a search finer than the pyramid's base, and its need beside the others'


@dataclass(frozen=True, slots=True)
class Method:
    """Lengths are in the pixels that it works on."""

    windows_wh: tuple[tuple[int, int], ...]
    things: tuple[int, int]  # the sizes that it finds best
    margin: int  # round a window, that it takes in besides
    fixed_ms: float
    ms_per_pixel: float
    worth: float  # of a need that it meets


PARTS = Method(
    ((72, 72), (128, 128), (160, 240), (240, 240), (320, 240), (480, 270)), (14, 72), 10, 1.8, 13 / 320 / 240, 4.0
)
CELLS = Method(((128, 128), (256, 256), (320, 512), (384, 256)), THINGS_PX, 32, 0.8, 24 / 640 / 480, 1.0)


@dataclass(frozen=True, slots=True)
class Layer:
    """One way to search, at one scale."""

    method: Method
    step_px: int  # of the picture, for each pixel that it works on
    is_foveal: bool  # finer than the whole picture can be searched

    @property
    def things_px(self) -> tuple[float, float]:
        """The least and the greatest size of what it is meant to find."""
        least, most = self.method.things
        return least * self.step_px, math.inf if self.method is PARTS and not self.is_foveal else most * self.step_px


@dataclass(frozen=True, slots=True)
class Window:
    layer: Layer
    box_xyxy: Array
    urgency: float
    price_ms: float

    @property
    def with_margin(self) -> Array:
        return widened(self.box_xyxy, self.layer.method.margin * self.layer.step_px)


@lru_cache(8)
def layers_for(size: tuple[int, int], base_step_px: int, *, can_look: bool) -> tuple[Layer, ...]:
    steps_px = {base_step_px, min(max(base_step_px // 4, _FOVEA_STEP_PX), base_step_px)}
    layers = [Layer(PARTS, step_px, step_px < base_step_px) for step_px in sorted(steps_px)]
    usual, every = octaves_for(size, base_step_px), octaves_for(size, min(steps_px))
    return (*layers, *(Layer(CELLS, 1 << halvings, halvings not in usual) for halvings in every if can_look))


class SearchMap:
    def __init__(
        self, layers: tuple[Layer, ...], shape: tuple[int, int], cell_wh: Array, seen: Array | None = None
    ) -> None:
        """What is not `seen`, in a mask of the picture, needs no search."""
        self.layers, self._cell_wh = layers, cell_wh
        self._is_seen = True if seen is None else cv2.resize(seen, shape[::-1], interpolation=cv2.INTER_AREA) > 0
        self._needs = np.zeros((len(layers), *shape), np.float32)
        self._patience = np.ones(shape, np.float32)  # with a loss that looks have not settled
        self._is_foveal = np.array([layer.is_foveal for layer in layers])
        self._paces = np.where(self._is_foveal, _FOVEA_NEED, 1).astype(np.float32)
        self._least_cells = np.array([max(round(layer.things_px[0] / cell_wh[0]), 1) for layer in layers])
        size = cell_wh * shape[::-1]
        choices = []
        for number, layer in enumerate(layers):
            method, sides_px = layer.method, layer.step_px * np.array(layer.method.windows_wh)
            for cells_wh in np.unique(np.clip(sides_px / cell_wh + 0.01, 1, shape[::-1]).astype(int), axis=0):
                pixels = np.minimum(cells_wh * cell_wh / layer.step_px + 2 * method.margin, size / layer.step_px).prod()
                choices.append((number, *cells_wh, method.fixed_ms + method.ms_per_pixel * pixels, method.worth))
        self._choices = np.array(choices)  # rows of layer, columns, rows, price and worth
        self._cheapest_ms = np.array([self._choices[self._choices[:, 0] == n, 3].min() for n in range(len(layers))])

    @property
    def values(self) -> Array:
        """(rows, columns) over all layers."""
        total: Array = self._needs.sum(0)
        return total

    @property
    def is_urgent(self) -> bool:
        return bool(self._needs[~self._is_foveal].max() > RESTLESS_NEED)

    @property
    def most_by_parts(self) -> float:
        return float(
            max(
                needs.max()
                for needs, layer in zip(self._needs, self.layers, strict=True)
                if layer.method is PARTS and not layer.is_foveal
            )
        )

    def renew(self, need: Array | float, detail: Array, foveal_need: float = _FOVEAL_PARTS_NEED) -> None:
        """For a view that is new, or in which there are new things to find. Fine detail is searched by parts first."""
        for needs, layer in zip(self._needs, self.layers, strict=True):
            share = (foveal_need if layer.method is PARTS else _FOVEA_NEED) * detail if layer.is_foveal else 1
            np.maximum(needs, need * share, out=needs, where=self._is_seen)
        self._patience[:] = 1

    def add_frame(self, stir: Stir, is_explained: Array) -> None:
        """`is_explained` marks the cells that a tracked thing is moving over. It may yet uncover another."""
        if stir.is_anywhere:
            change, surprise = np.where(is_explained, stir.change / 2, stir.change), stir.surprise * ~is_explained
            _grow(self._needs, self._paces, self._least_cells, change, surprise)
            np.minimum(self._patience + surprise + change / _FRAMES_TO_RESTLESS, 1, out=self._patience)

    def add_loss(self, box_xyxy: Array) -> None:
        """A track has been lost there. That is heeded less each time, until the place changes."""
        cells = cells_in(box_xyxy, self._cell_wh)
        longest_px = (box_xyxy[2:] - box_xyxy[:2]).max()
        for needs, layer in zip(self._needs, self.layers, strict=True):
            if layer.things_px[0] <= longest_px <= layer.things_px[1]:
                np.maximum(needs[cells], _LOSS_NEED * self._patience[cells], out=needs[cells])
        self._patience[cells] *= 0.4

    def settle(self, box_xyxy: Array) -> None:
        """A thing has surely been found there. Another in front of it can wait."""
        needs = self._needs[:, *cells_in(box_xyxy, self._cell_wh)]
        np.minimum(needs, IDLE_NEED * self._paces[:, None, None], out=needs)

    def meet_all(self) -> None:
        """The whole picture has been searched."""
        self._needs[~self._is_foveal] = 0

    def take_window(self, budget: Budget) -> Window | None:
        """The one that meets most need for its price, if the budget allows any."""
        least = max(budget.least_urgency, _LEAST_NEED)
        if self._needs.max() <= least:
            return None
        prices_ms = self._choices[:, 3]
        is_cheapest = prices_ms == self._cheapest_ms[self._choices[:, 0].astype(int)]
        choices = self._choices[(prices_ms <= budget.left_ms) | (is_cheapest & budget.affords(math.inf))]
        choice, column, row = _best_window(self._needs, choices, least)
        if choice < 0:
            return None
        (number, columns, rows), price_ms = choices[choice, :3].astype(int), float(choices[choice, 3])
        needs = self._needs[number, row : row + rows, column : column + columns]
        box_xyxy = np.tile(self._cell_wh, 2) * (column, row, column + columns, row + rows)
        window = Window(self.layers[number], box_xyxy, float(needs.max()), price_ms)
        needs[:] = 0
        return window


@kernel
def _integral(values: Array) -> Array:
    sums = np.zeros((len(values) + 1, values.shape[1] + 1))
    for row in range(len(values)):
        along = 0.0
        for column in range(values.shape[1]):
            along += values[row, column]
            sums[row + 1, column + 1] = sums[row, column + 1] + along
    return sums


@inlined
def _sum_in(sums: Array, left: int, top: int, right: int, bottom: int) -> float:
    return float(sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left])


@kernel
def _grow(needs: Array, paces: Array, least_cells: Array, change: Array, surprise: Array) -> None:
    """Each layer takes change as a mean over the least thing that it can find, so a flicker draws no coarse look."""
    (rows, columns), changes, surprises = change.shape, _integral(change), _integral(surprise)
    for layer in range(len(needs)):
        side = least_cells[layer]
        for row in range(rows):
            top, bottom = max(row - side // 2, 0), min(row - side // 2 + side, rows)
            for column in range(columns):
                if change[row, column]:
                    left, right = max(column - side // 2, 0), min(column - side // 2 + side, columns)
                    need, share = needs[layer, row, column], 1 / side**2
                    steady = share * _sum_in(changes, left, top, right, bottom) / _FRAMES_TO_RESTLESS
                    need += paces[layer] * steady * max(RESTLESS_NEED - need, 0)
                    needs[layer, row, column] = max(need, share * _sum_in(surprises, left, top, right, bottom))


@kernel
def _best_window(needs: Array, choices: Array, least: float) -> tuple[int, int, int]:
    """The row of `choices`, or -1, and the window's first column and row. It must hold a need above `least`."""
    _, rows, columns = needs.shape
    best, most, layer, sums = (-1, 0, 0), 1e-9, -1, np.zeros((1, 1))
    for choice in range(len(choices)):
        if layer != int(choices[choice, 0]):
            layer = int(choices[choice, 0])
            sums = _integral(needs[layer] * needs[layer] * (needs[layer] > least))
        width, height, rate = int(choices[choice, 1]), int(choices[choice, 2]), choices[choice, 4] / choices[choice, 3]
        for top in range(rows - height + 1 if sums[-1, -1] else 0):
            for left in range(columns - width + 1):
                right, bottom, across, down = left + width, top + height, width // 4, height // 4
                # Of windows that hold the same, the one that has it in the middle wins.
                middle = _sum_in(sums, left + across, top + down, right - across, bottom - down)
                worth = rate * (_sum_in(sums, left, top, right, bottom) + 0.1 * middle)
                if worth > most:
                    best, most = (choice, left, top), worth
    return best
