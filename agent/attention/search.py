"""Looks for things that are not tracked yet, wherever the search map says and for as long as the budget allows."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Array
from ...core.boxes import areas_of, bounds, overlaps, widened
from ...core.geometry import size_wh
from ...core.pyramid import Pyramid
from ..recognition.budget import LOOK_MS, Budget
from ..recognition.descriptors import describe
from ..recognition.detections import ACCEPTED_LOG_ODDS, Detection, compete
from ..recognition.peaks import find_peaks
from ..recognition.recogniser import DOUBTFUL_LOG_ODDS, FEATURES_AT_VGA, PROPOSALS, Recogniser, peak_count
from ..recognition.solids.candidates import unexplained
from ..recognition.solids.cells import NO_BOXES, SAME_BOX_OVERLAP
from ..recognition.tracking.tracker import Tracker
from ..retina.periphery import Stir
from .interest import WEAKEST_LOG_ODDS
from .search_map import IDLE_NEED, PARTS, RESTLESS_NEED, SearchMap, Window, layers_for

_MIN_PROPOSALS = 10
_PEAKS_PER_PIXEL = FEATURES_AT_VGA / 320 / 240  # in the fovea
_FOVEA_MARGIN = 40  # of its own pixels, for a thing that reaches out of the window
_STALE_FRAMES = 12  # in which its place has stirred, after which a box is not worth a look
_CONTEXT_LOG_ODDS = 7.0  # the most that the parts of an earlier frame may add to a new alignment


@dataclass(eq=False, slots=True)
class _Lead:
    """A box, or a weak alignment, that waits for a look."""

    box_xyxy: Array
    urgency: float
    aligned: Detection | None = None
    stirred_frames: int = 0


class Search:
    """Each still frame takes `step`."""

    def __init__(self, budget: Budget, tracker: Tracker) -> None:
        self._budget, self._tracker = budget, tracker
        self._map: SearchMap | None = None
        self._leads: list[_Lead] = []
        self._was_cut = False
        self._views: object = None  # that have been searched for
        self.interest: Array = np.zeros((1, 1), np.float32)  # as it was before the frame's looks

    @property
    def is_busy(self) -> bool:
        """Whether something urgent has yet to be looked at."""
        return bool(self._map and self._map.is_urgent) or any(lead.urgency > RESTLESS_NEED for lead in self._leads)

    def step(self, pyramid: Pyramid, stir: Stir, recogniser: Recogniser, novelty: Array | float = 1) -> list[Detection]:
        """Gives what it finds to the tracker. Returns the weak detections too.

        `novelty` says how much each cell of a new view needs a search.
        """
        # A first frame has no frame rate to keep, and in a slide show no later frame could finish the search.
        is_alone, size = self._map is None or (stir.is_cut and self._was_cut), size_wh(pyramid.picture)
        self._was_cut = stir.is_cut
        layers = layers_for(size, pyramid.base_step_px, can_look=recogniser.can_look)
        if self._map is None or self._map.layers != layers:
            self._map = SearchMap(layers, stir.change.shape, stir.cell_wh, pyramid.seen)
        self._update_map(self._map, stir, recogniser, novelty)
        self.interest = self._map.values
        if not recogniser.library.views:
            self._map.meet_all()
            return []
        if is_alone:
            self._map.meet_all()
            return self._taken_in(self._map, recogniser, recogniser.weigh_all(pyramid.trimmed()))
        found: list[Detection] = []
        while (new := self._look(self._map, pyramid, recogniser)) is not None:
            found += self._taken_in(self._map, recogniser, new)
        return found

    def _update_map(self, search_map: SearchMap, stir: Stir, recogniser: Recogniser, novelty: Array | float) -> None:
        self._budget.repay(is_calm=not stir.is_anywhere, has_lost=self._tracker.has_lost)
        if stir.is_cut:
            search_map.renew(novelty, stir.detail)
            self._budget.forgive()
            self._leads.clear()
        if self._views is not recogniser.library.views:
            if self._views is not None:
                search_map.renew(1, stir.detail, foveal_need=1)
            self._views = recogniser.library.views
            self._leads = [lead for lead in self._leads if not lead.aligned]
        search_map.add_frame(stir, self._tracker.moves_over(stir.change.shape, stir.cell_wh))
        for box_xyxy in self._tracker.lost_boxes:
            search_map.add_loss(box_xyxy)
        for lead in self._leads:
            lead.stirred_frames += stir.within(lead.box_xyxy) > 0
        self._leads = [lead for lead in self._leads if lead.stirred_frames < _STALE_FRAMES]

    def _look(self, search_map: SearchMap, pyramid: Pyramid, recogniser: Recogniser) -> list[Detection] | None:
        """Takes one look, unless none is worth its price. What has been half found comes first."""
        budget, lead = self._budget, max(self._leads, key=lambda lead: lead.urgency, default=None)
        if lead and lead.urgency > budget.least_urgency and (lead.aligned or lead.urgency > search_map.most_by_parts):
            if not budget.affords(LOOK_MS):
                return None
            self._leads.remove(lead)
            return self._follow_up(pyramid, recogniser, lead)
        if not (window := search_map.take_window(budget)):
            return None
        budget.spend(window.price_ms)
        if window.layer.method is PARTS:
            return self._by_parts(pyramid, recogniser, window)
        self._by_cells(pyramid, recogniser, window)
        return []

    def _by_parts(self, pyramid: Pyramid, recogniser: Recogniser, window: Window) -> list[Detection]:
        step_px, tracked = window.layer.step_px, self._tracker.detections
        most, whole = peak_count(pyramid, len(tracked)), np.array(pyramid.region_xyxy)
        pixels = min(areas_of(window.with_margin), areas_of(whole))
        if window.layer.is_foveal:
            pyramid = pyramid.near(widened(window.box_xyxy, _FOVEA_MARGIN * step_px), step_px)
        count = _PEAKS_PER_PIXEL * pixels / step_px**2 if window.layer.is_foveal else most * pixels / areas_of(whole)
        features = describe(pyramid, find_peaks(pyramid, math.ceil(count), window_xyxy=window.with_margin))
        least, sure = max(int(PROPOSALS * count / most), _MIN_PROPOSALS), [one for one in tracked if one.is_sure]
        found = compete(recogniser.search(pyramid, features, least, WEAKEST_LOG_ODDS, besides=sure))
        open_ones = [
            one for one in recogniser.in_need_of_looks(found) if not self._tracker.accounts_for(recogniser, one)
        ]
        self._leads += [_Lead(bounds(one.hull), 1 + 0.01 * one.log_odds, one) for one in open_ones]
        return [one for one in found if one not in open_ones]

    def _by_cells(self, pyramid: Pyramid, recogniser: Recogniser, window: Window) -> None:
        halvings = window.layer.step_px.bit_length() - 1
        for box_xyxy, belief in recogniser.propose_boxes_in(pyramid, window.with_margin, halvings):
            middle = (box_xyxy[:2] + box_xyxy[2:]) / 2
            is_within = (window.box_xyxy[:2] <= middle).all() and (middle <= window.box_xyxy[2:]).all()
            if is_within and not any(overlaps(lead.box_xyxy, box_xyxy) > SAME_BOX_OVERLAP for lead in self._leads):
                self._leads.append(_Lead(box_xyxy, min(window.urgency + 2 * IDLE_NEED, 0.6) * (0.8 + belief)))

    def _follow_up(self, pyramid: Pyramid, recogniser: Recogniser, lead: _Lead) -> list[Detection]:
        tracked, aligned = self._tracker.detections, lead.aligned
        boxes = NO_BOXES if aligned else unexplained(lead.box_xyxy[None], tracked)
        if not (aligned or len(boxes)):
            return []
        self._budget.spend(LOOK_MS)
        pyramid = self._tracker.sight.pyramid_for(lead.box_xyxy)
        if aligned and lead.stirred_frames:
            (moved,) = recogniser.verify(pyramid, [(aligned.view, aligned.scene_from_unit)], 0)
            log_odds = min(aligned.log_odds, moved.log_odds + _CONTEXT_LOG_ODDS)
            aligned = replace(moved, log_odds=log_odds, support=aligned.support)
        return recogniser.looked_over(pyramid, [aligned] if aligned else [], boxes, besides=tracked)

    def _taken_in(self, search_map: SearchMap, recogniser: Recogniser, found: list[Detection]) -> list[Detection]:
        for detection in found:
            is_doubtful = detection.log_odds > DOUBTFUL_LOG_ODDS and not detection.is_sure
            if is_doubtful and self._tracker.recovers(recogniser, detection):
                continue
            if detection.log_odds >= ACCEPTED_LOG_ODDS:
                self._tracker.add(recogniser, detection)
            if detection.is_sure:
                search_map.settle(bounds(detection.hull))
        return found
