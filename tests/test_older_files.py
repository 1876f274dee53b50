"""What users stored with 0.2.0. The files in tests/data were written by that release."""

import json
import multiprocessing
import os
import shutil
import signal
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

import foveal
from foveal.agent.cli.session import Options, open_session
from foveal.agent.cli.settings import Settings
from foveal.agent.cli.terminal import Skipped
from foveal.calibration.files import read_camera, read_head
from foveal.drivers.pictures import load_picture
from testbed.staging import ANY_PORT, labels

from .memories import DATA, on_every_connection, sql


def test_a_memory_of_format_1_opens_whole(memory):
    with foveal.Agent(shutil.copy(DATA / "format-1.db", memory)) as agent:
        known = [(one.id, one.label, one.origin, one.views, one.sightings) for one in agent.objects()]
        assert known == [(1, "café", "taught", 2, 0), (2, "object-2", "learned", 1, 4)]
        assert agent.resolve(3).label == "café"
        assert labels(agent.find(load_picture(DATA / "format-1.jpg"))) == ["café", "café", "object-2"]


def test_format_1_is_upgraded_whole_and_made_private_by_its_first_change(memory, things):
    shutil.copy(DATA / "format-1.db", memory).chmod(0o644)
    with foveal.Agent(memory) as agent:
        before = [source.cutout for key in (1, 2) for source, _ in agent.pictures_of(key)], agent.views(1)
        assert memory.read_bytes() == (DATA / "format-1.db").read_bytes()
        assert agent.teach("vase", things["vase"]).id == 4
    assert (sql(memory, "PRAGMA user_version"), memory.stat().st_mode & 0o777) == ([(2,)], 0o600)
    with foveal.Agent(memory) as agent:
        after = [source.cutout for key in (1, 2) for source, _ in agent.pictures_of(key)]
        assert all(np.array_equal(*pair) for pair in zip(before[0], after, strict=True))
        assert (agent.views(3), agent.resolve(2).sightings) == (before[1], 4)
        assert labels(agent.find(DATA / "format-1.jpg")) == ["café", "café", "object-2"]


def test_a_change_that_fails_leaves_format_1_as_it_was(memory, things, monkeypatch):
    monkeypatch.setattr("foveal.agent.memory.memory.MAX_OBJECTS", 2)
    with foveal.Agent(shutil.copy(DATA / "format-1.db", memory)) as agent:
        with pytest.raises(foveal.FovealError, match="at most 2"):
            agent.teach("vase", things["vase"])
        assert sql(memory, "PRAGMA user_version") == [(1,)]
        assert agent.teach("café", things["vase"]).views == 3


def test_a_side_that_format_1_gained_by_turning_is_told_from_a_taught_box(memory):
    shutil.copy(DATA / "format-1.db", memory)
    for view, matrix in ((1, "[[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]]"), (3, "[[1, 0, 7], [0, 1, 9], [0, 0, 1]]")):
        row = f"(SELECT id FROM views WHERE object_id = 1 ORDER BY id {'DESC' * (view > 1)})"
        sql(memory, f"UPDATE views SET outlined = 0, object_from_cutout = '{matrix}' WHERE id = {row}")
    with foveal.Agent(memory) as agent:
        agent.rename(2, "mine")
        assert [view.origin for key in (1, 2) for view in agent.views(key)] == ["taught", "turned", None]


def contents(memory):
    with foveal.Agent(memory, read_only=True) as agent:
        return [
            (known, agent.views(known.id), [exemplar.cutout.tobytes() for exemplar, _ in agent.pictures_of(known.id)])
            for known in agent.objects()
        ]


def test_format_1_opens_read_only_and_is_left_as_it_is(memory):
    shutil.copy(DATA / "format-1.db", memory).chmod(0o444)
    with foveal.Agent(memory, read_only=True) as agent:
        found = agent.find(DATA / "format-1.jpg")
        assert {one.view for one in found} == {view.id for key in (1, 2) for view in agent.views(key)}
        assert all(len(view.grey_parts) for key in (1, 2) for _, view in agent.pictures_of(key))
    assert list(memory.parent.iterdir()) == [memory] and memory.read_bytes() == (DATA / "format-1.db").read_bytes()


