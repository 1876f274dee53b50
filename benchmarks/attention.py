"""How soon a fixed camera's attention reports a thing: beside a random and a raster gaze, and with an input taken away.

Those gazes may spend what attention spent in the same scene, evenly over the frames.
"""

import math
import sys
from contextlib import nullcontext
from dataclasses import replace
from itertools import count, cycle, islice, product
from unittest.mock import patch

from common import data, pictures, scratch, table

# isort: split
import cv2
import numpy as np
from streams import VGA, Noise, backdrops, lessons, other_view, placed, taught_agent

import foveal
from foveal.agent.attention import search
from foveal.agent.attention.search_map import SearchMap, Window
from foveal.agent.recognition.budget import Budget
from foveal.core.geometry import paste

TRIALS, REST_FRAMES, LONGEST_FRAMES = 12, 40, 100
HD = (1920, 1080)


def blind_gaze(income_ms, *, is_random):
    rng = np.random.default_rng(0)

    class Blind(SearchMap):
        """Its windows are the second size of each layer, which tile the picture at a fair price."""

        def __init__(self, layers, shape, cell_wh, seen):
            super().__init__(layers, shape, cell_wh, seen)
            tiles, self._credit_ms = [], 0.0
            for number, layer in enumerate(layers):
                own = self._choices[self._choices[:, 0] == number]
                _, *cells, price_ms, _ = own[min(1, len(own) - 1)]
                size, whole = cell_wh * cells, cell_wh * shape[::-1]
                starts = (np.linspace(0, b - a, math.ceil(b / a - 0.01)) for a, b in zip(size, whole, strict=True))
                tiles += [Window(layer, np.append(at, at + size), 1, price_ms) for at in product(*starts)]
            in_turn = islice(cycle(tiles), rng.integers(len(tiles)), None)
            self._tiles = (tiles[rng.integers(len(tiles))] for _ in count()) if is_random else in_turn

        most_by_parts = 0

        def add_frame(self, stir, is_explained):
            self._credit_ms += income_ms

        def take_window(self, budget):
            if self._credit_ms <= 0:
                return None
            window = next(self._tiles)
            self._credit_ms -= window.price_ms
            return window

    return patch.object(search, "SearchMap", Blind)


def without(**stand_ins):
    step = search.Search.step

    def altered(self, pyramid, stir, *rest):
        return step(self, pyramid, replace(stir, **{name: make(stir) for name, make in stand_ins.items()}), *rest)

    return patch.object(search.Search, "step", altered)


class Scene:
    """A stranger may swing to and fro throughout. Each trial's thing does its part from frame 0 on."""

    size, has_stranger = VGA, True

    def __init__(self, trial, thing):
        rng = np.random.default_rng(trial)
        self.room, self.thing = cv2.resize(backdrops_once[trial % len(backdrops_once)], self.size), thing
        self.spot, self.other_spot = rng.uniform((0.45, 0.2), (0.85, 0.8), (2, 2)) * self.size
        self.other_spot[0], self.angle_rad = 250, rng.uniform(-3, 3)

    def frame(self, number):
        frame = self.room.copy()
        if self.has_stranger:
            paste(frame, stranger, placed(stranger, (90, 240 + 130 * math.sin(number / 12)), 0.9, 0))
        self.draw(frame, number)
        return frame

    def show(self, frame, centre, scale=1.0):
        paste(frame, self.thing, placed(self.thing, centre, scale, self.angle_rad))


class New(Scene):
    def draw(self, frame, number):
        if number >= 0:
            self.show(frame, self.spot)


class Moved(Scene):
    def draw(self, frame, number):
        self.show(frame, self.spot if number >= 0 else self.other_spot)


class Carried(Scene):
    """It creeps in from the side, and is wholly inside at frame 0."""

    def draw(self, frame, number):
        self.spot[0] = max(570 - 4 * number, 300)
        self.show(frame, self.spot)


