"""One suite that every protocol passes."""

import os
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from foveal import FovealError
from foveal.core.poses import Bearing, Limits
from foveal.drivers.clock import SimulatedClock, SystemClock
from foveal.drivers.heads import serial_link
from foveal.drivers.heads.codecs import maestro
from foveal.drivers.heads.codecs.codec import Wiring
from foveal.drivers.heads.head import CODECS, Head
from foveal.drivers.heads.mounting import Mounting
from foveal.sim.dynamics import Mechanism
from foveal.sim.port import TerminalPort
from foveal.sim.rig import EMULATORS
from testbed.staging import FOVEAL, backdrop, eventually, staged, write_video

pytestmark = pytest.mark.skipif(not hasattr(os, "openpty"), reason="no ptys here")


class Bench:
    """An emulated head on a pty, behind a wire that a test may tamper with. Its time is simulated."""

    def __init__(self, protocol, device, mounting=None):
        self.protocol, self.device, self.clock = protocol, device, SimulatedClock()
        self.mechanism = Mechanism(mounting=mounting)
        self.emulator = EMULATORS[protocol](self.mechanism, self.clock)
        self.wire = self.emulator.feed
        self.plug_in()

    def plug_in(self):
        self.port = TerminalPort(lambda request: self.wire(request))
        self.device.unlink(missing_ok=True)
        self.device.symlink_to(self.port.url)

    def head(self, mounting=None):
        return closing(Head(self.protocol, str(self.device), Limits(), self.clock, mounting=mounting))

    def pose_after(self, seconds):
        self.clock.sleep_until(self.clock.now_s() + seconds)
        return self.mechanism.pose_at(self.clock.now_s())

    def lands(self, head, *angles_deg):
        head.move_to(Bearing(*angles_deg))
        return self.pose_after(1).degrees_from(Bearing(*angles_deg)) < 0.15 and head.health == "ok"


@pytest.fixture(params=CODECS)
def bench(request, tmp_path):
    bench = Bench(request.param, tmp_path / "ttyUSB0")
    yield bench
    bench.port.close()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(serial_link, "REPLY_TIMEOUT_S", 0.1)


@pytest.mark.parametrize("protocol", CODECS)
def test_in_real_time_against_foveal_simulate(protocol):
    clock = SystemClock()
    with subprocess.Popen([*FOVEAL, "simulate", protocol], stdout=subprocess.PIPE, text=True) as simulator:
        try:
            port = simulator.stdout.readline().strip()

            def resting_pose(head):
                return eventually(lambda: (seen := head.pose_at(clock.now_s() - 0.1))[1] and seen[0])

            with closing(Head(protocol, port, Limits(), clock)) as head:
                assert head.move_to(Bearing(80, -10)) == Bearing(30, -10)
                time.sleep(0.2)
                assert resting_pose(head).degrees_from(Bearing(30, -10)) < 0.25
                head.move_to(Bearing(-30, -10))
                eventually(lambda: head.pose_at(clock.now_s())[0].pan_deg < 28)
            time.sleep(0.6)
            with closing(Head(protocol, port, Limits(), clock)) as head:
                assert -25 < resting_pose(head).pan_deg < 28, "it stopped on closing, and did not jump on opening"
        finally:
            simulator.terminate()
    assert simulator.returncode == 0


def test_history_tells_motion_from_rest_and_a_halt_is_at_once(bench):
    with bench.head() as head:
        assert bench.lands(head, 25, -10)
        for time_s, is_still in [(0.15, False), (0.8, True)]:
            pose, was_still = head.pose_at(time_s)
            assert was_still == is_still and pose.degrees_from(bench.mechanism.pose_at(time_s)) < 3
        head.move_to(Bearing(-30, 0))
        at_halt = bench.pose_after(0.2)
        head.halt()
        assert bench.pose_after(1).degrees_from(at_halt) < 5


def test_echoed_and_split_replies(bench):
    def dribble(request):
        for byte in request + bench.emulator.feed(request):
            bench.port.write(bytes([byte]))
            time.sleep(0.0001)
        return b""

    bench.wire = dribble
    with bench.head() as head:
        assert bench.lands(head, -12, 7)


def test_the_late_echo_of_a_command_is_not_taken_for_a_reply(tmp_path):
    """A Maestro's reply is any two bytes, and the last two of a move may well be a pulse."""

    def lagging(request):
        if bytes([maestro.SET_TARGET]) in request:
            time.sleep(0.02)
            bench.port.write(request[request.rindex(maestro.SET_TARGET) :][2:4])
            time.sleep(0.03)
        return request + bench.emulator.feed(request)

    bench = Bench("maestro", tmp_path / "ttyUSB0")
    bench.wire = lagging
    with closing(bench.port), closing(serial_link.SerialLink(str(bench.device), 9600)) as link:
        codec = maestro.Maestro(link, Wiring())
        codec.connect()
        codec.move(Bearing(0, 0))
        assert codec.read_pose().degrees_from(Bearing(0, 0)) < 0.1


