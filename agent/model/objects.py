"""An object as the agent knows it. It never changes: a change makes a new one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from ...core.arrays import Array
from ...core.geometry import inverse, transform_keypoints, transform_points
from ..records import KnownObject, Origin
from .sizes import Gauge
from .views import View

type _Triple = tuple[float, float, float]
type Matrix = tuple[_Triple, _Triple, _Triple]
type LinkKind = Literal["turned", "aligned"]

_PRIOR_PLACEMENTS = 2.0  # as if every part had been found so often
_IDENTITY = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


@dataclass(frozen=True, slots=True)
class ViewLink:
    """One view was seen to turn into the other, or the two were aligned on each other."""

    view_id: int
    other_view_id: int
    kind: LinkKind
    other_from_view: Matrix = _IDENTITY  # between the views' boxes


@dataclass(frozen=True, slots=True)
class Part:
    """How dependable one feature of a view has been. Its keypoint is in the view's box, so it outlasts a rebuild."""

    view_id: int
    number: int  # within the view
    keypoint: tuple[float, float, float, float]  # x, y, sigma, angle
    times_expected: int
    times_found: int


@dataclass(frozen=True, slots=True)
class PartLink:
    """Two parts that keep their places to each other."""

    view_id: int
    number: int
    other_view_id: int
    other_number: int
    rank: float  # Eq. 5.19 of the thesis


@dataclass(frozen=True, kw_only=True)
class ObjectModel:
    """A taught or learned object; both are matched alike."""

    id: int
    label: str
    origin: Origin
    is_named: bool  # a user has taught, named, merged or split it; the learner then only ever adds to it
    sightings: int
    aliases: tuple[int, ...] = ()  # the ids of objects that were merged into it
    widths_m: Mapping[int, float] = field(default_factory=dict)  # of the views for which a user has given one
    views: tuple[View, ...] = ()
    view_ids: tuple[int, ...] = ()
    links: tuple[ViewLink, ...] = ()
    parts: tuple[Part, ...] = ()
    part_links: tuple[PartLink, ...] = ()

    @property
    def views_by_id(self) -> dict[int, View]:
        return dict(zip(self.view_ids, self.views, strict=True))

    def linked_to(self, view_id: int) -> tuple[int, ...]:
        pairs = [{link.view_id, link.other_view_id} for link in self.links]
        return tuple(other for other in self.view_ids if other != view_id and {view_id, other} in pairs)

    def part_rows(self, view_id: int) -> dict[int, int]:
        """By number, the row that each weighed part has among the view's features, if a rebuild has left it there."""
        view, parts = self.views_by_id[view_id], [part for part in self.parts if part.view_id == view_id]
        if not (parts and len(view.parts)):
            return {}
        in_unit = transform_keypoints(view.unit_from_object, np.array([part.keypoint for part in parts]))
        gaps = in_unit[:, None] - view.parts.keypoints
        misses = np.linalg.norm(gaps[..., :3], axis=2) / in_unit[:, 2:3] + abs(np.sin(gaps[..., 3] / 2))
        return {part.number: int(row.argmin()) for part, row in zip(parts, misses, strict=True) if row.min() < 0.5}

    @cached_property
    def part_weights(self) -> dict[View, Array]:
        """For the views that have been tallied: more for a part that is often found again, and firmly linked."""
        weights = {}
        for view_id in dict.fromkeys(part.view_id for part in self.parts):
            view, rows = self.views_by_id[view_id], self.part_rows(view_id)
            own = [part for part in self.parts if part.view_id == view_id]
            times, found, firmness = max(part.times_expected for part in own), *np.zeros((2, len(view.parts)))
            for part in own:
                found[[rows[part.number]] if part.number in rows else []] = part.times_found
            for link in self.part_links:
                ends = [rows[n] for n in (link.number, link.other_number) if link.view_id == view_id and n in rows]
                firmness[ends] = np.maximum(firmness[ends], times * link.rank)
            support = _PRIOR_PLACEMENTS + (found + firmness) / 2
            weights[view] = np.sqrt(support / support.mean()) if len(support) else support
        return weights

    def outline_in(self, view_id: int) -> Array:
        """(n, 2) round the object, in that view's box.

        A side gained by turning may have been cut well inside its outline; it takes that of the view before it.
        """
        view = self.views[self.view_ids.index(view_id)]
        for link in () if view.is_outlined else self.links:
            if link.kind == "turned" and link.other_view_id == view_id and link.view_id < view_id:
                return transform_points(np.array(link.other_from_view), self.outline_in(link.view_id))
        return transform_points(inverse(view.unit_from_object), view.template.hull)

    @cached_property
    def gauge(self) -> Gauge:
        """Only if it has a width."""
        extents_px = {
            key: np.ptp(transform_points(view.upright_from_unit @ view.unit_from_object, self.outline_in(key)), 0) + 1
            for key, view in self.views_by_id.items()
        }
        turned = {link.other_view_id for link in self.links if link.kind == "turned"}
        return Gauge(extents_px, self.widths_m, [key for key in self.view_ids if key not in turned])

    def relations_among(self, new_ids: Mapping[int, int]) -> list[Part | ViewLink | PartLink]:
        """Its parts and links within some of its views, for copies of those that have new ids."""
        links: list[ViewLink | PartLink] = [*self.links, *self.part_links]
        return [replace(part, view_id=new_ids[part.view_id]) for part in self.parts if part.view_id in new_ids] + [
            replace(link, view_id=new_ids[link.view_id], other_view_id=new_ids[link.other_view_id])
            for link in links
            if link.view_id in new_ids and link.other_view_id in new_ids
        ]

    def summary(self) -> KnownObject:
        return KnownObject(
            id=self.id,
            label=self.label,
            origin=self.origin,
            views=len(self.views),
            parts=sum(view.entry.colour_count for view in self.views),
            sightings=self.sightings,
            width_m=next(iter(self.widths_m.values()), None),
        )
