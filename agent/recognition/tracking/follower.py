"""Follows one thing by its appearance while no view fits it, and says when it has lost it."""

import math
from collections import deque
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from ....core.arrays import Array
from ....core.boxes import bounds
from ..budget import CORNER_MS, FOLLOW_MS, Budget
from .appearance import Appearance
from .boxes import Box
from .corners import RECENT_FRAMES, Corner
from .intruders import Intruders
from .sights import Moment, Sight

_HOLDING, _RESUMING, _LEAPING = 0.27, 0.36, 0.6  # confidences needed: in the next frame, after a loss, and further off
_TRAILING, _TRAILING_FRAMES = 0.15, 8  # just after a loss it goes after a poorer match, which it does not report
_ADAPTING, _MOMENTUM = 0.1, 0.5
_PLAIN_STIR = 0.1
_FRESH_STRENGTH = 0.75  # of a match with what was remembered just now
_LOG_ODDS_PER_CONFIDENCE = 13.0
_ASPECT_PULL = 0.03  # towards that of the last view, in each frame
_FRAMES_PER_WINDOW = {"followed": 2, "moving": 6, "still": 32}
_MAX_UNCONFIRMED_FRAMES = 900
_CORNER_FRAMES, _FRAMES_PER_CORNER = 16, 2
_COVERED_SHARE = 0.2
# Two rings of places, in half widths of the thing. Steps of the golden angle go round them evenly.
_LEAPS = [
    radius * np.array([math.cos(angle), math.sin(angle)])
    for radius, count in ((2.2, 7), (4.4, 13))
    for angle in np.arange(count) * 2.4
]


@dataclass(frozen=True, slots=True)
class Hold:
    box: Box
    strength: float  # up to 1: how like its recent self the thing is
    confidence: float  # the same, allowing for how much it usually changes
    is_afresh: bool = False  # what it remembers of the thing no longer holds

    @property
    def log_odds(self) -> float:
        return _LOG_ODDS_PER_CONFIDENCE * (self.confidence - _HOLDING)


