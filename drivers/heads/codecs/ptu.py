"""FLIR and Directed Perception pan-tilt units, in their ASCII protocol."""

import re
from contextlib import suppress

from ....core.poses import Bearing
from ..link import HeadFault
from .codec import Codec

_AXES = ("P", "Pan"), ("T", "Tilt")


class Ptu(Codec):
    """Replies are kept verbose, since each then says which question it answers."""

    baud, wake_s, knows_up = 9600, 30.0, True  # it homes at power-up

    def connect(self) -> None:
        with suppress(HeadFault):  # ends whatever half command it may hold
            self._ask(" ED")
        for command in ("ED", "FV", "I", "CI"):
            self._ask(command)
        self._deg_per_step = [float(self._ask(f"{key}R", r" (\d+\.?\d*) seconds arc.*")) / 3600 for key, _ in _AXES]
        self._ranges = [
            [
                int(self._ask(key + end, rf" {word} {name} position is (-?\d+)"))
                for end, word in (("N", "Minimum"), ("X", "Maximum"))
            ]
            for key, name in _AXES
        ]
        for (key, _), step in zip(_AXES, self._deg_per_step, strict=True):
            with suppress(HeadFault):  # above its top speed, it keeps its own
                self._ask(f"{key}S{round(self.wiring.speed_deg_per_s / step)}")

    def move(self, target: Bearing) -> None:
        for (key, _), (_, angle_deg), step, (low, high) in zip(
            _AXES, self._axes(target), self._deg_per_step, self._ranges, strict=True
        ):
            self._ask(f"{key}P{min(max(round(angle_deg / step), low), high)}")

    def read_pose(self) -> Bearing:
        steps = [int(self._ask(f"{key}P", rf" Current {name} position is (-?\d+)")) for key, name in _AXES]
        return Bearing(steps[0] * self._deg_per_step[0], steps[1] * self._deg_per_step[1])

    def hold(self, pose: Bearing) -> None:
        self._ask("H")

    def _ask(self, command: str, answer: str = "()") -> str:
        # "!P" and "!T", without the space, come unasked when a limit is hit.
        reply = re.compile(rf"(?:\*{answer}|! (?P<refusal>[ -~]+?)) *[\r\n]".encode(), re.IGNORECASE)
        match = self.link.ask(f"{command} ".encode(), reply.search)
        if match["refusal"]:
            raise HeadFault(f"the head refuses {command}: {match['refusal'].decode()}")
        return match[1].decode()
