"""The index, and a memory that is too large to be read whole."""

import sqlite3
import threading
from contextlib import closing
from copy import deepcopy

import cv2
import numpy as np
import pytest

import foveal
from foveal.agent.memory import bodies, database
from foveal.agent.recognition import library
from foveal.agent.recognition.descriptors import unit_rows
from foveal.agent.recognition.index import DescriptorIndex, filed
from foveal.agent.recognition.solids import gallery
from testbed.staging import backdrop, labels, staged


@pytest.fixture
def scene(things):
    return staged(backdrop(), (things["can"], (180, 240)), (things["carton"], (450, 240)))


@pytest.fixture
def large(taught, memory, monkeypatch):
    """A reader that takes the memory for a large one."""
    monkeypatch.setattr(database, "_LARGE_BYTES", 0)
    monkeypatch.setattr(gallery, "_MOST_COMPARED", 1)
    bodies._read.cache_clear()
    with foveal.Agent(memory, read_only=True) as reader:
        yield reader


@pytest.mark.parametrize("count", [300, 60_000])
def test_the_index_finds_what_is_nearly_the_same_and_extras_only_on_request(count):
    rng = np.random.default_rng(0)
    stored = unit_rows(rng.standard_normal((count, 64), np.float32))
    index = DescriptorIndex([filed(stored[:100]), filed(stored[100:])], np.arange(count) % 2 == 1)
    asked = unit_rows(stored[:200] + 0.02 * rng.standard_normal((200, 64), np.float32))
    likeness, rows = index.nearest(asked, 2, with_extra=True)
    assert np.mean(rows[:, 0] == np.arange(200)) > 0.95 and np.median(likeness[:, 0]) == pytest.approx(0.987, abs=0.01)
    rows = index.nearest(asked, 2)[1]
    assert (rows[rows >= 0] % 2 == 0).all()


def test_a_large_memory_reads_bodies_only_as_needed_and_finds_the_same(networks, taught, scene, request):
    wanted, large = taught.find(scene), request.getfixturevalue("large")
    assert large.objects() == taught.objects() and bodies._read.cache_info().misses == 0
    found = large.find(scene)
    assert [(one.label, one.corners) for one in found] == [(one.label, one.corners) for one in wanted] != []


def test_what_another_program_forgets_meanwhile_is_no_longer_found(taught, large, scene):
    taught.forget("can")
    assert labels(large.find(scene)) == ["carton"]


def test_a_damaged_body_is_rebuilt_from_its_pixels(large, memory, scene):
    with closing(sqlite3.connect(memory)) as db, db:
        db.execute("UPDATE views SET features = zeroblob(length(features))")
    assert labels(large.find(scene)) == ["can", "carton"]


def test_its_views_travel_whole_to_a_worker_that_lacks_the_file(large, memory):
    sent = deepcopy(large.learner.knowledge.resolve("can").views[0])  # as Dask would take it apart
    memory.unlink()
    assert len(sent.template.cells) > 100


def test_perception_lays_out_no_index_after_teaching_nor_for_a_grey_camera(taught, things, scene, monkeypatch):
    taught.observe(scene, learn=False)
    threads, lay_out = [], library.IndexedParts
    monkeypatch.setattr(
        library,
        "IndexedParts",
        lambda views: threads.append((len(views), threading.current_thread().name)) or lay_out(views),
    )
    taught.teach("book", things["book"])
    grey = cv2.cvtColor(staged(backdrop(), (things["book"], (300, 240))), cv2.COLOR_BGR2GRAY)
    assert labels(taught.stream().observe(grey, learn=False)) == ["book"]
    assert [name for views, name in threads if views > 1] == ["foveal-learner_0"]
