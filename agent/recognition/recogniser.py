"""The recogniser: finds a fixed set of views in pictures. It keeps no state, so threads can share it."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from dataclasses import replace
from itertools import compress, groupby

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.boxes import areas_of, bounds, overlaps
from ...core.geometry import size_wh, transform_points
from ...core.pyramid import MAX_BASE_PIXELS, Pyramid
from ...core.regions import lie_in
from ..model.features import Features, join_features
from ..model.views import View
from .cascade import FINEST_STAGE, examine, examine_all, repeats
from .descriptors import describe
from .detections import ACCEPTED_LOG_ODDS, Detection, compete
from .library import Library
from .peaks import find_peaks
from .proposers.part_votes import PartVotes
from .proposers.predictions import Predictions
from .proposers.proposals import Proposals, Proposer, pooled
from .scope import Scope
from .solids.candidates import PROMISING_LOG_ODDS, aligned_on, candidates_among, candidates_at, in_company, judged
from .solids.cells import NO_BOXES, boxes_in, octaves_for, propose_boxes
from .solids.looks import Look, can_look, look_at

PROPOSERS: tuple[Callable[[Library], Proposer], ...] = (PartVotes,)
PROPOSALS = 56  # examined in any picture
DOUBTFUL_LOG_ODDS = -5.0  # an alignment that a look may yet bear out
CERTAIN_LOG_ODDS = 7.0  # one that is worth no look

_CHANCE_VOTES = 3.5
_TRAY_COPIES, _EXACT_SHARE = 4, 0.9
FEATURES_AT_VGA, _FEATURES_PER_THING = 950, 100
_MISSES_PER_THING = 6  # further proposals that may come to nothing, for each thing that is found
_NO_FEATURES = join_features([])


def peak_count(pyramid: Pyramid, things: int = 0, *, was_halved: bool = False) -> int:
    """How many peaks a whole picture is worth, if it is known to hold so many things. A larger one never gets fewer."""
    share = float(areas_of(np.array(pyramid.region_xyxy))) / pyramid.picture[..., 0].size
    base_pixels = MAX_BASE_PIXELS if was_halved else int(pyramid.layout[0, 1:3].prod()) / share
    count = FEATURES_AT_VGA * max(base_pixels / (320 * 240), 0.5) ** 0.6 * share**0.6
    return max(int(count), _FEATURES_PER_THING * things)


def detect_features(pyramid: Pyramid) -> Features:
    return describe(pyramid, find_peaks(pyramid, peak_count(pyramid)))


class Recogniser:
    def __init__(
        self,
        views: Sequence[View],
        object_ids: Sequence[int] | None = None,
        proposers: Sequence[Callable[[Library], Proposer]] = PROPOSERS,
    ) -> None:
        self.library = Library(views, object_ids)
        self.scope = Scope(self.library)
        self._makers = proposers
        self._proposers = [make(self.library) for make in proposers]

    def weighing(self, part_weights: Mapping[View, Array]) -> Recogniser:
        """The same, but each part of those views votes with that weight."""
        weighed = copy(self)
        weighed.library = self.library.weighing(part_weights)
        weighed._proposers = [make(weighed.library) for make in self._makers]
        return weighed

    def narrowed(self, object_ids: Collection[int] | None, scales: tuple[float, float] | None) -> Recogniser:
        """It spends nothing on other objects or scales, but still knows them, so as not to mistake one for these."""
        narrowed = copy(self)
        narrowed.scope = Scope(self.library, object_ids, scales)
        return narrowed

    def find(self, pyramid: Pyramid, *, was_halved: bool = False) -> list[Detection]:
        """The winners in a whole picture, surest first."""
        things = [one for one in self.weigh_all(pyramid, was_halved=was_halved) if one.log_odds >= ACCEPTED_LOG_ODDS]
        return sorted((self.told_apart(pyramid, one) for one in things), key=lambda one: (-one.score, -one.log_odds))

    def weigh_all(self, pyramid: Pyramid, *, was_halved: bool = False) -> list[Detection]:
        """With the doubtful. If the picture proves crowded, weaker peaks between the things are searched too."""
        most = peak_count(pyramid, was_halved=was_halved)
        first = self.recognise(pyramid, describe(pyramid, find_peaks(pyramid, most)), min_log_odds=DOUBTFUL_LOG_ODDS)
        things = compete([one for one in first if one.log_odds >= ACCEPTED_LOG_ODDS])
        while peak_count(pyramid, len(things)) > 1.1 * most:
            peaks = find_peaks(pyramid, most := peak_count(pyramid, len(things)))
            covered = np.zeros(pyramid.picture.shape[:2], np.uint8)
            for detection in things:
                if detection.is_sure:
                    cv2.fillConvexPoly(covered, detection.hull.astype(np.int32), (1,))
            features = describe(pyramid, peaks[~lie_in(covered, peaks)])
            things = compete(things + self.search(pyramid, features, PROPOSALS + len(things), besides=things))
        doubtful = [one for one in first if one.log_odds < ACCEPTED_LOG_ODDS]
        return self.looked_over(pyramid, compete(things + doubtful), self.propose_boxes(pyramid))

    def recognise(
        self, pyramid: Pyramid, features: Features, least: int = PROPOSALS, min_log_odds: float = ACCEPTED_LOG_ODDS
    ) -> list[Detection]:
        """The detections that hold. They may overlap; see `compete`. All with more votes than chance is examined."""
        proposed = self.propose(pyramid, features)
        least = max(least, int(np.flatnonzero(proposed.votes > _CHANCE_VOTES).max(initial=0)) + 1)
        return self.decide(pyramid, features, proposed, least, min_log_odds)

    def search(
        self,
        pyramid: Pyramid,
        features: Features,
        least: int,
        min_log_odds: float = ACCEPTED_LOG_ODDS,
        *,
        besides: Sequence[Detection],
    ) -> list[Detection]:
        """For more things, besides those that have been found."""
        proposed = self.propose(pyramid, features)
        return self.decide(pyramid, features, proposed[~repeats(self.library, proposed, besides)], least, min_log_odds)

    def propose(self, pyramid: Pyramid, features: Features) -> Proposals:
        return pooled([proposer.propose(pyramid, features) for proposer in self._proposers])

    def decide(
        self, pyramid: Pyramid, features: Features, proposed: Proposals, least: int, min_log_odds: float
    ) -> list[Detection]:
        """Examines the `least` best proposals, and goes on for as long as that keeps finding things."""
        library = self.library
        detections, end = examine(library, pyramid, features, self.scope.among(proposed[:least])), least
        while end < len(proposed):
            things = compete([one for one in detections if one.log_odds >= ACCEPTED_LOG_ODDS])
            is_news = ~repeats(library, proposed[: 2 * end], things)
            if np.count_nonzero(is_news[:end]) > least / 2 + _MISSES_PER_THING * len(things):
                break
            detections += examine(
                library, pyramid, features, self.scope.among(proposed[end + np.flatnonzero(is_news[end:])])
            )
            end *= 2
        return [one for one in detections if one.log_odds >= min_log_odds]

    @property
    def can_look(self) -> bool:
        """Whether the pretrained networks are there, to find things from sides that no view fits."""
        return len(self.library.gallery) > 0 and can_look()

    def propose_boxes(self, pyramid: Pyramid) -> Array:
        if not (self.can_look and len(self.scope.gallery)):
            return NO_BOXES
        boxes_xyxy = propose_boxes(pyramid, self.scope.gallery, self.scope.finest_halvings)
        return boxes_xyxy[self.scope.suits(boxes_xyxy)]

    def propose_boxes_in(self, pyramid: Pyramid, window_xyxy: Array, halvings: int) -> list[tuple[Array, float]]:
        """For one window of one octave, with the belief in each. Only if it `can_look`."""
        coarsest = octaves_for(size_wh(pyramid.picture), pyramid.base_step_px)[-1]
        if not len(self.scope.gallery) or halvings < min(self.scope.finest_halvings, coarsest):
            return []
        boxes_xyxy, beliefs = boxes_in(pyramid, self.scope.gallery, window_xyxy, halvings)
        return list(compress(zip(boxes_xyxy, beliefs.tolist(), strict=True), self.scope.suits(boxes_xyxy)))

    def looked_over(
        self, pyramid: Pyramid, aligned: list[Detection], boxes_xyxy: Array, besides: Sequence[Detection] = ()
    ) -> list[Detection]:
        """The winners among the detections and what the boxes hold, once each has had a look that it needs."""
        if not self.can_look:
            return aligned
        certain = self._beyond_doubt(aligned)
        open_ones = [one for one in aligned if one.log_odds >= DOUBTFUL_LOG_ODDS and one not in certain]
        found = judged(self.library, candidates_at(self.library, pyramid, boxes_xyxy, open_ones, [*certain, *besides]))
        hopeless = [one for one in aligned if one.log_odds < DOUBTFUL_LOG_ODDS]  # they may still draw the gaze
        return compete(certain + found + hopeless, self.library.object_of)

    def in_need_of_looks(self, aligned: list[Detection]) -> list[Detection]:
        """Those that `looked_over` would give a look of their own."""
        settled = self._beyond_doubt(aligned) if self.can_look else aligned
        return [one for one in aligned if one.log_odds > PROMISING_LOG_ODDS and one not in settled]

    def _beyond_doubt(self, aligned: list[Detection]) -> list[Detection]:
        # A tray of copies that are each the same as a view needs no looks, which would take longer than all else.
        object_of = self.library.object_of
        exact = {one: object_of(one.view) for one in aligned if one.is_sure and one.same_share > _EXACT_SHARE}
        copies = Counter(exact.values())
        return [
            one
            for one in aligned
            if one.log_odds >= CERTAIN_LOG_ODDS or (one in exact and copies[exact[one]] >= _TRAY_COPIES)
        ]

    def with_looks(self, pyramid: Pyramid, aligned: list[Detection], looks: Sequence[Look]) -> list[Detection]:
        """As `looked_over`, for looks that have been taken. Different objects do not compete."""
        if not self.can_look:
            return aligned
        certain, library = [one for one in aligned if one.log_odds >= CERTAIN_LOG_ODDS], self.library
        looks = [look for look in looks if not any(overlaps(look.box_xyxy, bounds(one.hull)) > 0.5 for one in certain)]
        candidates = candidates_among(library, pyramid, looks, [one for one in aligned if one not in certain])
        found = certain + judged(library, in_company(library, pyramid, candidates, []))
        return self.winners_by_object(found)

    def winners_by_object(self, detections: list[Detection]) -> list[Detection]:
        object_of = self.library.object_of
        by_object = groupby(sorted(detections, key=lambda one: object_of(one.view)), lambda one: object_of(one.view))
        return [winner for _, own in by_object for winner in compete(list(own), object_of)]

    def judge_box(
        self, pyramid: Pyramid, object_id: int, box_xyxy: Array, besides: Sequence[Detection]
    ) -> tuple[float, Array]:
        """The log odds that the box shows that object, from any side, and a better box. Only if it `can_look`."""
        library, (look,) = self.library, look_at(pyramid, [box_xyxy])
        candidates = aligned_on(library, pyramid, [(look, library.gallery.match(look, object_id))])
        return judged(library, in_company(library, pyramid, candidates, besides))[0].log_odds, look.box_xyxy

    def verify(self, pyramid: Pyramid, poses: Sequence[tuple[View, Array]], first_stage: int) -> list[Detection]:
        """A detection for each view near its expected `scene_from_unit`, in order, on image evidence alone."""
        expected = Predictions(self.library, poses).propose(pyramid, _NO_FEATURES)
        return examine_all(self.library, pyramid, expected, first_stage)

    def told_apart(self, pyramid: Pyramid, detection: Detection, bias: float = 0.0) -> Detection:
        """The detection with its lead; or one of a look-alike that the picture favours by over `bias` in log odds."""
        tried: dict[View, Detection] = {}
        while detection.is_aligned and (alikes := self.library.look_alikes(detection.view, pyramid.is_monochrome)):
            leads = alikes.leads(pyramid.picture, detection.scene_from_unit)
            view, own_from_unit = alikes.views[leads.argmin()], alikes.own_from_unit[leads.argmin()]
            tried[detection.view] = replace(detection, lead=float(leads.min()))
            if leads.min() >= -bias:
                return tried[detection.view]
            if view in tried:  # each points to another, so the whole view decides
                return max(tried.values(), key=lambda one: one.agreement)
            (other,) = self.verify(pyramid, [(view, detection.scene_from_unit @ own_from_unit)], FINEST_STAGE)
            support = transform_points(np.linalg.inv(own_from_unit), detection.support)
            detection = replace(other, log_odds=detection.log_odds, support=support, lead=-float(leads.min()))
            bias = 0.0
        return detection
