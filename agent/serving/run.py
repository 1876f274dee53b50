"""`foveal.run`: the live loop on a user's own camera and head."""

import math
import os
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from numbers import Real
from pathlib import Path
from typing import Any, Unpack

from ...calibration.files import Optics
from ...core.errors import FovealError
from ...core.pinhole import Pinhole, checked_lens
from ...drivers.clock import SystemClock
from ...drivers.own_devices import Camera, Head, OwnCameras, polled
from ..api import Agent
from ..learning.cutting import can_segment
from ..messaging.endpoints import DEFAULT_CONTROL, DEFAULT_EVENTS, DEFAULT_VIEW
from ..narrowing import Narrow, Narrowing
from ..records import Addresses
from ..runtime.loop import Loop, Rig
from .outlets import open_outlets
from .warm_up import warm_up


def run(
    agent: Agent,
    camera: Camera | Mapping[str, Camera],
    head: Head | None = None,
    *,
    lens: Pinhole | None = None,
    lag_s: float = 0.1,
    seconds: float | None = None,
    stop: threading.Event | None = None,
    on_event: Callable[[str, Any], None] | None = None,
    on_ready: Callable[[Addresses], None] | None = None,
    publish: str = DEFAULT_EVENTS,
    control: str = DEFAULT_CONTROL,
    view: str | None = DEFAULT_VIEW,
    keys: str | os.PathLike[str] | None = None,
    **narrow: Unpack[Narrow],
) -> None:
    """Recognises, learns, steers and publishes until the cameras end, the time is up or `stop` is set.

    Of several cameras, by name, the first has the head, the lens, the page and the narrowing by boxes.
    The head is halted at the end. The agent and the devices stay open.
    """
    cameras = dict(camera) if isinstance(camera, Mapping) else {"camera": camera}
    _check(agent, cameras, lag_s=lag_s, seconds=seconds)
    optics = Optics(checked_lens(lens), roll_deg=lens.roll_deg if lens else 0.0)
    narrowing, clock, stop = Narrowing.of(**narrow), SystemClock(), stop or threading.Event()
    with open_outlets(publish, control, view, Path(keys) if keys else None) as outlets, ExitStack() as stack:

        def tell(topic: str, body: Any) -> None:
            outlets.publisher.publish(topic, body)
            if on_event:
                on_event(topic, body)

        source = stack.enter_context(closing(OwnCameras(cameras, clock, lag_s)))
        can_segment()  # fetches the weights now, or the first box that is taught would time out
        warm_up()
        with ExitStack() as devices:
            steered = None if head is None else devices.enter_context(closing(polled(head, clock)))
            rig = Rig(clock=clock, camera=source, names=tuple(cameras), head=steered, optics=optics, lag_s=lag_s)
            agent.learner.take_changes()  # those from before the run are no news
            loop = Loop(agent, rig, tell, narrowing)
            stack.callback(loop.commands.settle)
            outlets.serve(loop)
            if on_ready:
                on_ready(outlets.addresses)
            loop.run(stop, seconds)
        loop.finish(stop)


def _check(agent: Agent, cameras: Mapping[str, Camera], **durations: float | None) -> None:
    if not isinstance(agent, Agent):
        raise FovealError(f"`run` takes an Agent first, not a {type(agent).__name__}")
    if not (cameras and all(isinstance(name, str) and name for name in cameras)):
        raise FovealError(f"Several cameras go by their names, as in {{'left': camera}}, not by {list(cameras)!r:.60}")
    for name, value in durations.items():
        if not ((value is None and name == "seconds") or (isinstance(value, Real) and 0 <= value < math.inf)):
            raise FovealError(f"`{name}` must be a number of seconds, not {value!r:.60}")
