"""The commands that work on files, run as a user runs them."""

import json
import os
import socket
import subprocess
import sys

import cv2
import pytest

from foveal.drivers.pictures import load_picture, save_picture
from testbed.staging import ANY_PORT, FREE_PORTS, backdrop, foveal_command, scenes, staged, write_video


def json_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture
def shots(tmp_path, things):
    (tmp_path / "shots").mkdir()
    save_picture(tmp_path / "shots" / "2.png", staged(backdrop(), (things["can"], (200, 300), 0.6, 30)))
    save_picture(tmp_path / "shots" / "10.png", backdrop())
    return tmp_path / "shots"


def test_teach_list_find_and_draw(tmp_path, things, shots):
    (tmp_path / "taught").mkdir()
    for name in ("can", "mug"):
        save_picture(tmp_path / "taught" / f"{name}.png", things[name])
    home = {"env": os.environ | {"HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path / "data")}}
    assert foveal_command("objects", "list", **home).returncode == 0
    assert foveal_command("teach", tmp_path / "taught", **home).returncode == 0

    can, _ = json_lines(foveal_command("objects", "list", "--json", **home))
    assert can | {"parts": 0} == {
        "id": 1,
        "label": "can",
        "origin": "taught",
        "views": 1,
        "parts": 0,
        "sightings": 0,
        "width_m": None,
    }
    (memory,) = tmp_path.rglob("memory.db")
    before = memory.read_bytes()
    with_can, empty = json_lines(foveal_command("find", shots, "--json", "--draw", tmp_path / "drawn", **home))
    assert memory.read_bytes() == before
    assert empty == {
        "version": 1,
        "source": str(shots / "10.png"),
        "frame": 1,
        "time": None,
        "size": [640, 480],
        "head": None,
        "approximate": None,
        "objects": [],
    }
    (found,) = with_can["objects"]
    assert list(found) == [
        "id",
        "label",
        "track",
        "score",
        "box",
        "view",
        "center",
        "scale",
        "rotation_deg",
        "corners",
        "agreement",
        "symmetry",
        "bearing",
        "position_m",
        "orientation_xyzw",
    ]
    assert [*found["center"], found["rotation_deg"]] == pytest.approx([200, 300, 30], abs=1)
    drawn = cv2.absdiff(load_picture(tmp_path / "drawn" / "2.jpg"), load_picture(shots / "2.png"))
    assert drawn[200:400, 100:300].mean() > 2 * drawn[:, 400:].mean()


def test_teach_a_box_and_find_it_in_a_video(tmp_path, memory, things, shots):
    assert (
        foveal_command(
            "teach", shots / "2.png", "--label", "tin", "--box", "120,220,160,160", "--memory", memory
        ).returncode
        == 0
    )
    video = write_video(
        tmp_path / "clip.avi", [staged(backdrop(40), (things["can"], (200 + 50 * n, 200))) for n in range(3)]
    )
    lines = foveal_command("find", video, "--memory", memory).stdout.splitlines()
    assert [line.partition("clip.avi ")[2].split("  ")[0] for line in lines] == [
        f"at {s} s: tin" for s in ("0.00", "0.03", "0.07")
    ]


def test_learn_from_a_video(tmp_path, memory, things):
    video = write_video(
        tmp_path / "clip.avi", [scene for scene in scenes(things, ["carton"], [0] * 5) for _ in range(5)]
    )
    result = foveal_command("learn", video, "--memory", memory)
    assert (result.returncode, result.stdout.split()[:3]) == (0, ["1", "object-1", "(learned;"])
    (view,) = json_lines(foveal_command("objects", "views", 1, "--json", "--memory", memory))
    assert (view["origin"], view["source"]) == ("learned", str(video))


def test_a_bad_picture_in_a_batch_is_named_and_the_rest_are_done(taught, memory, shots):
    (shots / "5.jpg").write_bytes(b"")
    result = foveal_command("find", shots, "--json", "--memory", memory)
    assert (result.returncode, len(json_lines(result))) == (1, 2)
    assert result.stderr == f"Error: {shots / '5.jpg'}: not a picture\n"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("teach gone.png --memory new.db", "gone.png: No such file"),
        ("teach notes.png --memory new.db", "notes.png: not a picture"),
        ("learn gone.mp4 --memory new.db", "gone.mp4: No such file"),
        ("learn notes.mp4 --memory new.db", "notes.mp4: not a video"),
        ("find gone.png --memory things.db", "gone.png: No such file"),
        ("find shots --memory new.db", "new.db: no such memory"),
        ("find shots --draw shots --memory things.db", "overwrite"),
        ("find shots --memory notes.png", "notes.png: not a Foveal memory"),
        ("teach shots --memory notes.png", "notes.png: not a Foveal memory"),
        ("teach shots --memory nowhere/new.db", "its folder exists"),
        ("objects list --memory shots", "a folder"),
        ("run --camera shots --memory notes.png --publish FREE", "notes.png: not a Foveal memory"),
        ("run --camera gone.avi --memory new.db --publish FREE", "gone.avi: No such file"),
        ("run --camera shots --head dynamixel:gone --memory new.db --publish FREE", "No such file"),
        ("run --camera shots --head morse:gone --memory new.db --publish FREE", "choose from: firmata"),
        ("run --camera sim --memory new.db --publish BUSY", "Address already in use"),
        ("run --camera sim --memory new.db --publish FREE --control BUSY", "pick another with --control"),
        ("run --camera sim --memory new.db --publish FREE --view TAKEN", "pick another with --view"),
        ("run --camera sim --memory new.db --publish FREE --control tcp://*:0", "add --keys"),
        ("run --camera sim --memory new.db --publish FREE --record shots", "new or empty folder"),
        ("run --camera picamera --memory new.db --publish FREE", "needs Picamera2"),
        ("run --head sim --follow cat --memory things.db --publish FREE", "No object has the label 'cat'"),
        ("calibrate head --config notes.png", "notes.png"),
        ("demo --truth truth.jsonl --publish BUSY", "Address already in use"),
        ("demo --panorama gone.jpg --publish FREE", "gone.jpg: No such file"),
    ],
)
def test_a_fault_gives_one_line_that_names_it_and_changes_nothing(agent, tmp_path, shots, command, cause):
    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    for name in ("notes.png", "notes.mp4"):
        (tmp_path / name).write_text("These are my notes.\n" * 20)
    before = files()
    with socket.create_server(("127.0.0.1", 0)) as busy:
        command = command.replace("TAKEN", f"127.0.0.1:{busy.getsockname()[1]}")
        command = (
            command.replace("--publish", " ".join([*FREE_PORTS, "--publish"]))
            .replace("FREE", ANY_PORT)
            .replace("BUSY", f"tcp://127.0.0.1:{busy.getsockname()[1]}")
        )
        result = foveal_command(*command.split(), cwd=tmp_path)
    (line,) = result.stderr.splitlines()
    assert cause in line
    assert (result.returncode, result.stdout, files()) == (1, "", before)


@pytest.mark.parametrize(
    "command", ["teach", "teach a.png --box 1,2,3", "run --head sim --camera 0", "demo --seconds nan"]
)
def test_a_wrong_call_exits_with_2(command):
    assert foveal_command(*command.split()).returncode == 2


def test_importing_foveal_and_its_commands_loads_nothing_heavy(tmp_path):
    code = "import sys, foveal, foveal.agent.cli; print({'cv2', 'numba', 'numpy', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True, cwd=tmp_path) == "set()\n"
