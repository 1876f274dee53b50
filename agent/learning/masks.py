"""A thing's mask: where its aligned sightings agree while their surroundings do not, and the place has changed."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from ...drivers.arrays import Array
from ...drivers.planar import carry, local_turn, similarity, size_wh, warped
from ..matching.regions import disc, filled, main_blob, split_by_colour
from .patches import Patch, cut_patch, difference, mean_over
from .scenes import HEAD_PLACE, Scene
from .sightings import Sighting

_SIDE = 128  # of the window round a sighting, in its own pixels
_WINDOW_WH = (_SIDE, _SIDE)
_MAX_SIGHTINGS = 10
_MAX_EMPTY_VIEWS = 3
_MAX_VIEWS_OF_PLACE = 10
_MIN_AREA_PX = 900
_AGREEMENT_ON_OBJECT = 0.8  # the rest is occlusion, shading and the thing's own turning


@dataclass(frozen=True, slots=True)
class Segmentation:
    reference: Sighting
    mask: Array  # uint8, the size of the reference's picture
    placements: int  # sightings that show the thing in other surroundings
    moved: int  # of those, the ones whose spot has also been seen without it


def segment(sightings: list[Sighting], kept: Iterable[Scene], window_px: float) -> Segmentation | None:
    """The first sighting's mask, given others at separate placements. None if no bounded thing stands out.

    `window_px` is the side of the square, round the first sighting, that should hold all of the thing.
    """
    reference, kept = sightings[0], list(kept)
    centre = (reference.hull.min(0) + reference.hull.max(0)) / 2
    window_from_scene = similarity(scale=_SIDE / window_px, shift=_SIDE / 2 - centre * _SIDE / window_px)
    window_from_object = window_from_scene @ reference.scene_from_object
    core = filled(carry(window_from_scene, reference.hull), _WINDOW_WH)
    ring = ~(cv2.dilate(core.astype(np.uint8), disc(12)) > 0)

    log_odds = np.full(_WINDOW_WH, -0.6, np.float32)
    own = cut_patch(reference.scene.octaves, window_from_scene, _WINDOW_WH)
    placements = moved = 0
    for sighting in sightings[:_MAX_SIGHTINGS]:
        window_from_other = window_from_object @ np.linalg.inv(sighting.scene_from_object)
        patch = cut_patch(sighting.scene.octaves, window_from_other, _WINDOW_WH)
        change, is_place_known = _change_of_place(sighting, patch, window_from_other, kept, core, ring)
        is_elsewhere = True
        if sighting is not reference:
            differs = difference(own, patch, core)
            if not mean_over(differs, core) < 0.5:
                continue
            chance = float(np.clip(np.nan_to_num(1 - mean_over(differs, ring, 0.1), nan=1), 0.15, 1))
            is_elsewhere = chance < 0.6
            chance = min(chance, 0.7)
            if change is not None or is_elsewhere:
                log_odds += np.nan_to_num(
                    (1 - differs) * np.log(_AGREEMENT_ON_OBJECT / chance)
                    + differs * np.log((1 - _AGREEMENT_ON_OBJECT) / (1 - chance))
                )
        if change is not None:
            # Another thing may have stood beside it, so a change says less than the lack of one.
            solid = cv2.morphologyEx(np.nan_to_num(change), cv2.MORPH_CLOSE, disc(3))
            log_odds += np.where(np.isnan(change), 0, 5.0 * solid - 4.0)
        moved += change is not None
        placements += change is not None or (is_elsewhere and not is_place_known)

    mask = main_blob(cv2.GaussianBlur(np.where(own.valid, log_odds, -3), (0, 0), 1.0) > 0, core)
    is_large_enough = mask.sum() * (window_px / _SIDE) ** 2 >= _MIN_AREA_PX and mask[core].mean() > 0.4
    if placements < 2 or not is_large_enough or not _stands_out(mask, own):
        return None
    return Segmentation(
        reference, _snapped_to_edges(mask, reference.scene.picture, window_from_scene), placements, moved
    )


def window_for(sighting: Sighting) -> float:
    """Room for a mask to grow."""
    return 1.9 * float(np.ptp(sighting.hull, axis=0).max())


def clearest_first(sightings: list[Sighting]) -> list[Sighting]:
    """Puts first the sighting that agrees best with the rest, and so is whole and typical; large ones are favoured."""
    sightings = sightings[:_MAX_SIGHTINGS]
    first, side = sightings[0], _SIDE // 2
    scale = side / window_for(first) * 1.4
    window_from_scene = similarity(scale=scale, shift=side / 2 - first.hull.mean(0) * scale)
    window_from_object = window_from_scene @ first.scene_from_object
    core = filled(carry(window_from_scene, first.hull), (side, side))
    patches = [
        cut_patch(s.scene.octaves, window_from_object @ np.linalg.inv(s.scene_from_object), (side, side))
        for s in sightings
    ]
    agreement = np.zeros(len(sightings))
    for one, other in zip(*np.triu_indices(len(sightings), 1), strict=True):
        agreement[[one, other]] += np.nansum(1 - difference(patches[one], patches[other], core))
    centre = carry(np.linalg.inv(first.scene_from_object), first.hull.mean(0))
    sizes = np.array([abs(local_turn(sighting.scene_from_object, centre)) for sighting in sightings])
    is_whole = np.array([patch.valid[core].all() for patch in patches])
    best = int(np.argmax(agreement * sizes**0.15 * (1 + is_whole)))
    return [sightings[best], *sightings[:best], *sightings[best + 1 :]]


def _change_of_place(
    sighting: Sighting, patch: Patch, window_from_scene: Array, kept: list[Scene], core: Array, ring: Array
) -> tuple[Array | None, bool]:
    """How the window differs from views of the same spot without the thing, if any; and whether the place is known."""
    scene, centre = sighting.scene, sighting.hull.mean(0, keepdims=True)
    others = [
        other for other in kept if other is not scene and other.place == scene.place and other.shows(scene, centre)[0]
    ]
    # Spread over time, since the thing may have stood there for long.
    others = [
        others[index]
        for index in np.unique(np.linspace(0, len(others) - 1, min(len(others), _MAX_VIEWS_OF_PLACE)).astype(int))
    ]
    changes, is_known = [], scene.place == HEAD_PLACE
    for other in others:
        differs = difference(
            patch, cut_patch(other.octaves, window_from_scene @ scene.from_scene(other), _WINDOW_WH), ring, strictness=2
        )
        around = mean_over(differs, ring & patch.valid, 0.3)
        if around < 0.35:
            is_known = True
            if mean_over(differs, core & patch.valid) > around + 0.3:
                changes.append(differs)
        if len(changes) == _MAX_EMPTY_VIEWS:
            break
    return (np.fmin.reduce(changes) if changes else None), is_known


def _stands_out(mask: Array, patch: Patch) -> bool:
    """A thing ends within the window, and at an edge. A piece of wall, or the gap that a thing has left, does not."""
    rim = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, disc(1)) > 0
    is_inside = cv2.erode(np.pad(patch.valid.astype(np.uint8), 1), disc(2))[1:-1, 1:-1] > 0
    if mask[~is_inside].sum() > 0.25 * rim.sum() / 2:
        return False
    contrast = cv2.morphologyEx(patch.logs, cv2.MORPH_GRADIENT, disc(2)).max(2)
    return bool(np.mean(contrast[rim] > 0.12) > 0.6)


def _snapped_to_edges(mask: Array, picture: Array, window_from_scene: Array) -> Array:
    """Lets the picture's own colours settle the outline, within a few pixels. Returns it at the picture's size."""
    x, y, width, height = cv2.boundingRect(cv2.dilate(mask, disc(9)))
    crop = np.s_[y : y + height, x : x + width]
    window, snapped = warped(picture, window_from_scene, _WINDOW_WH, cv2.BORDER_REPLICATE), np.zeros_like(mask)
    snapped[crop] = split_by_colour(
        window[crop], cv2.erode(mask, disc(4))[crop], mask[crop], cv2.dilate(mask, disc(4))[crop], 1
    )
    soft = cv2.GaussianBlur(255 * main_blob(snapped, mask > 0), (0, 0), 0.8)
    return 255 * (warped(soft, np.linalg.inv(window_from_scene), size_wh(picture)) > 127).astype(np.uint8)
