"""Foveal: an active-vision agent. The names below load on first use, so importing it costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foveal.agent.api import Agent
    from foveal.agent.messaging.client import Client
    from foveal.agent.records import FrameRecord, KnownObject, KnownView, Recognition
    from foveal.core.errors import FovealError
    from foveal.sim.sensor import LogPolarSensor

__all__ = ["Agent", "Client", "FovealError", "FrameRecord", "KnownObject", "KnownView", "LogPolarSensor", "Recognition"]

_HOMES = {
    "Agent": "foveal.agent.api",
    "Client": "foveal.agent.messaging.client",
    "FrameRecord": "foveal.agent.records",
    "FovealError": "foveal.core.errors",
    "KnownObject": "foveal.agent.records",
    "KnownView": "foveal.agent.records",
    "LogPolarSensor": "foveal.sim.sensor",
    "Recognition": "foveal.agent.records",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'foveal' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
