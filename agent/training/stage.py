"""Stages crowded scenes of drawn things, with the truth about each, and the pictures that they are taught from."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.boxes import bounds
from ...core.geometry import paste, resized, similarity, size_wh, transform_points
from ...core.regions import hull_of
from ...sim import artwork
from ...sim.solids import Solid, draw_solid, relative_of
from ...sim.things import trim
from .studio import Studio

SIDES = 9  # of each subject


@dataclass(frozen=True, slots=True)
class Placed:
    subject: int
    scene_from_cutout: Array
    box_xyxy: Array  # of all of it that is in the picture, hidden or not
    visible_share: float


def solid_family(studio: Studio, kind: str | None = None) -> list[Solid]:
    """A solid and the strangers that are easily taken for it."""
    family = [draw_solid(studio.rng, kind, photo=studio.photo((384, 96)))]
    return family + [relative_of(studio.rng, family[0]) for _ in range(studio.rng.integers(3))]


def sides_of(studio: Studio, solid: Solid) -> list[Array]:
    """From all round; or, as on a shelf, from the front."""
    rng = studio.rng
    if rng.random() < (0.6 if solid.kind == "carton" else 0.15):
        angles = rng.normal((0, 0.2), (0.5, 0.25), (SIDES, 2))
    else:
        angles = rng.uniform((0, -0.1), (2 * np.pi, 1.2), (SIDES, 2))
    return [solid.seen_from(rng, azimuth, elevation, int(rng.uniform(100, 170))) for azimuth, elevation in angles]


def flat_family(studio: Studio) -> list[Array]:
    family = [studio.new_thing()]
    family += [studio.relative_of(family[0])] * (studio.rng.random() < 0.4)
    return family + _in_other_colours(studio, family[0]) * (studio.rng.random() < 0.25)


def graphic_family(studio: Studio) -> list[Array]:
    """Markers that share their corners and more, lines of print that share their words, or one-colour parts."""
    rng, kind = studio.rng, studio.rng.random()
    if kind < 0.4:
        modules = rng.integers(2, size=(3, side := rng.integers(17, 30), side), dtype=np.uint8)
        modules[1:] = np.where(rng.random(modules.shape[1:]) < rng.uniform(0, 0.6), modules[0], modules[1:])
        corner = np.pad(np.pad(np.pad(np.zeros((3, 3)), 1, constant_values=1), 1), 1, constant_values=1)[1:, 1:]
        if side > 18:
            modules[:, :8, :8], modules[:, :8, -8:], modules[:, -8:, :8] = corner, corner[:, ::-1], corner[::-1]
        framed = [255 * np.pad(np.pad(one, int(side <= 18)), 2, constant_values=1) for one in modules]
        return [cv2.cvtColor(np.kron(one, np.ones((6, 6), np.uint8)), cv2.COLOR_GRAY2BGRA) for one in framed]
    colour = artwork.any_colour(rng)
    if kind < 0.6:
        width, ink = int(rng.choice([64, 64, 220])), artwork.contrasting_colour(rng, colour)
        signs = [artwork.filled(width, 64, colour)]
        artwork.write(rng, signs[0], artwork.word(rng), (70, 12, 140, 40), ink)
        signs.append(signs[0].copy())
        for sign in signs:
            for radius, paint in ((26, ink), (14, artwork.any_colour(rng))):
                artwork.draw_shape(rng, sign, np.full(2, 32), radius, paint)
        return [cv2.cvtColor(sign, cv2.COLOR_BGR2BGRA) for sign in signs]
    mask = np.zeros((200, 200), np.uint8)
    for radius in (70, 40)[: rng.integers(1, 3)]:
        artwork.draw_shape(rng, mask, rng.uniform(85, 115, 2), radius, (255, 255, 255))
    part = trim(np.dstack([artwork.pattern(rng, 200, 200, colour, int(rng.choice([0, 0, 4]))), mask]))
    return [part, *_in_other_colours(studio, part)]


def _in_other_colours(studio: Studio, thing: Array) -> list[Array]:
    """With its hues turned, unless it has hardly any."""
    other = thing.copy()
    other[..., :3] = np.roll(thing[..., :3], studio.rng.integers(1, 3), 2)
    return [other] if cv2.absdiff(thing, other)[thing[..., 3] > 127].mean() > 25 else []


def in_palette(studio: Studio, family: list[list[Array]]) -> list[list[Array]]:
    """Mostly dyed in one of the palette's colours, so that colour alone will not tell one family from the next."""
    rng, first = studio.rng, family[0][0]
    if rng.random() < 0.2:
        return family
    mean = first[first[..., 3] > 127, :3].mean(0) + 5
    wanted = np.array(studio.palette[rng.integers(len(studio.palette))]) * np.exp(rng.normal(0, 0.04, 3))
    gain, brightness = np.clip(0.85 * wanted.sum() / mean.sum(), 0.3, 2.2), np.ones(3) / mean.sum()
    dye = np.eye(4)
    dye[:3, :3] = gain * np.outer(wanted * mean.sum() / wanted.sum(), brightness)
    dye[:3, :3] += min(gain, 1) * rng.uniform(0.3, 1) * (np.eye(3) - np.outer(mean, brightness))
    return [[cv2.transform(side, dye) for side in subject] for subject in family]


