import cv2
import numpy as np
import pytest

import foveal
from foveal.core.geometry import box_corners, paste, size_wh
from testbed.staging import backdrop, cover, labels, staged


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
    assert [(view.origin, view.linked_to) for view in agent.views("box")] == [("taught", (2,)), ("turned", (1,))]
    assert labels(agent.find(staged(backdrop(200), (sides[1], (400, 200), 0.9, 30)))) == ["box"]
    (last,) = seen[-1]  # all of the taught picture is the object, so its box goes round the corners
    assert (last.view, last.box[2:]) == (2, pytest.approx(np.ptp(last.corners, axis=0), abs=1.5))


def test_a_thing_is_tracked_through_a_turn_alike_with_and_without_learning(agent, sides):
    path = [(200, 0)] * 5 + [(200, turn) for turn in range(0, 91, 3)] + [(200, 90)] * 12
    plain, learning = (
        [stream.observe(cube(sides, *step), learn) for step in path]
        for stream, learn in [(agent.stream(), False), (agent.stream(), True)]
    )
    assert [[(one.center, one.view) for one in found] for found in plain] == [
        [(one.center, one.view) for one in found] for found in learning
    ]
    assert [one.view for one in plain[-1]] == [1]


def test_a_track_on_an_unknown_side_ends_with_the_view_that_it_turned_from(agent, sides, things):
    agent.teach("box", things["vase"])
    for turn in [0] * 5 + list(range(0, 91, 3)) + [90] * 12:
        found = agent.observe(cube(sides, 200, turn), learn=False)
    agent.forget_views("box", found[0].view)
    assert agent.observe(cube(sides, 200, 90), learn=False) == []


def test_a_card_that_turns_edge_on_and_goes_does_not_teach_the_background(agent, sides):
    path = [(200, 0)] * 5 + [(200, turn) for turn in range(0, 91, 3)] + [(200, 90)] * 30
    seen = [agent.observe(cube(sides[:1], *step)) for step in path]
    seen += [agent.observe(staged(backdrop(70 + n))) for n in range(20)]
    agent.flush()
    assert not any(seen[-30:])
    assert [known.views for known in agent.objects()] == [1]


def test_what_covers_a_thing_and_moves_away_is_not_a_face_of_it(agent, sides):
    lid = cv2.resize(sides[1], (190, 190))
    for x in [*range(420, 200, -8), *[200] * 10]:
        agent.observe(staged(cube(sides, 200, 0), (lid, (x, 250), 1)))
    seen = [agent.observe(staged(backdrop(70), (lid, (x, 250), 1))) for x in range(200, 420, 8)]
    agent.flush()
    assert not any("box" in labels(found) for found in seen)
    assert [known.views for known in agent.objects() if known.label == "box"] == [1]


def tilted(picture, front, x, tilt_deg, hinge):
    """Pastes a cover that is turned about its middle (hinge 0) or its left edge (1)."""
    across, down = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]).T
    from_hinge, angle = 70 * (across + hinge), np.radians(tilt_deg)
    depth = 1 - from_hinge * np.sin(angle) / 900
    corners = np.column_stack([from_hinge * np.cos(angle) - 70 * hinge, 100 * down]) / depth[:, None] + (x, 240)
    paste(picture, front, cv2.findHomography(box_corners(0, 0, *size_wh(front)), corners)[0])


WAYS_OFF = {
    "lifted": [(260, tilt, 0) for tilt in range(0, 44, 4)] + [(260 - x, 40, 0) for x in range(40, 420, 45)],
    "snatched": [(260, tilt, 0) for tilt in range(0, 48, 4)],
    "opened": [(260, tilt, 1) for tilt in range(0, 85, 3)],
}


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("way", WAYS_OFF)
def test_what_a_tilted_thing_uncovers_is_not_a_face_of_it(agent, way, seed):
    top, lower, steps = cover(seed), cover(10 + seed), [(260, 0, 0)] * 6 + WAYS_OFF[way]
    agent.teach("top", top)
    for n in range(len(steps) + 50):
        picture = staged(backdrop(80), (lower, (260 + 5 * max(n - len(steps) - 20, 0), 240), 0.78), seed=n)
        if n < len(steps):
            tilted(picture, top, *steps[n])
        found = agent.observe(picture)
    agent.flush()
    assert "top" not in labels(found + agent.find(picture))
    assert agent.resolve("top").views == 1
