import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

import foveal
from foveal.agent.memory.memory import Memory
from foveal.agent.memory.store import Store
from foveal.drivers.pictures import decode_picture, load_picture
from testbed.staging import backdrop, labels, staged

DATA = Path(__file__).parent / "data"


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


@pytest.fixture
def scene(things):
    return staged(backdrop(), (things["can"], (300, 200)))


def test_a_copy_of_the_open_file_is_a_whole_backup(taught, memory, scene, tmp_path):
    with foveal.Agent(shutil.copy(memory, tmp_path / "backup #1?.db")) as backup:
        assert backup.objects() == taught.objects()
        assert backup.find(scene) == taught.find(scene) != []


def test_it_keeps_the_pixels_the_mask_and_its_format_version(taught, memory, things):
    assert sql(memory, "PRAGMA user_version") == [(2,)]
    kept = decode_picture(sql(memory, "SELECT cutout FROM views")[0][0])
    assert np.array_equal(kept[kept[..., 3] > 127], things["carton"][things["carton"][..., 3] > 127])


@pytest.mark.parametrize(
    "spoil", ["feature_version = 'other', features = x''", "features = zeroblob(length(features))"]
)
def test_features_are_rebuilt_from_the_pixels(taught, memory, scene, things, spoil):
    expected = taught.find(scene)
    taught.close()
    sql(memory, f"UPDATE views SET {spoil}")
    before = memory.read_bytes()
    with foveal.Agent(memory) as agent:
        assert agent.find(scene) == expected
        assert memory.read_bytes() == before
        agent.teach("vase", things["vase"])
    assert sql(memory, "SELECT DISTINCT substr(features, 2, 5) FROM views") == [(b"NUMPY",)]


def test_a_memory_of_format_1_opens_whole(memory):
    with foveal.Agent(shutil.copy(DATA / "format-1.db", memory)) as agent:
        known = [(one.id, one.label, one.origin, one.views, one.sightings) for one in agent.objects()]
        assert known == [(1, "café", "taught", 2, 0), (2, "object-2", "learned", 1, 4)]
        assert agent.resolve(3).label == "café"
        assert labels(agent.find(load_picture(DATA / "format-1.jpg"))) == ["café", "café", "object-2"]


def test_a_second_writer_is_refused_but_may_read(taught, memory, scene, things):
    with foveal.Agent(memory) as second:
        assert labels(second.find(scene)) == ["can"]
        with pytest.raises(foveal.FovealError, match="another Foveal program"):
            second.teach("vase", things["vase"])


def test_a_late_writer_builds_on_what_others_wrote(agent, memory, things):
    with foveal.Agent(memory) as other:
        other.teach("can", things["can"])
    assert agent.teach("can", things["mug"]).views == 2


def test_a_full_disk_loses_nothing(taught, memory, scene, things):
    taught._learner._memory._store._db.execute("PRAGMA max_page_count = 1")
    with pytest.raises(foveal.FovealError, match="full"):
        taught.teach("vase", things["vase"])
    assert labels(taught.find(scene)) == ["can"]
    assert len(taught.objects()) == len(sql(memory, "SELECT * FROM objects")) == 3


def newer(path):
    foveal.Agent(path).close()
    sql(path, "PRAGMA user_version = 3")


def damaged(path):
    path.write_bytes((DATA / "format-1.db").read_bytes()[:30000])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.write_text("my notes\n" * 100), "not a Foveal memory"),
        (lambda path: path.write_text("x"), "not a Foveal memory"),
        (lambda path: sql(path, "CREATE TABLE objects (id)"), "not a Foveal memory"),
        (newer, "format 3"),
        (damaged, "damaged"),
    ],
)
def test_a_file_that_is_not_ours_to_read_is_named_and_left_alone(memory, make, cause):
    make(memory)
    before = memory.read_bytes()
    with pytest.raises(foveal.FovealError, match=cause):
        foveal.Agent(memory)
    assert (list(memory.parent.iterdir()), memory.read_bytes()) == ([memory], before)


def test_a_memory_at_its_limit_refuses_new_objects_but_not_new_views(taught, things, monkeypatch):
    monkeypatch.setattr("foveal.agent.memory.memory.MAX_OBJECTS", 3)
    with pytest.raises(foveal.FovealError, match="at most 3 objects"):
        taught.teach("vase", things["vase"])
    assert taught.teach("can", things["vase"]).views == 2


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


@pytest.mark.parametrize("restore", [shutil.copyfile, shutil.copy2, os.replace])
def test_a_backup_put_in_the_place_of_an_open_memory_is_taken_up(taught, memory, tmp_path, things, scene, restore):
    with foveal.Agent(tmp_path / "backup.db") as backup:
        backup.teach("book", things["book"])
    taught.observe(scene, learn=False)
    restore(tmp_path / "backup.db", memory)
    taught.teach("mug", things["vase"])
    assert taught.observe(scene, learn=False) == []
    with foveal.Agent(memory) as reopened:
        assert [(one.id, one.label, one.views) for one in reopened.objects()] == [(1, "book", 1), (2, "mug", 1)]
        assert reopened.objects() == taught.objects()


@pytest.mark.parametrize("content", [b"", b"my notes\n" * 100, (DATA / "format-1.db").read_bytes()[:30000]], ids=len)
def test_nothing_is_written_into_a_backup_that_is_still_being_copied(taught, memory, things, content):
    memory.write_bytes(content)
    with pytest.raises(foveal.FovealError, match=r"emptied|not a Foveal memory|damaged"):
        taught.teach("vase", things["vase"])
    assert memory.read_bytes() == content
    shutil.copyfile(DATA / "format-1.db", memory)
    assert taught.teach("vase", things["vase"]).id == 4


def test_a_view_cannot_be_stored_without_its_object(taught, memory):
    pictures = taught.pictures_of("can")
    taught.close()
    with closing(Store(memory)) as store:
        store.load()
        store.become_writer()
        with pytest.raises(foveal.FovealError, match="FOREIGN KEY"), store.writing():
            store.add_views(77, pictures)


def test_a_split_that_fails_half_way_leaves_the_object_whole(taught, memory, monkeypatch):
    halves, before = (taught.pictures_of("can"), taught.pictures_of("mug")), taught.objects()
    taught.close()
    with closing(Memory(memory)) as kept:
        kept.become_writer()
        monkeypatch.setattr(Store, "add_views", Mock(side_effect=[(9,), OSError("No space left")]))
        with pytest.raises(foveal.FovealError, match="No space"):
            kept.split(1, *halves)
        assert len(kept.knowledge.models) == 3
    with foveal.Agent(memory) as agent:
        assert agent.objects() == before


def test_a_face_that_format_1_gained_by_turning_is_told_from_a_taught_box(memory):
    shutil.copy(DATA / "format-1.db", memory)
    for view, matrix in ((1, "[[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]]"), (3, "[[1, 0, 7], [0, 1, 9], [0, 0, 1]]")):
        row = f"(SELECT id FROM views WHERE object_id = 1 ORDER BY id {'DESC' * (view > 1)})"
        sql(memory, f"UPDATE views SET outlined = 0, object_from_cutout = '{matrix}' WHERE id = {row}")
    with foveal.Agent(memory) as agent:
        agent.rename(2, "mine")
        assert [view.origin for key in (1, 2) for view in agent.views(key)] == ["taught", "turned", None]
