"""Loads or compiles every kernel before the first frame, so that none does so in the middle of a saccade."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from ...core.errors import FovealError
from ...core.geometry import paste, similarity, size_wh
from ...sim.artwork import filled
from ...sim.sensor import LogPolarSensor
from ...sim.things import draw_thing
from ..api import Agent


def warm_up(*, with_sensor: bool = False) -> None:
    """Puts a throw-away agent through a thing that moves, to learn and track, a look-alike, a copy and a loss."""
    thing = draw_thing(np.random.default_rng(0), "carton")
    with (
        suppress(FovealError, OSError),  # a full disk must not keep the real agent from recognising
        TemporaryDirectory(prefix="foveal-") as folder,
        Agent(Path(folder, "warm-up.db")) as agent,
    ):
        for left in (10, 130):
            frame = filled(240, 130, (90, 90, 90))
            paste(frame, thing, similarity(scale=0.4, shift=(left, 15)))
            agent.learn(frame)
        agent.teach("thing", thing)
        agent.teach("look-alike", cv2.circle(thing.copy(), (70, 90), 9, (255, 0, 255, 255), cv2.FILLED))
        paste(frame, thing, similarity(scale=0.4, shift=(130 - 0.4 * thing.shape[1], 15)))
        for _ in range(2):
            agent.observe(frame)
        agent.observe(filled(240, 130, (90, 90, 90)))
        agent.observe(frame)
        if with_sensor:
            agent.observe_through(LogPolarSensor(frame), size_wh(frame))
