"""Commands over ZeroMQ, the client, the schema and recordings."""

import json
import socket
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import jsonschema
import pytest
import zmq

import foveal
from foveal.agent.messaging.control import ControlServer
from foveal.agent.messaging.schema import message_schema
from testbed.staging import ANY_PORT, backdrop, eventually, foveal_command, staged, write_video

from .test_live import events

BAD_REQUESTS = [
    (b"{not json", "malformed"),
    (b"\xff\xfe", "Bad command"),
    (b"[]", "Expected `object`"),
    (b'{"command": "dance"}', "the commands are status"),
    (b'{"command": "look_at", "pan_deg": NaN, "tilt_deg": 0}', "Bad command"),
    (b'{"command": "look_at", "pan_deg": 1e999, "tilt_deg": 0}', "pan_deg"),
    (b'{"command": "look_at", "pan_deg": 51, "tilt_deg": 0}', "may pan 50.0"),
    (b'{"command": "look_at", "pan_deg": 5}', "tilt_deg"),
    (b'{"command": "forget", "id": 1, "really": true}', "really"),
    (b'{"command": "forget", "id": 77}', "No object has the id 77"),
    (b'{"command": "rename", "id": 1, "label": "a\\nb"}', "on one line"),
    (b'{"command": "teach", "label": "x", "box": [600, 0, 99, 99]}', "does not lie within"),
    (b'{"command": "teach", "label": "x", "box": [0, 0, 99, 99], "frame": 999999}', "not among the recent"),
    (b'{"command": "rename", "id": 1, "label": "%s"}' % (b"x" * 2_000_000), "at most 16384 bytes"),
]


def check(name, message):
    jsonschema.validate(message, message_schema() | {"anyOf": [{"$ref": f"#/$defs/{name}"}]})


def ask(endpoint, *frames):
    with zmq.Context() as context, context.socket(zmq.REQ) as plain:
        plain.linger, plain.rcvtimeo = 0, 60_000
        plain.connect(endpoint)
        plain.send_multipart(frames)
        check("reply", reply := plain.recv_json())
        return reply


@pytest.fixture
def still_life(tmp_path, things):
    frames = [staged(backdrop(), (things["can"], (150, 200)), (things["vase"], (450, 220)), seed=n) for n in (0, 1)]
    return write_video(tmp_path / "still.avi", frames * 300, fps=10)


def test_every_bad_request_is_answered_and_changes_nothing(start, taught, memory):
    taught.close()
    before = memory.read_bytes()
    _, published, control, _ = start("run", "--head", "sim", "--memory", memory, "--no-learn")
    client = foveal.Client(published, control)
    client.send("look_at", pan_deg=-20, tilt_deg=4)
    for request, cause in BAD_REQUESTS:
        assert cause in ask(control, request)["error"]
    assert "one frame" in ask(control, b'{"command": "explore"}', b"more")["error"]
    assert "foveal send" not in foveal_command("objects", "list", "--memory", memory).stderr
    assert client.send("status")["task"]["bearing"] == {"pan_deg": -20, "tilt_deg": 4}
    records = client.recognitions(newest_only=True)
    eventually(lambda: abs(next(records).head.pan_deg + 20) < 0.2)
    assert memory.read_bytes() == before


def test_teach_rename_merge_and_forget_while_it_runs(start, memory, still_life):
    _, published, control, _ = start("run", "--camera", still_life, "--memory", memory)
    client = foveal.Client(published, control)

    def send(*words):
        return foveal_command("send", *words, "--control", control)

    records = client.recognitions(newest_only=True)
    first = next(records).frame
    time.sleep(1)
    assert (frame := next(records).frame) > first + 3, "a slow reader gets the newest"
    assert json.loads(send("teach", "my tin", "95,115,110,170", f"frame={frame}").stdout)["object"]["id"] == 1
    assert client.send("teach", label="vase", box=[385, 135, 130, 170])["object"]["id"] == 2
    eventually(lambda: sorted(one.label for one in next(records).objects) == ["my tin", "vase"])
    assert "`foveal send`" in foveal_command("objects", "forget", "1", "--memory", memory).stderr
    assert "needs a head" in send("look_at", "3", "-4").stderr
    send("rename", "1", "007")
    send("merge", "2", "1")
    assert [(one.label, one.views) for one in client.objects()] == [("007", 2)]
    send("forget", "2")
    eventually(lambda: not next(records).objects)


