"""Runs the recogniser on drawn scenes, and records the evidence for each proposal with the truth about it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import repeat

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.boxes import bounds, overlaps
from ...core.geometry import box_corners, paste, size_wh, transform_points
from ...core.pyramid import Pyramid
from ...sim import artwork
from ...sim.solids import Solid, draw_solid
from ..model.views import Exemplar, View
from ..recognition.detections import Detection, compete
from ..recognition.judge import SCREENS, alignment_evidence, screen_inputs
from ..recognition.recogniser import DOUBTFUL_LOG_ODDS, PROPOSALS, Recogniser, detect_features
from ..recognition.solids.candidates import candidates_at
from ..recognition.solids.cells import propose_boxes
from ..recognition.view_building import build_view
from .stage import Placed, as_taught, crowd, flat_family, graphic_family, in_palette, solid_family
from .studio import Studio

UNSURE = -1  # the right thing at a poor pose, or nearly hidden: no example of either kind
KINDS = (*SCREENS, "in_context", "image_alone", "with_look")

_SCENES, _SCENE_WH, _MOST_VIEWS = 40, (640, 480), 32
_STRANGERS, _MANY_PARTS = 60, 12
_SHOP_SHARE = 0.35  # of the memories of solids
_NEAR_RAD = 0.5  # round a solid; from further off, no alignment is the right one

type _Rows = Iterator[tuple[str, Array, Array]]  # one of KINDS, the judge's inputs, and their labels


@dataclass(frozen=True, slots=True)
class _Subject:
    thing: Array | Solid  # a flat one is its cut-out
    family: int
    sides: Array  # (views, 2) the azimuths and elevations that it is taught from, if at all


@dataclass(frozen=True, slots=True)
class _Shown:
    placed: Placed
    side: Array
    angle_rad: float


def trial(seed: int) -> dict[str, tuple[Array, Array]]:
    """One memory and its scenes. Gives the inputs and the labels of each of KINDS."""
    studio, rows = Studio(np.random.default_rng(seed), stock=12), defaultdict(list)
    stage = _Trial(studio)
    for _ in range(_SCENES):
        for kind, *columns in stage.rows():
            rows[kind].append(columns)
    return {
        kind: (np.concatenate([a for a, _ in own]), np.concatenate([b for _, b in own])) for kind, own in rows.items()
    }


class _Trial:
    def __init__(self, studio: Studio) -> None:
        self._studio, rng = studio, studio.rng
        # Evidence means something else in a small memory than in a large one, and the untaught must be left unnamed.
        self._is_flat, self._is_crisp = (kind := rng.random()) < 0.55, kind < 0.2
        self._is_grey = rng.random() < 0.15  # taught and seen by one monochrome camera
        # Plain things in a room of their own colour, where every edge is a little like them.
        self._is_plain = kind > 0.82
        # Packages that are taught from a catalogue's one picture, and then held at any slant before their shelf.
        self._is_shop = not self._is_flat and rng.random() < _SHOP_SHARE
        self._is_plain &= not self._is_shop
        self._is_printed = self._is_flat or self._is_shop
        views_each = 1 if self._is_printed else int(rng.choice([1, 1, 3, 8, 8]))
        taught = min(int(rng.choice([1, 4, 12, 32, 32])), _MOST_VIEWS * (1 + (views_each > 1)) // views_each)
        things: list[tuple[Array | Solid, int]] = []
        while len(things) < 1.6 * taught + 3:
            things += zip(self._family(), repeat(len(things)))
        self._subjects = [
            _Subject(*things[row], self._usual_sides(views_each * (number < taught)))
            for number, row in enumerate([0, *1 + rng.permutation(len(things) - 1)])
        ]
        if self._is_flat and not self._is_crisp:
            series = [one for one in self._subjects[: min(taught, 3)] for _ in range(rng.integers(4))]
            self._subjects += [replace(one, thing=studio.numbered(np.asarray(one.thing))) for one in series]
        self._sides = np.concatenate([subject.sides for subject in self._subjects])
        owners = [number for number, subject in enumerate(self._subjects) for _ in subject.sides]
        views = [self._taught(self._subjects[owner], side) for owner, side in zip(owners, self._sides, strict=True)]
        self._recogniser = Recogniser(views, owners)
        # Real rooms are full of strangers, and many have a taught thing's colour.
        portraits = [view.portrait.unpacked(in_grey=False) for view in views]
        studio.palette = [cv2.mean(*portrait)[:3] for portrait in portraits]
        strangers = [draw_solid(rng).seen_from(rng, *side) for side in _sides_all_round(studio, _STRANGERS)]
        studio.things += [in_palette(studio, [[one]])[0][0] for one in strangers]

    def rows(self) -> _Rows:
        """For one new scene."""
        recogniser, library = self._recogniser, self._recogniser.library
        scene, shown = self._scene()
        pyramid = Pyramid(self._as_sensed(scene))
        features = detect_features(pyramid)
        found = recogniser.propose(pyramid, features)[:PROPOSALS]
        *coarser, fine = (library.image_evidence(pyramid, stage, found) for stage in range(3))
        sameness = library.sameness_evidence(pyramid, found)
        labels = np.array(
            [self._is_posed(shown, *one) for one in zip(found.views, found.poses, found.anchors, strict=True)], np.int8
        )
        for name, image in zip(SCREENS, coarser, strict=True):
            yield name, screen_inputs(image, found), labels
        for kind, context in (
            ("in_context", library.context_evidence(pyramid, features, found)),
            ("image_alone", None),
        ):
            yield kind, alignment_evidence(fine, sameness, found, context), labels

        aligned = compete(recogniser.recognise(pyramid, features, min_log_odds=DOUBTFUL_LOG_ODDS))
        for one in candidates_at(library, pyramid, propose_boxes(pyramid, library.gallery), aligned):
            label = self._is_there(shown, one.detection(library, 0))
            yield "with_look", one.evidence[None], np.array([label])

    def _family(self) -> Sequence[Array | Solid]:
        if self._is_flat:
            return (graphic_family if self._is_crisp else flat_family)(self._studio)
        if self._is_plain:
            return [_plain_solid(self._studio)]
        return solid_family(self._studio, "carton" if self._is_shop else None)

    def _usual_sides(self, count: int) -> Array:
        studio = self._studio
        return studio.rng.normal(0, (0.3, 0.05), (count, 2)) if self._is_shop else _sides_all_round(studio, count)

    def _taught(self, subject: _Subject, side: Array) -> View:
        cutout = self._seen(subject, side, 190) if isinstance(subject.thing, Solid) else subject.thing
        taught, is_outlined, taught_from_cutout = as_taught(self._studio, cutout)
        taught = self._as_sensed(taught)
        return build_view(Exemplar(taught, is_outlined, size_wh(cutout), np.linalg.inv(taught_from_cutout)))

    def _as_sensed(self, picture: Array) -> Array:
        if not self._is_grey:
            return picture
        return np.dstack([*[cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)] * 3, picture[..., 3:]])

    def _seen(self, subject: _Subject, side: Array, side_px: float) -> Array:
        studio = self._studio
        if isinstance(subject.thing, Solid):
            seen = subject.thing.seen_from(studio.rng, side[0], side[1], int(np.clip(1.2 * side_px, 60, 240)))
            return studio.reprinted(seen) if self._is_shop else seen
        if self._is_crisp:
            return subject.thing
        seen = studio.turned(subject.thing, studio.rng.uniform(0, 0.3))
        seen = studio.reprinted(seen) if side_px > 200 and studio.rng.random() < 0.5 else seen
        return studio.partly_changed(seen) if studio.rng.random() < (0.6 if side_px > 200 else 0.15) else seen

    def _scene(self) -> tuple[Array, list[_Shown]]:
        studio, rng = self._studio, self._studio.rng
        is_close_up = rng.random() < (0 if self._is_crisp else 0.5 if self._is_printed else 0.15)
        shrink = 6 if self._is_crisp and rng.random() < 0.3 else 1  # a small picture keeps every pixel
        count = 1 if is_close_up else rng.integers(2, 6 if self._is_flat else 12)
        sides_px = np.exp(rng.uniform(5.3, 6.1, 1) if is_close_up else rng.normal(4.65, 0.4, count).clip(3.2, 5.5))
        sides_px = np.maximum(sides_px * (1.4 if self._is_crisp else 1) / shrink, 15)
        if (
            not (self._is_crisp or is_close_up) and rng.random() < 0.3
        ):  # as small as they are in a large picture's pyramid
            sides_px = np.maximum(sides_px / 2.2, 26)
        cast, sides, upright_share = [], [], rng.choice([0, 1])
        has_copies = rng.random() < 0.25
        numbers = rng.choice(len(self._subjects), count if has_copies else min(count, len(self._subjects)), has_copies)
        if is_tray := has_copies and rng.random() < 0.4:  # mostly copies of one thing, which lie alike
            numbers[rng.random(count) < 0.8] = numbers[0]
        sides_px = sides_px[: len(numbers)]
        for number, side_px in zip(numbers, sides_px, strict=True):
            subject = self._subjects[number]
            spread_rad = rng.choice([(0.03, 0.03), (0.2, 0.1), (0.6, 0.25), (0.8, 0.5)][: 2 if is_tray else 4])
            side = rng.choice(subject.sides if len(subject.sides) else self._usual_sides(1))
            sides.append(side + (not self._is_flat) * rng.normal(0, spread_rad))
            sides[-1][1] += self._is_shop * is_close_up * rng.uniform(0, 0.9)  # a hand is lower than the eye
            angle_rad = rng.normal(0, 0.25) if rng.random() < upright_share else rng.uniform(0, 2 * np.pi)
            cast.append((int(number), self._seen(subject, sides[-1], side_px), angle_rad))
        size = _SCENE_WH[0] // min(shrink, 2), _SCENE_WH[1] // min(shrink, 2)
        scene = studio.ground(size) if self._is_crisp and rng.random() < 0.5 else studio.backdrop(size)
        for _ in range(rng.integers(2, 7) * self._is_plain):
            slats = cv2.cvtColor(studio.slats((320, 320)), cv2.COLOR_BGR2BGRA)
            paste(scene, slats, studio.placement(slats, rng.random(2) * size, rng.uniform(150, 500), tilt=0.15))
        placed, _ = crowd(studio, scene, cast, sides_px, max_tilt=0.11 if is_close_up and self._is_printed else 0.05)
        scene = studio.photographed(
            scene, rng.uniform(0, 0.6) if self._is_crisp else rng.uniform(0.2, 1.2), grey_share=0.06
        )
        return scene, [_Shown(one, side, part[2]) for one, side, part in zip(placed, sides, cast, strict=True)]

    def _is_posed(self, shown: list[_Shown], row: int, pose: Array, anchors: Array) -> int:
        """It is right if it holds over the whole view, or at least where many parts have matched."""
        library = self._recogniser.library
        view, label = library.views[row], 0
        box = bounds(transform_points(pose, view.template.hull).clip(0, _SCENE_WH))
        subject, matched = library.object_ids[row], anchors[anchors[:, 4] > 0, :2]
        for one in shown:
            overlap = overlaps(one.placed.box_xyxy, box)
            if one.placed.subject != subject:
                label = UNSURE if overlap > 0.35 and self._are_look_alikes(one.placed.subject, subject) else label
                continue
            if self._is_flat:
                unit_from_scene = view.unit_from_object @ np.linalg.inv(one.placed.scene_from_cutout)
                probes = (
                    matched if len(matched) >= _MANY_PARTS and overlap > 0.45 else box_corners(-0.2, -0.2, 1.4, 1.4)
                )
                is_right = (
                    np.linalg.norm(transform_points(unit_from_scene @ pose, probes) - probes, axis=1).mean() < 0.28
                )
            else:
                is_upright = np.cos(np.arctan2(pose[1, 0], pose[0, 0]) - one.angle_rad) > 0.9
                is_near = overlap > 0.65 and np.linalg.norm(one.side - self._sides[row]) < _NEAR_RAD
                is_right = is_upright and (is_near or (len(matched) >= _MANY_PARTS and overlap > 0.45))
            if is_right and one.placed.visible_share > 0.3:
                return 1
            label = UNSURE if overlap > 0.35 else label
        return label

    def _are_look_alikes(self, number: int, other: int) -> bool:
        """Prints of one family that are both taught are told apart after the verdict."""
        one = self._subjects[number]
        return self._is_printed and len(one.sides) > 0 and one.family == self._subjects[other].family

    def _is_there(self, shown: list[_Shown], detection: Detection) -> int:
        object_id, box = self._recogniser.library.object_of(detection.view), bounds(detection.hull.clip(0, _SCENE_WH))
        own = [one.placed for one in shown if one.placed.subject == object_id]
        overlap, best = max(((overlaps(one.box_xyxy, box), one.visible_share) for one in own), default=(0, 0))
        if overlap < 0.3 and detection.is_aligned:
            alikes = [one.placed.box_xyxy for one in shown if self._are_look_alikes(one.placed.subject, object_id)]
            return UNSURE if overlaps(np.reshape(alikes, (-1, 4)), box).max(initial=0) > 0.45 else 0
        return 0 if overlap < 0.3 else 1 if overlap > 0.45 and best > 0.3 else UNSURE


def _plain_solid(studio: Studio) -> Solid:
    rng = studio.rng
    solid = draw_solid(rng, str(rng.choice(["utensil", "utensil", "gadget", "vessel", "figure"])))
    colours = np.full_like(
        solid.paint.colours, artwork.hsv(rng.normal(0.08, 0.03), *rng.uniform((0, 0.4), (0.6, 0.95)))
    )
    return replace(solid, paint=replace(solid.paint, colours=colours, label=None))


def _sides_all_round(studio: Studio, count: int) -> Array:
    azimuths = studio.rng.normal(2 * np.pi * np.arange(count) / max(count, 1), 0.3)
    return np.column_stack([azimuths, studio.rng.uniform(0, 1, count)])
