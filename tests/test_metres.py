"""Positions and orientations of things whose width is known."""

import json
import math

import numpy as np
import pytest

import foveal
from foveal.calibration.files import write_camera
from foveal.drivers.pictures import save_picture
from foveal.sim.solids import draw_solid
from testbed.staging import backdrop, cover, foveal_command, staged
from testbed.targets import LENS, distance_error, facing, orientation_error_deg, rotation, side_of, with_card

WIDTH_M, AT = 0.12, (0.1, -0.05, 0.6)


@pytest.fixture
def measured(agent):
    agent.teach("cover", cover(1), width_m=WIDTH_M)
    return agent


def shown(turn, position_m=AT, seed=0):
    return with_card(backdrop(), cover(1), WIDTH_M, position_m, turn, seed)


def test_a_flat_thing_is_placed_within_two_percent_and_three_degrees(measured):
    rng = np.random.default_rng(0)
    for tilt_deg in (15, 15, 25, 35):
        turn = facing(AT) @ rotation(tilt_deg, *rng.uniform(0, 7, 2))
        (found,) = measured.find(shown(turn), lens=LENS)
        assert math.dist(found.position_m, AT) < 0.02 * math.hypot(*AT) and orientation_error_deg(found, turn) < 3
    assert (found.bearing.pan_deg, found.bearing.tilt_deg) == pytest.approx((-9.46, 4.7), abs=0.1)


def test_metres_need_a_width_and_a_lens_that_is_known(measured):
    picture = shown(rotation(20))
    (no_lens,) = measured.find(picture)
    (assumed,) = measured.stream().step(foveal.Frame(picture, pose=foveal.Bearing(0, 0)), learn=False).recognitions
    (fixed,) = measured.observe(picture, learn=False, lens=LENS)
    assert measured.set_width("cover", None).width_m is None
    (no_width,) = measured.find(picture, lens=LENS)
    assert [one.position_m or one.orientation_xyzw for one in (no_lens, assumed, no_width)] == [None] * 3
    assert no_lens.bearing is None and assumed.bearing and no_width.bearing
    assert math.dist(fixed.position_m, AT) < 0.01 and measured.where()[-1].position_m in (None, fixed.position_m)


def test_a_far_thing_keeps_to_one_of_the_two_tilts_that_fit(agent):
    """Through a long lens the two look alike, and noise decides between them."""
    lens, turn = foveal.Pinhole((640, 480), 2), rotation(25)
    agent.teach("cover", cover(1), width_m=WIDTH_M)
    places = [(0.01 * n, 0, 30) for n in range(14)]
    pictures = [with_card(backdrop(), cover(1), WIDTH_M, at, turn, n, lens) for n, at in enumerate(places)]
    alone = [np.sign(agent.find(picture, lens=lens)[0].orientation_xyzw[0]) for picture in pictures]
    tracked = [np.sign(agent.observe(picture, False, lens=lens)[0].orientation_xyzw[0]) for picture in pictures]
    assert len(set(alone)) == 2 and len(set(tracked)) == 1


def test_one_width_serves_every_side_of_a_solid_thing(networks, agent):
    rng = np.random.default_rng(3)
    thing = draw_solid(rng, "carton")
    sides = [side_of(thing, rng, n * math.pi / 4, 0.2, 170 + 8 * n) for n in range(8)]
    unit_m = 0.1 / sides[0][1]
    for cutout, _ in sides:
        agent.teach("it", cutout, width_m=0.1)
    for azimuth_rad in (0.4, 1.5, 2.8, 4.3):
        cutout, width = side_of(thing, rng, azimuth_rad, 0.2)
        (found,) = agent.find(with_card(backdrop(), cutout, width * unit_m, AT, facing(AT)), lens=LENS)
        assert abs(distance_error(found, AT)) < 0.1


def test_a_width_is_that_of_the_thing_and_outlasts_its_view(agent, tmp_path):
    agent.teach("cover", np.pad(cover(1), ((30, 30), (50, 50), (0, 0))))
    agent.teach("cover", cover(1)[::2, ::2].copy())
    assert agent.set_width("cover", WIDTH_M).width_m == WIDTH_M
    assert math.dist(agent.find(shown(rotation(20)), lens=LENS)[0].position_m, AT) < 0.012
    assert agent.forget_views("cover", 1).width_m == pytest.approx(WIDTH_M, rel=0.01)
    with foveal.Agent(tmp_path / "other.db") as other:
        other.copy_from(agent, "cover")
        assert math.dist(other.find(shown(rotation(20)), lens=LENS)[0].position_m, AT) < 0.012


@pytest.mark.parametrize("width_m", [0, -1, math.nan, math.inf, "0.1", True])
def test_a_bad_width_is_named(measured, width_m):
    for call in (lambda: measured.set_width("cover", width_m), lambda: measured.teach("a", cover(2), width_m=width_m)):
        with pytest.raises(foveal.FovealError, match=f"metres above zero, not {width_m!r}"):
            call()
    assert [known.width_m for known in measured.objects()] == [WIDTH_M]


def test_the_commands(tmp_path, memory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_picture(tmp_path / "cover.png", cover(1))
    save_picture(tmp_path / "scene.png", shown(rotation(20)))
    save_picture(tmp_path / "wide.png", staged(backdrop(size=(800, 450))))
    write_camera(tmp_path / "camera.yaml", LENS)

    def printed(*words):
        return foveal_command(*words, "--memory", memory)

    assert "0.24 m wide" in printed("teach", "cover.png", "--width-m", 2 * WIDTH_M).stdout
    record = json.loads(printed("find", "scene.png", "--fov", 60, "--json").stdout)
    assert record["approximate"] and record["objects"][0]["position_m"] == pytest.approx(np.multiply(2, AT), abs=0.01)
    assert "0.12 m wide" in printed("objects", "width", "cover", WIDTH_M).stdout
    done = printed("find", "scene.png", "wide.png", "--lens", "camera.yaml")
    assert "0.61 m away" in done.stdout and "wide.png: The camera gives 800x450" in done.stderr
    assert "'-3' is not a width in metres" in printed("objects", "width", "cover", "-3").stderr
