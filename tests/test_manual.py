"""Runs the commands and examples of the README and the manual, as they are printed."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import foveal
from foveal.drivers.pictures import save_picture
from testbed.staging import FREE_PORTS, backdrop, foveal_command, scenes, staged, write_video

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    """The words after `foveal`, with the simulated camera for the webcam. `.ci/installs` tries the pip commands."""
    lines = (part for block in blocks(page, "sh") for line in block.splitlines() for part in line.split("&&"))
    every = (shlex.split(line.replace("--camera 0", "--camera sim"), comments=True) for line in lines)
    return [words[1:] for words in every if words[:1] == ["foveal"]]


@pytest.fixture
def users_files(tmp_path, things, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos").mkdir()
    kitchen = staged(backdrop(), (things["mug"], (300, 200)))
    for name, picture in {"mug.png": things["mug"], "kitchen.jpg": kitchen, "photos/kitchen.jpg": kitchen}.items():
        save_picture(tmp_path / name, picture)
    write_video(
        tmp_path / "desk.avi", [scene for scene in scenes(things, ["carton"], [0] * 5) for _ in range(5)]
    ).rename("desk.mp4")
    write_video(tmp_path / "turn.avi", [kitchen] * 3).rename("turn.mp4")


def test_the_readmes_commands(users_files):
    printed = {}
    for words in commands("README.md"):
        done = foveal_command(*words, *[*FREE_PORTS, "--fast", "--seconds", 2] * (words[0] in ("demo", "run")))
        assert done.returncode == 0, done.stderr
        printed[words[0]] = done.stdout
    assert list(printed) == ["demo", "teach", "learn", "objects", "find", "run", "where"]
    assert "of the room's 6 things" in printed["demo"] and "object-2  (learned" in printed["learn"]
    assert re.search("kitchen.jpg: mug .* at 300,200", printed["find"])
    assert Path("objects.png").exists() and Path("outlined/kitchen.jpg").exists()


def test_the_first_hour(users_files, start):
    run, watch, send, *afterwards = commands("docs/first-hour.md")
    foveal_command("teach", "mug.png")  # in place of the box drawn on the page
    agent, events, control, _ = start(*run)
    assert '"label": "mug"' in foveal_command(*send, "--control", control).stdout
    assert "frames/s, 1 object known" in foveal_command(*watch, events).stdout
    agent.terminate()
    assert agent.wait(30) == 0
    listed, found, exported = (foveal_command(*words).stdout for words in afterwards)
    assert "mug" in listed and "kitchen.jpg: mug" in found
    assert re.fullmatch(f"Wrote {len(listed.splitlines())} objects? to backup.db\n", exported)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_first_python_example(users_files, page):
    assert "mug" in subprocess.check_output([sys.executable, "-c", blocks(page, "python")[0]], text=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere_and_every_flag_exists(page):
    from foveal.agent.cli.group import commands as group

    for target, heading in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists()
        assert (
            not heading
            or f"# {heading.replace('-', ' ')}\n" in (page.parent / target).read_text(encoding="utf-8").lower()
        )
    for words in commands(page):
        command = group
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context(command.name, words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_file_of_code_that_is_named_exists(page):
    named = re.findall(
        r"`((?:agent|core|drivers|sim|tests|testbed|benchmarks)/[\w/.-]*)`", page.read_text(encoding="utf-8")
    )
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_examples_of_streams(taught, things):
    left, right = (staged(backdrop(size=size), (things["mug"], (300, 200))) for size in ((640, 480), (800, 450)))
    names = {"foveal": foveal, "agent": taught, "left_frames": [left] * 2, "right_frames": [right] * 2, "picture": left}
    for block in blocks("docs/python.md", "python")[1:3]:
        exec(block, names)
    assert [found.label for found in names["percept"].recognitions] == ["mug"]
    assert names["percept"].recognitions[0].bearing.degrees_from(foveal.Bearing(12, -3.5)) < 5
