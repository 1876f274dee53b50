"""Where the retina's receptive fields lie and which are neighbours (thesis 3.2).

A field is named by (ring, sector) and stored at `Retina.index(ring, sector)`. Sectors run anticlockwise on screen.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from ...core.arrays import Array
from ...core.errors import FovealError


def hexagonal_from_polar(ring: int, sector: int) -> tuple[int, int]:
    """Eq. 3.1."""
    n, s = ring, sector
    sides = ((n - s, n), (n - s, 2 * n - s), (-n, 2 * n - s), (s - 4 * n, -n), (s - 4 * n, s - 5 * n), (n, s - 5 * n))
    return sides[s // n] if n else (0, 0)


def polar_from_hexagonal(x: int, y: int) -> tuple[int, int]:
    """Eq. 3.2."""
    if 0 < x <= y:
        return y, y - x
    if x <= 0 < y:
        return y - x, y - 2 * x
    if x < y <= 0:
        return -x, -2 * x - y
    if y <= x < 0:
        return -y, x - 4 * y
    if y < 0 <= x:
        return x - y, 5 * x - 4 * y
    return x, y + 5 * x


def fovea_offset(ring: int, sector: int) -> tuple[float, float]:
    """Eq. 3.5 of Eq. 3.1: a field's place at unit spacing, with y up."""
    x, y = hexagonal_from_polar(ring, sector)
    return (x - y) * math.sqrt(3) / 2, (x + y) / 2


def window_offsets(radius: int) -> list[tuple[int, int]]:
    """The local (ring, sector) of every field in a window, centre first."""
    return [(ring, sector) for ring in range(radius + 1) for sector in range(max(6 * ring, 1))]


class Fields(Hashable, Protocol):
    """Any layout of round receptive fields."""

    @property
    def centres_px(self) -> Array: ...

    @property
    def radii_px(self) -> Array: ...


@dataclass(frozen=True, kw_only=True)
class PolarRetina:
    """The paper's retina (its section 2): bands of sectors, with no stagger and no fovea. Its fields are uniform."""

    bands: int = 20
    sectors: int = 48
    growth: float = 1.2
    outer_radius_px: float = 64.0
    overlap: float = 0.33

    @cached_property
    def centres_px(self) -> Array:
        """(bands * sectors, 2), band by band from the innermost."""
        radii_px = self.outer_radius_px * self.growth ** np.arange(1 - self.bands, 1)
        centres = np.outer(radii_px, np.exp(-2j * np.pi * np.arange(self.sectors) / self.sectors)).ravel()
        return np.column_stack([centres.real, centres.imag])

    @cached_property
    def radii_px(self) -> Array:
        spacing = math.sqrt(math.log(self.growth) * 2 * math.pi / self.sectors)
        radii: Array = np.hypot(*self.centres_px.T) * spacing / 2 / (1 - self.overlap)
        return radii


@dataclass(frozen=True, kw_only=True)
class Retina:
    """A hexagonal fovea inside staggered log-polar rings. The defaults are the thesis's reference retina (3.4)."""

    fovea_rings: int = 11
    rings: int = 48
    field_radius_px: float = 0.5  # in the fovea
    overlap: float = 0.604  # of neighbouring fields' diameters

    def __post_init__(self) -> None:
        if not (2 <= self.fovea_rings <= self.rings and self.field_radius_px > 0 and 0 <= self.overlap < 1):
            raise FovealError(
                f"A retina needs 2 <= fovea_rings <= rings, a positive radius and 0 <= overlap < 1, not {self}"
            )

    @property
    def sectors(self) -> int:
        """Fields in each ring outside the fovea (Eq. 3.9)."""
        return 6 * (self.fovea_rings - 1)

    @property
    def growth(self) -> float:
        """B, the ratio of each outer ring to the last, which makes radial and angular overlap equal (Eq. 3.39)."""
        sine, cosine = math.sin(math.pi / self.sectors), math.cos(math.pi / self.sectors)
        return (sine**2 + cosine + sine * math.sqrt(2 * cosine + 1)) / cosine**2

    @property
    def diameter_px(self) -> float:
        """Eq. 3.40."""
        return 2 * (self.ring_radius_px(self.rings - 1) + self.field_radius_at_px(self.rings - 1))

    @property
    def field_count(self) -> int:
        return self.index(self.rings, 0)

    def fields_in(self, ring: int) -> int:
        """Eq. 3.41."""
        return max(6 * min(ring, self.fovea_rings - 1), 1)

    def index(self, ring: int, sector: int) -> int:
        inner = min(ring, self.fovea_rings)
        return (ring > 0) + 3 * inner * (inner - 1) + (ring - inner) * self.sectors + sector

    def ring_radius_px(self, ring: int) -> float:
        """Eq. 3.42, whose exponent is printed one too low."""
        return 2 * (1 - self.overlap) * min(ring, self.fovea_rings - 1) * self.field_radius_at_px(ring)

    def field_radius_at_px(self, ring: int) -> float:
        """Eq. 3.44."""
        return self.field_radius_px * self.growth ** max(self._outer(ring), 0)

    @cached_property
    def centres_px(self) -> Array:
        """(fields, 2) offsets from the gaze, y down (Eq. 3.43, with the stagger of Eq. 3.15)."""
        return np.array([(x, -y) for x, y in (self._centre_px(*field) for field in self._fields())])

    @cached_property
    def radii_px(self) -> Array:
        return np.array([self.field_radius_at_px(ring) for ring, _ in self._fields()])

    def neighbour(self, ring: int, sector: int, local_ring: int, local_sector: int) -> tuple[int, int] | None:
        """Eq. 3.45. None where a window of that radius would cross the rim, or the seam round the fovea."""
        if ring < self.fovea_rings:
            if ring + local_ring >= self.fovea_rings:
                return None
            (x, y), (dx, dy) = hexagonal_from_polar(ring, sector), hexagonal_from_polar(local_ring, local_sector)
            return polar_from_hexagonal(x + dx, y + dy)
        outer = self._outer(ring)
        if local_ring >= min(outer, self.rings - ring):
            return None
        # Eq. 3.19 is Eq. 3.1 in other axes: along the spirals, and across the rings.
        dx, dy = hexagonal_from_polar(local_ring, local_sector)
        spiral = sector - (outer + 1) // 2 + dy - dx
        return ring + dx, (spiral + (outer + dx + 1) // 2) % self.sectors

    def windows(self, radius: int) -> Array:
        """(n, fields in a window) indices of every whole window, in the order of `window_offsets`."""
        offsets = window_offsets(radius)
        windows = ([self.neighbour(*field, *offset) for offset in offsets] for field in self._fields())
        whole = [[self.index(*field) for field in window if field] for window in windows if all(window)]
        return np.array(whole, np.intp).reshape(-1, len(offsets))

    def _outer(self, ring: int) -> int:
        """The fovea's last ring is also ring 0 of the outer part."""
        return ring - (self.fovea_rings - 1)

    def _fields(self) -> list[tuple[int, int]]:
        return [(ring, sector) for ring in range(self.rings) for sector in range(self.fields_in(ring))]

    def _centre_px(self, ring: int, sector: int) -> tuple[float, float]:
        if ring < self.fovea_rings:
            x, y = fovea_offset(ring, sector)
            return x * self.ring_radius_px(1), y * self.ring_radius_px(1)
        angle = (sector + (1 - self._outer(ring) % 2) / 2) * 2 * math.pi / self.sectors
        return self.ring_radius_px(ring) * math.cos(angle), self.ring_radius_px(ring) * math.sin(angle)


RETINA = Retina()
