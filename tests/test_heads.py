import os
import threading
from contextlib import closing, suppress

import pytest

from foveal import FovealError
from foveal.drivers.clock import SimulatedClock
from foveal.drivers.heads import dynamixel
from foveal.drivers.heads.dynamixel import Packet, packets_in
from foveal.drivers.heads.head import Head
from foveal.drivers.poses import Bearing, Limits
from foveal.sim.dynamics import Mechanism
from foveal.sim.dynamixel import DynamixelEmulator
from foveal.sim.port import EmulatedPort

# From the ROBOTIS e-Manual, Protocol 2.0; the last two are computed by its rules.
VECTORS = [
    ("FF FF FD 00 01 03 00 01 19 4E", 0x01, ""),
    ("FF FF FD 00 01 07 00 55 00 06 04 26 65 5D", 0x55, "00 06 04 26"),
    ("FF FF FD 00 01 07 00 02 84 00 04 00 1D 15", 0x02, "84 00 04 00"),
    ("FF FF FD 00 01 08 00 55 00 A6 00 00 00 8C C0", 0x55, "00 A6 00 00 00"),
    ("FF FF FD 00 01 09 00 03 74 00 00 02 00 00 CA 89", 0x03, "74 00 00 02 00 00"),
    ("FF FF FD 00 01 06 00 03 40 00 01 DB 66", 0x03, "40 00 01"),
    ("FF FF FD 00 01 09 00 55 00 FF FF FD FD FF DA 9E", 0x55, "00 FF FF FD FF"),
]


class Bench:
    """An emulated head behind a wire that a test may tamper with."""

    def __init__(self):
        self.clock, self.mechanism = SimulatedClock(), Mechanism()
        self.emulator = DynamixelEmulator(self.mechanism, self.clock)
        self.tamper = lambda request, reply: reply
        self.port = EmulatedPort(lambda request: self.tamper(request, self.emulator.feed(request)))

    def head(self, url=None):
        return closing(Head("dynamixel", url or self.port.url, Limits(), self.clock))

    def pose_after(self, seconds):
        self.clock.sleep_until(self.clock.now_s() + seconds)
        return self.mechanism.pose_at(self.clock.now_s())


@pytest.fixture
def bench():
    bench = Bench()
    yield bench
    bench.port.close()


@pytest.mark.parametrize(("wire", "instruction", "parameters"), VECTORS)
def test_packets_match_the_manual(wire, instruction, parameters):
    wire, packet = bytes.fromhex(wire), Packet(1, instruction, bytes.fromhex(parameters))
    assert packet.encode() == wire
    assert list(packets_in(b"\xff\xff\xfd\x00\x01\xff" + wire + b"\xff")) == [(packet, 6 + len(wire))]
    assert not any(list(packets_in(wire[:cut])) for cut in range(len(wire)))
    assert not list(packets_in(wire[:-1] + bytes([wire[-1] ^ 1])))


def test_the_emulator_answers_a_request_that_comes_byte_by_byte(bench):
    replies = b"".join(bench.emulator.feed(bytes([byte])) for byte in bytes.fromhex(VECTORS[2][0]))
    assert replies == Packet(1, dynamixel.STATUS, b"\0" + (2048).to_bytes(4, "little")).encode()


def test_a_move_takes_time_overshoots_and_settles():
    mechanism = Mechanism(top_speed_deg_per_s=100, settling_s=0.08)
    mechanism.pan.start_move(0, 30)
    mechanism.tilt.start_move(0, 400)
    assert mechanism.pose_at(0.1).pan_deg == pytest.approx(10)
    assert 30.1 < mechanism.pose_at(0.32).pan_deg < 30.5
    assert mechanism.pose_at(1) == Bearing(30, 45)


def test_a_saccade_stays_within_the_limits_and_history_tells_motion_from_rest(bench):
    with bench.head() as head:
        assert head.move_to(Bearing(80, -10)) == Bearing(30, -10)
        assert bench.pose_after(1).degrees_from(Bearing(30, -10)) < 0.1
        for time_s, is_still in [(0.15, False), (0.8, True)]:
            pose, was_still = head.history.at(time_s)
            assert was_still == is_still
            assert pose.degrees_from(bench.mechanism.pose_at(time_s)) < 0.6


def test_the_head_neither_jumps_at_start_nor_runs_on_after_closing(bench):
    bench.mechanism.pan.start_move(-5, -20)
    with bench.head() as head:
        assert bench.pose_after(0.5).pan_deg == pytest.approx(-20, abs=0.1)
        head.move_to(Bearing(30, 0))
        at_close = bench.pose_after(0.2)
    assert -10 < at_close.pan_deg < 20
    assert bench.pose_after(1).degrees_from(at_close) < 0.1


def test_echoes_noise_and_a_damaged_reply_are_survived(bench):
    damaged = iter([True])
    bench.tamper = lambda request, reply: request + b"\xff\x00" + (reply[:-1] + b"?" if next(damaged, False) else reply)
    with bench.head() as head:
        head.move_to(Bearing(10, 5))
        assert bench.pose_after(0.5).degrees_from(Bearing(10, 5)) < 0.1
        assert head.health == "ok"


def test_a_head_that_falls_silent_is_reported_and_resumed_without_the_stale_move(bench):
    with bench.head() as head:
        bench.tamper = lambda request, reply: b""
        bench.pose_after(0.8)
        assert head.health.startswith("lost")
        assert head.history.at(bench.clock.now_s()) == (None, False)
        head.move_to(Bearing(20, 0))
        bench.tamper = lambda request, reply: reply
        assert (bench.pose_after(1), head.health) == (Bearing(0, 0), "ok")


def test_a_servo_fault_or_a_missing_port_is_named(bench, tmp_path):
    bench.tamper = lambda request, reply: Packet(1, dynamixel.STATUS, b"\x80").encode()
    with pytest.raises(FovealError, match="servo 1 reports: hardware alert"):
        bench.head()
    with pytest.raises(FovealError, match="No such file"):
        bench.head(str(tmp_path / "ttyUSB0"))


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="no ptys here")
def test_it_works_through_a_real_serial_device(bench):
    master, slave = os.openpty()

    def answer():
        with suppress(OSError):
            while request := os.read(master, 256):
                os.write(master, bench.emulator.feed(request))

    thread = threading.Thread(target=answer, daemon=True)
    thread.start()
    with bench.head(os.ttyname(slave)) as head:
        head.move_to(Bearing(-12, 7))
        assert bench.pose_after(0.5).degrees_from(Bearing(-12, 7)) < 0.1
    os.close(slave)
    thread.join()
    os.close(master)
