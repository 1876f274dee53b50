import dataclasses
import unicodedata

import cv2
import numpy as np
import pytest

import foveal
from foveal import FovealError
from foveal.agent.model.views import Exemplar
from foveal.agent.recognition.detections import compete, detection_at
from foveal.agent.recognition.recogniser import detect_features
from foveal.agent.recognition.view_building import bare_view
from foveal.core.geometry import box_corners, paste, similarity, size_wh, transform_points
from foveal.core.pyramid import Pyramid
from foveal.sim.things import draw_thing
from foveal.sim.world import build_world
from testbed.staging import backdrop, cover, labels, pose, staged


@pytest.mark.parametrize(("scale", "rotation_deg"), [(0.35, 170), (0.6, 30), (1.0, -100), (1.6, 0)])
def test_the_pose_is_that_of_the_taught_picture(taught, things, scale, rotation_deg):
    placement = things["carton"], (330.5, 230), scale, rotation_deg
    (found,) = taught.find(staged(backdrop(), placement))
    assert (found.label, found.track, found.bearing) == ("carton", None, None)
    assert found.center == pytest.approx((330.5, 230), abs=1)
    assert found.scale == pytest.approx(scale, rel=0.015)
    assert found.rotation_deg == pytest.approx(rotation_deg, abs=1)
    assert np.array(found.corners) == pytest.approx(
        transform_points(pose(*placement), box_corners(0, 0, *size_wh(placement[0]))), abs=3
    )
    assert 0.9 < found.score <= 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        found.label = "other"


def test_corners_follow_perspective(taught, things):
    corners = box_corners(0, 0, *size_wh(things["carton"])).astype(np.float32)
    width, height = size_wh(things["carton"])
    tilted = np.float32([(0, 0), (0.76 * width, 0.08 * height), (0.76 * width, 0.92 * height), (0, height)]) + 150
    scene = backdrop()
    paste(scene, things["carton"], cv2.getPerspectiveTransform(corners, tilted))
    (found,) = taught.find(scene)
    assert np.array(found.corners) == pytest.approx(tilted, abs=3)


def test_each_copy_gets_a_result_and_untaught_things_get_none(taught, things):
    places = [(110, 120), (320, 120), (530, 120), (110, 350), (320, 350), (530, 350)]
    names = ["can", "can", "mug", "vase", "book", "can"]
    scene = staged(
        backdrop(),
        *((things[name], place, 0.6, 50 * n) for n, (name, place) in enumerate(zip(names, places, strict=True))),
    )
    assert labels(taught.find(scene)) == ["can", "can", "can", "mug"]


def test_a_partly_hidden_thing_is_found(taught, things):
    assert labels(
        taught.find(staged(backdrop(), (things["mug"], (300, 240), 0.8), (things["book"], (380, 290), 0.6, 20)))
    ) == ["mug"]


def test_a_plain_thing_is_found_by_its_outline_and_shading(agent):
    plain = draw_thing(np.random.default_rng(3), "vase", printed=False)
    agent.teach("plain", plain)
    assert labels(agent.find(staged(backdrop(40), (plain, (300, 200), 0.7, 75)))) == ["plain"]
    assert agent.find(backdrop(40)) == []


@pytest.mark.parametrize(
    "camera",
    [
        lambda scene: cv2.cvtColor(scene, cv2.COLOR_BGR2GRAY),
        lambda scene: cv2.cvtColor(scene, cv2.COLOR_BGR2BGRA),
        lambda scene: cv2.transform(scene, np.diag([0.55, 0.85, 1.1])),
        lambda scene: staged(scene // 5),
        lambda scene: np.rot90(scene),
        lambda scene: cv2.resize(scene, (4000, 3000)),
    ],
    ids=["monochrome", "alpha", "warm", "dim", "strided", "huge"],
)
def test_other_cameras_and_lights_find_the_same(taught, things, camera):
    scene = staged(backdrop(), (things["carton"], (180, 220), 0.7, 20), (things["can"], (450, 260), 0.7, -60))
    assert labels(taught.find(camera(scene))) == ["can", "carton"]


@pytest.mark.parametrize(
    "frame",
    [
        np.zeros((480, 640, 3), np.uint8),
        np.full((480, 640), 255, np.uint8),
        np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8),
        np.random.default_rng(0).integers(0, 6, (480, 640, 3), np.uint8),
        cv2.blur(backdrop(), (41, 41)),
        np.zeros((1, 1, 3), np.uint8),
        np.random.default_rng(0).integers(0, 256, (3, 2000, 3), np.uint8),
    ],
    ids=["black", "white", "noise", "dark", "blurred", "one pixel", "strip"],
)
def test_frames_with_nothing_in_them_give_nothing(taught, frame):
    assert taught.find(frame) == taught.observe(frame) == taught.observe(frame) == []


