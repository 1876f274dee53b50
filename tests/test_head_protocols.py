"""The codecs against byte vectors from the makers' manuals, and the emulators against the makers' own libraries."""

import os
from contextlib import closing

import pytest

from foveal.core.poses import Bearing
from foveal.drivers.clock import SimulatedClock
from foveal.drivers.heads.codecs.codec import Wiring
from foveal.drivers.heads.codecs.dynamixel import Dynamixel
from foveal.drivers.heads.codecs.feetech import Feetech
from foveal.drivers.heads.codecs.servo_bus import Packet
from foveal.drivers.heads.head import CODECS
from foveal.drivers.heads.link import HeadFault
from foveal.sim.dynamics import Mechanism
from foveal.sim.port import TerminalPort
from foveal.sim.rig import EMULATORS

wire = bytes.fromhex


class Tap:
    """A link to an emulator that notes what is sent. `canned` replies take the place of the emulator's."""

    def __init__(self, protocol, canned):
        self.sent, self._canned, self._emulator = [], canned, EMULATORS[protocol](Mechanism(), SimulatedClock())

    def send(self, request, pause_bytes=0):
        self.sent.append(request)
        return self._emulator.feed(request)

    def ask(self, request, parse):
        reply = self._canned.get(request, self.send(request)).removeprefix(request)
        assert all(parse(reply[:cut]) is None for cut in range(len(reply) - 2)), "it took half a reply for a whole"
        return parse(reply)


def connected(protocol, canned=None, **wiring):
    codec = CODECS[protocol](Tap(protocol, canned or {}), Wiring(**wiring))
    codec.connect()
    return codec


@pytest.mark.parametrize(
    ("bus", "frame", "packet"),
    [
        (Dynamixel, "FF FF FD 00 01 03 00 01 19 4E", Packet(1, 0x01)),
        (Dynamixel, "FF FF FD 00 01 07 00 55 00 06 04 26 65 5D", Packet(1, 0x55, wire("00 06 04 26"))),
        (Dynamixel, "FF FF FD 00 01 08 00 55 00 A6 00 00 00 8C C0", Packet(1, 0x55, wire("00 A6 00 00 00"))),
        (Dynamixel, "FF FF FD 00 01 09 00 03 74 00 00 02 00 00 CA 89", Packet(1, 0x03, wire("74 00 00 02 00 00"))),
        (Dynamixel, "FF FF FD 00 01 09 00 55 00 FF FF FD FD FF DA 9E", Packet(1, 0x55, wire("00 FF FF FD FF"))),
        (Feetech, "FF FF 01 02 01 FB", Packet(1, 0x01)),
        (Feetech, "FF FF 01 04 00 18 05 DD", Packet(1, 0x00, wire("18 05"))),
        (Feetech, "FF FF 01 0A 03 29 32 00 08 00 00 E8 03 A3", Packet(1, 0x03, wire("29 32 00 08 00 00 E8 03"))),
    ],
)
def test_servo_packets(bus, frame, packet):
    frame = wire(frame)
    assert bus.encode(packet) == frame
    assert list(bus.packets_in(b"\xff\xff\xfd\x00\x01\xff" + frame + b"\xff")) == [(packet, 6 + len(frame))]
    assert not any(list(bus.packets_in(frame[:cut])) for cut in range(len(frame)))
    assert not list(bus.packets_in(frame[:-1] + bytes([frame[-1] ^ 1])))


D70 = {wire("81 09 00 02 FF"): wire("90 50 00 20 04 0E 01 00 02 FF")}


@pytest.mark.parametrize(
    ("protocol", "options", "target", "expected"),
    [
        ("visca", {"canned": D70}, (-30, -10), ["88 30 01 FF", "81 01 06 02 18 14 00 01 09 00 0F 0F 07 0B FF"]),
        ("visca", {}, (100, 25), ["81 01 06 02 18 14 0F 0A 06 00 00 01 06 08 FF"]),
        ("pelco", {}, (-45, 30), ["FF 01 00 4B 11 94 F1", "FF 01 00 4D 80 E8 B6", "FF 01 00 51 00 00 52"]),
        ("pelco", {}, (10, 0), ["FF 01 00 4B 88 B8 8C"]),
        ("ptu", {}, (-64.286, 0), ["50 50 2D 32 35 30 30 20"]),
        ("ptu", {}, (21.3, 0), [b"PP828 ".hex()]),
        (
            "dynamixel",
            {},
            (-135, 0),
            ["FF FF FD 00 01 09 00 03 74 00 00 02 00 00 CA 89", "FF FF FD 00 01 06 00 03 40 00 01 DB 66"],
        ),
        ("feetech", {}, (0, 0), ["FF FF 01 04 02 03 02 F3", "FF FF 01 04 03 28 01 CE", "FF FF 01 04 02 38 02 BE"]),
        ("maestro", {"channels": (2, 5), "speed_deg_per_s": 339.8}, (0, 0), ["84 02 70 2E", "87 05 0C 01"]),
        ("firmata", {}, (0, 0), ["F9", "F0 70 09 20 04 60 12 F7", "EA 5C 0B", "F0 6D 0A F7"]),
        ("firmata", {"channels": (18, 3)}, (0, -170), ["F0 6F 12 5C 0B F7", "E3 20 04"]),
    ],
)
def test_requests(protocol, options, target, expected):
    codec = connected(protocol, **options)
    codec.move(Bearing(*target))
    assert [frame for frame in expected if wire(frame) not in codec.link.sent] == []


