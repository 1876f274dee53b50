"""The scenes that the learner keeps, each laid on its place, with the features and looks of what is not ground."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.boxes import overlaps
from ...core.geometry import size_wh
from ...core.pyramid import Pyramid
from ...core.regions import lie_in, share_of
from ..model.features import join_features
from ..recognition.descriptors import describe
from ..recognition.detections import ACCEPTED_LOG_ODDS, Detection
from ..recognition.index import nearest_exactly
from ..recognition.peaks import find_peaks
from ..recognition.recogniser import DOUBTFUL_LOG_ODDS, PROPOSALS, Recogniser
from ..recognition.solids.cells import boxes_of_things
from ..recognition.solids.looks import Look, can_look, look_at
from ..world import places
from ..world.scenes import Scene
from .observations import SAME_BOX_OVERLAP, Observation
from .proposals.clusters import PartClusters, Vertices

MAX_SCENES = 48
MIN_WHOLENESS = 1.5

_LANDMARKS, _FEATURES = 400, 900
_SAME_PART_LIKENESS = 0.8
_MIN_VOTES, _PROPOSALS_PER_VIEW = 1.8, 8
_MIN_AGREEMENT = 0.42  # without looks; a look-alike can pass for a thing, and would then never be learned itself
_NEW_SHARE = 0.4  # of a box, for it to be worth a look
_RECENT_SCENES = 10  # of unbroken footage
_MARGIN_PX = 32


class Scenery:
    def __init__(self) -> None:
        self._scenes: dict[int, Scene] = {}
        self._clusters = PartClusters()
        self.looks: dict[Scene, list[Look]] = {}

    def __iter__(self) -> Iterator[Scene]:
        return iter(list(self._scenes.values()))

    def __getitem__(self, number: int) -> Scene:
        return self._scenes[number]

    def last_of(self, camera: int) -> Scene | None:
        return next((one for one in reversed(self._scenes.values()) if one.camera == camera), None)

    def also_showing(self, seen: Observation) -> list[Scene]:
        """The other scenes that show its spot, the oldest first."""
        return [one for one in self if one is not seen.scene and one.shows(seen.scene, seen.centre[None])[0]]

    def leading_to(self, scene: Scene) -> Scene | None:
        """The scene from which its lead-in runs."""
        earlier = (one for one in reversed(self._scenes.values()) if one.number < scene.number)
        return next((one for one in earlier if one.camera == scene.camera), None) if scene.lead_in else None

    def worth_searching_from(self, scene: Scene) -> list[Scene]:
        """Of its own footage only those near it and the first, in which all was searched."""
        return [
            one
            for one in self
            if one.take != scene.take
            or one.take == one.number
            or one.has_head
            or abs(one.number - scene.number) <= _RECENT_SCENES
        ]

    def admit(self, scene: Scene) -> bool:
        """False if it shows nothing new, and so only says that the last scene has lasted."""
        last = self.last_of(scene.camera)
        if last and not scene.has_head:
            places.join_still_camera(scene, last)
        if not places.is_news(scene, self._scenes):
            if last and last.take == scene.take:
                last.times_s = last.times_s[0], scene.times_s[1]
            return False
        scene.landmarks = describe(scene.pyramid, find_peaks(scene.pyramid, _LANDMARKS))
        if not scene.has_head:
            others = [one for one in self if one.take != scene.take] if last and last.take != scene.take else []
            earlier = [last] if last and (last.place == scene.place or not others) else others
            places.join_moved_camera(scene, _matches(scene, earlier))
        places.mark_novelty(scene, self._scenes)
        self._scenes[scene.number], self.looks[scene] = scene, []
        return True

    def survey(self, scene: Scene, region: Array) -> None:
        """Adds the features of a boolean region, and a look at each thing that lies in it."""
        if not region.any():
            return
        peaks = find_peaks(scene.pyramid, int(_FEATURES / max(region.mean(), 0.3)))
        found = describe(scene.pyramid, peaks[lie_in(region, peaks)][:_FEATURES])
        scene.features = join_features([scene.features, found])
        if can_look():
            x, y, width, height = cv2.boundingRect(region.view(np.uint8))
            left, top = max(x - _MARGIN_PX, 0), max(y - _MARGIN_PX, 0)
            near = scene.picture[top : y + height + _MARGIN_PX, left : x + width + _MARGIN_PX]
            boxes = boxes_of_things(Pyramid(near, scene.pyramid.base_step_px)) + (left, top) * 2
            self.look_at(scene, [box for box in boxes if share_of(region, box) > _NEW_SHARE and _is_within(box, scene)])

    def look_at(self, scene: Scene, boxes_xyxy: Sequence[Array]) -> list[Look]:
        """Keeps those that show a whole thing for the first time."""
        looks = look_at(scene.pyramid, boxes_xyxy)
        for look in sorted(looks, key=lambda look: -look.wholeness):
            others = np.array([other.box_xyxy for other in self.looks[scene]]).reshape(-1, 4)
            if look.wholeness > MIN_WHOLENESS and overlaps(others, look.box_xyxy).max(initial=0) < SAME_BOX_OVERLAP:
                self.looks[scene].append(look)
        return looks

    def cluster(self, scene: Scene) -> Vertices:
        """Files its features. Returns their ties to other scenes."""
        return self._clusters.add_scene(scene.number, scene.features)

    def search(self, recogniser: Recogniser, scene: Scene) -> list[Observation]:
        """Every view that holds, though others may lie on the same spot."""
        proposals, detections = recogniser.propose(scene.pyramid, scene.features), list[Detection]()
        if proposals := proposals[proposals.votes >= _MIN_VOTES]:
            least = min(_PROPOSALS_PER_VIEW * len(recogniser.library.views), PROPOSALS)
            detections = recogniser.decide(scene.pyramid, scene.features, proposals, least, DOUBTFUL_LOG_ODDS)
        found = recogniser.with_looks(scene.pyramid, recogniser.winners_by_object(detections), self.looks[scene])
        return [
            Observation.of(scene, one)
            for one in found
            if one.log_odds >= ACCEPTED_LOG_ODDS and (recogniser.can_look or one.agreement >= _MIN_AGREEMENT)
        ]

    def tidy(self) -> Scene | None:
        """Returns the scene that has had to go, if any."""
        for age, scene in enumerate(reversed(self._scenes.values())):
            scene.pyramid.release()
            scene.lead_in = scene.lead_in if age < _RECENT_SCENES else ()
        if len(self._scenes) <= MAX_SCENES:
            return None
        oldest = self._scenes.pop(next(iter(self._scenes)))
        self._clusters.forget_scene(oldest.number)
        del self.looks[oldest]
        return oldest


def _is_within(box_xyxy: Array, scene: Scene) -> bool:
    return bool((box_xyxy[:2] > 0).all() and (box_xyxy[2:] < size_wh(scene.picture)).all())


def shared_landmarks(scene: Scene, other: Scene) -> tuple[Array, Array]:
    """The (n, 4) keypoints, in each, of the landmarks that look alike."""
    new, old = scene.landmarks, other.landmarks
    likeness, rows = nearest_exactly(old.descriptors, new.descriptors, 1)
    is_same = likeness[:, 0] > _SAME_PART_LIKENESS
    return new.keypoints[is_same], old.keypoints[rows[is_same, 0]]


def _matches(scene: Scene, others: list[Scene]) -> list[tuple[Scene, Array, Array]]:
    """The few that share most landmarks with it, and those landmarks' (n, 2) new and old pixels."""
    shared = ((other, *shared_landmarks(scene, other)) for other in others)
    matches = [(other, new[:, :2].copy(), old[:, :2].copy()) for other, new, old in shared]
    return sorted(matches, key=lambda match: -len(match[1]))[:3]
