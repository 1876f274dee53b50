import cmath
import threading
from contextlib import closing

import cv2
import numpy as np
import pytest

import foveal
from foveal.agent.learning import learner, roster, scenery
from foveal.agent.learning.proposals import recurrences
from foveal.agent.learning.proposals.cliques import edge_rank, find_cliques
from foveal.agent.learning.proposals.clusters import PartClusters, Vertices
from foveal.agent.memory.memory import Memory
from foveal.agent.recognition.recogniser import Recogniser, detect_features
from foveal.core.geometry import similarity, transform_keypoints
from foveal.core.pyramid import Pyramid
from testbed.staging import SPOTS, backdrop, foveal_command, learn, scenes, side_by_side, staged


def test_the_edge_rank_is_one_for_rigid_motion_and_falls_as_published():
    turn, before = cmath.rect(1.5, 2.8), 30 + 40j
    assert edge_rank(turn, turn, before, turn * before) == pytest.approx(1)
    assert edge_rank(turn, turn, before, 3 * turn * before) == pytest.approx(0.5)
    assert edge_rank(turn, turn, before, 1j * turn * before) == pytest.approx(0.5)
    assert edge_rank(turn, 3j * turn, before, turn * before) == pytest.approx(0.25)


def test_two_things_that_move_apart_are_two_cliques():
    rng = np.random.default_rng(1)
    new = np.column_stack([rng.uniform(0, 150, (42, 2)), np.full(42, 3), rng.uniform(-3, 3, 42)]).astype(np.float32)
    moves = similarity(angle_rad=1, shift=(200, 0)), similarity(scale=1.4, angle_rad=-2, shift=(50, 300))
    old = np.vstack(
        [transform_keypoints(moves[0], new[:7]), transform_keypoints(moves[1], new[7:12]), rng.permutation(new[12:])]
    )
    first, second = find_cliques(Vertices(np.arange(42), np.zeros(42, int), new, old, np.full(42, 0.9)), 2, 4)
    assert (sorted(first.vertices.features), sorted(second.vertices.features)) == (list(range(7)), list(range(7, 12)))
    assert second.old_from_new == pytest.approx(moves[1], abs=1e-3)


def test_parts_seen_again_join_their_clusters():
    clusters = PartClusters()
    first, second = (detect_features(Pyramid(staged(backdrop(80), seed=seed)))[:200] for seed in (0, 1))
    assert len(clusters.add_scene(0, first)) == 0
    vertices = clusters.add_scene(1, second)
    assert len(clusters) < 215
    assert len(set(vertices.features[np.linalg.norm(vertices.new - vertices.old, axis=1) < 2])) > 180
    clusters.forget_scene(0)
    assert set(clusters.add_scene(2, first).scenes) == {1}


@pytest.mark.parametrize("pans_deg", [[0] * 5, [0, 70, 140, 210, 280]], ids=["fixed camera", "moving camera"])
def test_things_that_move_become_objects_of_their_own(agent, things, pans_deg):
    known = learn(agent, scenes(things, ["carton", "mug"], pans_deg))
    assert [(one.label, one.origin) for one in known] == [("object-1", "learned"), ("object-2", "learned")]
    ids = set()
    for name in ("carton", "mug"):
        (found,) = agent.find(staged(backdrop(30, seed=1), (things[name], (300, 250), 0.7, -35)))
        assert found.center == pytest.approx((300, 250), abs=18)
        assert np.linalg.norm(np.diff(found.corners, axis=0), axis=1).max() == pytest.approx(
            0.7 * max(things[name].shape), rel=0.25
        )
        ids.add(found.id)
    assert ids == {1, 2}


def test_a_thing_learned_from_large_pictures_is_measured_in_their_pixels(agent, things):
    pictures = [cv2.resize(scene, (3200, 2400)) for scene in scenes(things, ["carton"], [0] * 5)]
    learn(agent, pictures)
    assert min(abs(agent.find(picture)[0].scale - 1) for picture in pictures) < 0.03


def test_objects_in_unordered_photos_come_from_cliques(agent, things, monkeypatch):
    monkeypatch.setattr(recurrences, "find_cliques", lambda *_: [])
    assert learn(agent, scenes(things, ["carton"], [0, 70, 140, 210, 280])) == []


def test_many_pictures_of_one_placement_are_not_enough_and_one_move_is(agent, things):
    first, second = scenes(things, ["carton"], [0, 0])
    assert learn(agent, [staged(scene, seed=n) for n, scene in enumerate([backdrop(), first] * 4)]) == []
    assert len(learn(agent, [second])) == 1


def test_two_rooms_are_not_enough_since_each_may_have_its_own(agent, things):
    pictures = scenes(things, ["carton"], [0, 140])
    assert learn(agent, [staged(scene, seed=n) for n, scene in enumerate(pictures * 6)]) == []


