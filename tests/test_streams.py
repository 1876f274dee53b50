"""Several cameras on one agent."""

import math

import numpy as np
import pytest

import foveal
from testbed.staging import SPOTS, backdrop, labels, staged


def test_two_cameras_of_different_sizes_keep_their_own_tracks(taught, things):
    shown = [(things[name], (120 + 200 * n, 220)) for n, name in enumerate(("carton", "can", "mug"))]
    tracks = {"left": set(), "right": set()}
    for seed in range(15):
        for name, size in (("left", (640, 480)), ("right", (800, 450))):
            found = taught.stream(name).observe(staged(backdrop(size=size), *shown, seed=seed))
            assert labels(found) == ["can", "carton", "mug"]
            tracks[name] |= {one.track for one in found}
    assert tracks == {"left": {1, 2, 3}, "right": {4, 5, 6}}


def test_a_stream_gives_the_same_percepts_whatever_another_sees(taught, things):
    alone, beside, other = taught.stream(), taught.stream(), taught.stream()
    for n in range(10):
        frame = foveal.Frame(staged(backdrop(), (things["can"], (150 + 9 * n, 250)), seed=n))
        other.observe(staged(backdrop(90), (things["can"], (450, 100 + 9 * n))), learn=False)
        one, two = (stream.step(frame, learn=False) for stream in (alone, beside))
        assert one.gaze == two.gaze and np.array_equal(one.interest, two.interest)
        assert [found.center for found in one.recognitions] == [found.center for found in two.recognitions] != []


def test_what_one_fixed_camera_learns_between_anothers_frames_the_other_recognises(memory, things):
    bare_wall = np.full((480, 640, 3), 170, np.uint8)  # only the same camera's last scene can say that it is one place
    with foveal.Agent(memory, lockstep=True) as agent:
        for n, spot in enumerate(SPOTS[:5]):
            for _ in range(2):
                agent.stream("desk").observe(staged(bare_wall, (things["carton"], spot, 0.6, 70 * n), seed=n))
                agent.stream("door").observe(backdrop(40 * n, size=(480, 360)))
        agent.flush()
        (found,) = agent.stream("door").observe(staged(backdrop(size=(480, 360)), (things["carton"], (200, 200))))
        assert {view.source for view in agent.views(found.id)} == {"desk"} and len(agent.objects()) == 1


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (backdrop(), "takes a Frame"),
        (foveal.Frame(None), "A picture must be"),
        (foveal.Frame(backdrop(), 0.0, (10, 5)), "pose cannot be"),
        (foveal.Frame(backdrop(), 0.0, foveal.Bearing(math.nan, 0)), "pose cannot be"),
        (foveal.Frame(backdrop(), 0.0, foveal.Bearing(0, 0), limits=foveal.Limits(-5, 0)), "limits cannot be"),
        (foveal.Frame(backdrop(), 0.0, foveal.Bearing(0, 0), foveal.Pinhole((640, 480), 0)), "lens cannot be"),
        (foveal.Frame(backdrop(), 0.0, foveal.Bearing(0, 0), foveal.Pinhole((640, 480), 60, [0.1])), "lens cannot be"),
        (foveal.Frame(backdrop(), 0.0, foveal.Bearing(0, 0), foveal.Pinhole((800, 450))), "another shape"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_frame_is_refused_with_its_cause(agent, frame, cause):
    with pytest.raises(foveal.FovealError, match=cause):
        agent.stream().step(frame)


@pytest.mark.parametrize("size", [(1, 1), (3, 200), (200, 2), (17, 13)])
@pytest.mark.parametrize("pose", [None, foveal.Bearing(5, 0)])
def test_a_tiny_frame_gives_a_percept_with_either_sensor(taught, size, pose):
    picture = np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8)
    for seen in (picture, foveal.BehindSensor(foveal.LogPolarSensor(picture), size)):
        *_, last = (taught.stream("tiny").step(foveal.Frame(seen, None, pose)) for _ in range(6))
        assert last.recognitions == [] and np.isfinite(last.interest).all()
    taught.flush()


def test_a_lens_takes_the_coefficients_as_opencv_gives_them(taught, things):
    lens = foveal.Pinhole((640, 480), 60, np.array([[-0.05, 0, 0, 0, 0]]))
    frame = foveal.Frame(staged(backdrop(), (things["can"], (300, 200))), None, foveal.Bearing(0, 0), lens)
    (found,) = taught.stream().step(frame, learn=False).recognitions
    assert found.center == pytest.approx((300, 200), abs=1)
