"""`foveal.run` on a user's camera and head, the client that listens to it, and agents that share a memory."""

import runpy
import shutil
import socket
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from queue import SimpleQueue

import pytest

import foveal
from foveal.agent.messaging import events
from foveal.agent.messaging.events import Publisher
from foveal.agent.serving import run
from foveal.sim.panorama import view_of
from testbed.desks import SPOTS, Desk
from testbed.rigs import Stage, standing
from testbed.staging import ANY_PORT, backdrop, eventually, labels, panorama, scenes, staged, write_video
from testbed.targets import LENS

EXAMPLES = Path(__file__).parents[1] / "examples"
PORTS = {"publish": ANY_PORT, "control": ANY_PORT, "view": "127.0.0.1:0"}


@pytest.fixture(autouse=True)
def warm_already(monkeypatch):
    monkeypatch.setattr(run, "warm_up", lambda: None)


class Camera:
    """It shows whatever `show` gives, thirty times a second."""

    def __init__(self, show):
        self.show = show

    def read(self):
        time.sleep(1 / 30)
        return self.show()


class Frames:
    def __init__(self, frames):
        self._frames = iter(frames)

    def read(self):
        return next(self._frames, None)


@contextmanager
def running(agent, *devices, **options):
    stop, ready = threading.Event(), SimpleQueue()
    with ThreadPoolExecutor(1) as thread:
        done = thread.submit(foveal.run, agent, *devices, stop=stop, on_ready=ready.put, **PORTS, **options)
        done.add_done_callback(lambda _: ready.put(None))
        try:
            addresses = ready.get()
            yield foveal.Client(addresses.events, addresses.control), addresses
        finally:
            stop.set()
            done.result()


def test_a_client_hears_every_topic_typed_and_asks_where_things_are(taught, things):
    taught.set_width("can", 0.07)
    camera = Camera(lambda: backdrop())
    with running(taught, camera, lens=LENS) as (client, addresses):
        world, learned = client.world(timeout_s=30), client.learned(timeout_s=30)
        assert (
            next(client.statuses(timeout_s=30)).camera == "ok"
            and b"<html" in urllib.request.urlopen(addresses.page).read()
        )
        camera.show = lambda: staged(backdrop(), (things["can"], (300, 200)))
        appeared = next(world)
        assert (type(appeared), appeared.label, appeared.event) == (foveal.WorldEvent, "can", "appeared")
        assert client.where("can")[0].position_m == pytest.approx(appeared.position_m, abs=0.005)
        client.send("set_width", id=appeared.id, width_m=0.14)
        assert next(learned).width_m == 0.14
        assert next(client.recognitions()).approximate is False

        camera.show = lambda: 1 / 0
        eventually(lambda: client.where(appeared.id)[0].state == "unknown")
        assert "ZeroDivisionError" in client.status().camera
        with pytest.raises(TimeoutError, match="No recognitions event"):
            next(client.recognitions(timeout_s=0.2))
        camera.show = backdrop
        assert next(world).event == "gone"
        assert [one.event for one in client.history("can")] == ["appeared", "gone"]
        assert client.history(since=time.time() + 5) == []
        with pytest.raises(foveal.FovealError, match="label 'cup'"):
            client.where("cup")
    assert taught.where()[0].state == "gone"


def test_a_users_head_is_steered_within_its_limits_and_finds_things(taught, things):
    head = runpy.run_path(str(EXAMPLES / "own_head.py"))["Motors"]()
    head.limits, targets, move_to = foveal.Limits(25, 6, centre_tilt_deg=-4), [], head.move_to
    head.move_to = lambda target: (targets.append(target), move_to(target))
    world = Stage(panorama(), things, {"can": standing(42, -8)})

    def show():
        world.draw_things(picture := view_of(world.panorama, LENS, pose := head.pose()), LENS, pose, 0)
        return foveal.Frame(picture, time.time())

    with running(taught, Camera(show), head, lens=LENS) as (client, _):
        tasks = client.tasks(timeout_s=60)
        client.status()
        client.send("search", label="can")
        found = eventually(lambda: (task := client.status().task).state == "found" and task)
        assert isinstance(next(tasks), foveal.Task)
    assert found.bearing.degrees_from(foveal.Bearing(42, -8)) < 1
    assert [head.limits.clamp(target) for target in targets] == targets and max(one.pan_deg for one in targets) == 25


def test_no_gaze_is_proposed_beyond_the_limits(agent):
    stream, pose, limits, proposed = agent.stream(), foveal.Bearing(0, 0), foveal.Limits(30, 15), []
    for _ in range(60):
        gaze = stream.step(foveal.Frame(view_of(panorama(), LENS, pose), pose=pose, limits=limits), False).gaze
        proposed += filter(None, [gaze.saccade])
        pose = gaze.saccade or pose
    assert len(set(proposed)) > 4 and all(abs(one.pan_deg) <= 30 and abs(one.tilt_deg) <= 15 for one in proposed)


