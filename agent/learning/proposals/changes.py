"""Proposes what has come to a place or left it."""

from collections.abc import Iterator

import numpy as np

from ....core.arrays import Array
from ....core.boxes import areas_of, intersections, overlaps
from ....core.geometry import similarity, size_wh, transform_points
from ....core.regions import filled, share_of
from ...recognition.solids.looks import can_look
from ...world.scenes import FIGURE, Scene
from ..observations import Observation
from ..scenery import MIN_WHOLENESS, Scenery

_FIGURE_SHARE = 0.4
_SCENES_CONSULTED = 4
_LONG_AGO = 4  # scenes


def arrivals(scene: Scene, scenery: Scenery) -> Iterator[Observation]:
    """The things that looks have made out on the figure, the largest first, since it may hold the others."""
    figure = scene.region(FIGURE)
    for look in sorted(scenery.looks[scene], key=lambda look: -float(areas_of(look.box_xyxy))):
        if share_of(figure, look.box_xyxy) > _FIGURE_SHARE:
            yield Observation.in_box(scene, look.box_xyxy, look)


def is_like_its_place(arrival: Observation, scenery: Scenery) -> bool:
    """Whether much the same kind of thing is always there."""
    others = scenery.also_showing(arrival)
    others = others[:: len(others) // _SCENES_CONSULTED + 1]
    return all(map(arrival.spot.shows_its_like_in, others))


def islands(scene: Scene, scenery: Scenery) -> Iterator[Observation]:
    """Pieces of the figure that nothing reaches in to, each in the scene that shows its outline: this or an earlier."""
    boxes, upright = (
        np.array([look.box_xyxy for look in scenery.looks[scene]]).reshape(-1, 4),
        similarity(scale=scene.scale),
    )
    for hull in scene.islands:
        here = Observation(scene, upright, hull)
        if (areas_of(intersections(boxes, here.box_xyxy)) > _FIGURE_SHARE * areas_of(here.box_xyxy)).any():
            continue
        earlier = scenery.also_showing(here)
        for other in dict.fromkeys(earlier[-_LONG_AGO:][:1] + earlier[-1:]):
            before = Observation(other, upright, transform_points(other.from_scene(scene), hull).astype(np.float32))
            ends = (here, other), (before, scene)
            if shown := [
                one for one, without in ends if one.spot.is_bare_in(without) and one.spot.is_vacant_in(without)
            ]:
                yield shown[0]
                break


def made_out(island: Observation, scenery: Scenery) -> Observation | None:
    """The thing on it, without its shadow; None if a look sees none."""
    if not can_look():
        return island
    (look,) = scenery.look_at(island.scene, [island.box_xyxy])
    thing = Observation.in_box(island.scene, look.box_xyxy, look)
    return thing if look.wholeness > MIN_WHOLENESS and overlaps(thing.box_xyxy, island.box_xyxy) > 0.3 else None


def region_round(observation: Observation) -> Array:
    return filled(observation.hull, size_wh(observation.scene.picture))
