"""A fixed set of views laid out for matching: one index over all their parts, one array of all their cells."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property

import numpy as np

from ...core.arrays import Array, stacked
from ...core.pyramid import Pyramid
from ..model.features import Features, join_features
from ..model.templates import BLUR_PER_SPACING, CELL_COLUMNS, OUTLINE_POINTS, STAGE_SPACINGS, in_monochrome
from ..model.views import View
from .alignment.evidence import weigh_context
from .alignment.residuals import largest_radius_px
from .alignment.sameness import weigh_sameness
from .alignment.stages import agreeing_cells, align
from .index import DescriptorIndex
from .look_alikes import LookAlikes, look_alikes_among, sharing_parts
from .parts import MAX_PARTS
from .proposers.proposals import Proposals
from .solids.gallery import Gallery

_GROWTH = 1.15


class IndexedParts:
    def __init__(self, by_view: list[Features]) -> None:
        counts = np.array([len(parts) for parts in by_view], np.int64)
        self.all = join_features(by_view)
        self.owners, self.starts = np.repeat(np.arange(len(counts)), counts), np.concatenate([[0], np.cumsum(counts)])
        self.index = DescriptorIndex(self.all.descriptors)


class Library:
    """What it says never changes once it is built, so threads can share it."""

    def __init__(self, views: Sequence[View], object_ids: Sequence[int] | None = None) -> None:
        """Views with one object id are not each other's rivals. By default each is an object of its own."""
        self.object_ids = np.array(range(len(views)) if object_ids is None else object_ids, np.int64)
        self.views = tuple(views)
        self.rows = {view: row for row, view in enumerate(views)}
        self._parts = IndexedParts([view.parts for view in views])
        templates = [view.template for view in views]
        self._cells = stacked([t.cells for t in templates], CELL_COLUMNS)
        ends = np.array([[0, *t.stage_ends] for t in templates], np.int64).reshape(-1, 4)
        self._stage_starts = ends + (np.cumsum(ends[:, -1]) - ends[:, -1])[:, None]
        self._outlines = np.array([t.outline for t in templates], np.float32).reshape(-1, OUTLINE_POINTS, 7)
        self.part_weights = np.ones((len(views), 0), np.float32)  # by view and part, grey ones too; empty if all are 1
        self._look_alikes: dict[tuple[View, bool], LookAlikes | None] = {}

    def weighing(self, part_weights: Mapping[View, Array]) -> Library:
        """Shares all else with this one."""
        weighed = copy(self)
        weighed.part_weights = np.ones((len(self.views), MAX_PARTS * 2 if part_weights else 0), np.float32)
        for view, weights in part_weights.items():
            weighed.part_weights[self.rows[view], : len(weights)] = weights
        return weighed

    def object_of(self, view: View) -> int:
        return int(self.object_ids[self.rows[view]])

    def image_evidence(self, pyramid: Pyramid, stage: int, proposals: Proposals) -> Array:
        """Aligns the proposals' poses, in place, at one stage. Returns IMAGE_EVIDENCE and a monochrome flag."""
        cells, outlines = self._in_monochrome if pyramid.is_monochrome else (self._cells, self._outlines)
        templates, wanted = (
            (cells, self._stage_starts, outlines),
            (proposals.views, proposals.poses, proposals.anchors),
        )
        evidence = align(*_levels_for(pyramid, stage, proposals.poses), *templates, stage, *wanted)
        return np.column_stack([evidence, np.full(len(evidence), pyramid.is_monochrome)])

    def sameness_evidence(self, pyramid: Pyramid, proposals: Proposals) -> Array:
        """(proposals, SAMENESS_EVIDENCE), at poses that have been aligned."""
        cells, outlines = self._in_monochrome if pyramid.is_monochrome else (self._cells, self._outlines)
        templates = cells, self._stage_starts, outlines
        return weigh_sameness(*_levels_for(pyramid, -1, proposals.poses), *templates, proposals.views, proposals.poses)

    def agreeing_cells(self, pyramid: Pyramid, view: View, scene_from_unit: Array) -> Array:
        """(n, 2) in the unit frame: where the view's pattern is seen."""
        start, end = self._stage_starts[self.rows[view], -2:]
        cells = (self._in_monochrome[0] if pyramid.is_monochrome else self._cells)[start:end]
        return agreeing_cells(*_levels_for(pyramid, -1, scene_from_unit[None]), cells, scene_from_unit)

    def context_evidence(self, pyramid: Pyramid, features: Features, proposals: Proposals) -> Array:
        parts = self.parts_for(pyramid, features)
        known = parts.all.keypoints, parts.all.descriptors, parts.starts
        return weigh_context(
            features.keypoints, features.descriptors, *known, proposals.views, np.linalg.inv(proposals.poses)
        )

    def look_alikes(self, view: View, is_monochrome: bool) -> LookAlikes | None:
        """Among the views of other objects, if there are any. Worked out when the view is first seen."""
        if (key := (view, is_monochrome)) not in self._look_alikes:
            row, parts = self.rows[view], self._parts_in_monochrome if is_monochrome else self._parts
            own = parts.all[parts.starts[row] : parts.starts[row + 1]]
            is_rival = self.object_ids != self.object_ids[row]
            sharing = sharing_parts(own, parts.index, parts.all, parts.owners, is_rival)
            candidates = [(self.views[other], own_from_unit) for other, own_from_unit in sharing]
            self._look_alikes[key] = look_alikes_among(view, candidates, in_grey=is_monochrome) if candidates else None
        return self._look_alikes[key]

    def parts_for(self, pyramid: Pyramid, features: Features) -> IndexedParts:
        """A black frame from a colour camera has no features, and is no reason to index the grey parts."""
        return self._parts_in_monochrome if len(features) and pyramid.is_monochrome else self._parts

    @cached_property
    def gallery(self) -> Gallery:
        return Gallery(self.views, self.object_ids)

    @cached_property
    def _parts_in_monochrome(self) -> IndexedParts:
        return IndexedParts([join_features([view.parts, view.grey_parts]) for view in self.views])

    @cached_property
    def _in_monochrome(self) -> tuple[Array, Array]:
        return in_monochrome(self._cells, self._outlines)


def _levels_for(pyramid: Pyramid, stage: int, poses: Array) -> tuple[Array, Array]:
    """Those of the pyramid that a stage samples, even if alignment makes a pose somewhat larger."""
    return pyramid.up_to(BLUR_PER_SPACING * STAGE_SPACINGS[stage] * _GROWTH * largest_radius_px(poses))
