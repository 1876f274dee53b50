"""Pictures that hold many things, and things that look nearly the same."""

import math

import cv2
import numpy as np
import pytest

from foveal.sim.things import KINDS, draw_thing
from testbed.staging import backdrop, cover, labels, staged, tray, volume


def assert_each_is_reported_once(found, names, centres):
    assert labels(found) == sorted(names)
    for name, centre in zip(names, centres, strict=True):
        assert any(one.label == name and math.dist(one.center, centre) < 8 for one in found)


@pytest.mark.parametrize(
    ("printed", "ground"), [(True, None), (True, backdrop(80)), (False, None)], ids=["tray", "clutter", "plain"]
)
def test_200_copies_are_all_found(agent, printed, ground):
    thing = draw_thing(np.random.default_rng(3), "vase", printed=printed)
    agent.teach("part", thing)
    picture, centres = tray([thing] * 200, ground)
    assert_each_is_reported_once(agent.find(picture), ["part"] * 200, centres)


@pytest.mark.parametrize(("with_networks", "least"), [(False, 199), (True, 200)])
def test_200_small_plain_copies_are_found_on_clutter(request, with_networks, least):
    if with_networks:
        request.getfixturevalue("networks")
    agent, thing = request.getfixturevalue("agent"), draw_thing(np.random.default_rng(3), "vase", printed=False)
    agent.teach("part", thing)
    picture, centres = tray([thing] * 200, backdrop(80))
    found = agent.find(picture)
    assert sum(any(math.dist(one.center, centre) < 8 for one in found) for centre in centres) == len(found) >= least


def test_200_different_things_are_all_found(agent):
    rng = np.random.default_rng(0)
    things = {f"thing {n}": draw_thing(rng, KINDS[n % 8]) for n in range(200)}
    for label, thing in things.items():
        agent.teach(label, thing)
    picture, centres = tray(list(things.values()))
    assert_each_is_reported_once(agent.find(picture), list(things), centres)


def test_240_copies_are_all_tracked(agent, things):
    agent.teach("part", things["carton"])
    picture, centres = tray([things["carton"]] * 240, cell_px=96)
    *_, before, last = (agent.observe(staged(picture, seed=n), learn=False) for n in range(30))
    assert_each_is_reported_once(last, ["part"] * 240, centres)
    assert {one.track for one in before} == {one.track for one in last}


@pytest.mark.parametrize("pitch_px", [160, 110])
def test_a_repeating_thing_is_not_found_again_half_a_length_along_or_between_two_copies(agent, pitch_px):
    part = np.full((80, 90, 4), (30, 30, 30, 255), np.uint8)
    part[8:32, 8:82, :3] = part[48:72, 8:82, :3] = 190
    agent.teach("part", part)
    centres = [pitch_px * np.add(divmod(n, 6), 0.5) for n in range(36)]
    picture = staged(np.full((6 * pitch_px, 6 * pitch_px, 3), 110, np.uint8), *((part, at, 1) for at in centres))
    assert_each_is_reported_once(agent.find(picture), ["part"] * 36, centres)
    *_, last = (agent.observe(staged(picture, seed=n), learn=False) for n in range(25))
    assert_each_is_reported_once(last, ["part"] * 36, centres)


@pytest.mark.parametrize("count", [9, 45])
def test_volumes_that_differ_by_their_number_keep_their_own_names(agent, count):
    for number in range(count):
        agent.teach(f"volume {number}", volume(number))
    for number in range(0, count, count // 9):
        scene = staged(backdrop(40 * number), (volume(number), (300, 240), 0.9, 7 * number - 20))
        for picture in (scene, cv2.cvtColor(scene, cv2.COLOR_BGR2GRAY)):
            (found,) = agent.find(picture)
            assert (found.label, found.center) == (f"volume {number}", pytest.approx((300, 240), abs=1))
            assert found.score > 0.8


def test_with_its_number_hidden_a_volume_is_not_named_surely(agent):
    for number in (6, 9):
        agent.teach(f"volume {number}", volume(number))
    (found,) = agent.find(staged(backdrop(), (volume(""), (300, 240), 0.9)))
    assert found.score < 0.7


def test_a_track_ends_when_a_look_alike_takes_its_place_but_not_when_its_number_is_covered(agent):
    for number in (6, 9):
        agent.teach(f"volume {number}", volume(number))
    seen = [
        {
            (one.label, one.track)
            for n in range(8)
            for one in agent.observe(staged(backdrop(), (volume(number), (300, 240), 0.9), seed=n), learn=False)
        }
        for number in (6, 9, "", 6)
    ]
    assert seen == [{("volume 6", 1)}, {("volume 9", 2)}, {("volume 9", 2)}, {("volume 6", 3)}]


@pytest.mark.parametrize("pitch_px", [84, 68])
def test_copies_that_lie_over_each_other_are_all_found(agent, pitch_px):
    agent.teach("card", cover(1))
    centres = [(150 + pitch_px * n, 240) for n in range(4)]
    picture = staged(backdrop(), *((cover(1), centre, 0.58, 3 * n) for n, centre in enumerate(centres)))
    assert_each_is_reported_once(agent.find(picture), ["card"] * 4, centres)


def test_only_the_volume_that_is_there_is_counted_as_sighted(agent):
    for number in (6, 9):
        agent.teach(f"volume {number}", volume(number))
    agent.learn(staged(backdrop(), (volume(9), (300, 240), 0.9)))
    agent.flush()
    assert [known.sightings for known in agent.objects()] == [0, 1]
