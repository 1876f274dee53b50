"""Examples and counter-examples that a user has picked from real pictures (thesis 4.4.4)."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ....core.arrays import Array
from ....core.errors import FovealError
from ....drivers.pictures import load_picture, opaque
from ....drivers.retina.foveation import foveate_exactly, log_intensities
from ....drivers.retina.geometry import Retina
from .operators import FEATURES, WINDOW_RADIUS
from .planes import INTENSITY_FROM_BGR

_COLUMNS = ("picture", "x", "y", "radius", "feature")
_NO_FEATURE = "none"


@dataclass(frozen=True, slots=True)
class RealExample:
    window: Array
    feature: str  # it is a counter-example to every other
    contrast: float


def read_examples(path: Path) -> list[RealExample]:
    """From CSV with a header line. Pictures are named relative to the file."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise FovealError(f"{path}: not UTF-8 text") from None
    rows = [
        (number, [cell.strip() for cell in row])
        for number, row in enumerate(csv.reader(lines, skipinitialspace=True), 1)
    ]
    rows = [(number, row) for number, row in rows if any(row)]
    if len(rows) < 2 or sorted(header := [cell.lower() for cell in rows[0][1]]) != sorted(_COLUMNS):
        raise FovealError(f"{path}: it needs the header {','.join(_COLUMNS)} and at least one example")
    examples, picture_at = [], cache(lambda name: opaque(load_picture(path.parent / name)))
    for number, row in rows[1:]:
        try:
            if len(row) != len(header):
                raise ValueError(f"it has {len(row)} columns, not {len(header)}")
            name, x, y, radius, feature = (row[header.index(column)] for column in _COLUMNS)
            examples.append(_example(picture_at(name), (float(x), float(y)), float(radius), feature.lower()))
        except (ValueError, FovealError) as error:
            raise FovealError(f"{path}, line {number}: {error}") from None
    return examples


def _example(picture: Array, centre_px: tuple[float, float], radius_px: float, feature: str) -> RealExample:
    if feature not in (*FEATURES, _NO_FEATURE):
        raise FovealError(f"{feature!r} is not one of {', '.join(FEATURES)} or {_NO_FEATURE}")
    if not (0 < radius_px <= 100 and np.isfinite(centre_px).all()):
        raise FovealError("x and y must be numbers, and the radius above 0 and at most 100")
    window = Retina(fovea_rings=WINDOW_RADIUS + 1, rings=WINDOW_RADIUS + 1, field_radius_px=radius_px)
    look = foveate_exactly(window, picture, centre_px)
    if not look.inside.all():
        raise FovealError("its window reaches outside the picture")
    intensities = look.values @ INTENSITY_FROM_BGR
    contrast = np.ptp(intensities) / (intensities.max() + intensities.min() + 1e-6)
    return RealExample(log_intensities(intensities), feature, float(contrast))
