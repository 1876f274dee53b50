import cv2
import numpy as np
import pytest
import skimage.data

from foveal.agent.attention import interest
from foveal.agent.attention.interest import InterestMap
from foveal.agent.recognition.peaks import find_peaks
from foveal.agent.world.background import StableFrame, Viewpoint
from foveal.core.geometry import similarity, transform_keypoints, warped
from foveal.core.pinhole import Pinhole
from foveal.core.poses import Bearing, Limits
from foveal.core.pyramid import build_pyramid
from testbed.staging import backdrop, staged

VGA = (640, 480)


def viewpoint(pan_deg):
    return Viewpoint(Pinhole(VGA), Limits(50, 12), Bearing(pan_deg, -5), is_still=True)


def show(interest_map, picture, gaze=(320, 240)):
    pyramid = build_pyramid(picture)
    peaks = find_peaks(pyramid, 600)
    interest_map.add_frame(pyramid, peaks, gaze, np.zeros(len(interest_map.stable.visible), bool))
    return peaks


def scan_path(picture, length):
    interest_map, path = InterestMap(StableFrame(VGA, None)), [(320, 240)]
    for _ in range(length):
        show(interest_map, picture, path[-1])
        path.append(tuple(interest_map.next_gaze()))
    return np.array(path[1:])


@pytest.mark.parametrize("sigma", [3, 5, 8, 13])
def test_a_blob_is_fixated_at_its_centre_and_scale(sigma):
    y, x = np.mgrid[:480, :640]
    blob = 40 + 200 * np.exp(-((x - 301.3) ** 2 + (y - 222.6) ** 2) / (2 * sigma**2))
    peak = find_peaks(build_pyramid(np.dstack([blob.astype(np.uint8)] * 3)), 1)[0]
    assert peak[:2] == pytest.approx((301.3, 222.6), abs=0.3)
    assert peak[2] == pytest.approx(sigma, rel=0.15)


def test_fixations_move_with_the_picture():
    photo = skimage.data.astronaut()
    move = similarity(scale=1.3, angle_rad=0.9, shift=(450, 450)) @ similarity(shift=(-256, -256))
    expected = transform_keypoints(move, find_peaks(build_pyramid(photo), 100))
    found = find_peaks(build_pyramid(cv2.convertScaleAbs(warped(photo, move, (900, 900)), alpha=0.6)), 400)
    near = np.linalg.norm(expected[:, None, :2] - found[:, :2], axis=2) < 0.5 * expected[:, None, 2]
    assert (near & (abs(np.log(expected[:, None, 2] / found[:, 2])) < 0.3)).any(1).mean() > 0.75


def test_suppression_moves_the_gaze_on():
    path = scan_path(backdrop(), 8)
    assert (np.linalg.norm(path[:, None] - path, axis=2) + 1000 * np.eye(8)).min() > 60


def test_the_sketch_has_a_say_in_the_scan_path(monkeypatch):
    with_sketch = scan_path(backdrop(), 12)
    monkeypatch.setattr(interest, "sketch_interest", lambda retina, look: np.zeros(retina.field_count))
    assert not np.array_equal(with_sketch, scan_path(backdrop(), 12))


def test_a_change_draws_the_gaze_and_the_features(things):
    interest_map = InterestMap(StableFrame(VGA, None))
    for seed in range(6):
        peaks = show(interest_map, staged(backdrop(), seed=seed))
        interest_map.allot(peaks, 600)
    peaks = show(interest_map, staged(backdrop(), (things["carton"], (130, 220))))
    chosen = interest_map.allot(peaks, 20)
    assert np.linalg.norm(interest_map.next_gaze() - (130, 220)) < 70
    assert len(chosen) >= 20
    assert np.linalg.norm(chosen[:, :2] - (130, 220), axis=1).max() < 120


def test_the_stable_frame_remembers_the_place_across_saccades(things):
    stable = StableFrame(VGA, viewpoint(0))
    stable.absorb(build_pyramid(backdrop(0)))
    stable.turn_to(viewpoint(20))
    change = stable.absorb(
        build_pyramid(cv2.convertScaleAbs(staged(backdrop(20), (things["carton"], (480, 230))), alpha=0.8))
    )
    on_thing = np.linalg.norm(stable.pixels - (480, 230), axis=1)
    assert change[on_thing < 40].mean() > 0.8
    assert change[on_thing > 110].mean() < 0.05


def test_ground_not_yet_seen_draws_the_head():
    interest_map = InterestMap(StableFrame(VGA, viewpoint(0)))
    for pan_deg in (0, 45):
        interest_map.stable.turn_to(viewpoint(pan_deg))
        show(interest_map, backdrop(pan_deg))
    assert interest_map.next_gaze()[0] < -30
