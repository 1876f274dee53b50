"""A fixed set of views laid out for matching: one index over all their parts, and a gallery of their embeddings."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import lru_cache

import numpy as np

from ...core.arrays import Array, stacked
from ...core.pyramid import Pyramid
from ..model.features import DESCRIPTOR_SIZE, Features
from ..model.templates import BLUR_PER_SPACING, CELL_COLUMNS, OUTLINE_POINTS, STAGE_SPACINGS, in_monochrome
from ..model.views import View
from .alignment.evidence import weigh_context
from .alignment.residuals import largest_radius_px
from .alignment.sameness import weigh_sameness
from .alignment.stages import agreeing_cells, align
from .index import DescriptorIndex
from .look_alikes import LookAlikes, look_alikes_among, sharing_parts
from .proposers.proposals import Proposals
from .solids.gallery import Gallery

_GROWTH = 1.15
_HELD_TEMPLATES = 256  # of about 130 kB each, at full precision


class IndexedParts:
    """Each view's lie together, the grey ones last."""

    def __init__(self, views: Sequence[View]) -> None:
        entries = [view.entry for view in views]
        counts = np.array([(one.colour_count, len(one.keypoints) - one.colour_count) for one in entries], np.int64)
        counts = counts.reshape(-1, 2)
        self.keypoints = stacked([entry.keypoints for entry in entries], 4)
        self.owners = np.repeat(np.arange(len(views), dtype=np.int32), counts.sum(1))
        self.starts = np.cumsum(counts.sum(1)) - counts.sum(1)
        is_grey = np.repeat(np.tile([False, True], len(views)), counts.ravel())
        self.index = DescriptorIndex([entry.parts for entry in entries], is_grey)


class Library:
    """What it says never changes once it is built, so threads can share it."""

    def __init__(self, views: Sequence[View], object_ids: Sequence[int] | None = None) -> None:
        """Views with one object id are not each other's rivals. By default each is an object of its own."""
        self.object_ids = np.array(range(len(views)) if object_ids is None else object_ids, np.int64)
        self.views = tuple(views)
        self.rows = {view: row for row, view in enumerate(views)}
        self.parts, self.gallery = IndexedParts(views), Gallery(views, self.object_ids)
        self.part_weights = np.ones(0, np.float32)  # for each of `parts`; empty if all are 1
        self._look_alikes: dict[tuple[View, bool], LookAlikes | None] = {}

    def weighing(self, part_weights: Mapping[View, Array]) -> Library:
        """Shares all else with this one."""
        weighed = copy(self)
        weighed.part_weights = np.ones(len(self.parts.owners) if part_weights else 0, np.float32)
        for view, weights in part_weights.items():
            weighed.part_weights[self.parts.starts[self.rows[view]] :][: len(weights)] = weights
        return weighed

    def object_of(self, view: View) -> int:
        return int(self.object_ids[self.rows[view]])

    def image_evidence(self, pyramid: Pyramid, stage: int, proposals: Proposals) -> Array:
        """Aligns the proposals' poses, in place, at one stage. Returns IMAGE_EVIDENCE and a monochrome flag."""
        cells, starts, outlines, rows = self._templates(pyramid, proposals.views)
        levels = _levels_for(pyramid, stage, proposals.poses)
        evidence = align(*levels, cells, starts, outlines, stage, rows, proposals.poses, proposals.anchors)
        return np.column_stack([evidence, np.full(len(evidence), pyramid.is_monochrome)])

    def sameness_evidence(self, pyramid: Pyramid, proposals: Proposals) -> Array:
        """(proposals, SAMENESS_EVIDENCE), at poses that have been aligned."""
        templates = self._templates(pyramid, proposals.views)
        return weigh_sameness(*_levels_for(pyramid, -1, proposals.poses), *templates, proposals.poses)

    def agreeing_cells(self, pyramid: Pyramid, view: View, scene_from_unit: Array) -> Array:
        """(n, 2) in the unit frame: where the view's pattern is seen."""
        cells, starts, _ = _template(view, pyramid.is_monochrome)
        return agreeing_cells(*_levels_for(pyramid, -1, scene_from_unit[None]), cells[starts[-2] :], scene_from_unit)

    def context_evidence(self, pyramid: Pyramid, features: Features, proposals: Proposals) -> Array:
        rows, places = np.unique(proposals.views, return_inverse=True)
        groups = [_parts_of(self.views[row], in_grey=pyramid.is_monochrome) for row in rows.tolist()]
        starts = np.cumsum([0, *(sum(map(len, group)) for group in groups)])
        keypoints = stacked([one.keypoints for group in groups for one in group], 4)
        descriptors = stacked([one.descriptors for group in groups for one in group], DESCRIPTOR_SIZE)
        seen = features.keypoints, features.descriptors
        return weigh_context(*seen, keypoints, descriptors, starts, places, np.linalg.inv(proposals.poses))

    def look_alikes(self, view: View, is_monochrome: bool) -> LookAlikes | None:
        """Among the views of other objects, if there are any. Worked out when the view is first seen."""
        if (key := (view, is_monochrome)) not in self._look_alikes:
            parts, is_rival = self.parts, self.object_ids != self.object_of(view)
            sharing = sharing_parts(view.parts, parts.index, parts.keypoints, parts.owners, is_rival)
            candidates = [(self.views[other], own_from_unit) for other, own_from_unit in sharing]
            self._look_alikes[key] = look_alikes_among(view, candidates, in_grey=is_monochrome) if candidates else None
        return self._look_alikes[key]

    def _templates(self, pyramid: Pyramid, rows: Array) -> tuple[Array, Array, Array, Array]:
        """The cells, stage starts and outlines of those views, and each one's place among them."""
        places = {row: place for place, row in enumerate(dict.fromkeys(rows.tolist()))}
        laid_out = _laid_out(tuple(self.views[row] for row in places), pyramid.is_monochrome)
        return *laid_out, np.array([places[row] for row in rows.tolist()], np.int64)


def _parts_of(view: View, *, in_grey: bool) -> list[Features]:
    return [view.parts, view.grey_parts] if in_grey else [view.parts]


@lru_cache(4)  # the tracks ask for the same in frame after frame
def _laid_out(views: tuple[View, ...], is_monochrome: bool) -> tuple[Array, Array, Array]:
    templates = [_template(view, is_monochrome) for view in views]
    starts = np.array([own_starts for _, own_starts, _ in templates], np.int64).reshape(-1, 4)
    starts += (np.cumsum(starts[:, -1]) - starts[:, -1])[:, None]
    outlines = np.array([outline for *_, outline in templates], np.float32).reshape(-1, OUTLINE_POINTS, 7)
    return stacked([cells for cells, *_ in templates], CELL_COLUMNS), starts, outlines


@lru_cache(_HELD_TEMPLATES)
def _template(view: View, is_monochrome: bool) -> tuple[Array, list[int], Array]:
    """Its cells, where each stage begins and the last ends, and its outline."""
    template = view.template
    cells, outline = stacked([template.cells], CELL_COLUMNS), template.outline
    if is_monochrome:
        cells, outline = in_monochrome(cells, outline)
    return cells, [0, *template.stage_ends.tolist()], outline


def _levels_for(pyramid: Pyramid, stage: int, poses: Array) -> tuple[Array, Array]:
    """Those of the pyramid that a stage samples, even if alignment makes a pose somewhat larger."""
    return pyramid.up_to(BLUR_PER_SPACING * STAGE_SPACINGS[stage] * _GROWTH * largest_radius_px(poses))
