"""A world, a camera that looks into it, and a head that answers on a port."""

from dataclasses import dataclass, field

from ..core.pinhole import Pinhole
from ..core.poses import Limits
from ..drivers.clock import Clock
from ..drivers.heads.mounting import Mounting
from .camera import LENS, SimulatedCamera
from .dynamics import Mechanism
from .heads.emulator import Emulator
from .heads.hobby_servos import FirmataEmulator, MaestroEmulator
from .heads.smart_servos import DynamixelEmulator, FeetechEmulator
from .heads.units import PelcoEmulator, PtuEmulator, ViscaEmulator
from .port import EmulatedPort
from .world import World

EMULATORS: dict[str, type[Emulator]] = {
    emulator.__name__.removesuffix("Emulator").lower(): emulator
    for emulator in (
        FirmataEmulator,
        MaestroEmulator,
        ViscaEmulator,
        PelcoEmulator,
        PtuEmulator,
        DynamixelEmulator,
        FeetechEmulator,
    )
}
PROTOCOL = "dynamixel"
LIMITS = Limits(pan_deg=50, tilt_deg=12)  # what its owner would set, to take in the part of the room where things are


@dataclass(frozen=True, slots=True, kw_only=True)
class Build:
    """The truth about a rig, which the agent is not told."""

    protocol: str = PROTOCOL
    lens: Pinhole = LENS
    mounting: Mounting = field(default_factory=Mounting)
    lag_s: float = 0.1


class Simulation:
    def __init__(
        self, world: World, clock: Clock, seed: int, build: Build | None = None, stated_lag_s: float = 0.1
    ) -> None:
        build = build or Build()
        self.world, self.protocol, self.mechanism = world, build.protocol, Mechanism(mounting=build.mounting)
        self.camera = SimulatedCamera(world, self.mechanism, clock, seed, build.lens, build.lag_s, stated_lag_s)
        self.port = EmulatedPort(EMULATORS[build.protocol](self.mechanism, clock).feed)

    def close(self) -> None:
        self.port.close()
