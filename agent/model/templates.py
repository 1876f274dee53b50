"""The iconic side of a view: its colours on three lattices, coarse to fine, and its outline.

Everything here is in the view's unit frame, whose origin is the mask's centroid and in which the mask's area is 4.
One set of spacings and thresholds then serves objects of every size.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import box_corners, similarity, size_wh, transform_points, warped
from ...core.pyramid import OPPONENT_FROM_BGR
from ...core.regions import hull_of

STAGE_SPACINGS = (2 / 13, 2 / 24, 2 / 44)
BLUR_PER_SPACING = 0.55
OUTLINE_POINTS = 48

# A cell is 3x3 samples, stored as one row with these columns. Colours and slopes are relative to the cell's own
# mean, so that shading and glare, which change slowly, drop out.
CENTRE = 0  # x, y
MASS = 2  # the sum of the samples' weights
ENERGY = 3  # variance of brightness, and of colour
TENSOR = 5  # mean products of the slopes: xx, xy, yy
OWN_GRADIENT = 8  # mean product of colour and slope, along x and y
MEAN, MEAN_SLOPE_X, MEAN_SLOPE_Y = 10, 13, 16  # three channels each; slopes are per spacing
WEIGHTS = 19  # nine samples
COLOURS, SLOPES_X, SLOPES_Y = 28, 55, 82  # nine samples of three channels each
CELL_COLUMNS = 109

_GREY_FROM_OPPONENT = (np.array([0.114, 0.587, 0.299]) @ np.linalg.inv(OPPONENT_FROM_BGR)).tolist()
_OVERSAMPLING = 2
_MIN_CELL_MASS = 2.5
_HOLLOW_SHARE = 0.7  # of its hull, that a mask fills


@dataclass(frozen=True, slots=True)
class Template:
    cells: Array  # (n, CELL_COLUMNS), stage after stage
    stage_ends: Array  # (3,) rows of `cells`
    outline: Array  # (OUTLINE_POINTS, 7) x, y, outward normal, colour just inside; zero if the mask is only a crop
    hull: Array  # (n, 2) convex, round the mask

    @property
    def is_hollow(self) -> bool:
        """Like a ring, a hook or a fork: other things fit within its hull."""
        return _HOLLOW_SHARE * cv2.contourArea(self.hull) > 4

    @property
    def body(self) -> Array:
        """(n, 2) spread evenly over the mask."""
        return self.cells[self.stage_ends[-2] :, :MASS].astype(np.float32)

    def covers(self, points: Array) -> Array:
        """Whether each of (n, 2) points lies on the mask, give or take a sample."""
        apart = abs((points @ (1, 1j))[:, None] - self.body @ (1, 1j))
        is_covered: Array = apart.min(1) < 2.2 * STAGE_SPACINGS[-1]
        return is_covered


def unit_frame(mask: Array) -> Array:
    """`unit_from_picture` for a uint8 mask."""
    moments = cv2.moments(mask, binaryImage=True)
    scale = 2 / np.sqrt(moments["m00"])
    return similarity(scale=scale, shift=-scale * np.array([moments["m10"], moments["m01"]]) / moments["m00"])


def build_template(cutout: Array, unit_from_picture: Array, *, outlined: bool) -> Template:
    """From a BGRA cut-out. `outlined` says that its mask follows the object's real edge."""
    lattices = [_Lattice(cutout, unit_from_picture, spacing) for spacing in STAGE_SPACINGS]
    stages = [lattice.cells() for lattice in lattices]
    outline = lattices[-1].outline() if outlined else np.zeros((OUTLINE_POINTS, 7))
    hull = transform_points(unit_from_picture, hull_of(cutout[..., 3] > 127))
    return Template(
        cells=np.concatenate(stages, dtype=np.float16),
        stage_ends=np.cumsum([len(stage) for stage in stages]),
        outline=outline.astype(np.float32),
        hull=cv2.approxPolyDP(hull.astype(np.float32), 0.02, closed=True).reshape(-1, 2),
    )


def in_monochrome(cells: Array, outlines: Array) -> tuple[Array, Array]:
    """Cells and outlines as a camera without colour would have seen them."""
    cells, outlines = cells.copy(), outlines.copy()
    for triples in (cells[:, MEAN:WEIGHTS], cells[:, COLOURS:], outlines[..., 4:]):
        triples[..., ::3] = sum(weight * triples[..., channel::3] for channel, weight in enumerate(_GREY_FROM_OPPONENT))
        triples[..., 1::3] = triples[..., 2::3] = 0
    return _with_moments(cells), outlines


def _with_moments(cells: Array) -> Array:
    """Fills the columns from ENERGY to OWN_GRADIENT, which only summarise the samples."""
    shares = cells[:, WEIGHTS:COLOURS] / cells[:, MASS, None]
    colours, slopes_x, slopes_y = cells[:, COLOURS:].reshape(-1, 3, 9, 3).swapaxes(0, 1)
    brightness, chroma = colours[..., :1], colours[..., 1:]
    energies = (brightness, brightness), (chroma, chroma)
    tensor = (slopes_x, slopes_x), (slopes_x, slopes_y), (slopes_y, slopes_y)
    for column, pair in enumerate((*energies, *tensor, (colours, slopes_x), (colours, slopes_y)), ENERGY):
        cells[:, column] = np.einsum("ns,nsc,nsc->n", shares, *pair)
    return cells


