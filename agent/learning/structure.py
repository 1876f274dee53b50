"""An object's structured model: how often each part is found again, and how rigidly two keep together (thesis 5.2)."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ...core.arrays import Array
from ...core.geometry import transform_keypoints
from ...core.kernels import kernel
from ..model.objects import ObjectModel, Part, PartLink
from ..recognition.parts import coincide, dot
from .observations import Observation
from .proposals.cliques import rank_edges

_SETTLED_PLACEMENTS = 12  # more change little
_PARTS_KEPT, _LINKS_PER_PART = 64, 3
_SAME_PART_LIKENESS = 0.7
_OWN_PICTURE_AGREEMENT = 0.97


def tallied(model: ObjectModel, placements: Iterable[Observation]) -> ObjectModel:
    """With those placements counted in which one of its views is aligned, and is not just seeing its own picture."""
    ids = {view: key for key, view in model.views_by_id.items()}
    for seen in placements:
        if seen.detection and seen.is_aligned and seen.detection.view in ids:
            model = model if seen.agreement > _OWN_PICTURE_AGREEMENT else _with(model, ids[seen.detection.view], seen)
    return model


def _with(model: ObjectModel, view_id: int, seen: Observation) -> ObjectModel:
    assert seen.detection is not None
    view, features, numbers = seen.detection.view, seen.scene.features, model.part_rows(view_id)
    old = [part for part in model.parts if part.view_id == view_id]
    times = max((part.times_expected for part in old), default=0)
    if times >= _SETTLED_PLACEMENTS:
        return model
    in_unit = transform_keypoints(np.linalg.inv(seen.detection.scene_from_unit), features.keypoints).astype(np.float32)
    twins = _twins(view.parts.keypoints, view.parts.descriptors.astype(np.float32), in_unit, features.descriptors)
    found = np.flatnonzero(twins >= 0)
    counts, ranks = 1 * (twins >= 0), np.zeros((len(twins),) * 2)
    as_stored = transform_keypoints(seen.detection.scene_from_unit, view.parts.keypoints[found]).astype(np.float32)
    ranks[np.ix_(found, found)] = rank_edges(as_stored, features.keypoints[twins[found]])
    for part in old:
        if part.number in numbers:
            counts[numbers[part.number]] += part.times_found
    for link in model.part_links:
        if link.view_id == view_id and {link.number, link.other_number} <= numbers.keys():
            ends = [numbers[link.number], numbers[link.other_number]]
            ranks[ends, ends[::-1]] += times * link.rank
    kept = np.sort(np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _PARTS_KEPT)])
    ranks = ranks[np.ix_(kept, kept)] / (times + 1)
    in_box = transform_keypoints(np.linalg.inv(view.unit_from_object), view.parts.keypoints[kept]).round(2).tolist()
    parts = [
        Part(view_id, n, tuple(at), times + 1, int(counts[n])) for n, at in zip(kept.tolist(), in_box, strict=True)
    ]
    best = {tuple(sorted((a, b))) for a, row in enumerate(ranks) for b in np.argsort(-row)[:_LINKS_PER_PART] if row[b]}
    links = [
        PartLink(view_id, int(kept[a]), view_id, int(kept[b]), round(float(ranks[a, b]), 3)) for a, b in sorted(best)
    ]
    return replace(
        model,
        parts=(*(part for part in model.parts if part.view_id != view_id), *parts),
        part_links=(*(link for link in model.part_links if link.view_id != view_id), *links),
    )


@kernel
def _twins(parts: Array, part_descriptors: Array, keypoints: Array, descriptors: Array) -> Array:
    """For each part, the likest feature that lies where it should; or -1."""
    twins, best = np.full(len(parts), -1), np.full(len(parts), _SAME_PART_LIKENESS)
    for n in range(len(keypoints)):
        keypoint = keypoints[n, 0], keypoints[n, 1], keypoints[n, 2], keypoints[n, 3]
        for part in range(len(parts)):
            if coincide(parts, part, keypoint, 0.06):
                likeness = dot(part_descriptors, part, descriptors, n)
                if likeness > best[part]:
                    twins[part], best[part] = n, likeness
    return twins
