"""Notices that what was learned as one object is two: its halves turn up in one scene, each at its own pose."""

from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np

from ....core.arrays import Array
from ....core.change import difference
from ....core.geometry import similarity, size_wh, transform_points, warped
from ....core.patches import Patch, cut_patch
from ....core.pyramid import Pyramid
from ....core.regions import disc, hull_of, main_blob
from ...model.cutouts import trimmed
from ...model.views import Exemplar
from ...recognition.detections import Detection, overlap
from ...world.scenes import Scene
from .candidates import boxed_exemplar

PARTIAL_LOG_ODDS = -6.0  # a detection that is half wrong is seldom accepted

_SIDE = 96
_MIN_SHARE = 0.15  # of the whole, for each piece
_MAX_DETECTIONS = 4
_MIN_PIECE_PX = 16


def may_be_parted(detections: list[Detection]) -> bool:
    return len(detections) >= 2 and max(detection.agreement for detection in detections) < 0.85


def parted_pieces(exemplar: Exemplar, detections: list[Detection], scene: Scene) -> list[Exemplar]:
    """The two pieces of the detections' view, the larger first; or none."""
    scale = _SIDE / max(exemplar.cutout.shape)
    window_from_cutout, size = similarity(scale=scale), (_SIDE, _SIDE)
    own = cut_patch(Pyramid(np.ascontiguousarray(exemplar.cutout[..., :3])), window_from_cutout, size)
    whole = warped(exemplar.cutout[..., 3].copy(), window_from_cutout, size) > 127
    detections = sorted(detections, key=lambda detection: -detection.log_odds)[:_MAX_DETECTIONS]
    poses = [
        detection.scene_from_object @ exemplar.object_from_cutout @ np.linalg.inv(window_from_cutout)
        for detection in detections
    ]
    differences = [_difference(own, cut_patch(scene.pyramid, np.linalg.inv(pose), size), whole) for pose in poses]
    for pair in combinations(range(len(poses)), 2):
        pieces = [_largest(whole & (differences[a] < np.minimum(differences[b], 0.5))) for a, b in (pair, pair[::-1])]
        shares = [piece.sum() / whole.sum() for piece in pieces]
        narrowest_px = min(min(cv2.boundingRect(piece.view(np.uint8))[2:]) for piece in pieces) / scale
        if min(shares) < _MIN_SHARE or sum(shares) < 0.75 or narrowest_px < _MIN_PIECE_PX:
            continue
        for piece, (own_pose, other_pose) in zip(pieces, (pair, pair[::-1]), strict=True):
            # Under the other piece's pose it must be missing, and not merely a little out of place.
            here, there = (
                transform_points(poses[n], hull_of(piece)).astype(np.float32) for n in (own_pose, other_pose)
            )
            if differences[other_pose][piece].mean() < 0.6 or max(overlap(here, there)) > 0.2:
                break
        else:
            return [
                _piece_of(exemplar, piece, window_from_cutout) for piece in sorted(pieces, key=np.sum, reverse=True)
            ]
    return []


def _difference(own: Patch, seen: Patch, whole: Array) -> Array:
    """Half of it may not be there, so the light is measured where the edges match."""
    unlike = cv2.blur(abs(own.contrast - seen.contrast), (9, 9)) / (cv2.blur(own.contrast, (9, 9)) + 0.05)
    lit_alike = whole & (unlike < np.quantile(unlike[whole], 0.25))
    return cv2.blur(np.nan_to_num(difference(own, seen, lit_alike), nan=1), (5, 5))


def _largest(region: Array) -> Array:
    return main_blob(region, region) > 0


def _piece_of(exemplar: Exemplar, piece: Array, window_from_cutout: Array) -> Exemplar:
    grown = cv2.dilate(255 * piece.view(np.uint8), disc(1))
    mask = np.minimum(
        warped(grown, np.linalg.inv(window_from_cutout), size_wh(exemplar.cutout)), exemplar.cutout[..., 3]
    )
    cutout, cutout_from_whole = trimmed(np.dstack([exemplar.cutout[..., :3], mask]))
    boxed = boxed_exemplar(cutout, exemplar.object_from_cutout @ np.linalg.inv(cutout_from_whole))
    return replace(boxed, provenance=exemplar.provenance)
