"""Cuts a proposed thing out of its scene, without the people who hold it."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.boxes import bounds, overlaps
from ...core.change import detail_correlation
from ...core.edges import edges_of
from ...core.errors import FovealError
from ...core.geometry import local_turn, similarity, size_wh, transform_points, warped
from ...core.regions import disc, filled, hull_of, main_blob
from ..model.cutouts import trimmed
from ..model.views import Exemplar, Provenance
from ..networks.pretrained import is_available
from ..networks.segmenter import cuts_round
from ..recognition.detections import overlap
from ..world.scenes import Scene
from .crops import MAX_EMPTY_VIEWS, WINDOW_WH, AlignedCrop, Window
from .masks import Outline, outline_by_agreement
from .observations import Observation
from .people import PERSON_LEVEL, people_in

# In half sides of the proposed box, which may miss a neck or a handle on any side.
_PROMPTS = np.array([-1, -1, 1, 1]) * np.vstack([np.ones((2, 4)), np.full(4, 1.15), 1 + 0.75 * np.eye(4)])
_BOX_SHARE = 0.55
_MOSTLY = 0.6
_COST_OF_PERSON, _COST_OF_PLACE = 5.0, 1.5  # in merit, for a cut that is all that
_CUTS_TRIED, _MIN_QUALITY, _KEPT_SHARE = 3, 2.3, 0.8
_MIN_BOX_OVERLAP = 0.4
_PIECES_OVERLAP = 0.25, 0.85
_MAX_STAYED_SHARE, _SAME_CORRELATION = 0.25, 0.7  # of its detail, and for detail to have stayed
_MAX_HIDDEN_SHARE = 0.2


def can_segment() -> bool:
    """The segmenter would cut a hand out as neatly as a cup, so it is used only with the network that knows hands."""
    return all([is_available("segmenter"), is_available("people")])


def outline_of(observations: Sequence[Observation], kept: Iterable[Scene]) -> Outline | None:
    """In the first of them by the segmenter, or else from what they all have in common. None if it is no thing."""
    if not can_segment():
        return outline_by_agreement(observations, kept)
    mask = mask_of(observations[0], kept)
    return None if mask is None else Outline(observations[0], mask, np.ones(3))


def mask_of(proposal: Observation, kept: Iterable[Scene]) -> Array | None:
    """At the size of the scene's picture. None for a person, or for what runs off the picture."""
    scene, box_xyxy, size = proposal.scene, proposal.box_xyxy, size_wh(proposal.scene.picture)
    people = people_in(scene, box_xyxy, np.eye(3), size)
    is_person = people > PERSON_LEVEL
    left, top, right, bottom = np.clip(box_xyxy, 0, size * 2).round().astype(int)
    is_free = ~is_person[top:bottom, left:right]
    if not is_free.size or is_free.mean() < 1 - _MOSTLY:
        return None
    columns, rows = (np.flatnonzero(is_free.mean(axis) >= 1 - _MOSTLY) for axis in (0, 1))
    free = np.array([left + columns[0], top + rows[0], left + columns[-1] + 1, top + rows[-1] + 1])
    cuts = cuts_round(scene.picture, (free[:2] + free[2:]) / 2, free[2:] - free[:2], _PROMPTS, _BOX_SHARE, np.inf)
    has_stayed, edges = _what_has_stayed(proposal, kept), edges_of(scene.picture)
    masks = [cut.mask(np.eye(3), size) > 0 for cut in cuts]
    details = [edges & (cv2.erode(mask.view(np.uint8), disc(2)) > 0) for mask in masks]
    stayed = [np.count_nonzero(has_stayed & one) / (np.count_nonzero(one) + 1) for one in details]
    merits = [
        cut.merit - _COST_OF_PERSON * cv2.mean(people, mask.view(np.uint8))[0] / 255 - _COST_OF_PLACE * share
        for cut, mask, share in zip(cuts, masks, stayed, strict=True)
    ]
    for best in np.argsort(merits)[: -_CUTS_TRIED - 1 : -1]:
        if cuts[best].quality > _MIN_QUALITY and stayed[best] < _MAX_STAYED_SHARE and masks[best].any():
            mask = main_blob(masks[best] & ~is_person, masks[best])
            if mask.sum() > _KEPT_SHARE * masks[best].sum() and _is_whole(mask, is_person, free):
                return 255 * mask
    return None


def _what_has_stayed(proposal: Observation, kept: Iterable[Scene]) -> Array:
    """The boolean mask of what is the same round it when it is away: neighbours, and leaves in front."""
    scene, crop = proposal.scene, AlignedCrop(Window(proposal, proposal.size_px / _BOX_SHARE), proposal)
    is_same = np.zeros(WINDOW_WH, bool)
    for other in proposal.spot.absences(kept)[:MAX_EMPTY_VIEWS]:
        is_same |= detail_correlation(crop.patch, crop.seen_in(other)) > _SAME_CORRELATION
    return warped(is_same.view(np.uint8), np.linalg.inv(crop.window_from_scene), size_wh(scene.picture)) > 0


def _is_whole(mask: Array, is_person: Array, box_xyxy: Array) -> bool:
    """It lies in the box and within the picture, and fingers do not hide much of it."""
    size, box = size_wh(mask), bounds(hull := hull_of(mask))
    if box[:2].min() < 1 or (box[2:] > np.subtract(size, 2)).any() or overlaps(box, box_xyxy) < _MIN_BOX_OVERLAP:
        return False
    return bool(is_person[filled(hull, size)].mean() < _MAX_HIDDEN_SHARE)


def widened(outline: Outline, known: Iterable[Observation]) -> Observation | None:
    """If it shares pixels with a view that surely lies there, both are pieces. This is the box round the two."""
    scene, hull = outline.observation.scene, hull_of(outline.mask).astype(np.float32)
    for one in known:
        shares = overlap(hull, one.hull) if one.scene is scene and one.is_sure else (0, 0)
        if _PIECES_OVERLAP[0] < max(shares) < _PIECES_OVERLAP[1]:
            return Observation.in_box(scene, bounds(np.vstack([hull, one.hull])))
    return None


def exemplar_of(outline: Outline) -> tuple[Exemplar, Array] | None:
    """With `scene_from_object`. Its box goes round the mask, at the rotation and scale of the observation."""
    seen = outline.observation
    picture = cv2.transform(seen.scene.picture, np.diag(outline.usual_light))
    try:
        cutout, cutout_from_scene = trimmed(np.dstack([picture, outline.mask]))
    except FovealError:  # too thin
        return None
    hull = hull_of(cutout[..., 3] > 127)
    turn = complex(local_turn(np.linalg.inv(cutout_from_scene @ seen.scene_from_object), hull.mean(0)))
    upright_from_cutout = similarity(scale=abs(turn), angle_rad=float(np.angle(turn)))
    upright = transform_points(upright_from_cutout, hull)
    width, height = (np.ptp(upright, axis=0).round().astype(int) + 1).tolist()
    object_from_cutout = similarity(shift=-upright.min(0)) @ upright_from_cutout
    exemplar = Exemplar(cutout, True, (width, height), object_from_cutout, Provenance.now("learned", seen.scene.source))
    return exemplar, np.linalg.inv(object_from_cutout @ cutout_from_scene)
