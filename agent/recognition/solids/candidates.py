"""Brings a look and an alignment together at each place where a thing may be, for the judge to weigh at once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ....core.arrays import Array
from ....core.boxes import areas_of, bounds, intersections, overlaps
from ....core.geometry import similarity, transform_points
from ....core.pyramid import Pyramid
from ..cascade import examine_all
from ..detections import ACCEPTED_LOG_ODDS, Detection, detection_in_box
from ..judge import verdict_with_look
from ..library import Library
from ..proposers.proposals import Proposals
from .cells import SAME_BOX_OVERLAP
from .gallery import MATCH_EVIDENCE, Match
from .looks import Look, look_at

CANDIDATE_EVIDENCE = (*MATCH_EVIDENCE, "box_overlap", "shortfall", "copies", "verdict", "support", "same_share")

_MOST_COPIES = 10  # more say no more
PROMISING_LOG_ODDS = -2.0  # of an alignment that is worth a look of its own
_UNHIDDEN_SHARE = 0.75
_HOPELESS_LIKENESS = 0.55  # not worth an alignment


@dataclass(frozen=True, slots=True)
class Candidate:
    aligned: Detection  # judged without the look
    look: Look
    match: Match
    shortfall: float = 0.0  # in likeness, beside others of its object; copies share a light, so theirs is small
    copies: int = 0  # other sure alignments of its object in the picture

    @property
    def evidence(self) -> Array:
        """In the order of CANDIDATE_EVIDENCE."""
        aligned = self.aligned
        box_overlap = overlaps(bounds(aligned.hull), self.look.box_xyxy)
        of_picture = 2 * box_overlap, 8 * self.shortfall, np.log1p(min(self.copies, _MOST_COPIES))
        of_alignment = (
            np.clip(aligned.log_odds, -10, 10) / 2,
            np.log1p(len(aligned.support)) / 2,
            4 * aligned.same_share,
        )
        return np.concatenate([self.match.evidence, of_picture, of_alignment])

    def detection(self, library: Library, log_odds: float) -> Detection:
        """It has a pose only if the alignment holds on its own."""
        if self.aligned.log_odds >= ACCEPTED_LOG_ODDS:
            return replace(self.aligned, log_odds=log_odds)
        return detection_in_box(library.views[self.match.row], self.look.box_xyxy, log_odds)


def candidates_at(
    library: Library,
    pyramid: Pyramid,
    boxes_xyxy: Array,
    aligned: Sequence[Detection],
    settled: Sequence[Detection] = (),
) -> list[Candidate]:
    """For the aligned detections, and the boxes that no settled one explains."""
    looks = look_at(pyramid, list(unexplained(boxes_xyxy, settled)))
    return in_company(library, pyramid, candidates_among(library, pyramid, looks, aligned), settled)


def unexplained(boxes_xyxy: Array, settled: Sequence[Detection]) -> Array:
    """The boxes that may hold something besides those detections."""
    for one in settled:
        box = bounds(one.hull)
        is_within = areas_of(intersections(boxes_xyxy, box)) > 0.8 * areas_of(boxes_xyxy)
        # Nothing stands in front of what is all plainly seen.
        is_spare = (overlaps(boxes_xyxy, box) > SAME_BOX_OVERLAP) | (is_within & (one.same_share > _UNHIDDEN_SHARE))
        boxes_xyxy = boxes_xyxy[~is_spare]
    return boxes_xyxy


def candidates_among(
    library: Library, pyramid: Pyramid, looks: Sequence[Look], aligned: Sequence[Detection]
) -> list[Candidate]:
    """For the aligned detections, and the looks that none of them explains. They share a look where they can."""
    gallery = library.gallery
    candidates, spare = [], {index: gallery.match(look) for index, look in enumerate(looks)}
    fitted = np.array([look.box_xyxy for look in looks]).reshape(-1, 4)
    for detection in aligned:
        object_id, shares = library.object_of(detection.view), overlaps(fitted, bounds(detection.hull))
        if shares.max(initial=0) > SAME_BOX_OVERLAP:
            look, match = looks[index := int(shares.argmax())], spare.get(index)
            if match and library.object_ids[match.row] == object_id and detection.log_odds > PROMISING_LOG_ODDS:
                del spare[index]
        elif detection.log_odds > PROMISING_LOG_ODDS:
            (look,) = look_at(pyramid, [bounds(detection.hull)])
        else:
            continue
        candidates.append(Candidate(detection, look, gallery.match(look, object_id)))
    hopeful = [(looks[index], match) for index, match in spare.items() if match.likeness > _HOPELESS_LIKENESS]
    return candidates + aligned_on(library, pyramid, hopeful)


def in_company(
    library: Library, pyramid: Pyramid, candidates: list[Candidate], settled: Sequence[Detection]
) -> list[Candidate]:
    """Each with its `shortfall` and its `copies`."""
    owners, best = [library.object_of(one.aligned.view) for one in candidates], {}
    copies = Counter(library.object_of(one.view) for one in (*settled, *(c.aligned for c in candidates)) if one.is_sure)
    for one in settled:
        if (owner := library.object_of(one.view)) in owners and owner not in best:
            best[owner] = library.gallery.match(look_at(pyramid, [bounds(one.hull)])[0], owner).likeness
    for owner, candidate in zip(owners, candidates, strict=True):
        best[owner] = max(best.get(owner, 0.0), candidate.match.likeness)
    return [
        replace(one, shortfall=best[owner] - one.match.likeness, copies=copies[owner] - one.aligned.is_sure)
        for owner, one in zip(owners, candidates, strict=True)
    ]


def aligned_on(library: Library, pyramid: Pyramid, matched: Sequence[tuple[Look, Match]]) -> list[Candidate]:
    """Each look's nearest view is laid in its box at the nearest turn, and aligned from there."""
    poses = np.empty((len(matched), 3, 3))
    for pose, (look, match) in zip(poses, matched, strict=True):
        turn, box = similarity(angle_rad=match.angle_rad), look.box_xyxy
        own = bounds(transform_points(turn, library.views[match.row].template.hull))
        scale = np.linalg.norm(box[2:] - box[:2]) / np.linalg.norm(own[2:] - own[:2])
        pose[:] = similarity(scale=float(scale), shift=(box[:2] + box[2:] - scale * (own[:2] + own[2:])) / 2) @ turn
    proposals = Proposals.at(np.array([match.row for _, match in matched], np.int64), poses)
    detections = examine_all(library, pyramid, proposals, 0) if matched else []
    return [Candidate(detection, *pair) for detection, pair in zip(detections, matched, strict=True)]


def judged(library: Library, candidates: Sequence[Candidate]) -> list[Detection]:
    log_odds = verdict_with_look(np.array([one.evidence for one in candidates])).tolist() if candidates else []
    return [one.detection(library, odds) for one, odds in zip(candidates, log_odds, strict=True)]