class Follower:
    """Its box is kept in the stable frame. Each frame ends with one of `anchor`, `follow`, `move_to` and `miss`."""

    def __init__(self, sight: Sight, box: Box) -> None:
        self._recent: deque[Moment] = deque(maxlen=RECENT_FRAMES)  # in a row, up to the last frame
        self._since: list[Array] = []  # the grey frames in which it has been missed
        self._unconfirmed_frames, self._intruders, self.is_covered = 0, Intruders(), False
        self._leaps = cycle(_LEAPS)
        self._begin(sight, box)
        self.move_to(sight, box)

    def box(self, sight: Sight) -> Box:
        return Box.at(sight.pixel_from_stable @ self._stable_from_pixel @ self._box.scene_from_box)

    def find(self, sight: Sight, velocity_px: Array, misses: int, budget: Budget) -> Hold | None:
        """After a miss it needs more confidence, and also tries one place further off, where something stirs."""
        if self._unconfirmed_frames > _MAX_UNCONFIRMED_FRAMES:
            return None
        last, is_trailed = self.box(sight), misses < _TRAILING_FRAMES
        if is_trailed or sight.stir_in(bounds(last.corners)) > _PLAIN_STIR:
            hold = self._best_near(sight, budget, last.moved(_MOMENTUM * velocity_px * is_trailed))
            if hold.confidence >= (_RESUMING if misses else _HOLDING):
                return hold
            if hold.confidence >= _TRAILING and is_trailed:
                self._place(sight, last.moved(hold.box.centre - last.centre))
        if (turned := self._hold_round_corner(sight, misses, budget)) or not misses:
            return turned
        last_xyxy, reach_px = bounds(last.corners), math.sqrt(last.half_wh.prod())
        for leap in islice(self._leaps, len(_LEAPS)):
            if sight.stir_in(last_xyxy + np.tile(leap * reach_px, 2)) > _PLAIN_STIR:
                hold = self._best_near(sight, budget, last.moved(leap * reach_px))
                return hold if hold.confidence >= _LEAPING else None
        return None

    def is_at(self, sight: Sight, centre: Array, budget: Budget) -> bool:
        """Whether the lost thing is about there. If so, that is where it will be sought in the next frame."""
        last = self.box(sight)
        hold = self._best_near(sight, budget, last.moved(centre - last.centre))
        if is_there := hold.confidence >= _RESUMING:
            self._place(sight, hold.box)
        return is_there

    def confirm(self) -> None:
        """Something besides its appearance has said that this is still the thing."""
        self._unconfirmed_frames = 0

    def anchor(self, sight: Sight, box: Box, log_aspect: float, *, is_still: bool) -> None:
        """The thing is surely in this box, and is otherwise of about that shape."""
        self._log_aspect, self.is_covered = log_aspect, False
        self._usual_strength += 0.1 * (_FRESH_STRENGTH - self._usual_strength)
        self.confirm()
        self._remember(sight, box, _FRAMES_PER_WINDOW["still" if is_still else "moving"])
        self.move_to(sight, box)

    def follow(self, sight: Sight, hold: Hold) -> None:
        """Takes what it has just found for the thing, and learns from that unless something else is in the way."""
        self._unconfirmed_frames += 1
        if hold.is_afresh:
            self._begin(sight, hold.box)
        self.move_to(sight, hold.box)
        self.is_covered = self._intruders.covered_share(self._recent) > _COVERED_SHARE
        if not self.is_covered:
            self._usual_strength += _ADAPTING * (hold.strength - self._usual_strength)
            self._remember(sight, hold.box, _FRAMES_PER_WINDOW["followed"])

    def move_to(self, sight: Sight, box: Box) -> None:
        self._place(sight, box)
        if sight.has_head_turned or self._since:
            self._recent.clear()
            self._since = []
        self._recent.append(Moment(sight.grey, box.scaled(1 / sight.pyramid.base_step_px)))

    def miss(self, sight: Sight) -> None:
        if sight.has_head_turned or len(self._since) >= _CORNER_FRAMES:
            self._recent.clear()
            self._since = []
        self._since.append(sight.grey)

    def _place(self, sight: Sight, box: Box) -> None:
        self._box, self._stable_from_pixel = box, sight.stable_from_pixel

    def _begin(self, sight: Sight, box: Box) -> None:
        self._appearance = Appearance(box)
        self._appearance.remember(sight.pyramid, box)
        self._usual_strength, self._log_aspect, self._frames_since_window = _FRESH_STRENGTH, box.log_aspect, 0
        self._recent.clear()
        self._since = []

    def _best_near(self, sight: Sight, budget: Budget, expected: Box) -> Hold:
        budget.charge(FOLLOW_MS)
        match = self._appearance.find(sight.pyramid, expected, budget)
        strength = math.sqrt(max(match.answer, 0) * max(match.likeness, 0) * min(match.colour, 1))
        box = match.box.reshaped(0, _ASPECT_PULL * (self._log_aspect - match.box.log_aspect), 0)
        return Hold(box, strength, strength / math.sqrt(self._usual_strength))

    def _hold_round_corner(self, sight: Sight, misses: int, budget: Budget) -> Hold | None:
        if sight.has_head_turned or misses % _FRAMES_PER_CORNER or not (corner := Corner.after(self._recent)):
            return None
        side = corner.next_side(sight.grey)
        box = side.scaled(sight.pyramid.base_step_px)
        if (alike := self._best_near(sight, budget, box)).confidence >= _RESUMING and alike.box.shared_with(box) > 0.8:
            return alike
        budget.charge(CORNER_MS)
        if corner.was_seen_turning_in(Moment(sight.grey, side), self._since):
            return Hold(box, _FRESH_STRENGTH, _RESUMING, is_afresh=True)
        return None

    def _remember(self, sight: Sight, box: Box, frames_per_window: int) -> None:
        self._frames_since_window += 1
        if self._frames_since_window >= frames_per_window:
            self._appearance.remember(sight.pyramid, box)
            self._frames_since_window = 0
