"""A room with things in it, one of which is moved every so often. Its arrangements are the simulator's truth."""

import math
from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from ..core.arrays import Array
from ..core.errors import FovealError
from ..core.geometry import box_corners, paste, resized, similarity, size_wh, transform_points
from ..core.pinhole import Pinhole
from ..core.poses import Bearing, angles_deg
from ..drivers.pictures import load_picture, opaque
from ..drivers.sources import list_files
from .hand import Hand, Shown, draw_with_shadow, share_carried
from .room import LEDGES, draw_room
from .things import draw_thing, trim

MOVE_PERIOD_S = 1.5
MAX_THINGS = 12

_BUILT_IN_KINDS = ("carton", "can", "mug", "jar", "book", "vase")
_THING_SIZE_M = 0.37
_MAX_PANORAMA_WIDTH_PX = 4096  # finer ones would alias in the camera
_IN_SIGHT_DEG = 70
_BUSY_SHARE, _EXPOSURE = 0.7, 0.008  # of a period, for the hand; and of that, for the shutter
_ATTEMPTS = 300
_ROUNDING_S = 1e-4  # moves fall on frames, whose times are rounded one way for the camera and another for the truth


@dataclass(frozen=True, slots=True)
class Placement:
    bearing: Bearing  # of the cut-out's centre
    size_deg: float  # of its longer side
    roll_deg: float


type Placer = Callable[[Generator, Array], Placement]


@dataclass(frozen=True, slots=True)
class _Move:
    number: int
    name: str
    start: Placement
    end: Placement
    phase: float

    def placement(self, share: float) -> Placement:
        start, end = (np.array([*astuple(one.bearing), one.size_deg, one.roll_deg]) for one in (self.start, self.end))
        pan_deg, tilt_deg, size_deg, roll_deg = (start + share * (end - start)).tolist()
        return Placement(Bearing(pan_deg, tilt_deg), size_deg, roll_deg)


class World:
    hand: Hand | None = None  # without one, things jump from spot to spot

    def __init__(
        self, panorama: Array, things: dict[str, Array], place: Placer, rng: Generator, move_period_s: float
    ) -> None:
        self.panorama, self.things, self.move_period_s = panorama, things, move_period_s
        self._place, self._rng = place, rng
        self._turns: list[str] = []
        arrangement: dict[str, Placement] = {}
        for name in things:
            arrangement[name] = self._free_placement(name, arrangement)
        self._arrangements = [arrangement]

    def arrangement_at(self, elapsed_s: float) -> dict[str, Placement]:
        if not (move := self._move_at(elapsed_s)):
            return self._after(int(max(elapsed_s + _ROUNDING_S, 0) / self.move_period_s))
        before, after = self._after(move.number - 1), self._after(move.number)
        if (share := share_carried(move.phase)) in (0, 1):
            return after if share else before
        return before | {move.name: move.placement(share)}

    def draw_things(self, picture: Array, lens: Pinhole, pose: Bearing, elapsed_s: float) -> None:
        """Each thing is a card that faces the head."""
        move, in_sight = self._move_at(elapsed_s), {}
        for name, placement in self.arrangement_at(elapsed_s).items():
            if placement.bearing.degrees_from(pose) < _IN_SIGHT_DEG:
                in_sight[name] = self._shown(name, placement, lens, pose)
        for name, shown in in_sight.items():
            if not (move and name == move.name):
                (draw_with_shadow if self.hand else paste)(picture, *shown)
        if self.hand and move and move.name in in_sight:
            self.hand.draw(
                picture, lambda share: self._shown(move.name, move.placement(share), lens, pose), move.phase, _EXPOSURE
            )

    def _shown(self, name: str, placement: Placement, lens: Pinhole, pose: Bearing) -> Shown:
        size = np.array(size_wh(self.things[name]))
        scale = 2 * math.tan(math.radians(placement.size_deg) / 2) / size.max()
        card_from_cutout = similarity(scale=scale, angle_rad=math.radians(placement.roll_deg))
        card_from_cutout = card_from_cutout @ similarity(shift=(1 - size) / 2)
        ideal_from_cutout = lens.pixel_from_base(pose) @ placement.bearing.base_from_camera() @ card_from_cutout
        return self.things[name], _through(lens, ideal_from_cutout, size)

    def _move_at(self, elapsed_s: float) -> _Move | None:
        """The one that the hand is busy with. Each is half done at a multiple of the period."""
        number = round(elapsed_s / self.move_period_s) if self.hand else 0
        if number < 1 or not 0 < (phase := 0.5 + (elapsed_s / self.move_period_s - number) / _BUSY_SHARE) < 1:
            return None
        before, after = self._after(number - 1), self._after(number)
        name = next(name for name in after if after[name] is not before[name])
        return _Move(number, name, before[name], after[name], phase)

    def _after(self, moves: int) -> dict[str, Placement]:
        while len(self._arrangements) <= moves:
            self._turns = self._turns or self._rng.permutation(list(self.things)).tolist()
            name, last = self._turns.pop(), self._arrangements[-1]
            self._arrangements.append(last | {name: self._free_placement(name, last)})
        return self._arrangements[moves]

    def _free_placement(self, name: str, taken: dict[str, Placement]) -> Placement:
        """Clear of the others and of the thing's own old place, or as nearly so as can be found."""

        def clearance(new: Placement) -> float:
            gaps = (new.bearing.degrees_from(old.bearing) / (new.size_deg + old.size_deg) for old in taken.values())
            return min(gaps, default=1.0)

        best = self._place(self._rng, self.things[name])
        for _ in range(_ATTEMPTS):
            if clearance(best) > 0.56:
                break
            best = max(best, self._place(self._rng, self.things[name]), key=clearance)
        return best


