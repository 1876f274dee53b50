"""Views and what hangs on them: through splits, merges, copies and removals."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest

import foveal
from foveal.agent.memory.tables import HypothesisRow, PlacementRow, ViewRow, insert, select, update
from foveal.agent.model.objects import Part, PartLink, ViewLink
from testbed.staging import backdrop, foveal_command, learn, pose, scenes, staged


@pytest.fixture
def mixed(agent, things):
    """One label for three things, as views 1, 2 and 3."""
    for name in ("carton", "can", "mug"):
        agent.teach("stuff", things[name])
    return agent


@pytest.fixture
def scene(things):
    return staged(backdrop(), (things["carton"], (150, 220)), (things["can"], (450, 260), 0.6, 30))


def test_a_result_names_the_view_that_its_pose_refers_to(mixed, scene):
    for found in (mixed.find(scene), mixed.observe(scene, learn=False)):
        assert {one.view: round(one.rotation_deg) for one in found} == {1: 0, 2: 30}


@pytest.mark.parametrize("zoom", [1, 4])
@pytest.mark.parametrize(("centre", "rotation_deg"), [((300, 240), 0), ((300, 240), 40), ((615, 240), 0)])
def test_the_box_goes_round_the_object_itself_within_the_picture(agent, things, centre, rotation_deg, zoom):
    thing = np.pad(things["can"], ((40, 10), (70, 5), (0, 0)))  # so that its corners lie far from it
    agent.teach("can", thing)
    alpha = cv2.warpPerspective(thing[..., 3], pose(thing, np.subtract(centre, (20, 0)), 0.7, rotation_deg), (640, 480))
    picture = staged(backdrop(), (thing, np.subtract(centre, (20, 0)), 0.7, rotation_deg))
    (found,) = agent.find(cv2.resize(picture, None, fx=zoom, fy=zoom))
    assert np.divide(found.box, zoom) == pytest.approx(cv2.boundingRect((alpha > 127).view(np.uint8)), abs=2.5)


def test_views_that_are_split_off_are_another_object_and_keep_their_ids(mixed, memory, scene):
    before = mixed.observe(scene, learn=False)
    mixed.learner.take_changes()
    can = mixed.split("stuff", 2, label=" can ")
    assert (can.id, can.label, can.views, mixed.resolve("stuff").views) == (2, "can", 1, 2)
    assert [(change.change, change.id) for change in mixed.learner.take_changes()] == [("updated", 1), ("created", 2)]
    after = mixed.observe(scene, learn=False)
    assert {one.view: one.label for one in after} == {1: "stuff", 2: "can"}
    assert len({one.track for one in before + after}) == 3
    mixed.merge("stuff", "can")
    with foveal.Agent(memory, read_only=True) as reopened:
        assert [view.id for view in reopened.views("can")] == [view.id for view in mixed.views("can")] == [2, 1, 3]


@pytest.mark.parametrize(
    ("views", "label", "cause"),
    [
        ((), None, "No view"),
        ((9,), None, "no view 9; its views are 1, 2, 3"),
        (("2",), None, "no view '2'"),
        ((1, 2, 3), None, "with no view"),
        ((2,), "stuff", "already called"),
        ((2,), " ", "A label must"),
    ],
)
def test_a_split_that_makes_no_sense_changes_nothing(mixed, views, label, cause):
    with pytest.raises(foveal.FovealError, match=cause):
        mixed.split("stuff", *views, label=label)
    assert [known.views for known in mixed.objects()] == [3]


def test_the_learner_does_not_undo_a_split(agent, things):
    for _ in range(2):
        agent.teach("carton", things["carton"])
    agent.split("carton", 2)
    assert [known.label for known in learn(agent, scenes(things, ["carton"], [0] * 5))] == ["carton", "object-2"]


def test_split_on_the_command_line_and_in_a_running_agent(mixed, memory, start):
    mixed.close()
    done = foveal_command("objects", "split", "stuff", 3, "--label", "mug", "--memory", memory)
    assert [line.split()[1:4] for line in done.stdout.splitlines()] == [
        ["mug", "(taught;", "1"],
        ["stuff", "(taught;", "2"],
    ]
    _, _, control, _ = start("run", "--camera", "sim", "--no-learn", "--memory", memory)
    reply = json.loads(foveal_command("send", "split", 1, 2, "--control", control).stdout)
    assert (reply["object"]["label"], reply["object"]["views"]) == ("object-3", 1)


def test_an_import_does_not_join_objects_by_their_numbers(mixed, tmp_path, things):
    mixed.split("stuff", 2)
    with foveal.Agent(tmp_path / "other.db") as other:
        for name in ("vase", "book"):
            other.teach("things", things[name])
        other.split("things", 2)
        assert [other.copy_from(mixed, "object-2").label for _ in range(2)] == ["object-3"] * 2
        assert [known.views for known in other.objects()] == [1, 1, 1]


LINKS = (ViewLink(1, 2, "turned"), ViewLink(2, 3, "aligned", ((2.0, 0.0, 1.0), (0.0, 2.0, 0.0), (0.0, 0.0, 1.0))))
PARTS = tuple(Part(view, 0, (10.0, 20.0, 2.0, 0.5), 9, 7) for view in (1, 2, 3))
PART_LINKS = (PartLink(1, 0, 2, 0, 0.9), PartLink(2, 0, 3, 0, 0.8))


@pytest.fixture
def furnished(mixed, memory):
    """With a row in every table."""
    mixed.close()
    with closing(sqlite3.connect(memory)) as db, db:
        update(db, ViewRow, 1, width_m=0.07)
        for row in (*LINKS, *PARTS, *PART_LINKS):
            insert(db, row)
        for standing in ("provisional", "rejected"):
            owner = {"object_id": None, "hypothesis_id": insert(db, HypothesisRow(standing=standing, time=3.0))}
            insert(db, replace(next(select(db, ViewRow)), id=None, **owner))
            insert(db, PlacementRow(mark=b"mark", **owner))
    with foveal.Agent(memory) as agent:
        yield agent


def rows(memory, kind):
    with closing(sqlite3.connect(memory)) as db:
        return list(select(db, kind))


def relations(agent, which):
    model = agent.learner.knowledge.resolve(which)
    return model.summary().width_m, model.links, model.parts, model.part_links


def test_format_2_keeps_widths_links_parts_and_what_is_not_an_object(furnished, memory):
    furnished.rename("stuff", "kept")
    assert relations(furnished, "kept") == (0.07, LINKS, PARTS, PART_LINKS)
    assert [view.linked_to for view in furnished.views("kept")] == [(2,), (1, 3), (2,)]
    assert [row.standing for row in rows(memory, HypothesisRow)] == ["provisional", "rejected"]
    assert [known.views for known in furnished.objects()] == [3]


def test_a_split_cuts_only_the_links_that_cross_it_and_a_merge_carries_all_else_over(furnished, memory):
    other = furnished.split("stuff", 3)
    assert relations(furnished, "stuff") == (0.07, LINKS[:1], PARTS[:2], PART_LINKS[:1])
    assert relations(furnished, other.id) == (None, (), PARTS[2:], ())
    furnished.merge("stuff", other.id)
    assert relations(furnished, other.id) == (0.07, LINKS[:1], PARTS, PART_LINKS[:1])


def test_a_copy_has_the_links_and_parts_under_its_own_view_ids(furnished, tmp_path, things):
    with foveal.Agent(tmp_path / "other.db") as other:
        other.teach("vase", things["vase"])
        other.copy_from(furnished, "stuff")
        width_m, links, parts, part_links = relations(other, "stuff")
    assert [(link.view_id, link.other_view_id) for link in links + part_links] == [(2, 3), (3, 4)] * 2
    assert (width_m, links[1].other_from_view, parts[2]) == (
        0.07,
        LINKS[1].other_from_view,
        replace(PARTS[2], view_id=4),
    )


def test_forgetting_takes_all_that_hangs_on_a_view_or_an_object(furnished, memory):
    next_width_m = furnished.learner.knowledge.resolve("stuff").gauge.width_m(2)
    furnished.forget_views("stuff", 1)
    assert relations(furnished, "stuff") == (
        pytest.approx(next_width_m, abs=1e-6),
        LINKS[1:],
        PARTS[1:],
        PART_LINKS[1:],
    )
    furnished.forget("stuff")
    assert [rows(memory, kind) for kind in (ViewLink, Part, PartLink)] == [[]] * 3
    assert [row.hypothesis_id for kind in (ViewRow, PlacementRow) for row in rows(memory, kind)] == [1, 2] * 2
