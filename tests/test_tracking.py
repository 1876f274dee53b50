import cv2
import numpy as np
import pytest

from foveal.agent.world.grid import Grid, coverage_of
from foveal.core.pinhole import Pinhole
from foveal.core.poses import Bearing, Limits
from foveal.drivers.frames import Frame, Viewpoint
from foveal.sim.panorama import view_of
from testbed.rigs import Stage, standing
from testbed.staging import backdrop, labels, panorama, staged


def watch(agent, frames):
    return [agent.observe(frame, learn=False) for frame in frames]


def test_a_thing_is_reported_when_it_comes_and_dropped_when_it_goes(taught, things):
    room = backdrop()
    shown = [staged(room, *[(things["mug"], (200, 300))] * (8 <= n < 14), seed=n) for n in range(18)]
    assert [labels(found) for found in watch(taught, shown)] == [[]] * 8 + [["mug"]] * 6 + [[]] * 4


def test_a_still_thing_has_a_steady_pose(taught, things):
    room = backdrop()
    found = [
        one for (one,) in watch(taught, (staged(room, (things["can"], (300, 200), 0.6, 20), seed=n) for n in range(20)))
    ]
    assert np.ptp([one.center for one in found], axis=0).max() < 0.5
    assert np.ptp([one.rotation_deg for one in found]) < 0.5
    assert np.ptp([one.scale for one in found]) < 0.005


@pytest.mark.parametrize("other", ["carton", "can"])
def test_tracks_keep_their_numbers_through_a_crossing(taught, things, other):
    room = backdrop()
    frames = (
        staged(room, (things["can"], (100 + 9 * n, 230)), (things[other], (540 - 9 * n, 250), 0.6, 40))
        for n in range(49)
    )
    first, *_, last = (sorted(found, key=lambda one: one.center[0]) for found in watch(taught, frames))
    assert len({one.track for one in first}) == 2
    assert [one.track for one in last] == [one.track for one in reversed(first)]


def test_a_track_outlasts_a_short_occlusion(taught, things):
    room = backdrop()
    seen = watch(taught, (staged(room, *[(things["mug"], (150 + 4 * n, 300))] * (not 10 <= n < 18)) for n in range(24)))
    assert seen[12] == []
    assert seen[0][0].track == seen[-1][0].track


def test_a_track_and_its_bearing_outlast_a_look_away(taught, things):
    lens, target = Pinhole((640, 480)), Bearing(10, -5)

    def look(pan_deg):
        head = Bearing(pan_deg, -5)
        x, y, depth = lens.pixel_from_base(head) @ target.base_from_camera()[:, 2]
        frame = staged(backdrop(pan_deg), (things["carton"], (x / depth, y / depth)))
        return taught.stream("head").step(Frame(frame, None, head, lens, limits=Limits(60, 20)), False).recognitions

    (before,), away, (after,) = look(0), [look(-50) for _ in range(25)], look(18)
    assert not any(away)
    assert after.track == before.track
    assert max(found.bearing.degrees_from(target) for found in (before, after)) < 0.2


def test_the_frame_size_may_change_mid_stream(taught, things):
    for size in [(640, 480), (800, 450)]:
        assert labels(taught.observe(staged(backdrop(size=size), (things["can"], (300, 200))))) == ["can"]


def test_a_small_thing_is_found_and_followed_in_a_large_frame(taught, things):
    room, scale = backdrop(size=(1920, 1080)), 80 / things["carton"].shape[1]
    seen = watch(taught, (staged(room, (things["carton"], (1500 - 3 * n, 300), scale, 15)) for n in range(16)))
    assert [labels(found) for found in seen[10:]] == [["carton"]] * 6
    assert seen[-1][0].center == pytest.approx((1455, 300), abs=1.5)


BARREL = Pinhole((640, 480), distortion=(-0.27, 0, 0, 0, 0))


def test_the_stable_frame_finds_each_cell_where_a_bent_lens_shows_it():
    limits = Limits(90, 40)
    coverage = coverage_of(Grid.over_reach(limits, 20, 1.5), Viewpoint(BARREL, limits, Bearing(10, -5), is_still=True))
    assert np.array_equal(coverage.cells_under(coverage.pixels), np.nonzero(coverage.visible))
    assert coverage.pixels.min() < 3 and coverage.pixels[:, 0].max() > 637


def test_behind_a_bent_lens_a_track_outlasts_saccades_and_is_given_in_the_cameras_pixels(taught, things):
    target, tracks = Bearing(10, -5), set()
    lens, pixels = Pinhole((900, 700), 78), np.indices((640, 480), np.float32).T.reshape(-1, 1, 2)
    sources = cv2.undistortPoints(pixels, BARREL.matrix, np.array(BARREL.distortion), P=lens.matrix).reshape(
        480, 640, 2
    )
    for head in (Bearing(10, -5), Bearing(-16, -5), Bearing(34, 8), Bearing(-12, -19)):
        wide = view_of(panorama(), lens, head)
        Stage(None, things, {"carton": standing(10, -5)}).draw_things(wide, lens, head, 0)
        frame = cv2.remap(wide, sources, None, cv2.INTER_LINEAR)
        (found,) = (
            taught.stream("head")
            .step(Frame(staged(frame), None, head, BARREL, limits=Limits(60, 20)), False)
            .recognitions
        )
        ray = head.base_from_camera().T @ target.base_from_camera()[:, 2]
        pixel = cv2.projectPoints(ray, np.zeros(3), np.zeros(3), BARREL.matrix, np.array(BARREL.distortion))[0].ravel()
        assert found.center == pytest.approx(pixel, abs=1.5)
        assert found.bearing.degrees_from(target) < 0.2
        tracks.add(found.track)
    assert tracks == {1}
