import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import foveal
from foveal.drivers.pictures import decode_picture, load_picture

from .staging import backdrop, labels, staged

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
    assert sql(memory, "PRAGMA user_version") == [(1,)]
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
    sql(path, "PRAGMA user_version = 2")


def damaged(path):
    path.write_bytes((DATA / "format-1.db").read_bytes()[:30000])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.write_text("my notes\n" * 100), "not a Foveal memory"),
        (lambda path: path.write_text("x"), "not a Foveal memory"),
        (lambda path: sql(path, "CREATE TABLE objects (id)"), "not a Foveal memory"),
        (newer, "format 2"),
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
