"""A desk before a fixed camera, at which a hand brings, moves, takes and covers things. It knows what has happened."""

import itertools
import math
from collections import namedtuple

import cv2
import numpy as np

import foveal
from foveal.sim.artwork import any_colour, grained
from foveal.sim.hand import Hand, draw_with_shadow
from testbed.staging import backdrop, pose

Truth = namedtuple("Truth", "event label centre time_s")

SPOTS = [(x, y) for y in (135, 350) for x in (90, 243, 397, 550)]
_CARRY_S, _SCALE, _OFF_STAGE_Y = 2.0, 0.5, -160


class Desk:
    """Its actions are generators of frames. `things` are the cut-outs by label; there may be several of one."""

    def __init__(self, things, seed=0, fps=10, room=None):
        self.things, self.fps, self.rng = things, fps, np.random.default_rng(seed)
        self.room, self.hand = backdrop(seed=seed % 3) if room is None else room, Hand(self.rng)
        self.standing, self.truths, self.time_s, self.light = {}, [], 0.0, 1.0  # labels, by spot
        self._noise = self.rng.normal(0, 2.5, 2 * self.room.size).round().astype(np.int8)

    def wait(self, seconds, picture=None, light=1.0):
        picture = cv2.convertScaleAbs(self._picture() if picture is None else picture, alpha=self.light * light)
        for _ in range(round(seconds * self.fps)):
            start, self.time_s = self.rng.integers(picture.size), self.time_s + 1 / self.fps
            noise = self._noise[start : start + picture.size].reshape(picture.shape)
            yield foveal.Frame(cv2.add(picture, noise, dtype=cv2.CV_8U), self.time_s)

    def put(self, label, spot):
        """In an instant."""
        self.standing[spot] = label
        self.truths.append(Truth("appeared", label, spot, self.time_s))

    def bring(self, label, spot):
        yield from self._carry(label, (spot[0], _OFF_STAGE_Y), spot)
        self.put(label, spot)

    def move(self, spot, to):
        yield from self._carry(label := self.standing.pop(spot), spot, to)
        self.standing[to] = label
        self.truths.append(Truth("moved", label, to, self.time_s))

    def take(self, spot):
        yield from self._carry(label := self.standing.pop(spot), spot, (spot[0], _OFF_STAGE_Y))
        self.truths.append(Truth("gone", label, spot, self.time_s))

    def lift(self, spot):
        """And puts it back."""
        label, above = self.standing.pop(spot), (spot[0] + 30, spot[1] - 70)
        yield from self._carry(label, spot, above, np.linspace(0, 0.7, self.fps))
        yield from self._carry(label, above, spot, np.linspace(0.3, 1, self.fps))
        self.standing[spot] = label

    def cover(self, spot, seconds, side_px=150):
        """With a plain sheet that the hand brings and takes away."""
        sheet = cv2.cvtColor(grained(self.rng, side_px, side_px, any_colour(self.rng), 0.02), cv2.COLOR_BGR2BGRA)
        yield from self._carry(sheet, (spot[0], _OFF_STAGE_Y), spot, scale=1)
        draw_with_shadow(picture := self._picture(), sheet, pose(sheet, spot, 1))
        yield from self.wait(seconds, picture)
        yield from self._carry(sheet, spot, (spot[0], _OFF_STAGE_Y), scale=1)

    def rest_hand(self, spot, seconds):
        nothing, picture = np.zeros((200, 200, 4), np.uint8), self._picture()
        self.hand.draw(picture, lambda _: (nothing, pose(nothing, (spot[0] - 22, spot[1] + 150), 1)), 0.5, 0)
        yield from self.wait(seconds, picture)

    def lose_camera(self, seconds):
        self.time_s += seconds
        yield from ()

    def day(self, seconds, copies):
        """Random actions with pauses between. `copies` lists the labels that there are, twins twice."""
        rng = self.rng
        while self.time_s < seconds:
            spare, free = list(copies), [spot for spot in SPOTS if spot not in self.standing]
            for label in self.standing.values():
                spare.remove(label)
            to, spot = free[rng.integers(len(free))], rng.permutation(list(self.standing) or SPOTS)[0].tolist()
            actions = [self.bring(str(rng.choice(spare)), to) for _ in range(3 if spare else 0)]
            if (spot := tuple(spot)) in self.standing:
                long_s = rng.uniform(1, 8)
                actions += [self.take(spot), self.take(spot), *(self.move(spot, to) for _ in range(3)), self.lift(spot)]
                actions += [self.cover(spot, long_s), self.rest_hand(spot, long_s)]
                actions += [self.wait(long_s, light=rng.choice([0.02, 0.15])), self.lose_camera(long_s)]
            yield from actions[rng.integers(len(actions))]
            self.light = float(np.clip(self.light * rng.normal(1, 0.04), 0.7, 1.15))
            yield from self.wait(rng.uniform(3.5, 10))

    def _picture(self):
        picture = self.room.copy()
        for spot, label in self.standing.items():
            draw_with_shadow(picture, self.things[label], pose(self.things[label], spot, _SCALE))
        return picture

    def _carry(self, thing, start, end, phases=None, scale=_SCALE):
        cutout, behind = self.things[thing] if isinstance(thing, str) else thing, self._picture()

        def shown(share):
            return cutout, pose(cutout, np.add(start, share * np.subtract(end, start)), scale)

        for phase in np.linspace(0, 1, round(_CARRY_S * self.fps)) if phases is None else phases:
            self.hand.draw(picture := behind.copy(), shown, phase, 0.008)
            yield from self.wait(1 / self.fps, picture)


def watched(stream, *actions):
    return [event for frame in itertools.chain(*actions) for event in stream.step(frame, learn=False).events]


def marked(events, truths, within_s=3.0):
    """The delay of each truth that was told in time; and the truths missed, and the events that are false."""
    delays_s, missed, left = [], [], list(events)
    for truth in truths:
        told = (
            one
            for one in left
            if (one.event, one.label) == truth[:2]
            and -_CARRY_S <= one.time - truth.time_s <= within_s
            and (one.event == "gone" or math.dist(one.center, truth.centre) < 30)
        )
        if one := next(told, None):
            left.remove(one)
            delays_s.append(one.time - truth.time_s)
        else:
            missed.append(truth)
    return delays_s, missed, left
