"""Tracks of things that no view fits for a while."""

from itertools import count

import cv2
import numpy as np
import pytest

import foveal
from foveal.agent.recognition.budget import Budget
from foveal.agent.recognition.detections import detection_in_box
from foveal.agent.recognition.tracking.boxes import Box
from foveal.agent.recognition.tracking.follower import Follower
from foveal.agent.recognition.tracking.sights import Sight
from foveal.agent.recognition.tracking.tracker import Tracker
from foveal.core.pyramid import Pyramid
from testbed.staging import backdrop, cover, foveal_command, labels, staged, write_video

SIZE = (320, 240)


@pytest.fixture(scope="module")
def room():
    return backdrop(80, SIZE)


@pytest.fixture
def knows_cover(agent):
    agent.teach("cover", cover(1))
    return agent


def changing(share):
    """A cover whose print gives way to another."""
    return cv2.addWeighted(cover(1), 1 - share, cover(2), share, 0)


def watch(agent, frames):
    return [agent.observe(frame, learn=False) for frame in frames]


def test_a_thing_that_changes_beyond_recognition_is_held_and_its_loss_is_admitted(knows_cover, room):
    path = [(changing(min(n / 40, 1)), (70 + 3 * n, 120), 0.3 + n / 600) for n in range(55)]
    frames = [staged(room, step, seed=n) for n, step in enumerate(path)]
    seen = watch(knows_cover, [*frames, *[staged(room)] * 5, *frames[-1:] * 2])
    assert knows_cover.find(frames[-1]) == []
    assert [len(found) for found in seen] == [1] * 55 + [0] * 5 + [1] * 2
    assert {one.track for found in seen for one in found} == {1}
    (last,) = seen[-1]
    assert last.rotation_deg is None
    assert last.center == pytest.approx(path[-1][1], abs=5)
    assert last.box[2:] == pytest.approx(np.multiply((180, 256), path[-1][2]), rel=0.15)


def test_a_track_outlasts_heavy_blur(knows_cover, room):
    frames = [staged(room, (cover(1), (70 + 6 * n, 120), 0.3), seed=n) for n in range(24)]
    blurred = [cv2.blur(frame, (1 + 2 * min(n, 12), 1)) for n, frame in enumerate(frames)]
    for n, (found,) in enumerate(watch(knows_cover, blurred)):
        assert found.center == pytest.approx((70 + 6 * n, 120), abs=8)


def test_a_stranger_that_takes_a_things_place_is_not_reported(knows_cover, room):
    seen = watch(knows_cover, (staged(room, (cover(1 + (n > 5)), (160, 120), 0.4), seed=n) for n in range(12)))
    assert [labels(found) for found in seen] == [["cover"]] * 6 + [[]] * 6


def test_what_creeps_over_a_thing_is_not_followed_in_its_place(knows_cover, room):
    thing = cover(1), (110, 120), 0.4
    creeping = [staged(room, thing, (cover(3), (x, 120), 0.6), seed=x) for x in range(205, 105, -2)]
    leaving = [staged(room, (cover(3), (x, 120), 0.6), seed=x) for x in range(105, 165, 6)]
    seen = watch(knows_cover, creeping + leaving)
    assert all(seen[:10]) and not any(seen[-12:])


def test_a_blank_frame_is_a_loss_and_no_error():
    blank = Sight(Pyramid(np.zeros((120, 160, 3), np.uint8)), np.eye(3))
    assert (
        Follower(blank, Box(np.array([80.0, 60]), np.array([20.0, 20]))).find(blank, np.zeros(2), 0, Budget()) is None
    )


@pytest.fixture(scope="module")
def label():
    """All round a can."""
    return cv2.resize(np.hstack([cover(seed) for seed in (1, 2, 3)]), (300, 100), interpolation=cv2.INTER_AREA)


def can(label, turn_deg):
    across, down = np.meshgrid(np.linspace(-1, 1, 96), np.arange(100))
    along = (np.degrees(np.arcsin(across)) + turn_deg) % 360 * label.shape[1] / 360
    return cv2.remap(label, along.astype(np.float32), down.astype(np.float32), cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)


def test_a_can_that_is_turned_once_in_a_video_is_known_all_round(agent, room, label):
    frames = [staged(room, (can(label, turn), (160, 120), 1), seed=turn) for turn in range(0, 360, 4)]
    taught = agent.teach_video("can", frames, (112, 70, 96, 100))
    assert (taught.frames, taught.lost, taught.full_at) == (90, (), None)
    assert 4 <= taught.views == taught.object.views <= 20
    assert all(view.linked_to for view in agent.views("can"))
    elsewhere = backdrop(200, SIZE)
    for turn in range(10, 360, 50):
        (found,) = agent.find(staged(elsewhere, (can(label, turn), (140, 130), 1.1, 20)))
        assert found.center == pytest.approx((140, 130), abs=25)
    assert agent.find(room) == []


def test_teach_says_where_a_video_lost_the_thing_and_needs_a_box(tmp_path, memory, room):
    frames = [staged(room, *[(cover(1), (160, 120), 0.4)] * (n < 4 or 9 <= n < 14), seed=n) for n in range(18)]
    video = write_video(tmp_path / "cover.avi", frames)
    refused = foveal_command("teach", video, "--memory", memory)
    assert refused.returncode and "--box" in refused.stderr and not memory.exists()
    done = foveal_command("teach", video, "--box", "124,69,72,102", "--memory", memory)
    assert done.returncode == 0 and "Followed in 9 of 18 frames" in done.stdout
    assert "at frame 4, and found it again at frame 9" in done.stderr
    assert "at frame 14, and did not find it again" in done.stderr


@pytest.mark.parametrize(("video", "cause"), [([], "no frames"), (7, "name of a file"), ("absent.mp4", "absent.mp4")])
def test_a_video_that_is_none_teaches_nothing(agent, video, cause):
    with pytest.raises(foveal.FovealError, match=cause):
        agent.teach_video("can", video, (0, 0, 50, 50))
    assert agent.objects() == []


def tracked_labels(agent, frames, found):
    """The tracks in each frame, where a search gives `found[n]` in frame n."""
    knowledge, tracker, seen = agent.learner.knowledge, Tracker(count()), []
    for n, frame in enumerate(frames):
        pyramid = Pyramid(frame)
        tracker.update(knowledge.recogniser, knowledge.present_ids, {agent.resolve("cover").id}, pyramid, np.eye(3))
        if n in found:
            (view,) = knowledge.resolve(found[n][0]).views
            tracker.add(knowledge.recogniser, detection_in_box(view, np.array(found[n][1]), found[n][2]))
        seen.append([knowledge.models[track.object_id].label for track, _ in tracker.seen])
    return seen


def test_a_track_begins_from_a_box_and_a_named_thing_keeps_it_against_an_unnamed_one(knows_cover, room, things):
    knows_cover.teach("unnamed", things["can"])
    frames = [staged(room, (cover(4), (160 + 2 * n, 120), 0.4), seed=n) for n in range(6)]
    found = {0: ("cover", (124, 69, 196, 171), 8), 3: ("unnamed", (130, 69, 202, 171), 30)}
    assert tracked_labels(knows_cover, frames, found) == [["cover"]] * 6
