import cv2
import numpy as np
import pytest

import foveal
from foveal.drivers.planar import box_corners, paste, size_wh

from .staging import backdrop, labels, staged


@pytest.fixture
def sides(things):
    """Two printed faces of one size."""
    faces = (things[name][20:-20, 20:-45, :3] for name in ("carton", "book"))
    return [cv2.cvtColor(cv2.resize(face, (150, 150)), cv2.COLOR_BGR2BGRA) for face in faces]


@pytest.fixture
def agent(memory, sides):
    with foveal.Agent(memory, lockstep=True) as agent:
        agent.teach("box", sides[0])
        yield agent


def cube(sides, x, turn_deg):
    """A cube at a column of the room, turned about its upright axis."""
    picture = backdrop(70)
    for number, side in enumerate(sides):
        angle = np.radians(turn_deg - 90 * number)
        if np.cos(angle) > 0.12:
            across, down = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]).T
            depth = 12 - np.cos(angle) + across * np.sin(angle)
            corners = np.column_stack([across * np.cos(angle) + np.sin(angle), down]) * 660 / depth[:, None] + (x, 250)
            paste(picture, side, cv2.findHomography(box_corners(0, 0, *size_wh(side)), corners)[0])
    return staged(picture)


def test_a_box_that_turns_and_moves_on_gains_its_new_face(agent, sides):
    path = [(200, 0)] * 5 + [(200, turn) for turn in range(0, 91, 3)] + [(200, 90)] * 12
    seen = [agent.observe(cube(sides, *step)) for step in path + [(x, 90) for x in range(200, 400, 5)]]
    agent.flush()
    assert {(one.label, one.track) for found in seen for one in found} == {("box", 1)}
    assert np.mean([bool(found) for found in seen]) > 0.9
    assert [(known.label, known.views) for known in agent.objects()] == [("box", 2)]
    assert labels(agent.find(staged(backdrop(200), (sides[1], (400, 200), 0.9, 30)))) == ["box"]


def test_a_card_that_turns_edge_on_and_goes_does_not_teach_the_background(agent, sides):
    path = [(200, 0)] * 5 + [(200, turn) for turn in range(0, 91, 3)] + [(200, 90)] * 30
    seen = [agent.observe(cube(sides[:1], *step)) for step in path]
    seen += [agent.observe(staged(backdrop(70 + n))) for n in range(20)]
    agent.flush()
    assert not any(seen[-30:])
    assert [known.views for known in agent.objects()] == [1]


def test_what_covers_a_thing_and_moves_away_is_not_a_face_of_it(agent, sides):
    cover = cv2.resize(sides[1], (190, 190))
    for x in [*range(420, 200, -8), *[200] * 10]:
        agent.observe(staged(cube(sides, 200, 0), (cover, (x, 250), 1)))
    seen = [agent.observe(staged(backdrop(70), (cover, (x, 250), 1))) for x in range(200, 420, 8)]
    agent.flush()
    assert not any("box" in labels(found) for found in seen)
    assert [known.views for known in agent.objects() if known.label == "box"] == [1]