class Panned(Carried):
    """The same, but the whole view slides with it."""

    def draw(self, frame, number):
        frame[:] = np.roll(frame, -4 * number, axis=1)
        super().draw(frame, number)


class Faint(Scene):
    """Small, and a third hidden."""

    has_stranger = False

    def draw(self, frame, number):
        if number >= 0:
            self.show(frame, self.spot, 0.5)
            x, y = self.spot.astype(int).tolist()
            frame[y + 8 : y + 40, x - 40 : x + 40] = self.room[y + 8 : y + 40, x - 40 : x + 40]


class Sought(Scene):
    """It has lain there all along, a cover 40 pixels wide in a large frame, and is taught at frame 0."""

    size = HD

    def frame(self, number):
        if number == -REST_FRAMES:
            self.show(self.room, self.spot, 40 / self.thing.shape[1])
        return self.room


def frames_to_report(agent, knows_covers, kind, spend):
    """For each trial; and the nominal milliseconds of searching in a frame."""
    delays, frames, noise = [], 0, Noise(kind.size, 0)
    spend.reset_mock()
    for trial, label in enumerate(list(covers if kind is Sought else lessons_once)[:TRIALS]):
        thing = cv2.cvtColor(covers[label], cv2.COLOR_BGR2BGRA) if kind is Sought else other_view(label)
        scene, stream = kind(trial, thing), agent.stream()
        for number in range(-REST_FRAMES, LONGEST_FRAMES):
            if kind is Sought and number == 0:
                agent.copy_from(knows_covers, label)
            found, frames = stream.observe(noise.on(scene.frame(number))), frames + 1
            if number >= 0 and any(one.label == label and math.dist(one.center, scene.spot) < 40 for one in found):
                break
        delays.append(number + 1)
        if kind is Sought:
            agent.forget(label)
    return delays, sum(call.args[1] for call in spend.call_args_list) / frames


def main(*words):
    """Any words pick the rows; the blind gazes need that of attention before them."""
    kinds = New, Moved, Carried, Panned, Faint, Sought
    ways = {
        "Attention": lambda _: nullcontext(),
        "Raster": lambda ms: blind_gaze(ms, is_random=False),
        "Random": lambda ms: blind_gaze(ms, is_random=True),
        "Without surprise": lambda _: without(surprise=lambda stir: 0 * stir.surprise),
        "Without steady change": lambda _: without(change=lambda stir: 1e-6 * stir.change),
        "Without lost tracks": lambda _: patch.object(SearchMap, "add_loss", lambda *_: None),
        "Without detail": lambda _: without(detail=lambda stir: np.full_like(stir.detail, stir.detail.mean())),
    }

    def rows():
        spent_ms = {}
        for name, way in ways.items():
            if words and not any(word in name for word in words):
                continue
            cells = []
            for kind in kinds:
                with way(spent_ms.get(kind)):
                    delays, own_ms = frames_to_report(agent, knows_covers, kind, spend)
                spent_ms.setdefault(kind, own_ms)
                cells.append(f"{np.mean(delays):.1f} ({own_ms:.1f})")
            yield name, *cells

    with (
        scratch() as folder,
        taught_agent(folder, learn=False, lockstep=True) as agent,
        foveal.Agent(folder / "covers.db") as knows_covers,
        patch.object(Budget, "spend", autospec=True, side_effect=Budget.spend) as spend,
    ):
        for label in list(covers)[:TRIALS]:
            knows_covers.teach(label, covers[label])
        table(["Mean frames to report (ms of looks a frame)", *(kind.__name__ for kind in kinds)], rows())


if __name__ == "__main__":
    backdrops_once, lessons_once = backdrops(), lessons()
    covers = pictures(data("covers") / "teach")
    stranger = cv2.flip(other_view(list(lessons_once)[-1]), 0)[..., [1, 2, 0, 3]].copy()
    main(*sys.argv[1:])
