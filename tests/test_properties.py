"""Laws of the geometry, the codecs and the store, on generated inputs."""

import json
import math
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, invariant, rule

import foveal
from foveal.agent.learning.teaching import clean_label, prepare_view
from foveal.agent.runtime.commands import COMMANDS, parse_command
from foveal.core.geometry import box_corners, local_turn, similarity, stretch, transform_points
from foveal.core.pinhole import Pinhole
from foveal.core.poses import Bearing, Limits
from foveal.drivers.clock import SimulatedClock
from foveal.drivers.heads.codecs.codec import Wiring
from foveal.drivers.heads.codecs.dynamixel import Dynamixel
from foveal.drivers.heads.codecs.feetech import Feetech
from foveal.drivers.heads.codecs.servo_bus import Packet
from foveal.drivers.heads.head import CODECS
from foveal.drivers.heads.link import HeadFault, HeadSilent
from foveal.drivers.heads.mounting import Mounting
from foveal.drivers.retina.geometry import Retina, hexagonal_from_polar, polar_from_hexagonal
from foveal.sim.dynamics import Mechanism
from foveal.sim.rig import EMULATORS
from foveal.sim.things import draw_thing

from .memories import DATA

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")

bearings = st.builds(Bearing, st.floats(-170, 170), st.floats(-80, 80))
points = st.tuples(st.floats(-1000, 1000), st.floats(-1000, 1000))
sizes = st.tuples(st.integers(1, 9000), st.integers(1, 9000))
gains = st.floats(0.5, 2) | st.floats(-2, -0.5)
# The bytes that the protocols frame with are far likelier than by chance.
line_noise = st.lists(st.sampled_from(b"\xff\xff\xfd\x00\x01\x90\x50\xf0\xf7*! \r") | st.integers(0, 255)).map(bytes)


@given(st.floats(0.05, 20), st.floats(-3, 3), points, points)
def test_a_similarity_turns_and_scales_alike_everywhere(scale, angle_rad, shift, point):
    matrix = similarity(scale=scale, angle_rad=angle_rad, shift=shift)
    assert local_turn(matrix, np.array(point)) == pytest.approx(scale * np.exp(1j * angle_rad))
    assert transform_points(np.linalg.inv(matrix), transform_points(matrix, np.array(point))) == pytest.approx(
        point, abs=1e-6
    )


@given(sizes, sizes)
def test_resizing_keeps_a_pictures_corners(old, new):
    assert transform_points(stretch(old, new), box_corners(0, 0, *old)) == pytest.approx(box_corners(0, 0, *new))


@given(bearings, st.floats(10, 120), st.floats(-180, 180), st.floats(0, 639), st.floats(0, 479))
def test_a_pixels_bearing_leads_back_to_it(pose, field_of_view_deg, roll_deg, x, y):
    lens = Pinhole((640, 480), field_of_view_deg, roll_deg=roll_deg)
    direction = lens.bearing(np.array([x, y]), pose).base_from_camera()[:, 2]
    *pixel, depth = lens.pixel_from_base(pose) @ direction
    assert depth > 0 and np.divide(pixel, depth) == pytest.approx([x, y], abs=1e-4)


@given(bearings, st.floats(1, 170), st.floats(1, 60), st.floats(-20, 20))
def test_limits_hold_every_pose_and_leave_alone_those_within(pose, pan_deg, tilt_deg, centre_deg):
    held = (limits := Limits(pan_deg, tilt_deg, centre_deg)).clamp(pose)
    assert abs(held.pan_deg) <= pan_deg and abs(held.tilt_deg - centre_deg) <= tilt_deg + 1e-9
    assert limits.clamp(held) == held


@given(bearings, st.booleans(), st.tuples(gains, gains))
def test_a_mounting_can_be_undone(own, is_swapped, both_gains):
    mounting = Mounting(is_swapped=is_swapped, gains=both_gains)
    assert mounting.own(mounting.driven(own)).degrees_from(own) < 1e-4


