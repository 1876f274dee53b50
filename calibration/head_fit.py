"""Fits the lens, the mounting and the timing to a survey."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..core.arrays import Array
from ..core.errors import FovealError
from ..core.pinhole import ASSUMED_FIELD_OF_VIEW_DEG, Pinhole
from ..core.poses import Bearing, angles_deg
from ..drivers.heads.mounting import Mounting
from .files import HeadCalibration
from .head_survey import Shot, Survey

_MATCHES_PER_PAIR = 60
_MAX_ERROR_DEG = 0.3
_STEADY_DEG = 0.1
_LAGS_S = np.arange(0, 0.6, 0.002)


def fit_head(
    survey: Survey, known_lens: Pinhole | None, *, is_upside_down: bool, knows_up: bool
) -> tuple[HeadCalibration, float]:
    """The calibration, and its median error in degrees.

    A camera that is upside down on a head that runs backwards on both axes gives the very same pictures as an upright
    one. So which way is up comes from the protocol where that defines it, and otherwise from `is_upside_down`.
    """
    stills, width_px = survey.stills, survey.size_wh[0]
    pairs = [(a, b) for b in range(1, len(stills)) for a in {0, b - 1}]
    matches = {(a, b): np.stack(stills[a].matched(stills[b], width_px)) for a, b in pairs}
    matches = {pair: both[:, :: both.shape[1] // _MATCHES_PER_PAIR + 1] for pair, both in matches.items() if both.size}
    if len(matches) < len(pairs) / 2:
        raise FovealError("Too few of the pictures match each other; keep the room still and lit, and try again")
    shots = np.concatenate([np.repeat([pair], both.shape[1], axis=0) for pair, both in matches.items()]).T
    pixels = np.concatenate(list(matches.values()), axis=1)
    plain = known_lens or Pinhole(survey.size_wh)

    def model(values: Array, is_swapped: bool) -> tuple[Pinhole, Mounting]:
        roll_deg, pan_gain, tilt_gain, pan_play, tilt_play, centre_tilt_deg, zoom, bend = values.tolist()
        lens = replace(plain, roll_deg=(roll_deg + 180) % 360 - 180)
        if not known_lens:
            field_of_view_deg = min(ASSUMED_FIELD_OF_VIEW_DEG * math.exp(zoom), 170)
            lens = replace(lens, field_of_view_deg=field_of_view_deg, distortion=(bend, 0, 0, 0, 0))
        gains, play = (pan_gain, tilt_gain), (abs(pan_play), abs(tilt_play))
        return lens, Mounting(is_swapped=is_swapped, gains=gains, backlash_deg=play, centre_tilt_deg=centre_tilt_deg)

    def misses_px(values: Array, is_swapped: bool) -> Array:
        lens, mounting = model(values, is_swapped)
        level = Bearing(0, 0)
        turns = np.array([pose.base_from_camera() for pose in _poses(mounting, stills)]) @ level.base_from_camera().T
        rays = np.einsum("snij,snj->sni", turns[shots], lens.rays(pixels, level))
        rays /= np.linalg.norm(rays, axis=2, keepdims=True)
        misses: Array = (rays[0] - rays[1]) * lens.focal_px
        return misses

    fits = []
    for is_swapped in (False, True):
        start = _first_guess(survey, plain, is_swapped)
        values = _least_squares(lambda values, swap=is_swapped: misses_px(values, swap), start)  # type: ignore[misc]
        fits.append((np.median(np.linalg.norm(misses_px(values, is_swapped), axis=1)), *model(values, is_swapped)))
    error_px, lens, mounting = min(fits, key=lambda fit: fit[0])
    if (error_deg := math.degrees(error_px / lens.focal_px)) > _MAX_ERROR_DEG:
        raise FovealError(
            f"No model of the head fits to better than {error_deg:.1f} degrees; tighten it, and keep the room still"
        )
    if mounting.gains[1] < 0 if knows_up else (abs(lens.roll_deg) > 90) != is_upside_down:
        lens = replace(lens, roll_deg=lens.roll_deg % 360 - 180)
        gains = -mounting.gains[0], -mounting.gains[1]
        mounting = replace(mounting, gains=gains, centre_tilt_deg=-mounting.centre_tilt_deg)
    lags_s, settlings_s = zip(*(_timing(film, lens, mounting) for film in survey.films), strict=True)
    mounting = replace(mounting, settling_s=max(settlings_s))
    return HeadCalibration(lens=lens, mounting=mounting, lag_s=float(np.mean(lags_s))), error_deg


def _first_guess(survey: Survey, lens: Pinhole, is_swapped: bool) -> Array:
    """Panning left moves an upright picture to the right, and tilting up moves it down."""
    pan, tilt = (survey.first_shifts_px @ (1, 1j) / math.radians(lens.focal_px))[:: -1 if is_swapped else 1]
    return np.array([np.angle(pan, deg=True), abs(pan), (tilt / pan * abs(pan)).imag, 0.3, 0.3, 0, 0, 0])


def _poses(mounting: Mounting, shots: list[Shot]) -> list[Bearing]:
    """Which side of the play the first lies on is unknown, so it is taken for the middle."""
    angles, poses = mounting.driven(shots[0].own), []
    for shot in shots:
        angles = mounting.dragged(angles, mounting.driven(shot.own))
        poses.append(mounting.pose(angles))
    return poses


def _least_squares(misses: Callable[[Array], Array], values: Array) -> Array:
    """Gauss-Newton on (n, 3) misses, in which the worst come to count for little."""
    for _ in range(25):
        now = misses(values)
        sizes = np.linalg.norm(now, axis=1, keepdims=True)
        weights = 1 / np.sqrt(1 + (sizes / (2 * np.median(sizes) + 1e-3)) ** 2)
        slopes = np.array(
            [((misses(values + 1e-5 * axis) - now) * weights).ravel() / 1e-5 for axis in np.eye(len(values))]
        )
        step = np.linalg.solve(slopes @ slopes.T + 1e-3 * np.eye(len(values)), slopes @ (now * weights).ravel())
        values = values - step / max(1, 5 * abs(step[-2:]).max())  # the lens changes slowly
    return values


def _timing(film: list[Shot], lens: Pinhole, mounting: Mounting) -> tuple[float, float]:
    """How long the pictures of one move run behind the head's own account of it, and wobble on after that."""
    times_s, reported = np.array([shot.time_s for shot in film]), _poses(mounting, film)
    told_deg, seen_deg = np.array([pose.degrees_from(reported[-1]) for pose in reported]), np.full(len(film), np.nan)
    for row, shot in enumerate(film):
        here, there = shot.matched(film[-1], lens.size_wh[0])
        if len(here):
            rays = [lens.rays(points, reported[-1]) for points in (here, there)]
            now, at_rest = (one / np.linalg.norm(one, axis=1, keepdims=True) for one in rays)
            left, _, right = np.linalg.svd(at_rest.T @ now)
            forward = left @ right @ reported[-1].base_from_camera()[:, 2]
            seen_deg[row] = Bearing(*angles_deg(forward).tolist()).degrees_from(reported[-1])
    told_deg = np.minimum(told_deg, np.nanmax(seen_deg))
    lag_s = min(_LAGS_S, key=lambda lag: np.nanmean(abs(np.interp(times_s - lag, times_s, told_deg) - seen_deg)))
    last_told_s, last_seen_s = (times_s[~(deg <= _STEADY_DEG)].max(initial=times_s[0]) for deg in (told_deg, seen_deg))
    return float(lag_s), max(float(last_seen_s - lag_s - last_told_s), 0.0)
