"""A fixed set of views laid out for matching: one index over all their parts, one array of all their cells."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...drivers.arrays import Array, stacked
from ...drivers.retina.pyramid import Pyramid
from .evidence import weigh_context
from .fixation import agreeing_cells, fixate
from .glances import Glances, join_glances
from .index import KeyIndex
from .look_alikes import LookAlikes, look_alikes_among, sharing_parts
from .templates import CELL_COLUMNS, OUTLINE_POINTS, in_monochrome
from .views import View
from .voting import Hypotheses, propose_poses

_MATCHES_PER_GLANCE = 4


class _Parts:
    def __init__(self, by_view: list[Glances]) -> None:
        counts = np.array([len(parts) for parts in by_view], np.int64)
        self.all = join_glances(by_view)
        self.owners, self.starts = np.repeat(np.arange(len(counts)), counts), np.concatenate([[0], np.cumsum(counts)])
        self.index = KeyIndex(self.all.keys)


class Library:
    """What it says never changes once it is built, so threads can share it."""

    def __init__(self, views: Sequence[View], object_ids: Sequence[int] | None = None) -> None:
        """Views with one object id are not each other's rivals. By default each is an object of its own."""
        self.object_ids = np.array(range(len(views)) if object_ids is None else object_ids, np.int64)
        self.views = tuple(views)
        self.rows = {view: row for row, view in enumerate(views)}
        self._parts = _Parts([view.parts for view in views])
        templates = [view.template for view in views]
        self._cells = stacked([t.cells for t in templates], CELL_COLUMNS)
        ends = np.array([[0, *t.stage_ends] for t in templates], np.int64).reshape(-1, 4)
        self._stage_starts = ends + (np.cumsum(ends[:, -1]) - ends[:, -1])[:, None]
        self._outlines = np.array([t.outline for t in templates], np.float32).reshape(-1, OUTLINE_POINTS, 7)
        self._look_alikes: dict[tuple[View, bool], LookAlikes | None] = {}

    def object_of(self, view: View) -> int:
        return int(self.object_ids[self.rows[view]])

    def propose(self, pyramid: Pyramid, glances: Glances) -> Hypotheses:
        parts = self._parts_for(pyramid, glances)
        likeness, rows = parts.index.nearest(glances.keys, _MATCHES_PER_GLANCE)
        return propose_poses(glances.fixations, likeness, rows, parts.all.fixations, parts.owners, self.object_ids)

    def image_evidence(self, pyramid: Pyramid, stage: int, hypotheses: Hypotheses) -> Array:
        """Aligns the hypotheses' poses, in place, at one stage. Returns IMAGE_EVIDENCE and a monochrome flag."""
        cells, outlines = self._in_monochrome if pyramid.is_monochrome else (self._cells, self._outlines)
        templates, wanted = (
            (cells, self._stage_starts, outlines),
            (hypotheses.views, hypotheses.poses, hypotheses.anchors),
        )
        evidence = fixate(pyramid.values, pyramid.layout, *templates, stage, *wanted)
        return np.column_stack([evidence, np.full(len(evidence), pyramid.is_monochrome)])

    def agreeing_cells(self, pyramid: Pyramid, view: View, scene_from_unit: Array) -> Array:
        """(n, 2) in the unit frame: where the view's pattern is seen."""
        start, end = self._stage_starts[self.rows[view], -2:]
        cells = (self._in_monochrome[0] if pyramid.is_monochrome else self._cells)[start:end]
        return agreeing_cells(pyramid.values, pyramid.layout, cells, scene_from_unit)

    def context_evidence(self, pyramid: Pyramid, glances: Glances, hypotheses: Hypotheses) -> Array:
        parts = self._parts_for(pyramid, glances)
        known = parts.all.fixations, parts.all.keys, parts.starts
        return weigh_context(glances.fixations, glances.keys, *known, hypotheses.views, np.linalg.inv(hypotheses.poses))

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

    def _parts_for(self, pyramid: Pyramid, glances: Glances) -> _Parts:
        """A black frame from a colour camera has no glances, and is no reason to index the grey parts."""
        return self._parts_in_monochrome if len(glances) and pyramid.is_monochrome else self._parts

    @cached_property
    def _parts_in_monochrome(self) -> _Parts:
        return _Parts([join_glances([view.parts, view.grey_parts]) for view in self.views])

    @cached_property
    def _in_monochrome(self) -> tuple[Array, Array]:
        return in_monochrome(self._cells, self._outlines)