def _spread_by_direction(normals: Array) -> Array:
    """OUTLINE_POINTS rows of a contour. Rare directions get more than their share: only its ends place a long bar."""
    sectors = np.round(np.arctan2(normals[:, 1], normals[:, 0]) * 6 / np.pi).astype(int) % 12
    worth = np.cumsum((np.bincount(sectors)[sectors] + len(sectors) / 24) ** -0.7)
    rows: Array = np.searchsorted(worth, (np.arange(OUTLINE_POINTS) + 0.5) / OUTLINE_POINTS * worth[-1])
    return rows


class _Lattice:
    """The cut-out blurred to one spacing, with its colours continued past the outline."""

    def __init__(self, cutout: Array, unit_from_picture: Array, spacing: float) -> None:
        corners = transform_points(unit_from_picture, box_corners(0, 0, *size_wh(cutout)))
        self._cells_xy = np.ceil(np.ptp(corners, axis=0) / spacing / 3).astype(int)
        samples_xy = 3 * self._cells_xy + 4  # two spare on each side
        origin = corners.mean(0) - (samples_xy - 1) / 2 * spacing
        self._unit_from_grid = similarity(scale=spacing / _OVERSAMPLING, shift=origin)
        grid_from_picture = np.linalg.inv(self._unit_from_grid) @ unit_from_picture
        premultiplied = cv2.cvtColor(cutout, cv2.COLOR_RGBA2mRGBA)
        sharp = warped(premultiplied, grid_from_picture, tuple((samples_xy * _OVERSAMPLING).tolist())).astype(
            np.float32
        )
        blurred = cv2.GaussianBlur(sharp, (0, 0), BLUR_PER_SPACING * _OVERSAMPLING)
        self._cover = blurred[..., 3] / 255
        self._colour = blurred[..., :3] @ OPPONENT_FROM_BGR.T / np.maximum(self._cover, 1e-3)[..., None]

    def cells(self) -> Array:
        slope_y, slope_x = np.gradient(self._colour, 1 / _OVERSAMPLING, axis=(0, 1))
        # Near the outline a scene's samples take in the backdrop, so they count for less. Thin things keep their spine.
        weights = np.clip((self._cover / self._cover.max() - 0.7) / 0.27, 0, 1)
        rows, columns = np.indices(weights.shape)
        planes = self._by_cell(np.dstack([weights, columns, rows, self._colour, slope_x, slope_y]))
        mass = planes[..., 0].sum(1)
        planes = planes[mass >= min(_MIN_CELL_MASS, mass.max())]

        weights, mass = planes[..., 0], planes[..., 0].sum(1)
        means = np.einsum("ns,nsc->nc", weights, planes[..., 3:]) / mass[:, None]
        cells = np.zeros((len(mass), CELL_COLUMNS), np.float32)
        cells[:, :MASS], cells[:, MASS] = transform_points(self._unit_from_grid, planes[:, 4, 1:3]), mass
        cells[:, MEAN:WEIGHTS], cells[:, WEIGHTS:COLOURS] = means, weights
        cells[:, COLOURS:] = (planes[..., 3:] - means[:, None]).reshape(-1, 9, 3, 3).swapaxes(1, 2).reshape(-1, 81)
        return _with_moments(cells)

    def outline(self) -> Array:
        contours, _ = cv2.findContours((self._cover > 0.5).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        if not contours:
            return np.zeros((OUTLINE_POINTS, 7))
        border = np.concatenate(contours).reshape(-1, 2)
        x, y = border.T
        slope_y, slope_x = np.gradient(cv2.GaussianBlur(self._cover, (0, 0), 1.2))
        normals = -np.column_stack([slope_x[y, x], slope_y[y, x]])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9
        chosen = _spread_by_direction(normals)
        x, y, normals = x[chosen], y[chosen], normals[chosen]
        points = np.column_stack([x, y]) + 0.5 * normals  # the contour runs through the last pixels inside
        inside_x, inside_y = (
            np.clip(points - 4 * normals, 0, np.subtract(size_wh(self._cover), 1)).round().astype(int).T
        )
        is_inside = self._cover[inside_y, inside_x, None] > 0.3
        colours = np.where(is_inside, self._colour[inside_y, inside_x], self._colour[y, x])
        return np.column_stack([transform_points(self._unit_from_grid, points), normals, colours])

    def _by_cell(self, planes: Array) -> Array:
        """(cells, 9, planes)."""
        across, down = self._cells_xy
        samples = planes[::_OVERSAMPLING, ::_OVERSAMPLING][2:-2, 2:-2]
        return samples.reshape(down, 3, across, 3, -1).swapaxes(1, 2).reshape(down * across, 9, -1)
