"""One stream of frames: re-verify the tracks, update the interest map, and glance where it says."""

from collections.abc import Callable, Iterator

import numpy as np

from ..drivers.arrays import Array
from ..drivers.planar import size_wh
from ..drivers.poses import Bearing
from ..drivers.retina.pyramid import Pyramid, base_step_for, build_pyramid
from .attention.interest import InterestMap
from .attention.peaks import find_peaks
from .attention.stable_frame import StableFrame, Viewpoint
from .learning.turning import Face, Turns
from .matching.claims import compete
from .matching.keys import glance_at
from .matching.recogniser import HYPOTHESES, decide, peak_count, repeats
from .matching.tracking import Tracker
from .memory.knowledge import Knowledge
from .records import Recognition

_GLANCE_SHARE = 1 / 10  # of a picture's peaks in each frame, so a quiet view is covered in ten
_MIN_HYPOTHESES = 10
_DWELL_FRAMES = 5  # with a head; the fovea alone moves with every frame
_MAX_BASE_PIXELS = 240_000


def stream_pyramid(picture: Array) -> Pyramid:
    return build_pyramid(picture, base_step_for(picture, _MAX_BASE_PIXELS))


class Perception:
    def __init__(self, size: tuple[int, int], viewpoint: Viewpoint | None, track_numbers: Iterator[int]) -> None:
        self.interest = InterestMap(StableFrame(size, viewpoint))
        self._tracker, self._turns = Tracker(track_numbers), Turns()
        self._has_head = viewpoint is not None
        self.gaze_px = (size[0] - 1) / 2, (size[1] - 1) / 2
        self._frames_dwelt = 0

    def suits(self, pyramid: Pyramid, viewpoint: Viewpoint | None) -> bool:
        return size_wh(pyramid.picture) == self.interest.stable.size_wh and self._has_head == (viewpoint is not None)

    def perceive(
        self,
        pyramid: Pyramid,
        knowledge: Knowledge,
        viewpoint: Viewpoint | None,
        learn_face: Callable[[Face], None] | None,
        to_given: Callable[[Array], Array],
    ) -> list[Recognition]:
        """A frame exposed during a saccade is only tracked. Turning is followed only if faces are wanted."""
        pixel_from_stable = viewpoint.pixel_from_base if viewpoint else np.eye(3)
        self._tracker.reassign(knowledge.present_ids)
        self._tracker.follow(knowledge.library, pyramid, pixel_from_stable)
        if learn_face:
            for face in self._turns.follow(self._tracker, pyramid, pixel_from_stable):
                learn_face(face)
        if viewpoint is None or viewpoint.is_still:
            self.interest.stable.turn_to(viewpoint)
            self._attend(pyramid, knowledge)
            self._frames_dwelt += 1
        else:
            self._frames_dwelt = 0
        if viewpoint is None:
            self.gaze_px = tuple(self.interest.next_gaze().tolist())
        found = [
            knowledge.describe(
                claim, to_given, track, viewpoint.lens.bearing(claim.centre, viewpoint.pose) if viewpoint else None
            )
            for track, claim in self._tracker.seen
        ]
        return sorted(found, key=lambda recognition: -recognition.score)

    def next_saccade(self) -> Bearing | None:
        """Where the head should turn, once this fixation has lasted long enough."""
        if not self._has_head or self._frames_dwelt < _DWELL_FRAMES:
            return None
        self._frames_dwelt = 0
        return Bearing(*self.interest.next_gaze().tolist())

    def _attend(self, pyramid: Pyramid, knowledge: Knowledge) -> None:
        most = peak_count(pyramid, len(self._tracker.seen))
        peaks = find_peaks(pyramid, most)
        self.interest.add_frame(
            pyramid, peaks, self.gaze_px, self._tracker.sweeps(self.interest.stable.pixels, size_wh(pyramid.picture))
        )
        chosen = self.interest.allot(peaks, int(_GLANCE_SHARE * most))
        if knowledge.models:
            library, glances = knowledge.library, glance_at(pyramid, chosen)
            proposed, least = library.propose(pyramid, glances), max(HYPOTHESES * len(chosen) // most, _MIN_HYPOTHESES)
            untracked = proposed[
                ~repeats(library, proposed, [claim for _, claim in self._tracker.seen if claim.is_sure])
            ]
            for claim in compete(decide(library, pyramid, glances, untracked, least)):
                self._tracker.adopt(library, pyramid, claim)
        self.interest.expect(self.interest.stable.cells_at(self._tracker.missing_px()))
