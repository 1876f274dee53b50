"""The agent behind a log-polar sensor."""

import json

import numpy as np
import pytest

import foveal
from foveal import LogPolarSensor
from foveal.agent.attention.interest import InterestMap
from foveal.core.pinhole import Pinhole
from foveal.core.poses import Bearing, Limits
from foveal.drivers.pictures import save_picture
from testbed.staging import FREE_PORTS, backdrop, foveal_command, labels, staged

VGA = (640, 480)


@pytest.fixture
def scene(things):
    return staged(backdrop(), (things["can"], (110, 360), 0.5, 40), (things["mug"], (520, 130), 0.5, -100))


def watched(picture, gazes):
    sensor = LogPolarSensor(picture)
    return lambda gaze: gazes.append(gaze) or sensor(gaze)


def test_it_must_move_its_gaze_to_see(taught, memory, scene, tmp_path):
    save_picture(tmp_path / "scene.png", scene)
    few, many = (
        json.loads(
            foveal_command(
                "find", tmp_path / "scene.png", "--memory", memory, "--json", "--sensor", "logpolar", *looks
            ).stdout
        )
        for looks in (["--looks", 1], [])
    )
    assert few["objects"] == []
    centres = {found["label"]: found["center"] for found in many["objects"]}
    assert centres == {"can": pytest.approx((110, 360), abs=2), "mug": pytest.approx((520, 130), abs=2)}


def test_a_weak_hypothesis_draws_a_look_to_confirm_it(taught, things, monkeypatch):
    spots = [(150, 330), (470, 140), (330, 380), (560, 300)]

    def nearest_looks_px():
        for spot in spots:
            gazes = []
            taught.explore(watched(staged(backdrop(), (things["carton"], spot, 0.2)), gazes), VGA, 24)
            yield np.linalg.norm(np.subtract(gazes, spot), axis=1).min()

    attentive = np.mean(list(nearest_looks_px()))
    monkeypatch.setattr(InterestMap, "add_detections", lambda *_: None)
    assert attentive < np.mean(list(nearest_looks_px()))


def test_a_stream_takes_one_look_a_frame_and_never_reports_what_has_gone(taught, scene):
    gazes = []
    seen = [taught.observe_through(watched(scene, gazes), VGA, False) for _ in range(60)]
    assert len(gazes) == 60
    assert {found.label for frame in seen for found in frame} == {"can", "mug"}
    assert not any(taught.observe_through(LogPolarSensor(staged(backdrop())), VGA, False) for _ in range(30))


def test_on_a_head_it_stays_on_the_axis_and_gives_bearings(taught, things):
    pose, lens, gazes, stream = Bearing(20, -5), Pinhole(VGA), [], taught.stream()
    picture = staged(backdrop(20), (things["can"], (350, 240), 0.5), (things["mug"], (90, 240), 0.5))
    frame = foveal.Frame(foveal.BehindSensor(watched(picture, gazes), VGA), 0.0, pose, lens, limits=Limits(50, 12))
    *_, last = (stream.step(frame, learn=False) for _ in range(5))
    assert set(gazes) == {(320, 240)}
    assert labels(last.recognitions) == ["can"]
    assert last.recognitions[0].bearing.degrees_from(lens.bearing(np.array([350, 240]), pose)) < 0.2
    assert last.gaze.saccade.degrees_from(pose) > 10


def test_what_the_demo_learns_through_the_sensor_is_found_without_it(memory):
    options = "--sensor", "logpolar", "--head", "none", "--fast", "--seconds", 25, *FREE_PORTS
    assert "Learned 0" not in foveal_command("demo", *options, "--memory", memory).stdout
    options = "--fast", "--seconds", 5, "--no-learn", *FREE_PORTS
    assert foveal_command("demo", *options, "--memory", memory).stdout[:9] in {f"Learned {n}" for n in range(1, 7)}
