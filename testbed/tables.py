"""Footage of a table on which a hand moves solid things."""

from functools import cache

import numpy as np

from foveal.sim import artwork
from foveal.sim.hand import Hand, draw_with_shadow
from foveal.sim.solids import draw_solid

from .staging import backdrop, pose, staged

SIZE = (400, 300)
FPS = 25


@cache
def side_of(seed, turn_deg=0):
    """A printed carton, from so far round."""
    solid = draw_solid(np.random.default_rng(seed), "carton")
    solid.shape[0, 3:6] = 0.5, 0.7, 0.35
    return solid.seen_from(np.random.default_rng(0), np.radians(turn_deg + 15), 0.25, 110)


@cache
def bare_table():
    table = backdrop(size=SIZE)
    table[130:] = artwork.grained(np.random.default_rng(0), SIZE[0], SIZE[1] - 130, (150, 175, 190), 0.03, 4)
    return table


def shown(seed, spot, turn_deg=0):
    side = side_of(seed, 6 * round(turn_deg / 6))
    return side, pose(side, spot, 90 / len(side))


def table_with(*things):
    """Each is the arguments of `shown`."""
    picture = bare_table().copy()
    for thing in things:
        draw_with_shadow(picture, *shown(*thing))
    return picture


def resting(seconds, *things):
    return [staged(table_with(*things), seed=n) for n in range(round(FPS * seconds))]


def carrying(seed, start, end, *others, turn_deg=0, seconds=3, hand_seed=1):
    """The hand takes the thing from one spot to the other, and turns it on the way."""
    hand, ground, frames = Hand(np.random.default_rng(hand_seed)), table_with(*others), round(FPS * seconds)

    def thing_at(share):
        return shown(seed, np.add(start, share * np.subtract(end, start)), share * turn_deg)

    pictures = [ground.copy() for _ in range(frames)]
    for n, picture in enumerate(pictures):
        hand.draw(picture, thing_at, n / frames, 0.5 / frames)
    return [staged(picture, seed=n) for n, picture in enumerate(pictures)]
