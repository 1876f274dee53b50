"""`only`, `region`, `ignore` and `scale`."""

import json
from contextlib import closing

import cv2
import numpy as np
import pytest

import foveal
from foveal.agent.recognition import recogniser
from foveal.drivers.pictures import load_picture, save_picture
from foveal.sim.world import build_world
from testbed.desks import SPOTS, Desk, watched
from testbed.rigs import Run
from testbed.staging import FREE_PORTS, backdrop, foveal_command, labels, scenes, staged, volume, write_video

LEFT, RIGHT = (0, 0, 220, 480), (420, 0, 220, 480)
CASES = [
    ({"only": "can"}, ["can"]),
    ({"only": ["mug", 1]}, ["carton", "mug"]),
    ({"region": LEFT}, ["carton"]),
    ({"region": [LEFT, RIGHT]}, ["carton", "mug"]),
    ({"ignore": [LEFT]}, ["can", "mug"]),
    ({"region": (220, -50, 900, 900), "ignore": np.array(RIGHT)}, ["can"]),
    ({"scale": (0.5, 0.7)}, ["can"]),
    ({"scale": (0.7, 3), "only": ["can", "mug"]}, ["mug"]),
]


@pytest.fixture
def row(things):
    placed = zip(("carton", "can", "mug"), (110, 320, 530), (0.45, 0.6, 0.8), strict=True)
    return staged(backdrop(), *((things[label], (x, 240), scale) for label, x, scale in placed))


def test_find_and_streams_report_only_what_is_asked_for(taught, row):
    everything = {one.label: one.center for one in taught.find(row)}
    large = cv2.resize(row, None, None, 4, 4)
    for narrow, expected in CASES:
        taught.narrow(**narrow)
        for found in (taught.find(row, **narrow), taught.observe(row, learn=False)):
            assert labels(found) == expected, narrow
            assert [one.center for one in found] == [pytest.approx(everything[one.label], abs=0.5) for one in found]
    assert labels(taught.find(large, ignore=np.multiply(LEFT, 4), scale=(2, 2.8))) == ["can"]
    taught.narrow()
    assert len(taught.observe(row, learn=False)) == 3


def test_less_is_examined(taught, row, monkeypatch):
    examine, work = recogniser.examine, []

    def counted(library, pyramid, features, proposals):
        work[-1] += np.array([len(features), len(proposals)])
        return examine(library, pyramid, features, proposals)

    monkeypatch.setattr(recogniser, "examine", counted)
    for narrow in ({}, {"region": LEFT}, {"only": "can"}, {"scale": (0.55, 0.65)}):
        work.append(0)
        taught.find(row, **narrow)
    whole, region, only, scale = work
    assert region[0] < 0.6 * whole[0] and only[1] < 0.6 * whole[1] and scale[1] < whole[1]


def test_a_look_alike_is_not_taken_for_the_one_that_is_sought(agent):
    for number in (1, 2):
        agent.teach(f"volume {number}", volume(number))
    picture = staged(backdrop(), (volume(2), (300, 240), 1))
    assert [labels(agent.find(picture, only=f"volume {n}")) for n in (1, 2)] == [[], ["volume 2"]]


def test_what_is_sought_stays_so_under_a_new_name_and_nothing_takes_its_place(taught, row):
    taught.narrow(only="can")
    taught.rename("can", "tin")
    assert labels(taught.observe(row, learn=False)) == ["tin"]
    taught.forget("tin")
    assert taught.observe(row, learn=False) == []


def test_what_is_no_longer_looked_at_is_not_gone(taught, things):
    desk, stream = Desk(things), taught.stream("desk")
    desk.put("can", SPOTS[0])
    watched(stream, desk.wait(1.5))
    for narrow in ({"only": "mug"}, {"ignore": LEFT}, {"scale": (2, 3)}):
        stream.narrow(**narrow)
        assert watched(stream, desk.wait(3)) == []
        assert taught.where()[0].state == ("present" if "scale" in narrow else "unknown")


@pytest.mark.parametrize(("ignore", "learned"), [((0, 0, 640, 240), 0), ((0, 0, 640, 30), 1)])
def test_nothing_is_learned_from_an_ignored_area(memory, things, ignore, learned):
    with foveal.Agent(memory, lockstep=True) as agent:
        agent.narrow(ignore=ignore)
        for picture in scenes(things, ["carton"], [0] * 5)[::2] * 2:
            for _ in range(12):
                agent.observe(picture)
        agent.flush()
        assert len(agent.objects()) == learned


def test_a_blank_that_turns_with_the_head_makes_no_objects_of_the_room(memory):
    world = build_world(0, move_period_s=1e6)
    with foveal.Agent(memory, lockstep=True) as agent:
        with closing(Run(agent, world, "dynamixel", ignore=(200, 150, 220, 200))) as run:
            run.play(9)
        agent.flush()
        assert agent.objects() == []


@pytest.mark.parametrize(
    ("narrow", "cause"),
    [
        ({"only": "cup"}, "label 'cup'"),
        ({"only": 2.5}, "`only` takes labels or ids, not 2.5"),
        ({"region": (1, 2, 3)}, r"In `region`.*\[1, 2, 3\]"),
        ({"ignore": "corner"}, "In `ignore`.*'corner'"),
        ({"ignore": (5, 5, 0, 9)}, "box 5,5,0,9 needs a width"),
        ({"region": (700, 0, 50, 50)}, "Nothing is left of a picture of 640x480 with region 700,0,50,50"),
        ({"scale": (2, 1)}, r"`scale`.*\(2, 1\)"),
        ({"regions": LEFT}, "no option `regions`"),
        ({"lens": 60}, "A lens must be .* not 60"),
    ],
)
def test_a_bad_value_is_named(taught, row, narrow, cause):
    with pytest.raises(foveal.FovealError, match=cause):
        taught.find(row, **narrow)


def test_flags_override_settings_and_a_recording_holds_nothing_that_was_ignored(taught, row, memory, tmp_path):
    taught.close()
    save_picture(picture := tmp_path / "row.png", row)
    (settings := tmp_path / "settings.toml").write_text(f'[search]\nonly = ["carton", "can"]\nignore = {list(LEFT)}\n')

    def found(*flags):
        record = json.loads(foveal_command("find", picture, "--json", "--memory", memory, *flags).stdout)
        return sorted(one["label"] for one in record["objects"])

    assert found("--config", settings) == ["can"]
    assert found("--config", settings, "--only", "mug", "--only", "carton", "--scale", "0.1,2") == ["mug"]
    clip, folder = write_video(tmp_path / "clip.avi", [row] * 45), tmp_path / "recording"
    flags = "--memory", memory, "--config", settings, "--no-learn", "--record", folder, "--fov", 60
    assert foveal_command("run", "--camera", clip, *flags, *FREE_PORTS).returncode == 0
    assert np.ptp(load_picture(folder / "000000.jpg")[:, :200]) == 0
    with foveal.Agent(memory, read_only=True) as agent:
        (event,) = agent.history()
    assert (event.label, event.event, event.source) == ("can", "appeared", str(clip)) and abs(
        event.bearing.pan_deg
    ) < 0.2
