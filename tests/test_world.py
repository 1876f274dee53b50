"""Where things are: the events, the states, and the history that keeps them."""

import json
import math
import shutil
import stat
import time
from contextlib import closing
from itertools import product

import cv2
import pytest

import foveal
from foveal.agent.cli.settings import Settings
from foveal.agent.memory import history
from foveal.agent.memory.history import history_file
from foveal.agent.retina.front_end import stream_pyramid
from foveal.agent.world.anchors import Anchor, Outlook
from foveal.core.geometry import box_corners, transform_points
from foveal.core.regions import hull_of
from testbed.desks import SPOTS, Desk, marked, watched
from testbed.rigs import Run, Stage, standing
from testbed.staging import backdrop, foveal_command, panorama, pose, staged

A, B, C = SPOTS[1], SPOTS[6], SPOTS[4]


@pytest.fixture
def desk(things):
    return Desk(things)


@pytest.fixture
def stream(taught, desk):
    """It has seen the can come to rest at A."""
    desk.put("can", A)
    assert told(watched(taught.stream("desk"), desk.wait(1.5))) == [("can", "appeared")]
    return taught.stream("desk")


def told(events):
    return [(one.label, one.event) for one in events]


def states(agent, which=None):
    return [(one.label, one.state) for one in agent.where(which)]


def test_each_event_is_told_once_within_three_seconds(taught, desk):
    actions = (
        desk.bring("can", A),
        desk.bring("mug", C),
        desk.move(A, B),
        desk.lift(B),
        desk.take(B),
        desk.bring("can", A),
    )
    events = watched(taught.stream("desk"), *(part for action in actions for part in (action, desk.wait(3.2))))
    delays_s, missed, false = marked(events, desk.truths)
    assert (len(delays_s), missed, false) == (5, [], [])
    assert taught.history() == events and taught.history("mug") == [events[1]]
    assert taught.history(since=events[3].time) == events[3:]
    assert [(one.label, one.state, one.source) for one in taught.where()] == [
        ("can", "present", "desk"),
        ("mug", "present", "desk"),
    ]


@pytest.mark.parametrize(
    ("trouble", "state"),
    [
        (lambda desk: desk.cover(A, 5), "hidden"),
        (lambda desk: desk.rest_hand(A, 5), "hidden"),
        (lambda desk: desk.wait(5, light=0.02), "unknown"),
        (lambda desk: desk.wait(5, desk.room * 0 + 128), "hidden"),
        (lambda desk: desk.wait(5, backdrop(90)), "hidden"),
    ],
    ids=["a sheet", "a hand", "a dark room", "a blank picture", "another view"],
)
def test_what_cannot_be_seen_is_not_gone(taught, stream, desk, trouble, state):
    frames = list(trouble(desk))
    assert watched(stream, frames[:45]) == [] and states(taught) == [("can", state)]
    assert math.dist(taught.where()[0].center, A) < 15
    assert watched(stream, frames[45:], desk.wait(2)) == [] and states(taught) == [("can", "present")]


def outlook(picture):
    return Outlook(stream_pyramid(picture), None, lambda _: True)


def test_part_of_a_thing_is_told_from_an_edge_of_the_ground_that_lines_up_with_it(things):
    """The can's dark lid lies along the shelf."""
    room, can = backdrop(), things["can"]
    hull = transform_points(pose(can, (300, 200)), hull_of(can[..., 3] > 127))
    for seed in range(4):
        anchor = Anchor.cut(hull + 0.3 * seed, outlook(with_can := staged(room, (can, (300, 200)), seed=seed)))
        behind_an_arm = cv2.rectangle(with_can, (0, 140), (340, 245), (90, 120, 200), cv2.FILLED)
        assert [anchor.verdict(outlook(one)) for one in (room, behind_an_arm)] == ["empty", "covered"]