def test_what_one_camera_learns_the_other_recognises(memory, things):
    learning = [
        foveal.Frame(one, n / 10)
        for n, one in enumerate(one for one in scenes(things, ["carton"], [0] * 4) for _ in range(12))
    ]
    elsewhere, records = staged(backdrop(40), (things["carton"], (300, 200))), []
    cameras = {"left": Frames(learning), "right": Frames([foveal.Frame(elsewhere, n / 10) for n in range(90)])}
    with foveal.Agent(memory, lockstep=True) as agent:
        foveal.run(
            agent, cameras, on_event=lambda topic, body: topic == "recognitions" and records.append(body), **PORTS
        )
        assert {one.source for one in agent.where("object-1")} >= {"right"}
    right = [one for one in records if one.source == "right"]
    assert [one.frame for one in right] == list(range(90)) and len(records) == 90 + 48
    assert (labels(right[0].objects), labels(right[-1].objects)) == ([], ["object-1"])


def test_the_example_camera(taught, things, tmp_path, capsys):
    example, desk = runpy.run_path(str(EXAMPLES / "own_camera.py")), Desk(things)
    desk.put("can", SPOTS[0])
    clip = write_video(tmp_path / "clip.avi", [frame.picture[:, ::-1].copy() for frame in desk.wait(5)])
    foveal.run(taught, Camera(example["MirroredVideo"](str(clip)).read), on_event=example["tell"], **PORTS)
    assert capsys.readouterr().out.startswith("can appeared at (")


class Headless:
    limits = foveal.Limits()

    def move_to(self, target):
        pass

    def pose(self):
        return 0, 0


@pytest.mark.parametrize(
    ("devices", "options", "cause"),
    [
        ([0], {}, "needs a method `read`, and this int"),
        ([Frames([[1, 2]])], {}, "must be a path or a uint8 array, not list"),
        ([{}], {}, "Several cameras go by their names"),
        ([Frames([]), object()], {}, "`limits` must be"),
        ([Frames([]), Headless()], {}, r"must give a foveal.Bearing, not \(0, 0\)"),
        ([Frames([])], {"seconds": -1}, "`seconds` must be a number of seconds, not -1"),
        ([Frames([])], {"only": "cup"}, "label 'cup'"),
    ],
)
def test_a_bad_device_is_named_and_nothing_is_left_running(agent, devices, options, cause):
    with pytest.raises(foveal.FovealError, match=cause):
        foveal.run(agent, *devices, **PORTS, **options)
    eventually(
        lambda: (
            not [one for one in threading.enumerate() if one.name in ("foveal-camera", "foveal-head", "foveal-page")]
        ),
        5,
    )


def test_a_client_recovers_when_the_agents_machine_loses_power(monkeypatch):
    """The old connection stays open and silent, and a new agent takes the port."""
    monkeypatch.setattr(events, "_SILENCE_S", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as dying:
        endpoint = f"tcp://127.0.0.1:{dying.getsockname()[1]}"
        tasks = foveal.Client(endpoint).tasks(timeout_s=0.1)
        silent = dying.accept()[0]
    with silent, tasks, closing(Publisher(endpoint)) as publisher:

        def heard():
            publisher.publish("task", foveal.Task("stop"))
            try:
                return next(tasks)
            except foveal.FovealTimeout:
                return None

        assert eventually(heard, 10) == foveal.Task("stop")
    assert list(islice(tasks, 1)) == []


def test_a_reader_picks_up_what_another_program_teaches_and_keeps_its_tracks(taught, memory, things):
    picture = staged(backdrop(), (things["can"], (150, 200)), (things["vase"], (450, 220)))
    with foveal.Agent(memory, learn=False) as reader:
        (can,) = reader.observe(picture)
        taught.teach("vase", things["vase"])
        eventually(lambda: labels(reader.observe(picture)) == ["can", "vase"])
        assert can.track in [one.track for one in reader.observe(picture)]
        taught.forget("can")
        assert labels(reader.find(picture)) == ["vase"] and [one.label for one in reader.where()] == ["vase"]
        assert [(one.change, one.label) for one in reader.learner.take_changes()] == [
            ("created", "vase"),
            ("removed", "can"),
        ]


def test_a_reader_outlasts_a_file_that_is_half_copied(taught, memory, tmp_path, things):
    taught.close()
    shutil.copy(memory, backup := tmp_path / "backup.db")
    with foveal.Agent(backup) as other:
        other.teach("vase", things["vase"])
    with foveal.Agent(memory, read_only=True) as reader:
        memory.write_bytes(backup.read_bytes()[:40_000])
        assert len(reader.objects()) == 3 and reader.health()["store"].startswith("not up to date")
        shutil.copy(backup, memory)
        assert len(reader.objects()) == 4 and reader.health()["store"] == "ok"