def test_real_output_fits_the_published_schema(start):
    assert json.loads((Path(__file__).parents[1] / "docs" / "messages.schema.json").read_text()) == message_schema()
    heard = list(events(*start("demo", "--fast", "--seconds", 20, "--no-view")[:2]))
    fullest = dict(sorted(heard, key=lambda event: len(str(event))))
    assert {"recognitions", "learned", "status"} <= set(fullest) and fullest["recognitions"]["objects"]
    for topic, body in fullest.items():
        check(topic, body)
    with pytest.raises(jsonschema.ValidationError):
        check("recognitions", fullest["recognitions"] | {"objects": [{"id": 1}]})


def test_a_move_sent_while_the_agent_is_down_is_never_carried_out():
    with socket.create_server(("127.0.0.1", 0)) as vacant:
        endpoint, heard = f"tcp://127.0.0.1:{vacant.getsockname()[1]}", []
    with pytest.raises(foveal.FovealError, match="No answer"):
        foveal.Client(control=endpoint, timeout_s=0.3).send("look_at", pan_deg=5, tilt_deg=5)
    with closing(ControlServer(endpoint, None)) as server:
        server.serve(heard.append)
        time.sleep(0.5)
    assert heard == []


def test_with_keys_only_their_holder_is_heard(start, tmp_path, memory):
    for folder in ("ours", "theirs"):
        foveal_command("keys", tmp_path / folder)
    (tmp_path / "theirs" / "agent.key").write_bytes((tmp_path / "ours" / "agent.key").read_bytes())
    _, _, control = start("run", "--camera", "sim", "--memory", memory, "--keys", tmp_path / "ours", "--no-view")
    assert foveal.Client(control=control, keys=tmp_path / "ours", timeout_s=60).send("status")["camera"] == "ok"
    for keys in (None, tmp_path / "theirs"):
        with pytest.raises(foveal.FovealError, match="No answer"):
            foveal.Client(control=control, keys=keys, timeout_s=0.5).send("stop")
    assert (tmp_path / "ours" / "client.key_secret").stat().st_mode & 0o077 == 0


def test_the_client_imports_neither_opencv_nor_numba(tmp_path):
    code = "import sys, foveal; foveal.Client(); print({'cv2', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True, cwd=tmp_path) == "set()\n"


def test_a_recording_replays_to_the_same_results_whoever_was_listening(start, tmp_path):
    process, published, control, _ = start("demo", "--seconds", 90, "--record", tmp_path / "run")
    client, live = foveal.Client(published, control, timeout_s=60), {}
    with zmq.Context() as context, context.socket(zmq.SUB) as never_read:
        never_read.linger, never_read.rcvhwm = 0, 1
        never_read.connect(published)
        never_read.subscribe("")
        for topic, body in events(process, published):
            if topic == "recognitions":
                live[body["frame"]] = body | {"seq": 0}
                if len(live) == 100:
                    client.send("look_at", pan_deg=-20, tilt_deg=-10)
                if len(live) == 130:
                    client.send("teach", label="corner", box=[160, 120, 320, 240])
                    client.send("explore")
                if len(live) == 220:
                    process.terminate()
    replay = events(*start("run", "--camera", tmp_path / "run", "--no-view", "--publish", ANY_PORT)[:2])
    again = {body["frame"]: body | {"seq": 0} for topic, body in replay if topic == "recognitions"}
    shared = live.keys() & again.keys()
    assert len(shared) > 0.9 * len(live) and any(live[frame]["objects"] for frame in shared)
    assert [frame for frame in shared if live[frame] != again[frame]] == []
