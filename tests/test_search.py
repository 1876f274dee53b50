"""The periphery, the search map and the budget: what a stream spends its looks on, and what it leaves undone."""

from itertools import count
from types import SimpleNamespace

import cv2
import msgspec
import numpy as np
import pytest

import foveal
from foveal.agent.attention.search import Search
from foveal.agent.recognition import budget
from foveal.agent.recognition.peaks import find_peaks
from foveal.agent.recognition.recogniser import Recogniser
from foveal.core.geometry import paste, similarity
from foveal.core.halving import halved
from foveal.core.pyramid import Pyramid
from testbed.staging import backdrop, labels, staged

SEEDS = count()


@pytest.fixture
def work(monkeypatch):
    """The windows that are searched by parts, and the poses that are verified."""
    done = {"windows": [], "poses": []}
    by_parts, verify = Search._by_parts, Recogniser.verify
    monkeypatch.setattr(Search, "_by_parts", lambda *given: done["windows"].append(given[-1]) or by_parts(*given))
    monkeypatch.setattr(Recogniser, "verify", lambda *given: done["poses"].extend(given[2]) or verify(*given))
    return done


def watch(agent, *shown, frames=6, gain=1.0):
    """What the last frame shows."""
    for _ in range(frames):
        found = agent.observe(
            cv2.convertScaleAbs(staged(backdrop(), *shown, seed=next(SEEDS)), alpha=gain), learn=False
        )
    return found


@pytest.mark.parametrize("gain", [1.0, 0.8])
def test_noise_and_a_change_of_light_cost_no_work(taught, things, work, gain):
    can = things["can"], (200, 240)
    before = watch(taught, can)
    work["windows"].clear(), work["poses"].clear()
    assert watch(taught, can, frames=20, gain=gain) == before != []
    assert work == {"windows": [], "poses": []}


def test_a_thing_at_rest_is_not_reported_where_it_no_longer_is(taught, things):
    watch(taught, (things["can"], (200, 240)))
    (nudged,) = watch(taught, (things["can"], (201.5, 240)), frames=1)
    assert nudged.center == pytest.approx((201.5, 240), abs=0.7)
    watch(taught, (things["can"], (201.5, 240)))
    assert watch(taught, frames=1) == []


def test_a_newcomer_is_reported_at_once_from_a_window_round_it(taught, things, work):
    watch(taught)
    assert labels(watch(taught, (things["can"], (480, 130), 0.5), frames=1)) == ["can"]
    left, top, right, bottom = work["windows"][0].box_xyxy
    assert left < 480 < right and top < 130 < bottom and (right - left) * (bottom - top) < 640 * 480 / 4


def test_a_thing_that_slides_in_is_reported_while_a_stranger_keeps_moving(taught, things):
    for n in range(40):
        found = watch(
            taught, (things["vase"], (150 + 60 * np.sin(n / 3), 240)), (things["can"], (760 - 6 * n, 240)), frames=1
        )
    assert labels(found) == ["can"]


def test_each_frame_of_a_slide_show_is_searched_whole(taught, things):
    shown = [(things[name], (120 + 200 * n, 220)) for n, name in enumerate(("carton", "can", "mug"))]
    for n in range(5):
        found = taught.observe(staged(backdrop(70 * n), *shown[n % 2 :]), learn=False)
        assert len(found) == 3 - n % 2


def test_a_thing_that_outruns_its_track_keeps_its_speed(taught, things):
    for n in range(6):
        (found,) = watch(taught, (things["carton"], (100 + 60 * n, 240)), frames=1)
        assert found.center == pytest.approx((100 + 60 * n, 240), abs=2)
    ((track, _),) = taught._own_stream._state.tracker.seen
    assert track.velocity_px[0] > 40


def test_what_is_taught_is_found_where_it_has_long_been(taught, things):
    assert watch(taught, (things["book"], (300, 240))) == []
    taught.teach("book", things["book"])
    assert labels(watch(taught, (things["book"], (300, 240)), frames=2)) == ["book"]


def test_a_small_thing_in_a_huge_frame_is_found_and_tracked(taught, things):
    room, carton = cv2.resize(backdrop(), (3840, 2160)), things["carton"]
    taught.observe(room, learn=False)
    for n in range(6):
        paste(frame := room.copy(), carton, similarity(scale=40 / carton.shape[1], shift=(3001 + 2 * n, 700)))
        found = taught.observe(frame, learn=False)
    assert labels(found) == ["carton"] and found[0].rotation_deg == pytest.approx(0, abs=2)
    assert found[0].center[0] == pytest.approx(3031, abs=1.5)


def test_a_slower_processor_takes_fewer_looks(taught, memory, things, work, monkeypatch, any_pace):
    any_pace.undo()

    def ms_searched(slowness):
        clock = SimpleNamespace(now_s=0.0, perf_counter=lambda: clock.now_s)

        class Slow(budget.Budget):
            def charge(self, price_ms):
                clock.now_s += slowness * price_ms / 1000
                super().charge(price_ms)

            def spend(self, price_ms):
                clock.now_s += slowness * price_ms / 1000
                super().spend(price_ms)

        monkeypatch.setattr(budget, "time", clock)
        with foveal.Agent(memory, read_only=True) as reader:
            stream = reader.stream()
            stream.budget = Slow()
            for n in range(160):
                if n == 80:
                    work["windows"].clear()
                stream.observe(np.roll(staged(backdrop(), (things["can"], (200, 240))), 3 * n, axis=1))
        assert msgspec.json.encode(stream.budget.slowness) == b"%.1f" % slowness, "a recording notes it"
        return sum(window.price_ms for window in work["windows"])

    assert 0 < ms_searched(8) < 0.6 * ms_searched(1)


def test_a_window_of_the_pyramid_gives_the_peaks_that_the_whole_does_there():
    whole, box = Pyramid(backdrop()), np.array([200, 120, 440, 360])
    every = find_peaks(whole, 9999)
    wanted = every[(abs(every[:, :2] - (320, 240)) < 80).all(1) & (every[:, 2] < 4)]
    assert len(wanted) > 10
    for peaks in (find_peaks(whole, 9999, window_xyxy=box), find_peaks(whole.near(box, 2), 9999)):
        assert len(peaks) < len(every) / 1.5
        assert np.linalg.norm(wanted[:, None, :3] - peaks[:, :3], axis=2).min(1).max() < 0.05


@pytest.mark.parametrize("shape", [(1, 1), (3, 2), (17, 14), (48, 65)])
def test_halving_is_opencvs(shape):
    picture = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    assert np.array_equal(halved(picture), cv2.pyrDown(picture, borderType=cv2.BORDER_REPLICATE))


def test_what_changed_while_learning_was_off_is_still_offered_to_the_learner(agent, things, monkeypatch):
    offered = []
    monkeypatch.setattr(agent.learner, "offer", lambda scene, *_: offered.append(scene.picture))
    empty, changed = staged(backdrop()), staged(backdrop(), (things["can"], (200, 240)))
    for frame, learn in [(empty, True)] * 60 + [(changed, False)] * 3 + [(changed, True)] * 15:
        agent.observe(frame, learn)
    assert np.array_equal(offered[-1], changed)
