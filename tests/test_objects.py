"""Naming, merging, forgetting and copying objects."""

import json
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import foveal
from foveal.drivers.pictures import load_picture, save_picture
from testbed.staging import backdrop, foveal_command, labels, staged

from .memories import DATA


@pytest.fixture
def scene(things):
    return staged(backdrop(), (things["can"], (150, 200)), (things["mug"], (450, 250)))


@pytest.fixture
def objects(taught, memory):
    """Runs `foveal objects` on the memory of the carton (1), the can (2) and the mug (3)."""
    taught.close()
    return lambda *arguments, memory=memory: foveal_command("objects", *arguments, "--memory", memory)


def listed(objects, **options):
    lines = map(json.loads, objects("list", "--json", **options).stdout.splitlines())
    return [(line["id"], line["label"], line["views"]) for line in lines]


def test_changes_reach_running_tracks_and_are_told(taught, scene):
    tracks = {found.label: found.track for _ in range(5) for found in taught.observe(scene, False)}
    taught.learner.take_changes()
    taught.merge("can", "carton")
    taught.forget("mug")
    taught.rename(2, "tin")
    assert [(one.id, one.label, one.track) for one in taught.observe(scene, False)] == [(1, "tin", tracks["can"])]
    told = [(change.change, change.id, change.into) for change in taught.learner.take_changes()]
    assert told == [("merged", 2, 1), ("updated", 1, None), ("removed", 3, None), ("updated", 1, None)]


def test_old_ids_resolve_after_a_restart_and_are_never_reused(taught, memory, things, scene):
    taught.merge(3, 2)
    taught.merge(2, 1)
    taught.close()
    with foveal.Agent(memory) as agent:
        assert agent.resolve(3) == agent.resolve(2) == agent.resolve("carton")
        assert labels(agent.find(scene)) == ["carton", "carton"]
        agent.forget(3)
        assert agent.teach("vase", things["vase"]).id == 4


def test_a_forgotten_picture_leaves_the_file(taught, memory):
    assert memory.read_bytes().count(b"\x89PNG") == 3
    taught.forget("can")
    assert memory.read_bytes().count(b"\x89PNG") == 2


def test_rename_merge_and_forget_by_id_or_label(objects):
    objects("rename", "2", "Rob's tin; --")
    objects("merge", "mug", "2")
    objects("forget", "carton", "1")
    assert listed(objects) == [(2, "Rob's tin; --", 2)]


def test_a_number_that_is_both_an_id_and_a_label_is_refused(objects):
    objects("rename", "mug", "1")
    assert "both an id and the label of object 3" in objects("forget", "1").stderr
    objects("forget", "#1")
    assert listed(objects) == [(2, "can", 1), (3, "1", 1)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["rename", "can", "mug"], "already called 'mug'"),
        (["rename", "can", " "], "A label must be"),
        (["merge", "can", "2"], "already the same object"),
        (["forget", "can", "spoon"], "No object has the label 'spoon'"),
        (["forget", "9"], "No object has the id 9"),
        (["export", __file__], "already exists"),
        (["import", __file__], "not a Foveal memory"),
    ],
)
def test_a_bad_request_is_named_and_changes_nothing(objects, memory, arguments, cause):
    before, result = memory.read_bytes(), objects(*arguments)
    assert (result.returncode, result.stderr.count("\n"), memory.read_bytes()) == (1, 1, before)
    assert cause in result.stderr


def test_exported_objects_are_imported_once_and_found(objects, tmp_path, scene):
    exported, other = tmp_path / "kitchen.db", shutil.copy(DATA / "format-1.db", tmp_path / "other.db")
    objects("export", exported, "mug", "can")
    for _ in range(2):
        objects("import", other, memory=exported)
    assert listed(objects, memory=exported) == [(1, "mug", 1), (2, "can", 1), (3, "café", 2), (4, "object-4", 1)]
    objects("forget", "café", memory=exported)
    with foveal.Agent(exported) as agent:
        assert labels(agent.find(scene)) == ["can", "mug"]


def test_the_sheet_shows_the_object_and_then_its_parts(objects, tmp_path):
    objects("sheet", tmp_path / "sheet.png", "can")
    plain, marked = np.hsplit(load_picture(tmp_path / "sheet.png")[30:-10, 10:-10], 2)
    assert plain.std((0, 1)).min() > 20
    assert np.mean((marked > plain // 2 + 40).any(2)) > 0.03


def test_a_view_says_where_it_came_from_and_can_be_removed(objects, memory, tmp_path, things, scene):
    save_picture(wrong := tmp_path / os.fsdecode(b"vas\xe9.png"), things["vase"])
    foveal_command("teach", wrong, "--label", "can", "--memory", memory)
    first, second = map(json.loads, objects("views", "can", "--json").stdout.splitlines())
    assert (first["id"], first["origin"], first["source"]) == (2, "taught", None)
    assert second == {
        "id": 4,
        "origin": "taught",
        "source": f"{tmp_path}/vas\ufffd.png",
        "time": second["time"],
        "linked_to": [],
    }
    assert first["time"] < second["time"] == pytest.approx(time.time(), abs=300)
    assert "has no view 1; its views are 2, 4" in objects("forget", "can", "--view", 1).stderr
    assert "no view; forget or rename the object" in objects("forget", "can", "--view", 2, "--view", 4).stderr
    objects("forget", "can", "--view", 4)
    with foveal.Agent(memory) as agent:
        assert labels(agent.find(staged(scene, (things["vase"], (300, 100))))) == ["can", "mug"]
        agent.teach("can", things["book"])
        assert [view.id for view in agent.views("can")] == [2, 5]


def test_an_export_is_whole_while_another_program_keeps_changing_the_memory(taught, memory, tmp_path, things):
    def export(name, *chosen):
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(foveal_command, "objects", "export", tmp_path / name, *chosen, "--memory", memory)
            while not running.done():
                taught.teach("can", things["vase"])
                taught.forget_views("can", taught.views("can")[0].id)
        assert running.result().stderr == ""
        with foveal.Agent(tmp_path / name) as copy:
            assert all(len(copy.pictures_of(one.id)) == one.views for one in copy.objects())
            return [(one.id, one.label) for one in copy.objects()]

    taught.forget("carton")
    assert export("all.db") == [(2, "can"), (3, "mug")]
    assert export("one.db", "can") == [(1, "can")]