def test_a_catalogue_margin_is_not_part_of_the_object(agent, things):
    catalogue = np.full((400, 400, 3), 255, np.uint8)
    paste(catalogue, things["vase"], pose(things["vase"], (199.5, 199.5), 1))
    agent.teach("vase", catalogue)
    (found,) = agent.find(staged(backdrop(), (things["vase"], (250, 260), 0.6, 45)))
    assert found.center == pytest.approx((250, 260), abs=1.5)


@pytest.mark.parametrize("name", ["carton", "can", "mug", "vase"])
def test_a_loose_box_teaches_the_thing_and_not_its_background(agent, things, name):
    clutter = backdrop(80)
    agent.teach(name, staged(clutter, (things[name], (319.5, 239.5), 0.6)), box=(220, 140, 200, 200))
    (found,) = agent.find(staged(backdrop(-30, seed=1), (things[name], (250, 260), 0.7, 45)))
    assert found.center == pytest.approx((250, 260), abs=3)
    assert agent.find(clutter) == []


def test_views_under_one_label_are_one_object(agent, things):
    first, second = agent.teach("box", things["carton"]), agent.teach("box", things["book"])
    assert (second.id, second.views, agent.objects()) == (first.id, 2, [second])
    for view in ("carton", "book"):
        assert [found.id for found in agent.find(staged(backdrop(), (things[view], (300, 200))))] == [first.id]


def test_labels_that_look_the_same_are_the_same(agent, things):
    agent.teach("café'; DROP TABLE objects", things["can"])
    assert agent.teach(unicodedata.normalize("NFD", " café'; DROP TABLE objects "), things["mug"]).views == 2


@pytest.mark.parametrize(
    ("label", "picture", "box", "cause"),
    [
        ("wall", np.full((200, 200, 3), 120, np.uint8), None, "too plain"),
        ("ghost", np.zeros((200, 200, 4), np.uint8), None, "only 0x0 pixels"),
        ("speck", backdrop(), (10, 10, 5, 5), "only 5x5 pixels"),
        ("outside", backdrop(), (600, 10, 100, 100), "does not lie within"),
        ("floats", np.zeros((50, 50, 3)), None, "uint8"),
        ("unread", None, None, "not NoneType"),
        ("", backdrop(), None, "label"),
        ("two\nlines", backdrop(), None, "label"),
    ],
    ids=range(8),
)
def test_what_cannot_be_taught_is_refused_with_the_reason(agent, label, picture, box, cause):
    with pytest.raises(FovealError, match=cause):
        agent.teach(label, picture, box)
    assert agent.objects() == []


def test_a_label_that_looks_alike_upside_down_makes_no_second_thing(agent):
    book = build_world(2).things["book"]
    agent.teach("book", book)
    for x in range(120, 560, 60):
        assert labels(agent.find(staged(backdrop(x / 10 - 30, seed=2), (book, (x, 230), 0.6)))) == ["book"]


@pytest.mark.parametrize(("agreement", "things_seen"), [(0.3, 1), (0.9, 2)])
def test_a_copy_that_shows_only_on_another_must_match_about_as_well(agreement, things_seen):
    view = bare_view(Exemplar(cover(0)[:100, :100], False, (100, 100), np.eye(3)))
    top, bottom = (np.float32([(x, y) for x in np.linspace(-0.5, 0.5, 20)]) for y in (-0.5, 0.6))
    upright = np.linalg.inv(view.unit_from_object)
    over_its_foot = similarity(angle_rad=np.pi, shift=(100, 170)) @ upright
    detections = [detection_at(view, upright, 7, 0.92, top), detection_at(view, over_its_foot, 3, agreement, bottom)]
    assert compete(detections) == detections[:things_seen]


