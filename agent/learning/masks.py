"""A thing's mask: where its aligned observations agree while their surroundings do not, and the place has changed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.change import difference
from ...core.geometry import local_turn, size_wh, warped
from ...core.patches import Patch, mean_over
from ...core.photometry import light_gains
from ...core.regions import disc, main_blob, split_by_colour
from ..world.scenes import Scene
from .crops import WINDOW_WH, AlignedCrop, Window
from .objective import is_elsewhere
from .observations import Observation

_MAX_CROPS = 8
_REFERENCES_TRIED = 3
_MIN_AREA_PX = 300
_ROOM_TO_GROW, _CLIQUE_WINDOW_PX = 1.9, 300.0  # the first is a window over the size of the thing so far
_AGREEMENT_ON_OBJECT = 0.75  # the rest is occlusion, shading and the thing's own turning


@dataclass(frozen=True, slots=True)
class Outline:
    """The thing in one observation."""

    observation: Observation
    mask: Array  # uint8, the size of the scene's picture
    usual_light: Array  # (3,) gains that bring it to the thing's average colour over all its crops


@dataclass(eq=False, slots=True)
class _Witness:
    """One crop, and what the others have said of it."""

    crop: AlignedCrop
    change: Array | None
    log_odds: Array
    peers: dict[_Witness, float] = field(default_factory=dict)  # those that show the same thing, and how alike


def outline_by_agreement(observations: Sequence[Observation], kept: Iterable[Scene]) -> Outline | None:
    """In the best of some observations, each at its own placement. None if no bounded thing stands out."""
    first, kept, witnesses = observations[0], list(kept), []
    is_clique = len(observations) > 1 and first.detection is None  # which may be a small part of the thing
    window = Window(
        first, max(_ROOM_TO_GROW * first.size_px, is_clique * _CLIQUE_WINDOW_PX * min(1, first.size_px / 60))
    )
    for crop in (AlignedCrop(window, observation) for observation in observations[:_MAX_CROPS]):
        witnesses.append(
            _Witness(crop, crop.change_of_place(kept), -0.3 - 1.2 * np.minimum(2 * crop.chance_of(crop), 1))
        )
    for one, other in combinations(witnesses, 2):
        _compare(one, other)
    masks = {witness: _mask_of(witness) for witness in witnesses if witness.peers or witness.change is not None}
    if not masks:
        return None
    consensus = np.mean(list(masks.values()), axis=0) > 0.4
    ranked = sorted(masks, key=lambda witness: -_merit(witness, masks[witness], consensus))
    return next(filter(None, (_outline(one, masks[one]) for one in ranked[:_REFERENCES_TRIED])), None)


def _outline(witness: _Witness, mask: Array) -> Outline | None:
    crop = witness.crop
    is_large_enough = mask.sum() * _pixel_px(crop) ** 2 >= _MIN_AREA_PX and mask[crop.window.core].mean() > 0.4
    if not is_large_enough or not _stands_out(mask, crop.patch):
        return None
    snapped = _snapped_to_edges(mask, crop.observation.scene.picture, crop.window_from_scene)
    return Outline(crop.observation, snapped, _usual_light(witness, mask))


def _compare(one: _Witness, other: _Witness) -> None:
    core = one.crop.window.core
    differs = difference(one.crop.patch, other.crop.patch, core)
    if not (unlikeness := mean_over(differs, core)) < 0.5:
        return
    has_moved = one.change is not None and other.change is not None
    if one.crop.observation.scene is other.crop.observation.scene and not has_moved:
        return  # a pattern, as on a tiled floor
    is_apart = has_moved or is_elsewhere(one.crop.observation, other.crop.observation)
    # Surroundings that agree as a whole, as along a shelf, do so by more than their colours.
    least_chance = float(np.nan_to_num(1 - mean_over(differs, one.crop.window.ring, 0.1))) ** 2
    for own, peer in ((one, other), (other, one)):
        own.peers[peer] = 1 - unlikeness
        if peer.change is not None or is_apart:
            chance = np.clip(0.08 + 1.6 * peer.crop.chance_of(own.crop), min(least_chance, 0.4), 0.72)
            same, different = np.log(_AGREEMENT_ON_OBJECT / chance), np.log((1 - _AGREEMENT_ON_OBJECT) / (1 - chance))
            own.log_odds += np.nan_to_num(same + differs * (different - same), copy=False)


def _mask_of(witness: _Witness) -> Array:
    # Another thing may have stood beside it, so a change says less than the lack of one.
    log_odds = witness.log_odds + (0 if witness.change is None else np.nan_to_num(5 * witness.change - 4))
    # Its peers only vote, since each may be partly hidden or a little turned.
    if changes := [peer.change for peer in witness.peers or [witness] if peer.change is not None]:
        counts = np.maximum(np.isfinite(changes).sum(0), 1)
        log_odds += np.nansum(5 * np.array(changes) - 3.2, axis=0) * np.minimum(3 / counts, 1)
    smooth = cv2.GaussianBlur(np.where(witness.crop.patch.valid, log_odds, -3), (0, 0), 1.0)
    return main_blob(smooth > 0, witness.crop.window.core, min_width=3)


def _merit(witness: _Witness, mask: Array, consensus: Array) -> float:
    """Whole and typical, and then large and well lit."""
    fit = mask[consensus].sum() - 0.5 * mask[~consensus].sum()
    brightest = witness.crop.patch.colours[mask > 0].max(1)
    brightness = brightest.sum() / max(len(brightest), 1) + 10
    fit -= 0.5 * np.count_nonzero(brightest > 250)  # burnt out
    return float(
        max(fit, 0) ** 2
        * (0.1 + sum(witness.peers.values())) ** 0.5
        * _pixel_px(witness.crop) ** 0.3
        * min(brightness, 150) ** 0.15
    )


def _usual_light(witness: _Witness, mask: Array) -> Array:
    """Only the cast is corrected: no gain is above one, so that nothing burns out."""
    colours = [one.crop.patch.colours[mask > 0][::5] for one in (witness, *witness.peers)]
    shifts = np.log([light_gains(colours[0], other) for other in colours])
    cast = np.median(shifts - np.mean(shifts, axis=1, keepdims=True), axis=0)
    gains: Array = np.exp(cast - cast.max())
    return gains


def _pixel_px(crop: AlignedCrop) -> float:
    """The side of a window pixel in the scene."""
    return 1 / float(abs(local_turn(crop.window_from_scene, crop.observation.centre)))


def _stands_out(mask: Array, patch: Patch) -> bool:
    """A thing ends within the window, and at an edge. A piece of wall, or the gap that a thing has left, does not."""
    rim = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, disc(1)) > 0
    is_inside = cv2.erode(np.pad(patch.valid.astype(np.uint8), 1), disc(2))[1:-1, 1:-1] > 0
    return bool(mask[~is_inside].sum() <= 0.25 * rim.sum() / 2 and np.mean(patch.contrast[rim] > 0.12) > 0.6)


def _snapped_to_edges(mask: Array, picture: Array, window_from_scene: Array) -> Array:
    """Lets the picture's own colours settle the outline, within a few pixels. Returns it at the picture's size."""
    x, y, width, height = cv2.boundingRect(cv2.dilate(mask, disc(9)))
    crop = np.s_[y : y + height, x : x + width]
    window, snapped = warped(picture, window_from_scene, WINDOW_WH, cv2.BORDER_REPLICATE), np.zeros_like(mask)
    snapped[crop] = split_by_colour(
        window[crop], cv2.erode(mask, disc(3))[crop], mask[crop], cv2.dilate(mask, disc(4))[crop], 1
    )
    soft = cv2.GaussianBlur(255 * main_blob(snapped, mask > 0, min_width=3), (0, 0), 0.8)
    return 255 * (warped(soft, np.linalg.inv(window_from_scene), size_wh(picture)) > 127).astype(np.uint8)
