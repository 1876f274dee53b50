"""Foveal: an active-vision agent. The names below load on first use, so importing it costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foveal.agent.api import Agent
    from foveal.agent.attention.attention import Gaze
    from foveal.agent.messaging.client import Client
    from foveal.agent.networks.checkpoints import fetch_models, use_models
    from foveal.agent.records import FrameRecord, KnownObject, KnownView, Recognition, TaughtVideo
    from foveal.agent.stream import Percept, Stream
    from foveal.core.errors import FovealError
    from foveal.core.pinhole import Pinhole
    from foveal.core.poses import Bearing, Limits
    from foveal.drivers.frames import BehindSensor, Frame
    from foveal.sim.sensor import LogPolarSensor

__all__ = [
    "Agent",
    "Bearing",
    "BehindSensor",
    "Client",
    "FovealError",
    "Frame",
    "FrameRecord",
    "Gaze",
    "KnownObject",
    "KnownView",
    "Limits",
    "LogPolarSensor",
    "Percept",
    "Pinhole",
    "Recognition",
    "Stream",
    "TaughtVideo",
    "fetch_models",
    "use_models",
]

_HOMES = {
    "Agent": "foveal.agent.api",
    "Bearing": "foveal.core.poses",
    "BehindSensor": "foveal.drivers.frames",
    "Client": "foveal.agent.messaging.client",
    "FovealError": "foveal.core.errors",
    "Frame": "foveal.drivers.frames",
    "FrameRecord": "foveal.agent.records",
    "Gaze": "foveal.agent.attention.attention",
    "KnownObject": "foveal.agent.records",
    "KnownView": "foveal.agent.records",
    "Limits": "foveal.core.poses",
    "LogPolarSensor": "foveal.sim.sensor",
    "Percept": "foveal.agent.stream",
    "Pinhole": "foveal.core.pinhole",
    "Recognition": "foveal.agent.records",
    "Stream": "foveal.agent.stream",
    "TaughtVideo": "foveal.agent.records",
    "fetch_models": "foveal.agent.networks.checkpoints",
    "use_models": "foveal.agent.networks.checkpoints",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'foveal' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