def test_a_thing_whose_pattern_is_mostly_colour_is_found_in_grey(agent):
    blotches = cv2.resize(
        np.random.default_rng(0).normal(0, (14, 30, 30), (7, 7, 3)), (160, 160), interpolation=cv2.INTER_CUBIC
    )
    thing = cv2.cvtColor(
        cv2.cvtColor((128 + blotches).clip(0, 255).astype(np.uint8), cv2.COLOR_YCrCb2BGR), cv2.COLOR_BGR2BGRA
    )
    agent.teach("swatch", thing)
    for turn_deg in (0, 100, 200):
        scene = staged(backdrop(turn_deg), (thing, (320, 240), 0.6, turn_deg))
        assert labels(agent.find(cv2.cvtColor(scene, cv2.COLOR_BGR2GRAY))) == ["swatch"]


@pytest.mark.parametrize("box", [(219.6, 140.2, 200.4, 199.9), np.float32([220, 140, 200, 200]), [220, 140, 200, 200]])
def test_a_box_may_be_any_four_numbers(agent, things, box):
    scene = staged(backdrop(80), (things["can"], (319.5, 239.5)))
    agent.teach("can", scene, box)
    assert agent.find(scene)[0].center == pytest.approx((319.5, 239.5), abs=0.5)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        *(
            (lambda a, box=box: a.teach("x", backdrop(), box), "four numbers")
            for box in ("1234", 5, (1, 2, 3), [np.nan] * 4)
        ),
        *((lambda a, label=label: a.teach(label, backdrop()), "must be a string") for label in (7, None, b"mug")),
        (lambda a: a.rename("can", 7), "must be a string"),
        (lambda a: a.forget(["can"]), "not by a list"),
        (lambda a: a.resolve(None), "not by a NoneType"),
        (lambda a: a.copy_from("other.db", 1), "not from a str"),
        (lambda a: a.explore(foveal.LogPolarSensor(backdrop()), (640, 480), 2.5), "whole number"),
        (lambda a: a.observe_through(foveal.LogPolarSensor(backdrop()), 640), "a width and a height"),
        (lambda a: foveal.Agent(None), "name of its file"),
        (lambda a: foveal.Client().send("rename", id=1, label=object()), "Bad command"),
    ],
)
def test_a_value_of_the_wrong_kind_is_named(taught, call, cause):
    with pytest.raises(FovealError, match=cause):
        call(taught)


def test_a_closed_agent_still_finds_and_refuses_what_needs_its_memory(taught, things):
    taught.close()
    taught.close()
    assert labels(taught.find(staged(backdrop(), (things["can"], (300, 200))))) == ["can"]
    for call, *arguments in [
        (taught.teach, "vase", things["vase"]),
        (taught.observe, backdrop()),
        (taught.learn, backdrop()),
        (taught.forget, "can"),
        (taught.pictures_of, "can"),
    ]:
        with pytest.raises(FovealError, match="has been closed"):
            call(*arguments)


def test_a_view_that_is_not_a_number_is_never_sent_as_no_view():
    with pytest.raises(foveal.FovealError, match="Bad command"):
        foveal.Client(control="ipc:///nonexistent/foveal").send("forget", id=np.int64(1), view=float("nan"))


@pytest.mark.parametrize("changed", [np.s_[:150], np.s_[105:], np.s_[:, :105], np.s_[:, 75:]])
def test_corners_stay_in_place_when_most_of_the_artwork_differs(agent, changed):
    agent.teach("book", cover(1))
    book = cover(1)
    book[changed] = cover(2)[changed]
    placement = book, (320, 240), 1, 25
    pyramid = Pyramid(staged(backdrop(), placement))
    detection = compete(
        agent.learner.knowledge.recogniser.recognise(pyramid, detect_features(pyramid), min_log_odds=-99)
    )[0]
    corners = box_corners(0, 0, *size_wh(book))
    assert transform_points(detection.simplified().scene_from_object, corners) == pytest.approx(
        transform_points(pose(*placement), corners), abs=4
    )
