"""The mask that the learner draws round a thing, from where it has been seen."""

import cv2
import numpy as np
import pytest

from foveal.agent.learning import masks as masking
from foveal.agent.learning.masks import outline_by_agreement
from foveal.agent.learning.observations import Observation
from foveal.agent.world.scenes import new_scene
from foveal.core.geometry import box_corners, size_wh, transform_points
from testbed.staging import SPOTS, backdrop, pose, staged


def observed(thing, pictures_and_poses, *, is_one_place):
    """A clique of parts knows only the thing's middle, and a change of one place most of it."""
    width, height = size_wh(thing)
    share = 0.85 if is_one_place else 0.4
    middle, observations = (
        box_corners((1 - share) / 2 * width, (1 - share) / 2 * height, share * width, share * height),
        [],
    )
    for number, (picture, scene_from_thing) in enumerate(pictures_and_poses):
        scene = new_scene(number, picture, None, 1.0)
        scene.place = 0 if is_one_place else number
        hull = transform_points(scene_from_thing, middle).astype(np.float32)
        observations.append(Observation(scene, scene_from_thing, hull))
    return observations


def placed(thing, pans_deg, spots=SPOTS):
    placements = [(thing, spot, 0.6, 50 * n) for n, spot in enumerate(spots)]
    return [(staged(backdrop(pan), one, seed=pan), pose(*one)) for pan, one in zip(pans_deg, placements, strict=False)]


def masks(observations):
    return outline_by_agreement(observations, [one.scene for one in observations])


@pytest.mark.parametrize("name", ["carton", "vase"])
@pytest.mark.parametrize("pans_deg", [[0] * 4, [0, 70, 140, 280]], ids=["one place", "four places"])
def test_the_mask_grows_from_the_middle_to_the_outline(things, name, pans_deg):
    thing = things[name]
    outline = masks(observed(thing, placed(thing, pans_deg), is_one_place=not any(pans_deg)))
    mask = outline.mask > 0
    true = cv2.warpPerspective(thing[..., 3], outline.observation.scene_from_object, (640, 480)) > 127
    assert (mask & true).sum() / (mask | true).sum() > 0.85


def test_a_thing_that_has_not_moved_has_no_mask(things):
    assert masks(observed(things["carton"], placed(things["carton"], [0], SPOTS[:1]) * 4, is_one_place=True)) is None


def test_a_piece_of_wall_has_no_mask_though_it_looks_the_same_everywhere(things):
    wall = np.full((480, 640, 3), 170, np.uint8)
    spots = [(staged(wall, seed=n), pose(things["carton"], spot)) for n, spot in enumerate(SPOTS[:4])]
    assert masks(observed(things["carton"], spots, is_one_place=True)) is None


def test_the_light_of_one_odd_scene_is_taken_out_of_its_view(things, monkeypatch):
    shown = placed(things["carton"], [0] * 4)
    shown[0] = (shown[0][0] * np.array([0.7, 0.85, 1])).astype(np.uint8), shown[0][1]
    observations = observed(things["carton"], shown, is_one_place=True)
    for number, gains in ((0, (1, 0.82, 0.7)), (1, (1, 1, 1))):
        monkeypatch.setattr(masking, "_merit", lambda witness, *_, n=number: witness.crop.observation.scene.number == n)
        assert masks(observations).usual_light == pytest.approx(gains, abs=0.03)