def test_a_thing_moved_on_one_day_and_again_on_the_next_is_learned(memory, things):
    monday, tuesday = ([backdrop(), picture] for picture in scenes(things, ["carton"], [0, 0]))
    for day, objects in ((monday, 0), (monday, 0), (tuesday, 1)):
        with foveal.Agent(memory) as agent:
            assert len(learn(agent, day)) == objects
        with closing(Memory(memory)) as opened:
            assert len(opened.unconfirmed) == 1 - objects


def test_candidates_are_kept_as_cut_outs_within_a_bound_and_are_not_exported(agent, things, memory, monkeypatch):
    monkeypatch.setattr(roster, "MAX_PROVISIONAL", 2)
    pictures = [staged(backdrop(), (things[name], spot)) for name, spot in zip(things, SPOTS, strict=False)]
    assert learn(agent, [backdrop(), *pictures]) == []
    foveal_command("objects", "export", memory.with_name("export.db"), "--memory", memory, check=True)
    with closing(Memory(memory, read_only=True)) as own, closing(Memory(memory.with_name("export.db"))) as exported:
        cutouts = [stored.exemplar.cutout for one in own.unconfirmed.values() for stored in one.views]
        assert (len(cutouts), exported.unconfirmed) == (2, {})
    assert all(max(cutout.shape) < 200 and (cutout[..., 3] == 0).any() for cutout in cutouts)


@pytest.mark.parametrize(("verb", "objects"), [("reject", 1), ("forget", 2)])
def test_a_rejected_thing_is_not_learned_again_and_a_forgotten_one_is(memory, things, verb, objects):
    with foveal.Agent(memory) as agent:
        learn(agent, scenes(things, ["carton"], [0] * 3))
    assert "object-1" in foveal_command("objects", verb, 1, "--memory", memory).stdout
    with foveal.Agent(memory) as agent:
        assert len(learn(agent, pictures := scenes(things, ["carton", "mug"], [0] * 6))) == objects
        assert len(agent.find(pictures[0])) == objects


