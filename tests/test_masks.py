"""The mask that the learner draws round a thing, from where it has been seen."""

import cv2
import numpy as np
import pytest

from foveal.agent.learning.masks import segment
from foveal.agent.learning.observations import Observation
from foveal.agent.world.scenes import new_scene
from foveal.core.geometry import box_corners, size_wh, transform_points
from testbed.staging import SPOTS, backdrop, pose, staged


def observed(thing, pictures_and_poses, *, is_one_place):
    """Each observation knows only the thing's middle, as one made from a clique of parts does."""
    width, height = size_wh(thing)
    middle, observations = box_corners(0.3 * width, 0.3 * height, 0.4 * width, 0.4 * height), []
    for number, (picture, scene_from_thing) in enumerate(pictures_and_poses):
        scene = new_scene(number, picture, None, 1.0)
        scene.place = 0 if is_one_place else number
        hull = transform_points(scene_from_thing, middle).astype(np.float32)
        observations.append(Observation(scene, scene_from_thing, hull, agreement=1.0))
    return observations


def placed(thing, pans_deg, spots=SPOTS):
    placements = [(thing, spot, 0.6, 50 * n) for n, spot in enumerate(spots)]
    return [(staged(backdrop(pan), one, seed=pan), pose(*one)) for pan, one in zip(pans_deg, placements, strict=False)]


def masks(observations, most=1):
    return segment(observations, [one.scene for one in observations], 300, most)


@pytest.mark.parametrize("name", ["carton", "vase"])
@pytest.mark.parametrize("pans_deg", [[0] * 4, [0, 70, 140, 280]], ids=["one place", "four places"])
def test_the_mask_grows_from_the_middle_to_the_outline(things, name, pans_deg):
    thing = things[name]
    found = masks(observed(thing, placed(thing, pans_deg), is_one_place=not any(pans_deg)), most=2)
    assert found.placements >= 3 and len({outline.observation for outline in found.outlines}) == 2
    for outline in found.outlines:
        mask = outline.mask > 0
        true = cv2.warpPerspective(thing[..., 3], outline.observation.scene_from_object, (640, 480)) > 127
        assert (mask & true).sum() / (mask | true).sum() > 0.85


def test_a_thing_that_has_not_moved_has_no_mask(things):
    assert masks(observed(things["carton"], placed(things["carton"], [0], SPOTS[:1]) * 4, is_one_place=True)) is None


def test_a_piece_of_wall_has_no_mask_though_it_looks_the_same_everywhere(things):
    wall = np.full((480, 640, 3), 170, np.uint8)
    spots = [(staged(wall, seed=n), pose(things["carton"], spot)) for n, spot in enumerate(SPOTS[:4])]
    assert masks(observed(things["carton"], spots, is_one_place=True)) is None


def test_the_light_of_one_odd_scene_is_taken_out_of_its_view(things):
    shown = placed(things["carton"], [0] * 4)
    shown[0] = (shown[0][0] * np.array([0.7, 0.85, 1])).astype(np.uint8), shown[0][1]
    outlines = masks(observed(things["carton"], shown, is_one_place=True), most=4).outlines
    gains = {outline.observation.scene.number: outline.usual_light for outline in outlines}
    assert gains[0] == pytest.approx((1, 0.82, 0.7), abs=0.03) and gains[1] == pytest.approx((1, 1, 1), abs=0.03)