def build_world(
    seed: int, panorama: Path | None = None, cutouts: Path | None = None, move_period_s: float = MOVE_PERIOD_S
) -> World:
    """The built-in room and things, unless files replace them."""
    room_rng, things_rng, moves_rng = np.random.default_rng(seed).spawn(3)
    things = (
        _load_things(cutouts, things_rng)
        if cutouts
        else {kind: draw_thing(things_rng, kind) for kind in _BUILT_IN_KINDS}
    )
    if panorama:
        return World(_load_panorama(panorama), things, _anywhere, moves_rng, move_period_s)
    return World(draw_room(room_rng), things, _on_a_ledge, moves_rng, move_period_s)


def _through(lens: Pinhole, ideal_from_cutout: Array, size: Array) -> Array:
    """A card is small enough for the lens's distortion to be taken at its corners alone."""
    if not any(lens.distortion):
        return ideal_from_cutout
    corners = box_corners(0, 0, *size)
    rays = np.pad(
        transform_points(np.linalg.inv(lens.matrix) @ ideal_from_cutout, corners), ((0, 0), (0, 1)), constant_values=1
    )
    if abs(rays[:, :2]).max() > 0.8 * lens.size_wh[0] / lens.focal_px:
        return ideal_from_cutout  # out of sight, where the polynomial would fold it back in
    seen = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), lens.matrix, np.array(lens.distortion))[0]
    return cv2.getPerspectiveTransform(corners.astype(np.float32), seen.reshape(-1, 2).astype(np.float32))


def _on_a_ledge(rng: Generator, cutout: Array) -> Placement:
    lengths = np.linalg.norm(LEDGES[:, 1] - LEDGES[:, 0], axis=1)
    start, end = rng.choice(LEDGES, p=lengths / lengths.sum())
    centre = start + rng.random() * (end - start) + (0, 0, _THING_SIZE_M * len(cutout) / max(cutout.shape) / 2 - 0.01)
    size_deg = 2 * math.degrees(math.atan(_THING_SIZE_M / 2 / np.linalg.norm(centre)))
    return Placement(Bearing(*angles_deg(centre).tolist()), size_deg, rng.uniform(-3, 3))


def _anywhere(rng: Generator, cutout: Array) -> Placement:
    return Placement(Bearing(rng.uniform(-62, 62), rng.uniform(-22, 22)), rng.uniform(11, 15), rng.uniform(-180, 180))


def _load_panorama(path: Path) -> Array:
    panorama = opaque(load_picture(path))
    width, height = size_wh(panorama)
    if abs(width / height - 2) > 0.05:
        raise FovealError(
            f"{path}: a panorama must be equirectangular, twice as wide as it is high, not {width}x{height}"
        )
    return resized(panorama, min(1.0, _MAX_PANORAMA_WIDTH_PX / width))[0]


def _load_things(folder: Path, rng: Generator) -> dict[str, Array]:
    """At most MAX_THINGS, drawn by the seed."""
    files, things = list_files([folder]), {}
    for index in sorted(rng.permutation(len(files))[:MAX_THINGS]):
        picture = load_picture(files[index])
        cutout = picture if picture.shape[2] == 4 else np.dstack([picture, np.full(picture.shape[:2], 255, np.uint8)])
        if not cutout[..., 3].any():
            raise FovealError(f"{files[index]}: the cut-out is wholly transparent")
        things[files[index].stem] = trim(resized(cutout, min(1.0, 400 / max(cutout.shape)))[0])
    return things