def test_an_object_keeps_its_parts_and_their_ranked_links_and_they_weigh_its_votes(memory, things):
    carton, scuffed = things["carton"], things["carton"].copy()
    scuffed[: len(carton) // 3, :, :3] = cv2.blur(scuffed[: len(carton) // 3, :, :3], (41, 41))
    with foveal.Agent(memory) as agent:
        learn(agent, scenes(things, ["carton"], [0] * 2) + scenes({"it": scuffed}, ["it"], [0] * 6)[2:])
    with foveal.Agent(memory) as agent:
        knowledge = agent.learner.knowledge
    (model,), pyramid = knowledge.models.values(), Pyramid(staged(backdrop(30), (carton, (300, 250))))
    assert max(part.times_found for part in model.parts) == max(part.times_expected for part in model.parts) >= 3
    ranks = [link.rank for link in model.part_links]
    assert 0 < min(ranks) < 0.6 and 0.9 < max(ranks) <= 1
    plain = Recogniser(model.views, [model.id] * len(model.views))
    weighed, even = (
        one.propose(pyramid, detect_features(pyramid)).votes.max() for one in (knowledge.recogniser, plain)
    )
    assert weighed > 1.05 * even


def test_a_taught_thing_is_counted_but_not_learned_again(agent, things):
    taught = agent.teach("carton", things["carton"])
    (known,) = learn(agent, scenes(things, ["carton"], [0] * 5))
    assert (known.label, known.views, known.parts, known.sightings) == ("carton", 1, taught.parts, 5)


def test_observing_learns_and_closing_saves(memory, things):
    with foveal.Agent(memory) as agent:
        buffer = np.empty((480, 640, 3), np.uint8)  # reused, as a capture loop may
        for scene in scenes(things, ["can"], [0] * 5):
            for _ in range(3):
                buffer[:] = scene
                agent.observe(buffer)
    with foveal.Agent(memory) as agent:
        assert len(agent.objects()) == len(agent.find(scene)) == 1


def test_observing_without_learning_learns_nothing(agent, things):
    for scene in scenes(things, ["can"], [0] * 5):
        agent.observe(scene, learn=False)
    assert learn(agent, []) == []


def test_perception_does_not_wait_for_the_learner(taught, things, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(learner.Learner, "learn", lambda *_: iter([release.wait(60)]))
    pictures = scenes(things, ["can"], [0, 90])
    found = [taught.observe(pictures[n % 2]) for n in range(60)]
    assert taught.health()["queued_scenes"] == 48
    release.set()
    assert all(found)


def test_a_failing_learner_shows_in_health_and_at_flush(agent, monkeypatch):
    monkeypatch.setattr(learner.Learner, "learn", lambda *_: 1 / 0)
    for _ in range(3):
        agent.learn(backdrop())
    assert "ZeroDivisionError" in agent.health()["learner"]
    with pytest.raises(ZeroDivisionError):
        agent.flush()


def test_two_copies_of_a_thing_are_one_object(agent, things):
    pictures = scenes(things, ["can", "can"], [0] * 5)
    assert len(learn(agent, pictures)) == 1
    assert [found.id for found in agent.find(pictures[0])] == [1, 1]


def test_things_that_always_moved_together_become_two_when_they_part(agent, things):
    joined = {"pair": cv2.resize(side_by_side(things["carton"], things["can"]), None, fx=0.8, fy=0.8)}
    assert len(learn(agent, scenes(joined, ["pair"], [0] * 5))) == 1
    assert len(learn(agent, scenes(things, ["carton", "can"], [0] * 4)[::-1])) == 2
    ids = set()
    for name in ("carton", "can"):
        (found,) = agent.find(staged(backdrop(30, seed=1), (things[name], (300, 250), 0.6, -35)))
        assert found.center == pytest.approx((300, 250), abs=15)
        ids.add(found.id)
    assert len(ids) == 2 and agent.resolve(1).id in ids


def test_a_duplicate_merges_into_the_named_object_which_stays_as_it_was(agent, things):
    learn(agent, scenes(things, ["carton"], [0] * 4))
    taught = agent.teach("carton", things["carton"])
    pixels = agent.pictures_of("carton")[0][0].cutout
    (known,) = learn(agent, scenes(things, ["mug", "carton"], [90, 160, 230]))[:1]
    assert (known.id, known.label, known.views) == (taught.id, "carton", 1)
    assert agent.resolve(1) == known
    assert np.array_equal(agent.pictures_of("carton")[0][0].cutout, pixels)
    assert [(c.id, c.into) for c in agent.learner.take_changes() if c.change == "merged"] == [(1, taught.id)]


def test_only_unnamed_objects_are_evicted(agent, things, monkeypatch):
    monkeypatch.setattr(roster, "MAX_UNNAMED", 1)
    monkeypatch.setattr(scenery, "MAX_SCENES", 6)
    learn(agent, scenes(things, ["carton"], [0] * 5))
    agent.rename(1, "mine")
    known = learn(agent, scenes(things, ["can"], [0] * 5) + scenes(things, ["mug"], [0] * 5))
    assert [one.label for one in known] == ["mine", "object-3"]


def test_the_learner_keeps_only_its_newest_scenes(memory, things, monkeypatch):
    monkeypatch.setattr(scenery, "MAX_SCENES", 3)
    with closing(Memory(memory)) as opened:
        opened.become_writer()
        own = learner.Learner(opened)
        for picture in scenes(things, ["can"], [0] * 5):
            list(own.learn(picture))
    assert [scene.number for scene in own.scenes] == [2, 3, 4]


def test_a_new_camera_does_not_wait_for_a_busy_learner(taught, things, monkeypatch, any_pace):
    any_pace.undo()
    release, waits, picture = threading.Event(), [], staged(backdrop(), (things["can"], (300, 200)))
    monkeypatch.setattr(learner.Learner, "learn", lambda *_: iter([waits.append(release.wait(20))]))
    taught.observe(backdrop())
    assert len(taught.stream("new").observe(picture, learn=False)) == 1
    release.set()
    taught.flush()
    taught.stream("new").observe(picture, learn=False)
    assert waits == [True] and [one.source for one in taught.where()] == ["new"]


def test_a_scene_that_finds_the_queue_full_is_offered_once_there_is_room(agent, monkeypatch):
    release, learned = threading.Event(), []
    monkeypatch.setattr(
        learner.Learner, "learn", lambda _, picture, *__: iter([release.wait(60), learned.append(picture)])
    )
    for n in range(60):
        agent.observe(backdrop(90 * (n % 2)))
    for _ in range(20):
        agent.observe(last := backdrop(200))
    release.set()
    agent.flush()
    agent.observe(last)
    agent.flush()
    assert len(learned) == 49 and np.array_equal(learned[-1], last)


@pytest.mark.parametrize(
    ("runs", "sightings"),
    [([[0]] * 4, 1), ([[0], [1], [2], [3]], 4), ([[0, 1, 2]] * 2, 3), ([[0], [4]], 2)],
    ids=["one picture", "other spots", "one folder", "the same spot of another room"],
)
def test_sightings_count_placements_and_not_restarts(memory, things, runs, sightings):
    pictures = scenes(things, ["carton"], [0] * 4) + scenes(things, ["carton"], [140])
    with foveal.Agent(memory) as agent:
        agent.teach("carton", things["carton"])
    for seed, run in enumerate(runs):
        with foveal.Agent(memory) as agent:
            (known,) = learn(
                agent, [staged(cv2.convertScaleAbs(pictures[n], alpha=1 - seed / 10), seed=seed) for n in run]
            )
    assert known.sightings == sightings


def test_what_was_learned_is_not_counted_again_from_the_same_pictures(memory, things):
    for _ in range(2):
        with foveal.Agent(memory) as agent:
            (known,) = learn(agent, scenes(things, ["carton"], [0] * 5))
        assert known.sightings == 5
