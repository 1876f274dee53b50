"""The live commands, heard through a plain ZeroMQ subscriber."""

import json
import signal
import threading
import time
from collections import Counter, defaultdict
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle
from unittest.mock import Mock

import numpy as np
import pytest
import zmq

from foveal.agent.cli.terminal import Skipped
from foveal.agent.runtime.loop import Loop, Rig
from foveal.core.poses import Bearing
from foveal.drivers.cameras import LiveCamera, Playback, name_of
from foveal.drivers.clock import SystemClock
from foveal.drivers.pictures import encode_picture
from foveal.sim.rig import Build
from foveal.sim.world import build_world
from testbed.rigs import hardware
from testbed.staging import FREE_PORTS, backdrop, eventually, foveal_command, staged, write_video


def events(process, endpoint):
    """Until the process ends."""
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.linger = 0
        socket.connect(endpoint)
        socket.subscribe("")
        deadline = time.monotonic() + 200
        while (has_event := socket.poll(300)) or process.poll() is None:
            assert time.monotonic() < deadline
            if has_event:
                topic, body = socket.recv_string().split(" ", 1)
                yield topic, json.loads(body)


@pytest.fixture
def stream(things):
    """A network camera on loopback that shows the can, for as long as `is_on` is set."""
    jpegs = cycle([encode_picture(staged(backdrop(), (things["can"], (200, 300)), seed=n), ".jpg") for n in (0, 1)])
    is_on = threading.Event()

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if is_on.is_set() else 401)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(ConnectionError):
                while is_on.is_set():
                    jpeg = next(jpegs)
                    self.wfile.write(
                        b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(jpeg), jpeg)
                    )
                    time.sleep(0.03)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://me:s3cret@127.0.0.1:{server.server_port}/video?key=s3cret", is_on
        is_on.clear()
        server.shutdown()


def test_the_demo_learns_things_and_publishes_their_true_bearings(start, tmp_path):
    process, endpoint, *_ = start("demo", "--fast", "--seconds", 30, "--seed", 2, "--truth", tmp_path / "truth.jsonl")
    heard = list(events(process, endpoint))
    truth = [json.loads(line) for line in (tmp_path / "truth.jsonl").read_text().splitlines()]

    matches = defaultdict(Counter)
    for record in (body for topic, body in heard if topic == "recognitions"):
        present = [line for line in truth if line["time"] <= record["time"]][-1]["objects"]
        for found in record["objects"]:
            near = [
                one["label"]
                for one in present
                if Bearing(**one["bearing"]).degrees_from(Bearing(**found["bearing"])) < 2
            ]
            matches[found["id"]][tuple(near)] += 1
    # A thing that is carried passes in front of others, so each object must have one thing that is always near it.
    always = [set.intersection(*map(set, counts)) for counts in matches.values()]
    assert [len(labels) for labels in always] == [1] * len(matches)
    assert len(set.union(*always)) == len(matches) >= 3

    created = [body for topic, body in heard if topic == "learned" and body["change"] == "created"]
    assert {body["id"] for body in created} >= set(matches)
    assert set(created[0]) == {
        "seq",
        "change",
        "into",
        "id",
        "label",
        "origin",
        "views",
        "parts",
        "sightings",
        "width_m",
    }
    assert [body["seq"] for _, body in heard] == list(range(heard[0][1]["seq"], heard[-1][1]["seq"] + 1))
    status = [body for topic, body in heard if topic == "status"][-1]
    assert [status[key] for key in ("fps", "camera", "head", "learner", "store")] == [30, "ok", "ok", "ok", "ok"]
    assert process.returncode == 0
    assert f"Learned {len(matches)} of the room's 6 things" in process.stdout.read()


def test_run_plays_a_video_and_publishes_every_frame(start, taught, memory, tmp_path, things):
    video = write_video(
        tmp_path / "clip.avi", [staged(backdrop(), (things["mug"], (150 + 5 * n, 300))) for n in range(40)]
    )
    process, endpoint, *_ = start("run", "--camera", video, "--memory", memory, "--no-learn")
    records = [body for topic, body in events(process, endpoint) if topic == "recognitions"][-20:]
    assert [record["frame"] for record in records] == list(range(20, 40))
    assert {(one["label"], one["track"], one["bearing"]) for record in records for one in record["objects"]} == {
        ("mug", 1, None)
    }
    assert process.returncode == 0