def as_taught(studio: Studio, cutout: Array) -> tuple[Array, bool, Array]:
    """Mostly a clean cut-out; at times a ragged one or a plain box.

    Returns it, whether it is outlined, and `taught_from_cutout`.
    """
    rng, kind = studio.rng, studio.rng.random()
    cutout, small_from_cutout = resized(cutout, rng.uniform(0.45, 1) if rng.random() < 0.5 else 1)
    if kind > 0.7:
        return cutout, True, small_from_cutout
    margin = int(max(cutout.shape) * rng.uniform(0.02, 0.2 if kind < 0.15 else 0.06)) + 2
    cutout = cv2.copyMakeBorder(cutout, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
    picture, mask = studio.ground(size_wh(cutout)), cutout[..., 3]
    paste(picture, cutout, np.eye(3))
    if kind < 0.15:
        mask = np.full_like(mask, 255)
    elif kind < 0.4:
        ragged = cv2.GaussianBlur(mask, (0, 0), 2) + 30 * artwork.clouds(rng, *size_wh(mask), (6, 6)).clip(-3, 3)
        ragged = 255 * (np.roll(ragged, rng.integers(-2, 3, 2), (0, 1)) > 127).astype(np.uint8)
        mask = ragged if ragged.sum() > mask.sum() / 2 else mask
    taught = np.dstack([studio.photographed(picture, rng.uniform(0, 0.6), grey_share=0), mask])
    return taught, kind >= 0.15, similarity(shift=(margin, margin)) @ small_from_cutout


def crowd(
    studio: Studio, scene: Array, cast: Sequence[tuple[int, Array, float]], long_sides_px: Array, max_tilt: float = 0.04
) -> tuple[list[Placed], Array]:
    """Pastes each subject's cut-out, turned so far. Returns where, and which of them each pixel shows, or -1."""
    rng, size = studio.rng, np.array(size_wh(scene))
    owners, poses, areas = np.full(scene.shape[:2], -1, np.int8), [], []
    held_share = 1.5 / len(cast) if rng.random() < 0.6 else 0
    is_heaped, centres = rng.random() < 0.4, np.empty((0, 2))
    for number, ((_, cutout, angle_rad), side_px) in enumerate(zip(cast, long_sides_px, strict=True)):
        edge = np.minimum(0.25 * side_px, size / 2)
        spots = rng.uniform(edge, size - edge, (2 if is_heaped else 8, 2))
        centre = spots[np.linalg.norm(spots[:, None] - centres, axis=2).min(1, initial=1e9).argmax()]
        if is_heaped and number and rng.random() < 0.5:  # leaning on another
            other, way = rng.integers(number), rng.normal(0, 1, 2)
            reach_px = rng.uniform(0.2, 0.45) * (side_px + long_sides_px[other])
            centre = (centres[other] + reach_px * way / np.linalg.norm(way)).clip(edge, size - edge)
        centres = np.vstack([centres, centre])
        pose = studio.placement(cutout, centre, side_px, rng.uniform(0, max_tilt), angle_rad)
        if rng.random() < 0.5:
            _cast_shadow(studio, scene, cutout, pose)
        paste(scene, _relit(studio, cutout), pose)
        owners[_covered(cutout, pose, scene)] = number
        if rng.random() < held_share:
            hand, way_rad = studio.hands[rng.integers(len(studio.hands))], rng.uniform(0, 2 * np.pi)
            long_px = side_px * rng.uniform(0.9, 1.8)
            wrist = centre - (0.5 * long_px + side_px * rng.uniform(-0.15, 0.25)) * similarity(angle_rad=way_rad)[:2, 0]
            paste(scene, hand, hand_pose := studio.placement(hand, wrist, long_px, 0.03, way_rad))
            owners[_covered(hand, hand_pose, scene)] = -1
        poses.append(pose)
        areas.append(np.count_nonzero(cutout[..., 3] > 127) * (side_px / max(cutout.shape)) ** 2)
    shown = np.bincount(owners.ravel() + 1, minlength=len(cast) + 1)[1:] / areas
    return [
        Placed(subject, pose, bounds(transform_points(pose, hull_of(cutout[..., 3] > 127)).clip(0, size - 1)), share)
        for (subject, cutout, _), pose, share in zip(cast, poses, shown, strict=True)
    ], owners


def _covered(cutout: Array, pose: Array, scene: Array) -> Array:
    return cv2.warpPerspective(cutout[..., 3], pose, size_wh(scene), flags=cv2.INTER_NEAREST) > 127


def _cast_shadow(studio: Studio, scene: Array, cutout: Array, pose: Array) -> None:
    side = 24
    shade = cv2.blur(np.pad(cv2.resize(cutout[..., 3], (side, side)), 3), (4, 4)) * studio.rng.uniform(0.15, 0.6)
    shadow = np.dstack([np.zeros((*shade.shape, 3), np.uint8), shade.astype(np.uint8)])
    offset = similarity(shift=studio.rng.normal(-3, 1.5, 2))
    paste(scene, shadow, pose @ np.diag([*np.divide(size_wh(cutout), side), 1]) @ offset)


def _relit(studio: Studio, cutout: Array) -> Array:
    """One thing stands in the shade and the next in the light."""
    gains = np.exp(studio.rng.normal(0, 0.12) + studio.rng.normal(0, 0.02, 3))
    return cv2.transform(cutout, np.diag([*gains, 1]))