@given(st.integers(-500, 500), st.integers(-500, 500))
def test_hexagonal_and_polar_coordinates_are_one_to_one(x, y):
    assert hexagonal_from_polar(*polar_from_hexagonal(x, y)) == (x, y)


@given(
    st.integers(4, 16),
    st.integers(4, 30),
    st.floats(0.3, 0.7),
    st.integers(0, 999),
    st.integers(0, 999),
    st.integers(0, 5),
)
def test_neighbouring_fields_overlap_and_are_each_others_neighbours(fovea, outer, overlap, ring, sector, side):
    retina = Retina(fovea_rings=fovea, rings=fovea + outer, overlap=overlap)
    field = ring % retina.rings, sector % retina.fields_in(ring % retina.rings)
    assume((other := retina.neighbour(*field, 1, side)) and (back := retina.neighbour(*other, 1, (side + 3) % 6)))
    pair = [retina.index(*field), retina.index(*other)]
    assert back == field and math.dist(*retina.centres_px[pair]) < retina.radii_px[pair].sum()


@given(
    st.sampled_from([Dynamixel, Feetech]),
    st.integers(0, 252),
    st.integers(0, 0x55),
    line_noise,
    line_noise,
    st.integers(0),
)
def test_a_servo_packet_is_found_amid_noise_but_not_with_a_bit_wrong(bus, servo, instruction, parameters, noise, bit):
    packet = Packet(servo, instruction, parameters[:200])
    frame = bus.encode(packet)
    assert (packet, len(noise + frame)) in bus.packets_in(noise + frame + noise)
    spoilt = (int.from_bytes(frame) ^ 1 << bit % (8 * len(frame))).to_bytes(len(frame))
    assert len(frame) not in [end for _, end in bus.packets_in(spoilt)]