def test_a_cover_is_not_taken_for_a_change_of_light(things):
    """The shelf on either side stays as it was, while the sheet is most of what lies round the thing."""
    room, (x, y) = backdrop(), A
    with_thing = staged(room, (cv2.resize(things["book"], (112, 64)), A, 1))
    anchor = Anchor.cut(box_corners(x - 55.5, y - 31.5, 112, 64), outlook(with_thing))
    assert [anchor.verdict(outlook(one)) for one in (with_thing, room, room // 2)] == ["there", "empty", "empty"]
    for half_px, colour in product((66, 70, 74), ((80, 102, 111), (100, 120, 130), (70, 90, 120))):
        covered = cv2.rectangle(room.copy(), (x - half_px, y - 75), (x + half_px, y + 75), colour, cv2.FILLED)
        assert anchor.verdict(outlook(staged(covered))) == "covered"


def test_a_gap_in_the_frames_is_no_evidence(stream, desk):
    assert (
        watched(stream, desk.wait(0.2, desk.room), desk.lose_camera(60), desk.wait(0.2, desk.room), desk.wait(2)) == []
    )


def test_what_was_taken_in_the_dark_is_gone_once_the_spot_is_seen(taught, stream, desk):
    assert watched(stream, desk.wait(1, light=0.02)) == []
    desk.standing.clear()
    assert told(watched(stream, desk.wait(3))) == [("can", "gone")]
    assert states(taught) == [("can", "gone")] and math.dist(taught.where()[0].center, A) < 2


def test_twins_are_kept_apart(taught, stream, desk):
    events = watched(
        stream, desk.bring("can", B), desk.wait(2), desk.move(A, C), desk.wait(2), desk.take(B), desk.wait(3)
    )
    assert [(one.event, one.copy) for one in events] == [("appeared", 2), ("moved", 1), ("gone", 2)]
    assert {one.copy: one.state for one in taught.where("can")} == {1: "present", 2: "gone"}


def test_a_camera_that_is_knocked_moves_nothing(stream, desk, things):
    knocked = desk.room.copy()
    knocked[:-40, :-120] = staged(desk.room, (things["can"], A, 0.5))[40:, 120:]
    assert watched(stream, desk.wait(4, knocked)) == []


def test_frames_without_times_count_as_thirty_a_second(taught, things):
    picture, before = staged(backdrop(), (things["can"], A)), time.time()
    taught.observe(picture, learn=False)
    assert states(taught) == [("can", "present")] and taught.history() == []
    for _ in range(35):
        taught.observe(picture, learn=False)
    assert told(taught.history()) == [("can", "appeared")] and before <= taught.history()[0].time <= time.time()


@pytest.mark.parametrize(("now", "events"), [({A: "can"}, []), ({B: "can"}, ["moved"]), ({}, ["gone"])])
def test_a_restart_carries_on_and_tells_only_what_has_changed(taught, stream, desk, memory, now, events):
    taught.close()
    before, desk.standing = memory.read_bytes(), now
    with foveal.Agent(memory, learn=False) as agent:
        assert [one.event for one in watched(agent.stream("desk"), desk.wait(3))] == events
        assert [one.event for one in agent.history()] == ["appeared", *events] and len(agent.where()) == 1
    assert memory.read_bytes() == before and stat.S_IMODE(history_file(memory).stat().st_mode) == 0o600


def test_it_follows_renames_and_merges_and_goes_with_the_object(taught, stream, desk, memory):
    taught.rename("can", "tin")
    assert told(taught.history("tin")) == [("tin", "appeared")]
    survivor = taught.merge("tin", "mug")
    assert told(watched(stream, desk.wait(1.5), desk.move(A, B), desk.wait(2))) == [("mug", "moved")]
    assert [(one.id, one.event) for one in taught.history("mug")] == [(survivor.id, "appeared"), (survivor.id, "moved")]
    assert b"desk" in history_file(memory).read_bytes()
    taught.forget("mug")
    watched(stream, desk.wait(0.3))
    assert taught.where() == taught.history() == [] and b"desk" not in history_file(memory).read_bytes()


def test_two_objects_that_were_one_thing_become_one_copy(taught, stream, desk, things):
    taught.teach("again", things["can"])
    stream.narrow(only="again")
    watched(stream, desk.wait(1.5))
    taught.merge("again", "can")
    stream.narrow()
    watched(stream, desk.wait(1.5))
    assert states(taught) == [("can", "present")]


def test_another_memory_or_an_older_backup_inherits_no_history(taught, desk, memory, tmp_path, things):
    shutil.copy(memory, backup := tmp_path / "backup.db")
    taught.teach("vase", things["vase"])
    desk.put("vase", A), desk.put("can", B)
    assert len(watched(taught.stream("desk"), desk.wait(1.5))) == 2
    taught.close()
    shutil.copy(backup, memory)
    with foveal.Agent(memory) as agent:
        agent.teach("book", things["book"])
        assert told(agent.history()) == [("can", "appeared")]
    memory.unlink()
    with foveal.Agent(memory) as agent:
        for label in ("book", "vase"):
            agent.teach(label, things[label])
        assert agent.history() == agent.where() == []


def test_the_history_is_bounded_and_read_in_pages(taught, stream, desk, monkeypatch):
    monkeypatch.setattr(history, "MAX_EVENTS", 3)
    monkeypatch.setattr(history, "PAGE_EVENTS", 2)
    events = []
    for spot in (B, C, A, B):
        desk.standing = {spot: "can"}
        events += watched(stream, desk.wait(1.6))
    assert len(events) == 4 and taught.history() == events[1:]
    assert [len(page) for page in taught.history_pages()] == [2, 1]


def test_a_reader_keeps_its_own_account_and_writes_nothing(taught, desk, memory):
    desk.put("can", A)
    with foveal.Agent(memory, read_only=True) as reader:
        watched(reader.stream("desk"), desk.wait(1.5))
        assert told(reader.history()) == [("can", "appeared")] and states(reader) == [("can", "present")]
    assert not history_file(memory).exists()


def test_a_damaged_history_stops_nothing_and_is_left_alone(taught, desk, memory):
    history_file(memory).write_bytes(b"my notes" * 100)
    desk.put("can", A)
    assert told(watched(taught.stream("desk"), desk.wait(1.5))) == [("can", "appeared")]
    with pytest.raises(foveal.FovealError, match=r"things\.db\.history: "):
        taught.where()
    assert taught.health()["store"].startswith("not saving") and history_file(memory).read_bytes() == b"my notes" * 100
    history_file(memory).unlink()
    watched(taught.stream("desk"), desk.wait(0.3))
    taught.flush()
    assert told(taught.history()) == [("can", "appeared")] and taught.health()["store"] == "ok"


def test_a_head_keeps_what_is_out_of_view_and_a_search_starts_from_it_after_a_restart(taught, things, memory):
    taught.close()
    world = Stage(panorama(), things, {"can": standing(50, 5), "mug": standing(-45, -10)})
    with foveal.Agent(memory, learn=False) as agent, closing(Run(agent, world, "dynamixel")) as run:
        run.play(20, until=lambda: run.loop.controller.has_swept)
        run.loop.controller.look_at(foveal.Bearing(-45, -10))
        run.play(2)
        assert sorted(told(run.events)) == [("can", "appeared"), ("mug", "appeared")]
        assert states(agent) == [("can", "unknown"), ("mug", "present")]
    with foveal.Agent(memory, learn=False) as agent, closing(Run(agent, world, "dynamixel")) as run:
        run.loop.controller.stop()
        run.play(0.3)
        task, saccades = run.search("can")
        assert (task.state, saccades, run.events) == ("found", 1, [])
        del world.paths["mug"]
        assert run.search("mug")[0].state == "absent"
        run.loop.controller.look_at(foveal.Bearing(-40, -8))
        run.play(3.5)
        assert told(run.events) == [("mug", "gone")]
        assert agent.where("mug")[0].bearing.degrees_from(foveal.Bearing(-45, -10)) < 1


def test_the_channels_of_one_recorder_are_two_cameras_whatever_the_password():
    urls = "rtsp://me:old@nvr/1", "rtsp://me:new@nvr/1", "rtsp://me:old@nvr/2"
    first, again, second = (Settings().overridden(source=url).camera_name for url in urls)
    assert first == again != second and "old" not in first


def test_the_commands_read_it_while_the_agent_runs(taught, stream, desk, memory):
    watched(stream, desk.take(A), desk.wait(3))
    taught.flush()

    def printed(*words):
        return foveal_command(*words, "--memory", memory)

    (copy,) = map(json.loads, printed("where", "can", "--json").stdout.splitlines())
    assert copy.keys() == {"id", "label", "copy", "state", "time", "source", "center", "box", "bearing", "position_m"}
    (event,) = map(json.loads, printed("history", "--since", "3", "--json").stdout.splitlines())
    assert (copy["state"], event["event"]) == ("gone", "gone") and event.keys() == {*copy, "event"}
    assert "can appeared at 243,135" in printed("history", "2", "--since", "1969-12-30T09:30").stdout
    assert printed("history", "--since", "10m").stdout == ""
    assert "'soon' is not a time" in printed("history", "--since", "soon").stderr
    assert "No object has the label 'cup'" in printed("where", "cup").stderr
