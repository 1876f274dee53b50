"""Learning from footage in which a hand moves solid things."""

import cv2
import numpy as np
import pytest

import foveal
from foveal.agent.learning.cutting import mask_of
from foveal.agent.learning.observations import Observation
from foveal.agent.world.scenes import new_scene
from foveal.core.geometry import paste, similarity
from foveal.sim.people import draw_arm, draw_bust
from testbed.staging import cover, foveal_command, pose, staged, write_video
from testbed.tables import FPS, SIZE, bare_table, carrying, resting, shown, table_with

LEFT, RIGHT, FRONT = (90, 200), (300, 190), (195, 235)


def watched(memory, *clips):
    """Through `foveal learn`."""
    video = write_video(memory.with_suffix(".avi"), [frame for clip in clips for frame in clip], FPS)
    foveal_command("learn", video, "--memory", memory, check=True)
    return foveal.Agent(memory, read_only=True)


def observed(agent, *clips):
    for frame in (frame for clip in clips for frame in clip):
        agent.observe(frame)
    agent.flush()
    return agent.objects()


def test_one_move_gives_one_object_with_all_its_sides_and_none_of_the_hand(networks, memory):
    still = (2, (60, 60))
    moving = carrying(1, LEFT, RIGHT, still, turn_deg=100, seconds=5)
    with watched(memory, resting(0.5, (1, LEFT), still), moving, resting(1.2, (1, RIGHT, 100), still)) as agent:
        (known,) = agent.objects()
        for turn_deg in (0, 50, 100):
            (found,) = agent.find(table_with((1, (150, 170), turn_deg), (2, RIGHT)))
            assert found.box[:2] + np.divide(found.box[2:], 2) == pytest.approx((150, 170), abs=12)
        # The hand is as wide as the carton, and holds it from above.
        assert all(len(exemplar.cutout) < 100 for exemplar, _ in agent.pictures_of(known.id))


def test_without_the_networks_one_move_is_enough_too(memory):
    with watched(memory, resting(1, (1, LEFT)), carrying(1, LEFT, RIGHT), resting(1.5, (1, RIGHT))) as agent:
        (found,) = agent.find(table_with((1, FRONT)))
        assert len(agent.objects()) == 1 and found.center == pytest.approx(FRONT, abs=10)


@pytest.mark.parametrize("order", [1, -1], ids=["put down", "taken away"])
def test_a_thing_that_comes_to_rest_or_leaves_is_learned_within_two_seconds(agent, order):
    assert len(observed(agent, *[resting(2), resting(2, (1, LEFT))][::order])) == 1


def test_a_thing_that_shows_for_a_moment_is_not(agent):
    assert observed(agent, resting(1), resting(0.3, (1, LEFT)), resting(2)) == []


def test_a_taught_thing_is_not_learned_again_nor_its_view_changed(networks, memory):
    with foveal.Agent(memory) as agent:
        agent.teach("carton", shown(1, LEFT)[0])
        pixels = agent.pictures_of("carton")[0].exemplar.cutout
    with watched(memory, carrying(1, LEFT, RIGHT, turn_deg=80), resting(1.2, (1, RIGHT, 80))) as agent:
        assert [known.label for known in agent.objects()] == ["carton"]
        assert np.array_equal(agent.pictures_of("carton")[0].exemplar.cutout, pixels)


@pytest.mark.parametrize("draw", [draw_arm, draw_bust])
def test_a_person_is_never_cut_out_though_a_thing_on_the_same_spot_is(networks, draw):
    rng, box = np.random.default_rng(99), np.array([150.0, 110, 250, 210])
    person, scenes = draw(rng).seen_from(rng, 0.1, 0.1, 260), []
    for cutout, at in ((person, (110, 160) if draw is draw_arm else (200, 240)), (shown(1, LEFT)[0], (200, 160))):
        scenes.append(new_scene(0, staged(bare_table(), (cutout, at, 1.0)), None, 1.0))
    assert [mask_of(Observation.in_box(scene, box), []) is None for scene in scenes] == [True, False]


def test_a_playing_screen_is_no_thing(agent):
    frames = []
    for slide in range(4):
        paste(room := bare_table().copy(), cv2.resize(cover(slide), (110, 80)), similarity(shift=(140, 30)))
        frames += [staged(room, seed=n) for n in range(FPS + 10)]
    assert observed(agent, frames) == []


def test_a_swaying_leaf_is_no_thing(agent, things):
    def swayed(n):
        paste(room := bare_table().copy(), things["vase"], pose(things["vase"], (200 + 14 * np.sin(n / 9), 120), 0.4))
        return staged(room, seed=n)

    assert observed(agent, map(swayed, range(4 * FPS))) == []


def test_the_hand_leaves_the_picture_and_blurs_only_what_moves():
    frames = [frame.astype(int) for frame in carrying(1, LEFT, RIGHT, seconds=1)]
    is_changed = abs(frames[12] - table_with()).max(2) > 25
    assert is_changed[0].any() and not is_changed[:, : SIZE[0] // 4].any()
    sharp = table_with((1, (195, 195)))
    assert (
        np.square(np.diff(frames[12][180:220, 170:200], axis=1)).mean()
        < 0.7 * np.square(np.diff(sharp[180:220, 175:205].astype(int), axis=1)).mean()
    )
