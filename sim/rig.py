"""A world, a camera that looks into it, and a head that answers on a port."""

from ..drivers.clock import Clock
from ..drivers.poses import Limits
from .camera import SimulatedCamera
from .dynamics import Mechanism
from .dynamixel import DynamixelEmulator
from .port import EmulatedPort
from .world import World

PROTOCOL = "dynamixel"
LIMITS = Limits(pan_deg=50, tilt_deg=12)  # what its owner would set, to take in the part of the room where things are


class Simulation:
    def __init__(self, world: World, clock: Clock, seed: int) -> None:
        self.world, self.mechanism = world, Mechanism()
        self.camera = SimulatedCamera(world, self.mechanism, clock, seed)
        self.port = EmulatedPort(DynamixelEmulator(self.mechanism, clock).feed)

    def close(self) -> None:
        self.port.close()
