"""Opens the camera and the head that the settings name, with their calibration."""

from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...calibration.files import Optics, read_camera, read_head
from ...core.pinhole import ASSUMED_FIELD_OF_VIEW_DEG
from ...core.poses import Limits
from ...drivers.cameras import Camera, open_camera
from ...drivers.clock import Clock
from ...drivers.heads.head import Head
from ...drivers.heads.mounting import Mounting
from ...sim import rig as simulated
from ...sim.hand import Hand
from ...sim.world import build_world
from .settings import Settings
from .terminal import Skipped, note


@dataclass(frozen=True, slots=True, kw_only=True)
class Room:
    """For the simulated camera."""

    seed: int = 0
    panorama: Path | None = None
    cutouts: Path | None = None


@dataclass(frozen=True, slots=True)
class Calibration:
    optics: Optics
    mounting: Mounting
    lag_s: float


def on_file(files: list[Path]) -> Path | None:
    """The first of a calibration's places that holds one."""
    file = next(filter(Path.exists, files), None)
    if file and file != files[0]:
        note(f"Using {file}. Addresses that differ only after the ? share it, until each is calibrated again.")
    return file


def calibration_of(settings: Settings) -> Calibration:
    """What is on file, and for the rest what the settings state."""
    head = read_head(file) if (file := on_file(settings.head_files)) else None
    lens = read_camera(file) if (file := on_file(settings.camera_files)) else head.lens if head else None
    stated = settings.camera
    if head:
        return Calibration(Optics(lens, roll_deg=head.lens.roll_deg), head.mounting, head.lag_s)
    view_deg, roll_deg = stated.field_of_view_deg, 180.0 * stated.upside_down
    optics = Optics(lens, view_deg or ASSUMED_FIELD_OF_VIEW_DEG, roll_deg, is_stated=view_deg is not None)
    return Calibration(optics, Mounting(), stated.lag_s)


def open_source(
    settings: Settings,
    room: Room,
    clock: Clock,
    lag_s: float,
    stack: ExitStack,
    skipped: Skipped,
) -> tuple[Camera, simulated.Simulation | None]:
    if settings.camera.source != "sim":
        camera = open_camera(str(settings.camera.source), clock, skipped, lag_s, settings.camera.size)
        return stack.enter_context(closing(camera)), None
    world = build_world(room.seed, room.panorama, room.cutouts)
    world.hand = Hand(np.random.default_rng(room.seed))
    simulation = stack.enter_context(closing(simulated.Simulation(world, clock, room.seed, stated_lag_s=lag_s)))
    return simulation.camera, simulation


def open_head(settings: Settings, simulation: simulated.Simulation | None, clock: Clock, mounting: Mounting) -> Head:
    if simulation:
        return Head(
            simulation.protocol, simulation.port.url, settings.head.limits(simulated.LIMITS), clock, None, mounting
        )
    protocol, _, port = settings.head.port.partition(":")
    return Head(protocol, port, settings.head.limits(Limits()), clock, settings.head.wiring(), mounting)