@pytest.mark.parametrize("fault", ["late", "garbled"])
def test_a_bad_reply_now_and_then(bench, impatient, fault):
    replies, goals_deg = iter(range(1, 10**6)), []

    def spoil(request):
        reply = bench.emulator.feed(request)
        goals_deg.append(max(abs(axis.angle_deg(1e9)) for axis in bench.mechanism.axes))
        if reply and next(replies) % 37 == 0:
            time.sleep(0.13 * (fault == "late"))
            return reply if fault == "late" else reply[:-3] + bytes([reply[-3:][0] ^ 0x0C]) + reply[-3:][1:]
        return reply

    with bench.head() as head:
        bench.wire = spoil
        assert bench.lands(head, 10, 5)
    assert max(goals_deg) < 10.5


def test_unplugging_is_told_and_survived_without_the_stale_move(bench):
    with bench.head() as head:
        assert bench.lands(head, 10, 5)
        bench.port.close()
        bench.pose_after(0.8)
        assert head.health.startswith("lost") and head.pose_at(bench.clock.now_s()) == (None, False)
        head.move_to(Bearing(-20, 0))
        bench.plug_in()
        assert bench.pose_after(1.2).degrees_from(Bearing(10, 5)) < 0.15
        assert bench.lands(head, 0, -5)


def test_boards_that_are_deaf_for_three_seconds(tmp_path):
    def wake(protocol):
        bench, awake = Bench(protocol, tmp_path / protocol), threading.Event()
        bench.wire = lambda request: bench.emulator.feed(request) if awake.is_set() else b""
        threading.Timer(3, lambda: (bench.port.write(b"\xf9\x02\x05booting\r\n"), awake.set())).start()
        with closing(bench.port), bench.head() as head:
            return bench.lands(head, 8, 3)

    with ThreadPoolExecutor(len(CODECS)) as pool:
        assert dict(zip(CODECS, pool.map(wake, CODECS), strict=True)) == dict.fromkeys(CODECS, True)


@pytest.mark.parametrize("protocol", ["visca", "pelco", "ptu", "dynamixel", "feetech"])
def test_a_head_that_never_arrives_is_told_and_used_on(protocol, tmp_path, monkeypatch):
    bench = Bench(protocol, tmp_path / "port")
    with closing(bench.port), bench.head() as head:
        with monkeypatch.context() as jammed:
            jammed.setattr(bench.mechanism.axes[0], "start_move", lambda *_: None)
            for _ in range(3):
                assert not bench.lands(head, 20, 0)
            assert head.health == "stuck: 20 degrees short of its target"
            assert head.pose_at(bench.clock.now_s() - 0.1)[1]
        assert bench.lands(head, -5, 5)


def test_a_board_that_restarts_is_set_up_again(tmp_path):
    bench = Bench("firmata", tmp_path / "port")
    with closing(bench.port), bench.head() as head:
        bench.emulator.power_up()
        bench.pose_after(0.1)
        assert "restarted" in head.health
        bench.pose_after(1.1)
        assert bench.lands(head, 9, 9)


def test_a_mounting_is_undone_and_no_command_leaves_the_limits(tmp_path):
    mounting = Mounting(is_swapped=True, gains=(-0.7, 1.3), backlash_deg=(1.0, 0.6))
    bench = Bench("feetech", tmp_path / "port", mounting)
    with closing(bench.port), bench.head(mounting) as head:
        assert bench.lands(head, 12, -6) and bench.lands(head, 3, 2)
        head.move_to(Bearing(90, 90))
        assert bench.pose_after(1).tilt_deg <= 15
        assert [axis.angle_deg(1e9) for axis in bench.mechanism.axes] == pytest.approx([15 / 1.3, -30], abs=0.1)


def test_a_missing_port_is_named(tmp_path):
    with pytest.raises(FovealError, match="No such file"):
        Head("visca", str(tmp_path / "ttyUSB0"), Limits(), SimulatedClock())


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_head_in_mid_move(start, tmp_path, memory, how):
    clock, mechanism = SystemClock(), Mechanism(top_speed_deg_per_s=4)
    video = write_video(tmp_path / "room.avi", [staged(backdrop(size=(160, 120)))] * 300, fps=10)
    with closing(TerminalPort(EMULATORS["ptu"](mechanism, clock).feed)) as port:
        process, *_ = start("run", "--camera", video, "--head", f"ptu:{port.url}", "--memory", memory)
        eventually(lambda: abs(mechanism.pose_at(clock.now_s()).tilt_deg) > 0.5)
        process.send_signal(how)
        assert process.wait(30) == 0
    assert abs(mechanism.pose_at(clock.now_s() + 100).tilt_deg) < 10