def rename_until_killed(memory, statement):
    """In a child. It dies as SQLite begins that statement, with every page so far already forced into the file."""

    def prepare(db):
        db.execute("PRAGMA cache_size = 1")
        db.set_trace_callback(lambda text: text.strip().startswith(statement) and os.kill(os.getpid(), signal.SIGKILL))

    on_every_connection(pytest.MonkeyPatch(), prepare)
    foveal.Agent(memory).rename(2, "mine")


@pytest.mark.parametrize(
    "statement", ["CREATE TABLE identity", "DROP TABLE old_views", "DROP TABLE old_objects", "UPDATE objects SET"]
)
def test_a_migration_that_is_killed_half_way_leaves_format_1_whole_and_can_be_done_again(memory, statement):
    original = shutil.copy(DATA / "format-1.db", memory).read_bytes()
    before = contents(memory)
    child = multiprocessing.get_context("fork").Process(target=rename_until_killed, args=[memory, statement])
    child.start()
    child.join(120)
    assert child.exitcode == -signal.SIGKILL and Path(f"{memory}-journal").exists()
    assert statement.startswith("CREATE") or memory.read_bytes() != original
    assert contents(memory) == before and sql(memory, "PRAGMA user_version") == [(1,)]
    with foveal.Agent(memory) as agent:
        agent.rename(1, "café")
    assert contents(memory) == before and sql(memory, "PRAGMA user_version") == [(2,)]


def test_a_migrated_memory_has_the_schema_of_a_new_one_and_reuses_no_id(agent, memory, tmp_path, things):
    old = shutil.copy(DATA / "format-1.db", tmp_path / "old.db")
    sql(old, "UPDATE sqlite_sequence SET seq = 9 WHERE name = 'objects'")
    with foveal.Agent(old) as migrated:
        assert migrated.teach("vase", things["vase"]).id == 10
    schema = "SELECT name, sql FROM sqlite_master ORDER BY name"
    assert sql(old, schema) == sql(memory, schema) and sql(old, "PRAGMA foreign_key_check") == []


def test_a_recording_replays_to_the_results_that_it_had():
    """`recording-1.jsonl` is what that release published as it recorded."""
    recording = DATA / "recording-1"
    before, heard = {path: path.read_bytes() for path in recording.iterdir()}, []
    settings = Settings().overridden(source=str(recording), publish=ANY_PORT, control=ANY_PORT)
    with open_session(settings, Options(fast=True, no_view=True), Skipped()) as session:
        session.run(None, lambda topic, body: topic == "recognitions" and heard.append(body))
    then = [json.loads(line) for line in (DATA / "recording-1.jsonl").read_text().splitlines()]
    assert [(record.time, asdict(record.head)) for record in heard] == [(old["time"], old["head"]) for old in then]
    for record, old in zip(heard, then, strict=True):
        assert {one.label: pytest.approx(one.center, abs=1) for one in record.objects} == {
            one["label"]: one["center"] for one in old["objects"]
        }
    assert any(old["objects"] for old in then) and before == {path: path.read_bytes() for path in recording.iterdir()}


def test_calibrations_open_with_their_values():
    lens, head = read_camera(DATA / "camera-1.yaml"), read_head(DATA / "head-1.json")
    assert (lens.size_wh, lens.distortion) == ((640, 480), (-0.2, 0.05, 0.002, -0.001, 0))
    assert (lens.field_of_view_deg, *lens.off_centre) == pytest.approx((70, 0.02, -0.01))
    assert (head.lens.roll_deg, head.mounting.gains, head.lag_s) == (3, (-1.1, 0.9), 0.12)