def test_a_live_camera_is_recognised_from_missed_and_reopened(start, taught, memory, stream):
    url, is_on = stream
    is_on.set()
    process, endpoint, *_ = start("run", "--camera", url, "--memory", memory, "--no-learn")
    heard = events(process, endpoint)
    record = next(body for topic, body in heard if topic == "recognitions" and body["objects"])
    is_on.clear()
    assert next(body for topic, body in heard if topic == "status" and body["camera"] != "ok")["camera"].startswith(
        "lost"
    )
    is_on.set()
    assert next(body for topic, body in heard if topic == "recognitions")["objects"][0]["label"] == "can"
    process.terminate()
    assert "s3cret" not in json.dumps(record) + "".join(process.communicate())


def test_a_camera_that_refuses_is_named_without_its_password(memory, stream):
    result = foveal_command("run", "--camera", stream[0], "--memory", memory, *FREE_PORTS)
    assert result.stderr.startswith("Error: Cannot open http://127.0.0.1:")
    assert "s3cret" not in result.stderr


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_watch_tells_of_a_running_agent_which_a_signal_ends_cleanly(start, memory, how):
    process, endpoint, *_ = start("run", "--camera", "sim", "--head", "sim", "--memory", memory)
    next(events(process, endpoint))
    assert "frames/s, 0 objects known" in foveal_command("watch", endpoint, "--seconds", 3).stdout
    line = foveal_command("watch", endpoint, "--seconds", 1.5, "--json", "--topic", "recognitions").stdout.splitlines()[
        -1
    ]
    assert set(json.loads(line)["head"]) == {"pan_deg", "tilt_deg"}
    process.send_signal(how)
    assert "Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode == 0


def test_a_frozen_camera_is_noticed_and_reopened():
    noise, opened = np.random.default_rng(0), []

    def open_device():
        """The first to be opened repeats one frame."""
        levels = 100 if opened else 1
        opened.append(Mock(read=lambda: (time.sleep(0.02) is None, noise.integers(0, levels, (48, 64, 3), np.uint8))))
        return opened[-1]

    with closing(LiveCamera(open_device, "mock", SystemClock(), 0.1)) as camera:
        assert eventually(lambda: camera.health != "ok")
        assert eventually(lambda: camera.health == "ok") and len(opened) == 2


@pytest.mark.parametrize("url", ["rtsp://me:s3cret@door/live", "http://door/?key=a@s3cret", "rtsp://me:s3/cret@door"])
def test_no_part_of_a_password_is_in_a_cameras_name(url):
    assert "s3" not in name_of(url)


def test_a_camera_whose_driver_raises_says_so_and_comes_back():
    noise, is_broken = np.random.default_rng(0), threading.Event()

    def read():
        time.sleep(0.02)
        if is_broken.is_set():
            raise ValueError("bad buffer")
        return True, noise.integers(0, 100, (48, 64, 3), np.uint8)

    with closing(LiveCamera(lambda: Mock(read=read), "mock", SystemClock(), 0.1)) as camera:
        is_broken.set()
        eventually(lambda: camera.health == "lost: ValueError('bad buffer')")
        is_broken.clear()
        eventually(lambda: camera.health == "ok")


def test_a_head_whose_driver_raises_says_so_and_comes_back(monkeypatch):
    with hardware(build_world(0), Build()) as (clock, _, head):
        with monkeypatch.context() as broken:
            broken.setattr(head.codec_type, "read_pose", lambda _: [][0])
            clock.sleep_until(clock.now_s() + 2)
            assert head.health.startswith("lost: IndexError")
        clock.sleep_until(clock.now_s() + 2)
        assert head.health == "ok"


@pytest.mark.parametrize("step_s", [3e7, -3600])
def test_times_follow_the_system_clock_when_it_is_set_and_durations_do_not(agent, tmp_path, monkeypatch, step_s):
    clock, real_time, offsets_s = SystemClock(), time.time, []

    def hear(topic, record):
        if topic == "recognitions":
            offsets_s.append(round((record.time - real_time()) / step_s))
            monkeypatch.setattr(time, "time", lambda: real_time() + step_s)

    camera = Playback(write_video(tmp_path / "clip.avi", [backdrop()] * 5), clock, Skipped())
    loop = Loop(agent, Rig(clock=clock, camera=camera, head=None), hear)
    loop.run(threading.Event(), seconds=600)
    assert offsets_s == [0, 1, 1, 1, 1]
    assert loop.status().time == pytest.approx(time.time(), abs=5)
