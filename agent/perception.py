"""One stream of frames: re-verify the tracks, update the interest map, and feature where it says."""

from collections.abc import Callable, Iterator

import numpy as np

from ..core.arrays import Array
from ..core.geometry import size_wh
from ..core.poses import Bearing
from ..core.pyramid import Pyramid, base_step_for, build_pyramid
from .attention.interest import InterestMap
from .memory.knowledge import Knowledge
from .recognition.descriptors import describe
from .recognition.detections import compete
from .recognition.peaks import find_peaks
from .recognition.recogniser import PROPOSALS, decide, peak_count, repeats
from .recognition.tracking.tracker import Tracker
from .recognition.tracking.turning import Face, Turns
from .records import Recognition
from .world.background import StableFrame, Viewpoint

_FEATURE_SHARE = 1 / 10  # of a picture's peaks in each frame, so a quiet view is covered in ten
_MIN_PROPOSALS = 10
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
                detection,
                to_given,
                track,
                viewpoint.lens.bearing(detection.centre, viewpoint.pose) if viewpoint else None,
            )
            for track, detection in self._tracker.seen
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
        chosen = self.interest.allot(peaks, int(_FEATURE_SHARE * most))
        if knowledge.models:
            library, features = knowledge.library, describe(pyramid, chosen)
            proposed, least = library.propose(pyramid, features), max(PROPOSALS * len(chosen) // most, _MIN_PROPOSALS)
            untracked = proposed[
                ~repeats(library, proposed, [detection for _, detection in self._tracker.seen if detection.is_sure])
            ]
            for detection in compete(decide(library, pyramid, features, untracked, least)):
                self._tracker.adopt(library, pyramid, detection)
        self.interest.expect(self.interest.stable.cells_at(self._tracker.missing_px()))
