import json
import math
import re
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import foveal
from foveal.agent.cli.settings import Settings, load_settings
from foveal.agent.records import to_json
from foveal.drivers.pictures import save_picture
from testbed.staging import backdrop, staged, write_video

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


def test_the_manuals_settings_are_valid_and_name_every_key(tmp_path):
    text = re.search(r"```toml\n(.*?)```", (ROOT / "docs" / "settings.md").read_text(), re.DOTALL)[1]
    (tmp_path / "settings.toml").write_text(text)
    assert load_settings(tmp_path / "settings.toml").head.pan_limit_deg == 30
    for table in ("camera", "head", "network"):
        assert set(tomllib.loads(text)[table]) == set(getattr(Settings(), table).__struct_fields__)
