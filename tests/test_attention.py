"""The interest map and the background."""

import cv2
import numpy as np
import pytest

import foveal
from foveal.agent.attention import interest
from foveal.agent.world.background import Background
from foveal.agent.world.grid import Grid, coverage_of
from foveal.core.poses import Bearing, Limits
from foveal.core.pyramid import Pyramid
from testbed.staging import backdrop, labels, staged

VGA, LIMITS = (640, 480), Limits(50, 12)


def scan_path(stream, pictures, is_log_polar=True):
    seen = [foveal.BehindSensor(foveal.LogPolarSensor(one), VGA) for one in pictures] if is_log_polar else pictures
    return np.array([stream.step(foveal.Frame(one), learn=False).gaze.fovea_px for one in seen])


def on_head(pan_deg, picture=None, is_still=True):
    picture = backdrop(pan_deg) if picture is None else picture
    return foveal.Frame(picture, None, Bearing(pan_deg, -5), is_still=is_still, limits=LIMITS)


def test_the_gaze_moves_on_from_what_it_has_seen(agent):
    path = scan_path(agent.stream(), [backdrop()] * 8)
    assert (np.linalg.norm(path[:, None] - path, axis=2) + 1000 * np.eye(8)).min() > 60


def share_of_looks_on_detail(agent):
    """A bare wall with a patch of dots that takes a ninth of it, at each of four spots."""
    near = []
    for x, y in [(150, 120), (480, 130), (170, 350), (490, 360)]:
        wall = np.full((480, 640, 3), 150, np.uint8)
        for offset in np.random.default_rng(0).integers(-90, 90, (150, 2)):
            cv2.circle(wall, (offset + np.array((x, y))).tolist(), 4, (30, 30, 30), cv2.FILLED)
        near += list(abs(scan_path(agent.stream(), [wall] * 60)[20:] - (x, y)).max(1) < 92)
    return np.mean(near)


def test_the_sketch_has_a_say_in_the_scan_path(agent, monkeypatch):
    assert share_of_looks_on_detail(agent) > 0.25
    rng = np.random.default_rng(0)
    for fake in (np.zeros, lambda shape: 0.5 * rng.random(shape)):
        monkeypatch.setattr(interest, "sketch_strength", lambda retina, _, fake=fake: fake(retina.field_count))
        assert share_of_looks_on_detail(agent) < 0.2


@pytest.mark.parametrize("spot", [(130, 220), (500, 330)])
def test_a_change_draws_the_gaze(taught, things, spot):
    room = [staged(backdrop(), seed=seed) for seed in range(4)]
    path = scan_path(taught.stream(), [*room, staged(backdrop(), (things["vase"], spot))], is_log_polar=False)
    assert np.linalg.norm(path[-1] - spot) < 70


def test_the_background_remembers_the_place_across_saccades(things):
    grid = Grid.over_reach(LIMITS, 25, 1.6)
    background, (first, second) = (
        Background(grid, 16),
        (coverage_of(grid, on_head(pan).viewpoint(VGA)) for pan in (0, 20)),
    )
    assert not background.update(Pyramid(backdrop(0)), first).any()
    dimmed = cv2.convertScaleAbs(staged(backdrop(20), (things["carton"], (480, 230))), alpha=0.8)
    change = background.update(Pyramid(dimmed), second)[second.visible]
    from_thing_px = np.linalg.norm(second.pixels - (480, 230), axis=1)
    assert change[from_thing_px < 40].mean() > 0.8
    assert change[from_thing_px > 110].mean() < 0.05


def test_a_saccade_is_proposed_after_a_dwell_towards_unseen_ground_and_within_the_limits(agent):
    stream = agent.stream()
    frames = [on_head(0)] * 3 + [on_head(20, is_still=False)] + [on_head(45)] * 3
    saccades = [stream.step(frame, learn=False).gaze.saccade for frame in frames]
    assert [saccade is not None for saccade in saccades] == [False] * 2 + [True] + [False] * 3 + [True]
    for _ in range(5):  # it takes what is near first
        frame = foveal.Frame(backdrop(), None, saccades[-1], limits=LIMITS)
        saccades += [[stream.step(frame, learn=False).gaze.saccade for _ in range(3)][-1]]
    assert min(one.pan_deg for one in saccades[-5:]) < -30
    assert all(LIMITS.clamp(one) == one for one in filter(None, saccades))


@pytest.mark.parametrize("is_log_polar", [False, True])
def test_the_interest_map_in_a_percept_is_the_one_that_chose_its_gaze(agent, is_log_polar):
    stream = agent.stream()
    picture = foveal.BehindSensor(foveal.LogPolarSensor(backdrop()), VGA) if is_log_polar else backdrop()
    for percept in (stream.step(foveal.Frame(picture), learn=False) for _ in range(6)):
        row, column = np.unravel_index(percept.interest.argmax(), percept.interest.shape)
        assert (np.array((column, row)) + 0.5) / percept.interest.shape[::-1] * VGA == pytest.approx(
            percept.gaze.fovea_px, abs=3
        )


def test_a_head_that_stands_beyond_its_limits_still_sees_and_is_called_back(taught, things):
    frame = on_head(140, staged(backdrop(140), (things["can"], (300, 200))))
    *_, last = (taught.stream("head").step(frame) for _ in range(5))
    assert labels(last.recognitions) == ["can"] and abs(last.gaze.saccade.pan_deg) <= 50
