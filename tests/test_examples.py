import json
import math
import re
import runpy
import subprocess
import sys
import tomllib
from contextlib import closing
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

import foveal
from foveal.agent.cli.settings import Settings, load_settings
from foveal.agent.messaging.events import Publisher
from foveal.agent.records import to_json
from foveal.drivers.pictures import save_picture
from testbed.staging import ANY_PORT, backdrop, staged, write_video

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"


def test_the_subscriber(start, memory):
    _, published, *_ = start("run", "--camera", "sim", "--memory", memory)
    with subprocess.Popen(
        [sys.executable, EXAMPLES / "subscriber.py", published], stdout=subprocess.PIPE, text=True
    ) as example:
        line = example.stdout.readline()
        example.kill()
    assert re.fullmatch(r"\d+ \[\]\n", line)


def test_the_python_api(tmp_path, memory, things):
    save_picture(tmp_path / "can.png", things["can"])
    clip = write_video(
        tmp_path / "clip.avi", [staged(backdrop(), (things["can"], (200 + 4 * n, 240))) for n in range(5)]
    )
    printed = subprocess.check_output(
        [sys.executable, EXAMPLES / "teach_and_track.py", memory, tmp_path / "can.png", clip], text=True
    )
    assert printed.count("my thing 1 (") == 5


def test_the_conversion_to_ros(taught, things, monkeypatch):
    found = taught.observe(staged(backdrop(), (things["can"], (300, 200), 0.6, 30)))
    record = foveal.FrameRecord(source=None, frame=0, time=12.25, size=(640, 480), head=None, objects=found)
    published = json.loads(to_json(record))
    monkeypatch.setitem(sys.modules, "foveal", None)  # ROS's Python cannot import it
    message = runpy.run_path(str(EXAMPLES / "ros2_detections.py"))["detection_array"](published)
    (detection,) = message["detections"]
    assert message["header"]["stamp"] == {"sec": 12, "nanosec": 250_000_000}
    assert (detection["id"], detection["results"][0]["hypothesis"]["class_id"]) == ("1", "can")
    box = detection["bbox"]
    assert box["center"]["position"] == pytest.approx({"x": 300, "y": 200}, abs=1)
    assert box["center"]["theta"] == pytest.approx(-math.pi / 6, abs=0.02)
    assert (box["size_y"], box["size_x"]) == pytest.approx([0.6 * side for side in things["can"].shape[:2]], rel=0.02)


def test_the_ros_bridge_publishes_detections_and_frames(taught, things, monkeypatch):
    """ROS itself is stood in for by modules that keep what they are given."""
    taught.set_width("can", 0.07)
    picture = staged(
        backdrop(), *((things[label], (x, 200)) for label, x in (("can", 120), ("can", 320), ("mug", 520)))
    )
    found = taught.observe(picture, False, lens=foveal.Pinhole((640, 480)))
    record, heard = foveal.FrameRecord(source=None, frame=0, time=1.5, size=(640, 480), head=None, objects=found), {}
    node = SimpleNamespace(
        create_publisher=lambda _, topic, __: SimpleNamespace(publish=partial(heard.__setitem__, topic))
    )
    with closing(Publisher(ANY_PORT)) as publisher:
        modules = {
            "rclpy": {
                "init": dict,
                "create_node": lambda _: node,
                "ok": lambda: publisher.publish("recognitions", record) or not heard,
            },
            "rosidl_runtime_py": {"set_message_fields": dict.update},
            "tf2_msgs.msg": {"TFMessage": dict},
            "vision_msgs.msg": {"Detection2DArray": dict},
        }
        for name, members in modules.items():
            monkeypatch.setitem(sys.modules, name, SimpleNamespace(**members))
        monkeypatch.setattr(
            sys, "argv", ["bridge", publisher.endpoint, "--frame-id", "eye", "--ros-args", "-r", "a:=b"]
        )
        runpy.run_path(str(EXAMPLES / "ros2_detections.py"), run_name="__main__")
    first, second = sorted((one for one in found if one.label == "can"), key=lambda one: one.track)
    frames = {one["child_frame_id"]: one for one in heard["/tf"]["transforms"]}
    assert list(frames) == ["can", f"can_{second.track}"] and frames["can"]["header"]["frame_id"] == "eye"
    assert tuple(frames["can"]["transform"]["translation"].values()) == first.position_m
    assert sorted("pose" in one["results"][0] for one in heard["detections"]["detections"]) == [False, True, True]


def test_the_manuals_settings_are_valid_and_name_every_key(tmp_path):
    text = re.search(r"```toml\n(.*?)```", (ROOT / "docs" / "settings.md").read_text(), re.DOTALL)[1]
    (tmp_path / "settings.toml").write_text(text)
    assert load_settings(tmp_path / "settings.toml").head.pan_limit_deg == 30
    for table in ("camera", "head", "network", "search"):
        assert set(tomllib.loads(text)[table]) == set(getattr(Settings(), table).__struct_fields__)
