"""Tiny, plain, hollow and symmetric things, and those that are all but the same as another."""

import cv2
import numpy as np
import pytest

import foveal
from foveal.agent.model.symmetry import symmetry_of
from foveal.agent.model.templates import unit_frame
from foveal.agent.recognition.cascade import FINEST_STAGE
from foveal.core.geometry import paste
from foveal.core.pyramid import Pyramid
from foveal.sim.artwork import filled, shaded
from testbed.small_parts import bar, hook, icon, marker, regular, row, screenshot, two_pads
from testbed.staging import cover, pose, staged


def on_a_table(*placements, grey=200):
    return staged(filled(640, 480, (grey,) * 3), *placements)


@pytest.mark.parametrize("size", [(1280, 720), (2560, 1000)], ids=["whole", "halved"])
def test_icons_of_16_pixels_are_found_once_each_even_where_tiles_meet(agent, size):
    page, (width, height) = screenshot(size), size
    centres = [(width / 2 - 0.5, height / 2 - 0.5), (200.5, 100.5), (width - 12.5, height - 12.5)]
    for seed, centre in enumerate(centres):
        agent.teach(str(seed), icon(seed))
        paste(page, icon(seed), pose(icon(seed), centre, 1))
    found = sorted(agent.find(page), key=lambda one: one.label)
    assert np.array([one.center for one in found]) == pytest.approx(np.array(centres), abs=1)


@pytest.mark.parametrize("part", [bar(), bar(200, 30, 30)], ids=["tapered", "straight"])
def test_a_plain_bar_is_found_once_in_place_and_the_right_way_round(agent, part):
    agent.teach("bar", part)
    for turn_deg in (-140, -60, 20, 125):
        (found,) = agent.find(on_a_table((part, (310, 250), 1, turn_deg)))
        half_period_deg = 180 / found.symmetry
        assert found.center == pytest.approx((310, 250), abs=3)
        assert found.rotation_deg == pytest.approx(
            (turn_deg + half_period_deg) % (2 * half_period_deg) - half_period_deg, abs=1
        )


def test_hollow_parts_that_are_hooked_together_are_both_found(agent):
    agent.teach("hook", hook())
    for centre, turn_deg in [((345, 250), 170), ((310, 290), 80), ((335, 205), -120)]:
        found = agent.find(on_a_table((hook(), (300, 240), 1, 10), (hook(), centre, 1, turn_deg), grey=240))
        assert np.array(sorted(one.center for one in found)) == pytest.approx(np.array([(300, 240), centre]), abs=4)


def keyed():
    return cv2.circle(regular(4, 70, (150, 150, 150)), (74, 35), 6, (20, 20, 20, 255), cv2.FILLED)


@pytest.mark.parametrize(
    ("part", "symmetry"),
    [
        *((part, 1) for part in (cover(0), bar(200, 30, 36), hook(), marker("a"), keyed())),
        *((two_pads(), 2), (bar(200, 30, 30), 2), (regular(90, colour=(90, 160, 200)), 0)),
        *((regular(sides, colour=(170, 120, 60)), sides) for sides in (3, 4, 6, 8)),
    ],
)
def test_symmetry_is_seen_through_uneven_light_and_noise(part, symmetry):
    light = np.tile(np.linspace(0.85, 1.15, part.shape[1], dtype=np.float32), (len(part), 1))
    photo = np.dstack([staged(shaded(part[..., :3].copy(), light)), part[..., 3]])
    assert symmetry_of(photo, unit_frame(part[..., 3] // 128)) == symmetry


@pytest.mark.parametrize(("sides", "symmetry", "rotation_deg"), [(4, 4, 20), (6, 6, -10), (90, 0, 0)])
def test_a_symmetric_thing_is_given_the_rotation_nearest_zero(agent, memory, sides, symmetry, rotation_deg):
    part = regular(sides, colour=(170, 60, 30))
    agent.teach("part", part)
    agent.close()
    with foveal.Agent(memory) as reopened:
        (found,) = reopened.find(on_a_table((part, (300, 200), 1, 110)))
    assert (found.symmetry, found.rotation_deg) == pytest.approx((symmetry, rotation_deg), abs=1)
    assert found.corners[0][0] < 300 and found.corners[0][1] < 200


@pytest.mark.parametrize(
    ("thing", "stranger", "most"),
    [
        (marker("left door"), marker("store room"), 0.75),
        (row(ticked=True), row(ticked=False), 0.88),
        (regular(5, colour=(30, 30, 200)), regular(5, colour=(40, 170, 40)), 0.1),
    ],
    ids=["marker", "checkbox", "colour"],
)
def test_agreement_tells_a_stranger_of_the_same_kind(agent, thing, stranger, most):
    agent.teach("thing", thing)
    assert agent.find(on_a_table((thing, (300, 200), 1), grey=243))[0].agreement > 0.97
    recogniser = agent.learner.knowledge.recogniser
    (view,) = recogniser.library.views
    expected = view, pose(thing, (300, 200), 1) @ np.linalg.inv(view.unit_from_object)
    (seen,) = recogniser.verify(Pyramid(on_a_table((stranger, (300, 200), 1), grey=243)), [expected], FINEST_STAGE)
    assert seen.same_share < most


@pytest.mark.parametrize("hidden", [0.2, 0.4])
def test_agreement_is_the_share_that_is_not_hidden(agent, hidden):
    agent.teach("book", book := cover(1))
    book[: int(hidden * len(book))] = cover(2)[: int(hidden * len(book))]
    (found,) = agent.find(on_a_table((book, (300, 240), 1, 30)))
    assert found.agreement == pytest.approx(1 - hidden, abs=0.07)


@pytest.mark.parametrize(
    ("thing", "stranger"),
    [
        (marker("left door"), marker("store room")),
        (regular(5, colour=(30, 30, 200)), regular(5, colour=(40, 170, 40))),
    ],
    ids=["marker", "colour"],
)
def test_a_stranger_of_the_same_kind_is_not_reported(agent, thing, stranger):
    agent.teach("thing", thing)
    (found,) = agent.find(on_a_table((thing, (160, 200), 1), (stranger, (470, 260), 1), grey=243))
    assert found.center == pytest.approx((160, 200), abs=3)
