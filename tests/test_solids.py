"""Solid things, from sides that they were not taught from."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest

import foveal
from foveal.agent.model.cutouts import cut_out
from foveal.agent.recognition.detections import detection_in_box
from foveal.agent.recognition.recogniser import Recogniser
from foveal.agent.recognition.solids.gallery import MATCH_EVIDENCE, Gallery
from foveal.agent.recognition.solids.looks import look_at
from foveal.agent.recognition.tracking.tracker import Tracker
from foveal.agent.recognition.view_building import build_view
from foveal.core.boxes import bounds
from foveal.core.geometry import similarity
from foveal.core.pyramid import Pyramid
from foveal.sim.solids import draw_solid
from testbed.staging import backdrop, staged

KINDS = ("animal", "vehicle", "gadget", "figure")
TAUGHT_RAD = np.arange(4) * np.pi / 2
SPOTS = ((130, 130), (480, 140), (170, 350), (470, 340))


@pytest.fixture(scope="module")
def solids():
    rng = np.random.default_rng(20_270)
    return {kind: draw_solid(rng, kind) for kind in KINDS}


@pytest.fixture(scope="module")
def strangers():
    rng = np.random.default_rng(20_271)
    return {kind: draw_solid(rng, kind) for kind in KINDS}


def side(solid, azimuth_rad, elevation_rad=0.3):
    return solid.seen_from(np.random.default_rng(0), azimuth_rad, elevation_rad)


def scene(solids, number):
    """Each from half way between two taught sides, and from higher up."""
    sides = [side(solid, TAUGHT_RAD[number] + np.pi / 4, 0.6) for solid in solids.values()]
    return staged(backdrop(90 * number), *((one, spot, 0.9) for one, spot in zip(sides, SPOTS, strict=True)))


def teach_all_round(agent, solids):
    for label, solid in solids.items():
        for azimuth_rad in TAUGHT_RAD:
            agent.teach(label, side(solid, azimuth_rad))


def in_place(found):
    x, y, width, height = found.box
    return np.hypot(*np.subtract((x + width / 2, y + height / 2), SPOTS[KINDS.index(found.label)])) < 35


def count_found(agent, solids):
    return sum(in_place(found) for number in range(4) for found in agent.find(scene(solids, number)))


def test_solids_are_found_between_their_views_and_strangers_are_not(networks, agent, solids, strangers):
    teach_all_round(agent, solids)
    results = [found for number in range(4) for found in agent.find(scene(solids, number))]
    assert 14 <= len(results) <= 16 and all(map(in_place, results))
    unaligned = [found for found in results if found.rotation_deg is None]
    assert unaligned and all(found.agreement is None for found in unaligned)
    assert sum(len(agent.find(scene(strangers, number))) for number in range(4)) == 0

    frames = [agent.observe(scene(solids, 0), learn=False) for _ in range(6)]
    assert {found.label for found in frames[-1]} == {found.label for found in agent.find(scene(solids, 0))}
    assert len({(found.label, found.track) for frame in frames for found in frame}) == len(frames[-1])
    assert not [agent.observe(backdrop(0), learn=False) for _ in range(3)][-1]


def test_a_memory_opens_with_and_without_the_networks(networks, memory, solids, monkeypatch):
    with monkeypatch.context() as without:
        without.setenv("FOVEAL_MODELS", "none")
        with foveal.Agent(memory) as agent:
            teach_all_round(agent, solids)
            by_parts = count_found(agent, solids)
    with foveal.Agent(memory) as agent:
        assert count_found(agent, solids) >= by_parts + 4
        agent.rename("animal", "animal")  # the first change saves what was worked out on opening
    monkeypatch.setenv("FOVEAL_MODELS", "none")
    with foveal.Agent(memory) as agent:
        assert all(stored.view.embedding for stored in agent.pictures_of("gadget"))
        assert count_found(agent, solids) == by_parts


@pytest.mark.parametrize("scale", [0.4, 1, 2.5])
def test_a_look_fits_a_loose_box_to_the_thing(networks, solids, scale):
    thing = side(solids["vehicle"], 0.5)
    half_sides = scale * np.array(thing.shape[1::-1]) / 2
    true = np.tile((320, 240), 2) + np.concatenate([-half_sides, half_sides])
    loose = true + scale * np.array([-30, -25, 10, 15])
    (look,) = look_at(Pyramid(staged(backdrop(0), (thing, (320, 240), scale))), [loose])
    assert abs(look.box_xyxy - true).mean() < 0.7 * abs(loose - true).mean()


def test_a_look_at_a_taught_side_matches_it_by_every_measure_and_a_stranger_does_not(networks, solids, strangers):
    sides = [side(solid, 0.5) for solid in solids.values()]
    gallery = Gallery([build_view(cut_out(one)) for one in sides], np.arange(len(sides)))

    def evidence(thing):
        half_sides = np.array(thing.shape[1::-1]) / 2
        box = np.tile((320, 240), 2) + np.concatenate([-half_sides, half_sides])
        (look,) = look_at(Pyramid(staged(backdrop(0), (thing, (320, 240), 1))), [box])
        return dict(zip(MATCH_EVIDENCE, gallery.match(look, 1).evidence, strict=True))

    own, other = evidence(sides[1]), evidence(side(strangers["vehicle"], 0.5))
    for measure in ("gist", "patches", "worst_patches", "patches_of_view", "lead", "kind", "kind_lead"):
        assert own[measure] > other[measure] + 0.5, measure


def tracked(recogniser, picture, detection):
    """What is left of a detection after a dozen still frames."""
    tracker, pyramid = Tracker(count()), Pyramid(picture)
    for number in range(12):
        tracker.update(recogniser, {0: 0}, {0}, pyramid, np.eye(3))
        if number == 0:
            tracker.add(recogniser, detection)
    return [found for _, found in tracker.seen]


def test_a_follower_that_has_slid_is_put_back_on_the_thing(networks, solids):
    recogniser = Recogniser([build_view(cut_out(side(solids["animal"], 0)))], [0])
    thing = side(solids["animal"], np.pi, 0.5)
    half_sides, slid = np.array(thing.shape[1::-1]) / 2, np.array([320 + 0.35 * thing.shape[1], 240])
    held = detection_in_box(recogniser.library.views[0], np.concatenate([slid - half_sides, slid + half_sides]), 6)
    (found,) = tracked(recogniser, staged(backdrop(0), (thing, (320, 240), 1)), held)
    assert not found.is_aligned
    assert bounds(found.hull).reshape(2, 2).mean(0) == pytest.approx((320, 240), abs=0.15 * thing.shape[1])


def test_a_stranger_that_passed_one_search_is_not_tracked_for_ever(networks, solids, strangers):
    recogniser = Recogniser([view := build_view(cut_out(side(solids["vehicle"], 0)))], [0])
    picture = staged(backdrop(0), (side(strangers["vehicle"], 0), (320, 240), 1))
    pose = similarity(scale=view.radius_px, shift=(320, 240))
    (aligned,) = recogniser.verify(Pyramid(picture), [(view, pose)], 0)
    assert tracked(recogniser, picture, replace(aligned, log_odds=1.0)) == []


@pytest.mark.parametrize("size", [(1, 1), (40, 700), (65, 63), (2100, 1300)])
def test_pictures_of_any_shape_are_searched(networks, agent, things, size):
    agent.teach("mug", things["mug"])
    assert agent.find(np.full((*size[::-1], 3), (90, 120, 150), np.uint8)) == []