@pytest.mark.parametrize(
    ("protocol", "request_", "reply", "pose"),
    [
        ("visca", "81 09 06 12 FF", "90 51 FF 90 50 0F 07 02 06 0F 0E 07 08 FF", (2266 / 14.4, -392 / 14.4)),
        ("pelco", "FF 01 00 51 00 00 52", "FF 01 00 F1 FF 01 00 59 11 94 FF", (-45, 0)),
        ("pelco", "FF 01 00 53 00 00 54", "FF 01 00 5B 80 E8 C4", (0, 30)),
        ("ptu", b"PP ".hex(), b"!P* Current Pan position is -2500\r\n".hex(), (-64.286, 0)),
        (
            "dynamixel",
            "FF FF FD 00 01 07 00 02 84 00 04 00 1D 15",
            "FF FF FD 00 01 08 00 55 00 A6 00 00 00 8C C0",
            (-165.41, 0),
        ),
        ("feetech", "FF FF 01 04 02 38 02 BE", "FF FF 01 04 00 18 05 DD", (-65.39, 0)),
        ("maestro", "90 00", "70 17", (0, 0)),
        ("firmata", "F0 6D 0A F7", "F0 6E 0A 04 5C 0B F7", (0, 0)),
    ],
)
def test_replies(protocol, request_, reply, pose):
    read = connected(protocol, {wire(request_): wire(reply)}).read_pose()
    assert (read.pan_deg, read.tilt_deg) == pytest.approx(pose, abs=0.01)


@pytest.mark.parametrize(
    ("protocol", "request_", "reply", "cause"),
    [
        ("visca", wire("81 01 06 02 18 14 00 00 00 00 00 00 00 00 FF"), wire("90 60 02 FF"), "out of its range"),
        ("ptu", b"PP0 ", b"! Axis Error\r\n", "refuses PP0: Axis Error"),
        (
            "dynamixel",
            wire("FF FF FD 00 01 06 00 03 40 00 01 DB 66"),
            wire("FF FF FD 00 01 04 00 55 07 B0 8C"),
            "no access",
        ),
        ("feetech", wire("FF FF 01 04 03 28 01 CE"), wire("FF FF 01 02 20 DC"), "overload"),
    ],
)
def test_refusals_are_named(protocol, request_, reply, cause):
    with pytest.raises(HeadFault, match=cause):
        connected(protocol, {request_: reply}).move(Bearing(0, 0))


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="no ptys here")
@pytest.mark.parametrize("protocol", ["dynamixel", "feetech"])
def test_the_makers_own_library_drives_the_emulator(protocol):
    sdk = pytest.importorskip({"dynamixel": "dynamixel_sdk", "feetech": "scservo_sdk"}[protocol])
    clock, mechanism = SimulatedClock(), Mechanism()
    with closing(TerminalPort(EMULATORS[protocol](mechanism, clock).feed)) as terminal:
        port = sdk.PortHandler(terminal.url)
        assert port.openPort()
        port.setPacketTimeout = lambda _: port.setPacketTimeoutMillis(2000)  # its own is too short for a busy machine
        if protocol == "dynamixel":
            servos = sdk.PacketHandler(2.0)
            assert servos.ping(port, 2) == (1060, 0, 0)
            assert servos.write1ByteTxRx(port, 2, 64, 1) == servos.write4ByteTxRx(port, 2, 116, 2304) == (0, 0)
            clock.sleep_until(2)
            assert servos.read4ByteTxRx(port, 2, 132) == (2304, 0, 0)
        else:
            servos = sdk.sms_sts(port)
            assert servos.ping(2) == (777, 0, 0)
            assert servos.write1ByteTxRx(2, 40, 1) == servos.WritePosEx(2, 2304, 1000, 50) == (0, 0)
            clock.sleep_until(2)
            assert servos.ReadPos(2) == (2304, 0, 0)
        port.closePort()
    assert mechanism.pose_at(2) == Bearing(0, 22.5)