class Wire:
    """A link to an emulator. Once `noise` is set, that takes the place of the start of every reply."""

    def __init__(self, protocol):
        self.clock, self.noise = SimulatedClock(), b""
        self._emulator = EMULATORS[protocol](Mechanism(), self.clock)

    def send(self, request, pause_bytes=0):
        return self._emulator.feed(request).removeprefix(request)

    def ask(self, request, parse):
        if (reply := parse(self.noise + self.send(request)[len(self.noise) // 2 :])) is None:
            raise HeadSilent
        return reply


@pytest.mark.parametrize("protocol", CODECS)
@given(st.builds(Bearing, st.floats(-45, 45), st.floats(-15, 15)), line_noise)
def test_a_head_arrives_where_it_is_sent_and_noise_is_at_worst_a_fault(protocol, target, noise):
    codec = CODECS[protocol](wire := Wire(protocol), Wiring())
    codec.connect()
    codec.move(target)
    wire.clock.sleep_until(5)
    assert codec.read_pose().degrees_from(target) < 0.1
    wire.noise = noise
    for request in (codec.read_pose, lambda: codec.hold(target), codec.connect):
        with suppress(HeadFault):
            request()


values = st.recursive(st.none() | st.integers() | st.floats() | st.text(max_size=5), st.lists, max_leaves=5)
fields = st.dictionaries(
    st.sampled_from(["label", "id", "into", "box", "frame", "pan_deg", "tilt_deg"]), values, max_size=2
)


@settings(max_examples=400)
@given(st.sampled_from(list(COMMANDS)), fields)
def test_a_command_is_understood_as_written_or_refused(name, given_fields):
    with suppress(foveal.FovealError):
        command = parse_command(json.dumps({"command": name} | given_fields).encode())
        assert type(command) is COMMANDS[name]
        assert json.loads(json.dumps({key: getattr(command, key) for key in given_fields})) == given_fields


@settings(max_examples=300)
@given(st.floats(0, 1, exclude_max=True) | st.floats(0, 0.06), st.sampled_from([1, 9, 700, 9000]), st.randoms())
def test_a_damaged_memory_is_reported_or_still_has_its_pictures_and_is_left_as_it_is(where, length, random):
    with TemporaryDirectory() as folder:
        content = bytearray((DATA / "format-1.db").read_bytes())
        start = int(where * (len(content) - length))
        content[start : start + length] = random.randbytes(length)
        (path := Path(folder, "damaged.db")).write_bytes(content)
        try:
            agent = foveal.Agent(path)
        except foveal.FovealError as error:
            assert any(cause in str(error) for cause in ("is damaged", "not a Foveal memory", "memory format"))
        else:
            with agent:
                assert [len(agent.pictures_of(known.id)) for known in agent.objects()] == [2, 1]
        assert path.read_bytes() == content


@cache
def stored_view(seed):
    return prepare_view("any", draw_thing(np.random.default_rng(seed), "carton"), None)


labels = st.sampled_from(["mug", "Mug", "7", "object-2", "x'); --"]) | st.text(
    st.characters(categories="LNPS"), min_size=1
)


class Edits(RuleBasedStateMachine):
    """The memory, beside a plain account of what it should hold."""

    ids = Bundle("ids")

    def __init__(self):
        super().__init__()
        self.folder = TemporaryDirectory()
        self.path = Path(self.folder.name, "0.db")
        self.agent = foveal.Agent(self.path)
        self.held, self.survivors = {}, {}  # the label and the views' seeds by id; what each id ever given now means

    def holder_of(self, label):
        return next((key for key, (own, _) in self.held.items() if own == label), None)

    @rule(target=ids, label=labels.map(clean_label), seed=st.integers(0, 2))
    def teach(self, label, seed):
        known = self.agent.learner.change_memory(lambda memory: memory.teach(label, stored_view(seed))).summary()
        assert known.id == self.holder_of(label) or known.id not in self.survivors
        self.held.setdefault(known.id, (label, []))[1].append(seed)
        self.survivors[known.id] = known.id
        return known.id

    @rule(which=ids, label=labels.map(clean_label))
    def rename(self, which, label):
        survivor = self.survivors[which]
        if self.attempt(survivor and self.holder_of(label) in (None, survivor), self.agent.rename, which, label):
            self.held[survivor] = label, self.held[survivor][1]

    @rule(which=ids, into=ids)
    def merge(self, which, into):
        gone, survivor = self.survivors[which], self.survivors[into]
        if self.attempt(gone and survivor and gone != survivor, self.agent.merge, which, into):
            self.held[survivor][1].extend(self.held.pop(gone)[1])
            self.survivors = {key: survivor if own == gone else own for key, own in self.survivors.items()}

    @rule(which=ids)
    def forget(self, which):
        if self.attempt(gone := self.survivors[which], self.agent.forget, which):
            del self.held[gone]
            self.survivors = {key: None if own == gone else own for key, own in self.survivors.items()}

    @rule()
    def go_on_from_a_copy(self):
        self.path = Path(shutil.copy(self.path, self.path.with_stem(str(int(self.path.stem) + 1))))
        self.agent.close()
        self.agent = foveal.Agent(self.path)

    @invariant()
    def holds_what_it_should(self):
        assert {known.id: known.label for known in self.agent.objects()} == {k: v[0] for k, v in self.held.items()}
        for key, (_, seeds) in self.held.items():
            for (source, _), seed in zip(self.agent.pictures_of(key), seeds, strict=True):
                assert np.array_equal(source.cutout, stored_view(seed).exemplar.cutout)

    def attempt(self, is_allowed, change, *arguments):
        if is_allowed:
            return change(*arguments)
        with pytest.raises(foveal.FovealError):
            change(*arguments)
        return None

    def teardown(self):
        self.agent.close()
        self.folder.cleanup()


TestEdits = Edits.TestCase
TestEdits.settings = settings(max_examples=25, stateful_step_count=25)
