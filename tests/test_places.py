"""Which scenes show one place, and what is new in it."""

import cv2
import numpy as np
import pytest

from foveal.agent.world import places
from foveal.agent.world.scenes import FIGURE, REACHING, UNKNOWN, new_scene
from foveal.core.pinhole import Pinhole
from foveal.core.poses import Bearing
from testbed.staging import SPOTS, backdrop, learn, pose, scenes, staged


def scene_of(picture, number=0, place=None):
    scene = new_scene(number, picture, None, 1.0)
    scene.place = number if place is None else place
    return scene


def mask_of(thing, spot):
    return cv2.warpPerspective(thing[..., 3], pose(thing, spot), (640, 480)) > 127


def test_a_still_camera_keeps_its_place_through_a_change_of_light_and_a_new_thing(things):
    first = scene_of(staged(backdrop()))
    lit = (backdrop() * np.linspace(0.5, 0.9, 640)[:, None]).astype(np.uint8)
    later, elsewhere = scene_of(staged(lit, (things["can"], (300, 200))), 1), scene_of(backdrop(90), 2)
    for scene in (later, elsewhere):
        places.join_still_camera(scene, first)
    assert (later.place, elsewhere.place) == (0, 2)


@pytest.mark.parametrize(("extent", "place"), [((640, 480), 0), ((200, 200), 1)], ids=["the room", "one large thing"])
def test_a_moved_camera_joins_a_place_only_by_parts_from_all_over_the_picture(extent, place):
    first, later = scene_of(backdrop()), scene_of(backdrop(5), 1)
    new = np.random.default_rng(0).uniform(0, extent, (60, 2)).astype(np.float32)
    places.join_moved_camera(later, [(first, new, new + np.float32((40, -10)))])
    assert later.place == place
    assert later.place_from_scene[:2, 2] == pytest.approx((0, 0) if place else (40, -10), abs=0.01)


def test_only_a_change_of_things_is_news(things):
    kept = {0: scene_of(staged(backdrop()))}
    dimmed, with_can = cv2.convertScaleAbs(backdrop(), alpha=0.6), staged(backdrop(), (things["can"], (300, 200), 0.4))
    assert [places.is_news(scene_of(picture, 1, 0), kept) for picture in (dimmed, with_can)] == [False, True]
    assert places.is_news(scene_of(backdrop(), 1), kept), "another place, however like it"


def test_the_figure_is_the_new_thing_and_not_the_spot_that_it_left(things):
    can = things["can"]
    kept = {n: scene_of(staged(backdrop(), (can, spot), seed=n), n, 0) for n, spot in enumerate(SPOTS[:4])}
    places.mark_novelty(scene := scene_of(staged(backdrop(), (can, SPOTS[4])), 4, 0), kept)
    here, left, figure = mask_of(can, SPOTS[4]), mask_of(can, SPOTS[3]), scene.region(FIGURE)
    assert (figure & here).sum() / (figure | here).sum() > 0.8
    assert not scene.region(UNKNOWN)[left].any() and len(scene.islands) == 1


def test_clear_glass_is_figure_by_its_detail_and_an_arm_reaches_in():
    wall = np.full((480, 640, 3), 190, np.uint8)
    glass, arm = wall.copy(), cv2.rectangle(wall.copy(), (0, 200), (300, 260), (90, 120, 200), cv2.FILLED)
    glass[200:300, 300:360][np.arange(100) % 16 < 4] = 150
    for picture, level in ((glass, FIGURE), (arm, REACHING)):
        places.mark_novelty(scene := scene_of(staged(picture), 1, 0), {0: scene_of(staged(wall, seed=1))})
        assert scene.novelty.max() == level and scene.region(level)[240, 280:330].any()


def test_two_heads_see_two_places():
    base = Pinhole((640, 480)).pixel_from_base(Bearing(0, 0))
    first, again, other = (new_scene(n, backdrop(), base, 1.0, camera=camera) for n, camera in enumerate((1, 1, 2)))
    assert [places.is_news(scene, {0: first}) for scene in (again, other)] == [False, True]


def test_a_camera_that_starts_with_a_black_frame_still_learns(agent, things):
    assert len(learn(agent, [0 * backdrop(), *scenes(things, ["carton"], [0] * 5)])) == 1
