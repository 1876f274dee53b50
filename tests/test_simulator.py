import threading
from contextlib import closing

import cv2
import numpy as np
import pytest

import foveal
from foveal.agent.runtime.loop import Loop, Rig
from foveal.core.poses import Bearing
from foveal.drivers.clock import SimulatedClock
from foveal.drivers.heads.head import Head
from foveal.drivers.pictures import save_picture
from foveal.sim.camera import LENS, SimulatedCamera
from foveal.sim.dynamics import Mechanism
from foveal.sim.panorama import view_of
from foveal.sim.rig import LIMITS, PROTOCOL, Simulation
from foveal.sim.world import build_world


def run_in(world, memory, seconds):
    """Returns the events, and the objects learned."""
    clock, events = SimulatedClock(), []
    with (
        closing(Simulation(world, clock, 0)) as simulation,
        closing(Head(PROTOCOL, simulation.port.url, LIMITS, clock)) as head,
        foveal.Agent(memory, lockstep=True) as agent,
    ):
        rig = Rig(clock=clock, camera=simulation.camera, head=head)
        Loop(agent, rig, lambda *event: events.append(event)).run(threading.Event(), seconds)
        agent.flush()
        return events, agent.objects()


def test_pan_is_positive_to_the_left_and_tilt_positive_up():
    top_left = LENS.bearing(np.array([0.0, 0.0]), Bearing(0, 0))
    assert top_left.pan_deg == pytest.approx(30, abs=0.1)
    assert top_left.tilt_deg > 20


@pytest.mark.parametrize("pan_deg", [40, 179])
def test_a_mark_on_the_panorama_appears_at_its_bearing(pan_deg):
    panorama = np.zeros((1800, 3600, 3), np.uint8)
    column, row = 1800 - 10 * (pan_deg - 9), 900 - 10 * 20
    panorama[row - 4 : row + 4, column - 4 : column + 4] = 255
    moments = cv2.moments(view_of(panorama, LENS, Bearing(pan_deg, 8))[..., 0].copy())
    seen = LENS.bearing(np.array([moments["m10"], moments["m01"]]) / moments["m00"], Bearing(pan_deg, 8))
    assert seen.degrees_from(Bearing(pan_deg - 9, 20)) < 0.05


def test_one_thing_moves_at_a_time_and_each_in_turn():
    world = build_world(0)
    steps = [world.arrangement_at((n + 0.5) * world.move_period_s) for n in range(7)]
    moved = [name for n in range(6) for name in world.things if steps[n][name] != steps[n + 1][name]]
    assert sorted(moved) == sorted(world.things)


def test_frames_lag_the_head_and_are_noisy():
    clock, mechanism = SimulatedClock(), Mechanism()
    frames = SimulatedCamera(build_world(0), mechanism, clock, 0, lag_s=0.1).frames()
    mechanism.axes[0].start_move(0, 30)
    first, second, _, _, fifth = (next(frames) for _ in range(5))
    assert fifth.time_s == pytest.approx(clock.now_s() - 0.1)
    assert 2 < (first.picture.astype(int) - second.picture).std() < 5
    assert (first.picture.astype(int) - fifth.picture).std() > 15


def test_a_users_panorama_and_cutouts_make_the_room(tmp_path, things):
    (tmp_path / "things").mkdir()
    save_picture(tmp_path / "things" / "my can.png", things["can"])
    save_picture(tmp_path / "room.png", np.full((500, 1000, 3), (10, 200, 30), np.uint8))
    world = build_world(0, tmp_path / "room.png", tmp_path / "things")
    picture = SimulatedCamera(world, Mechanism(), SimulatedClock(), 0).render(
        world.arrangement_at(0)["my can"].bearing, 0
    )
    assert picture[:50].mean((0, 1)) == pytest.approx((10, 200, 30), abs=1)
    assert picture[210:270, 290:350].std((0, 1)).min() > 10
    with pytest.raises(foveal.FovealError, match="equirectangular"):
        build_world(0, tmp_path / "things" / "my can.png")


def test_the_head_explores_a_still_room_and_learns_nothing(memory):
    events, objects = run_in(build_world(0, move_period_s=1e9), memory, 15)
    pans = [record.head.pan_deg for topic, record in events if topic == "recognitions"]
    assert min(pans) < -45 < 45 < max(pans)
    assert objects == []


def test_a_simulated_run_repeats_exactly(tmp_path):
    first, second = (run_in(build_world(1, move_period_s=0.6), tmp_path / name, 12) for name in ("a.db", "b.db"))
    assert first == second
    assert any(record.objects for topic, record in first[0] if topic == "recognitions")
