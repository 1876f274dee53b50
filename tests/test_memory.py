import os
import shutil
from contextlib import closing
from unittest.mock import Mock

import numpy as np
import pytest

import foveal
from foveal.agent.memory.memory import Memory
from foveal.agent.memory.store import Store, Writer
from foveal.drivers.pictures import decode_picture
from testbed.staging import backdrop, labels, staged

from .memories import DATA, on_every_connection, sql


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
    features = sql(memory, "SELECT features FROM views")
    sql(memory, f"UPDATE views SET {spoil}")
    before = memory.read_bytes()
    with foveal.Agent(memory) as agent:
        assert agent.find(scene) == expected
        assert memory.read_bytes() == before
        agent.teach("vase", things["vase"])
    assert sql(memory, "SELECT features FROM views")[:3] == features


def test_a_second_writer_is_refused_but_may_read(taught, memory, scene, things):
    with foveal.Agent(memory) as second:
        assert labels(second.find(scene)) == ["can"]
        with pytest.raises(foveal.FovealError, match="another Foveal program"):
            second.teach("vase", things["vase"])


def test_a_late_writer_builds_on_what_others_wrote(agent, memory, things):
    with foveal.Agent(memory) as other:
        other.teach("can", things["can"])
    assert agent.teach("can", things["mug"]).views == 2


def test_a_full_disk_loses_nothing(taught, memory, scene, things, monkeypatch):
    taught.close()
    on_every_connection(monkeypatch, lambda db: db.execute("PRAGMA max_page_count = 1"))
    with foveal.Agent(memory) as agent:
        with pytest.raises(foveal.FovealError, match="full"):
            agent.teach("vase", things["vase"])
        assert labels(agent.find(scene)) == ["can"]
        assert len(agent.objects()) == len(sql(memory, "SELECT * FROM objects")) == 3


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
    stored = taught.pictures_of("can")
    taught.close()
    store = Store(memory)
    with closing(store.database):
        store.load()
        store.database.become_writer()
        with pytest.raises(foveal.FovealError, match="FOREIGN KEY"), store.writing() as writer:
            writer.add_views(77, stored)


def test_a_change_of_views_that_fails_half_way_leaves_the_object_whole(taught, memory, monkeypatch):
    other, before = taught.pictures_of("can"), taught.objects()
    taught.close()
    with closing(Memory(memory)) as kept:
        kept.become_writer()
        monkeypatch.setattr(Writer, "delete_views", Mock(side_effect=OSError("No space left")))
        with pytest.raises(foveal.FovealError, match="No space"):
            kept.revise_views(1, views := kept.knowledge.models[1].views, other, views[0], "aligned")
        assert kept.knowledge.models[1].views == views
    with foveal.Agent(memory) as agent:
        assert agent.objects() == before
