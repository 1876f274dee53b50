"""Foveal: an active-vision agent. The names below load on first use, so importing it costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foveal.agent.api import Agent
    from foveal.agent.attention.attention import Gaze
    from foveal.agent.messaging.client import Client
    from foveal.agent.networks.checkpoints import fetch_models, use_models
    from foveal.agent.records import (
        Addresses,
        Change,
        FrameRecord,
        KnownObject,
        KnownView,
        Recognition,
        Status,
        Task,
        TaughtVideo,
        Whereabouts,
        WorldEvent,
    )
    from foveal.agent.serving.run import run
    from foveal.agent.stream import Percept, Stream
    from foveal.calibration.files import read_camera
    from foveal.core.errors import FovealError, FovealTimeout
    from foveal.core.pinhole import Pinhole
    from foveal.core.poses import Bearing, Limits
    from foveal.drivers.frames import BehindSensor, Frame
    from foveal.drivers.own_devices import Camera, Head
    from foveal.sim.sensor import LogPolarSensor

__all__ = [
    "Addresses",
    "Agent",
    "Bearing",
    "BehindSensor",
    "Camera",
    "Change",
    "Client",
    "FovealError",
    "FovealTimeout",
    "Frame",
    "FrameRecord",
    "Gaze",
    "Head",
    "KnownObject",
    "KnownView",
    "Limits",
    "LogPolarSensor",
    "Percept",
    "Pinhole",
    "Recognition",
    "Status",
    "Stream",
    "Task",
    "TaughtVideo",
    "Whereabouts",
    "WorldEvent",
    "fetch_models",
    "read_camera",
    "run",
    "use_models",
]

_HOMES = {
    "Addresses": "foveal.agent.records",
    "Agent": "foveal.agent.api",
    "Bearing": "foveal.core.poses",
    "BehindSensor": "foveal.drivers.frames",
    "Camera": "foveal.drivers.own_devices",
    "Change": "foveal.agent.records",
    "Client": "foveal.agent.messaging.client",
    "FovealError": "foveal.core.errors",
    "FovealTimeout": "foveal.core.errors",
    "Frame": "foveal.drivers.frames",
    "FrameRecord": "foveal.agent.records",
    "Gaze": "foveal.agent.attention.attention",
    "Head": "foveal.drivers.own_devices",
    "KnownObject": "foveal.agent.records",
    "KnownView": "foveal.agent.records",
    "Limits": "foveal.core.poses",
    "LogPolarSensor": "foveal.sim.sensor",
    "Percept": "foveal.agent.stream",
    "Pinhole": "foveal.core.pinhole",
    "Recognition": "foveal.agent.records",
    "Status": "foveal.agent.records",
    "Stream": "foveal.agent.stream",
    "Task": "foveal.agent.records",
    "TaughtVideo": "foveal.agent.records",
    "Whereabouts": "foveal.agent.records",
    "WorldEvent": "foveal.agent.records",
    "fetch_models": "foveal.agent.networks.checkpoints",
    "read_camera": "foveal.calibration.files",
    "run": "foveal.agent.serving.run",
    "use_models": "foveal.agent.networks.checkpoints",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'foveal' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
