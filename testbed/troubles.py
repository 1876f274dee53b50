"""A simulated run whose camera, serial line and subscribers keep failing. The benchmarks run it for half an hour."""

import threading
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import replace
from unittest.mock import patch

import cv2
import numpy as np
import zmq

from foveal.agent.messaging.events import Publisher
from foveal.agent.runtime.loop import Loop, Rig
from foveal.calibration.files import Optics
from foveal.drivers.clock import SimulatedClock
from foveal.drivers.heads.head import Head
from foveal.sim.camera import LENS, SimulatedCamera
from foveal.sim.dynamics import Mechanism
from foveal.sim.port import EmulatedPort
from foveal.sim.rig import EMULATORS, LIMITS, PROTOCOL

from .staging import ANY_PORT

CAMERA_FAULTS = {
    "no frames": lambda picture, rng: None,
    "black": lambda picture, rng: np.zeros_like(picture),
    "dazzled": lambda picture, rng: cv2.convertScaleAbs(picture, alpha=4),
    "noise": lambda picture, rng: rng.integers(0, 256, picture.shape, np.uint8),
    "half grey": lambda picture, rng: np.vstack([picture[:240], np.full_like(picture[240:], 128)]),
    "smaller": lambda picture, rng: cv2.resize(picture, (320, 240)),
    "another shape": lambda picture, rng: picture[60:420],
}
SERIAL_FAULTS = ("silent", "garbled", "unplugged")
SUBSCRIBER_FAULTS = ("stalled", "vanishing")
FAULTS = (*CAMERA_FAULTS, *SERIAL_FAULTS, *SUBSCRIBER_FAULTS)

_FAULT_S = 1.2


class TroubledRun:
    """One fault begins every `period_s`. Each comes once, in a seeded order, before any comes again."""

    health = "ok"  # it stands in for the camera

    def __init__(self, agent, world, seed, period_s, listen):
        self._stack, self._rng, self._period_s = ExitStack(), np.random.default_rng(seed), period_s
        self.clock, self.faults, self.fault, self._turns = SimulatedClock(), Counter(), None, []
        self.is_troubled, self._due_s, self._wire_rng = True, period_s, np.random.default_rng(seed)
        enter, mechanism = self._stack.enter_context, Mechanism()
        enter(patch("foveal.drivers.heads.serial_link.REPLY_TIMEOUT_S", 0.05))  # a silence is waited out in real time
        self.world = world
        self.camera = SimulatedCamera(world, mechanism, self.clock, seed)
        self._frames, self._emulator = self.camera.frames(), EMULATORS[PROTOCOL](mechanism, self.clock)
        head = enter(closing(Head(PROTOCOL, enter(closing(EmulatedPort(self._wire))).url, LIMITS, self.clock)))
        self._publisher, self._context = enter(closing(Publisher(ANY_PORT))), zmq.Context()
        self._stack.callback(self._context.destroy, linger=0)
        self._stalled = None

        def publish(topic, body):
            self._publisher.publish(topic, body)
            listen(topic, body)

        self.loop = Loop(agent, Rig(clock=self.clock, camera=self, head=head, optics=Optics(LENS)), publish)
        self.close = self._stack.close

    def play(self, seconds):
        self.loop.run(threading.Event(), seconds)

    def frames(self):
        while True:
            frame = next(self._frames)
            self._move_on()
            picture = CAMERA_FAULTS.get(self.fault, lambda picture, rng: picture)(frame.picture, self._rng)
            yield None if picture is None else replace(frame, picture=picture)

    def _move_on(self):
        now_s = self.clock.now_s()
        if self.is_troubled and now_s >= self._due_s:
            self._turns = self._turns or self._rng.permutation(FAULTS).tolist()
            self.fault, self._due_s = self._turns.pop(), now_s + self._period_s
            self.faults[self.fault] += 1
            if self.fault == "stalled":  # it reads nothing until the next takes its place
                if self._stalled:
                    self._stalled.close(linger=0)
                self._stalled = self._subscriber()
        elif now_s > self._due_s - self._period_s + _FAULT_S:
            self.fault = None
        if self.fault == "vanishing":
            with self._subscriber() as subscriber:
                subscriber.poll(2)

    def _subscriber(self):
        socket = self._context.socket(zmq.SUB)
        socket.linger, socket.rcvhwm, socket.rcvbuf = 0, 1, 1024
        socket.subscribe("")
        socket.connect(self._publisher.endpoint)
        return socket

    def _wire(self, request):
        if self.fault == "unplugged":
            raise ConnectionError
        if self.fault == "silent":
            return b""
        reply = self._emulator.feed(request)
        return self._wire_rng.bytes(len(reply)) if self.fault == "garbled" and self._wire_rng.random() < 0.5 else reply
