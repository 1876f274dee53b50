"""What speaks for a pose: correlations of the image under the mask, and parts lying where the model predicts."""

import math

import numpy as np

from ....core.arrays import Array
from ....core.kernels import inlined, kernel
from ....core.pyramid import Level, level_for, tap
from ...model.templates import BLUR_PER_SPACING, CENTRE, ENERGY, MASS, MEAN
from ..parts import coincide, dot
from .residuals import (
    AGREEMENT,
    BRIGHTNESS_GAIN,
    EDGE_ENERGY,
    GAIN,
    MEAN_AGREEMENT,
    NOISE_ENERGY,
    PRODUCT,
    SEEN,
    SEEN_ENERGY,
    SEEN_MEAN,
    colour_agreement,
    distance_squared,
    is_within,
    project,
    radius_px,
    shear,
)

IMAGE_EVIDENCE = (
    "layout_correlation",  # of the cells' mean brightness
    "colour_layout_correlation",
    "detail_correlation",  # within the cells: edges, bars and blobs
    "colour_detail_correlation",
    "detail_agreement",  # cell by cell, so that no strong edge speaks for the whole
    "close_detail_agreement",
    "agreement",  # the same, with plain cells counting too
    "mean_agreement",
    "best_side_detail_agreement",  # with the worst third cut away, as by something in front
    "best_side_mean_agreement",
    "contrast_change",
    "brightness_change",
    "hue_change",
    "saturation_change",
    "detail",  # how much the template has to go on
    "colourfulness",
    "visible_share",
    "shear",
    "perspective",
    "size",
    "is_outlined",
    "outline_edge",
    "outline_colour",
)
CONTEXT_EVIDENCE = ("parts_found", "close_parts_found", "share_of_features", "share_of_parts", "spread_of_parts")

_OUTLINE_COLUMN = IMAGE_EVIDENCE.index("is_outlined")
_CONTEXT_COLUMNS = len(CONTEXT_EVIDENCE)
TEXTURED_ENERGY = 30.0  # squared grey levels in a cell that count as half textured
PLAIN_DETAIL = 0.25  # a view with less is known mainly by its outline
_SIDES = np.column_stack([np.cos(np.arange(8) * np.pi / 4), np.sin(np.arange(8) * np.pi / 4)])


@inlined
def correlation(product: float, energy: float, other_energy: float) -> float:
    """Eq. 5.4 from per-sample moments; near zero where either side is no more than noise."""
    return product / math.sqrt((max(energy, 0.0) + NOISE_ENERGY / 4) * (max(other_energy, 0.0) + NOISE_ENERGY / 4))


@kernel
def detail_of(cells: Array) -> float:
    """The share of a template's cells that are textured."""
    detail = 0.0
    for n in range(len(cells)):
        energy = cells[n, ENERGY] + cells[n, ENERGY + 1]
        detail += energy / (energy + TEXTURED_ENERGY)
    return detail / len(cells)


@kernel
def weigh_cells(
    cells: Array, residuals: Array, photometry: Array, pose: Array, base_step_px: int, evidence: Array
) -> None:
    """Fills IMAGE_EVIDENCE up to the outline's."""
    layout, detail, sides = np.zeros((3, 5)), np.zeros((2, 3)), np.zeros((len(_SIDES), 4))
    mass, total, textured = 0.0, 1e-6, 1e-6
    detail_agreement = close_agreement = agreement = mean_agreement = 0.0
    for n in range(len(cells)):
        mass += cells[n, MASS]
        weight = residuals[n, SEEN]
        if weight == 0:
            continue
        total += weight
        for channel in range(3):
            seen, known = residuals[n, SEEN_MEAN + channel], cells[n, MEAN + channel]
            for moment, value in enumerate((seen, known, seen * known, seen * seen, known * known)):
                layout[channel, moment] += weight * value
        for pair in range(2):
            detail[pair, 0] += weight * residuals[n, PRODUCT + pair]
            detail[pair, 1] += weight * residuals[n, SEEN_ENERGY + pair]
            detail[pair, 2] += weight * cells[n, ENERGY + pair]
        energy = cells[n, ENERGY] + cells[n, ENERGY + 1]
        texture = weight * energy / (energy + TEXTURED_ENERGY)
        textured += texture
        detail_agreement += texture * residuals[n, AGREEMENT]
        close_agreement += texture * max(residuals[n, AGREEMENT], 0) ** 4
        agreement += weight * residuals[n, AGREEMENT]
        mean_agreement += weight * residuals[n, MEAN_AGREEMENT]
        for side in range(len(_SIDES)):
            if _SIDES[side, 0] * cells[n, CENTRE] + _SIDES[side, 1] * cells[n, CENTRE + 1] < 0.25:
                sides[side, 0] += texture * residuals[n, AGREEMENT]
                sides[side, 1] += texture
                sides[side, 2] += weight * residuals[n, MEAN_AGREEMENT]
                sides[side, 3] += weight

    for channel in range(3):
        seen, known = layout[channel, 0] / total, layout[channel, 1] / total
        layout[channel, 0], layout[channel, 1] = seen, known
        for moment, value in enumerate((seen * known, seen * seen, known * known)):
            layout[channel, 2 + moment] = layout[channel, 2 + moment] / total - value
    best_detail = best_mean = 0.0
    for side in range(len(_SIDES)):
        best_detail = max(best_detail, sides[side, 0] / (sides[side, 1] + 0.05 * textured))
        best_mean = max(best_mean, sides[side, 2] / (sides[side, 3] + 0.05 * total))
    seen_hue = complex(layout[1, 0], layout[2, 0]) / (layout[0, 0] + 10)
    known_hue = complex(layout[1, 1], layout[2, 1]) / (layout[0, 1] + 10)

    findings = (
        correlation(layout[0, 2], layout[0, 3], layout[0, 4]),
        correlation(layout[1, 2] + layout[2, 2], layout[1, 3] + layout[2, 3], layout[1, 4] + layout[2, 4]),
        correlation(detail[0, 0] / total, detail[0, 1] / total, detail[0, 2] / total),
        correlation(detail[1, 0] / total, detail[1, 1] / total, detail[1, 2] / total),
        detail_agreement / textured,
        close_agreement / textured,
        agreement / total,
        mean_agreement / total,
        best_detail,
        best_mean,
        math.log(photometry[GAIN] / photometry[BRIGHTNESS_GAIN]),
        math.log(photometry[BRIGHTNESS_GAIN]),
        abs(seen_hue - known_hue) / (0.3 + 0.3 * abs(known_hue)),
        math.log((abs(seen_hue) + 0.2) / (abs(known_hue) + 0.2)),
        textured / total,
        math.log(1 + (layout[1, 4] + layout[2, 4]) / 10) / 4,
        total / mass,
        4 * abs(shear(pose)),
        4 * math.hypot(pose[2, 0], pose[2, 1]),
        math.log(min(radius_px(pose) / base_step_px, 50.0) / 25 + 0.01),
    )
    for column, finding in enumerate(findings):
        evidence[column] = finding


@inlined
def edge_at(
    values: Array,
    layout: Array,
    level: Level,
    outline: Array,
    n: int,
    spacing: float,
    pose: Array,
) -> tuple[float, tuple[float, float, float]]:
    """The strength of the edge at an outline point, up to 1 and negative outside the picture; and the colour inside."""
    x, y, x_per_u, y_per_u, x_per_v, y_per_v = project(pose, outline[n, 0], outline[n, 1])
    out_x = spacing * (outline[n, 2] * x_per_u + outline[n, 3] * x_per_v)
    out_y = spacing * (outline[n, 2] * y_per_u + outline[n, 3] * y_per_v)
    across = distance_squared(tap(values, level, x - out_x, y - out_y), tap(values, level, x + out_x, y + out_y))
    along = distance_squared(tap(values, level, x + out_y, y - out_x), tap(values, level, x - out_y, y + out_x))
    strength = across / (across + 6 * along + EDGE_ENERGY) if is_within(layout, x, y) else -1.0
    return strength, tap(values, level, x - 1.5 * out_x, y - 1.5 * out_y)


@kernel
def weigh_outline(
    values: Array, layout: Array, outline: Array, photometry: Array, spacing: float, pose: Array, evidence: Array
) -> None:
    """Fills the rest of IMAGE_EVIDENCE: is there an edge along the outline, with the object's colour inside it?"""
    level = level_for(layout, BLUR_PER_SPACING * spacing * radius_px(pose))
    edge = coloured_edge = 0.0
    visible = 2.0
    for n in range(len(outline)):
        strength, inside = edge_at(values, layout, level, outline, n, spacing, pose)
        if strength < 0:
            continue
        visible += 1
        edge += strength
        coloured_edge += strength * colour_agreement(inside, (outline[n, 4], outline[n, 5], outline[n, 6]), photometry)
    evidence[_OUTLINE_COLUMN] = len(outline) > 0
    evidence[_OUTLINE_COLUMN + 1], evidence[_OUTLINE_COLUMN + 2] = edge / visible, coloured_edge / visible


@kernel
def weigh_context(
    seen: Array,
    seen_descriptors: Array,
    parts: Array,
    part_descriptors: Array,
    part_starts: Array,
    views: Array,
    unit_from_scene: Array,
) -> Array:
    """(proposals, CONTEXT_EVIDENCE): the paper's associated-model evidence, with parts as the associated models."""
    evidence = np.zeros((len(views), _CONTEXT_COLUMNS), np.float32)
    for n in range(len(views)):
        first, last, inverse = part_starts[views[n]], part_starts[views[n] + 1], unit_from_scene[n]
        low_u = low_v = high_u = high_v = 0.0
        for part in range(first, last):
            low_u, high_u = min(low_u, parts[part, 0] - 0.2), max(high_u, parts[part, 0] + 0.2)
            low_v, high_v = min(low_v, parts[part, 1] - 0.2), max(high_v, parts[part, 1] + 0.2)
        found = close = inside = 0.0
        sum_u = sum_v = sum_squares = 0.0
        for feature in range(len(seen)):
            x, y = seen[feature, 0], seen[feature, 1]
            depth = inverse[2, 0] * x + inverse[2, 1] * y + inverse[2, 2]
            u = (inverse[0, 0] * x + inverse[0, 1] * y + inverse[0, 2]) / depth
            v = (inverse[1, 0] * x + inverse[1, 1] * y + inverse[1, 2]) / depth
            if not (low_u < u < high_u and low_v < v < high_v):
                continue
            cosine, sine = math.cos(seen[feature, 3]), math.sin(seen[feature, 3])
            depth_change = inverse[2, 0] * cosine + inverse[2, 1] * sine
            ahead_u = inverse[0, 0] * cosine + inverse[0, 1] * sine - u * depth_change
            ahead_v = inverse[1, 0] * cosine + inverse[1, 1] * sine - v * depth_change
            here = u, v, seen[feature, 2] * math.hypot(ahead_u, ahead_v) / abs(depth), math.atan2(ahead_v, ahead_u)
            best, is_inside = 0.0, False
            for part in range(first, last):
                if (parts[part, 0] - u) ** 2 + (parts[part, 1] - v) ** 2 < 0.05:
                    is_inside = True
                    if coincide(parts, part, here, 0.06):
                        best = max(best, dot(seen_descriptors, feature, part_descriptors, part))
            belief = min(max((best - 0.35) / 0.35, 0.0), 1.0)
            inside += is_inside
            found += belief
            close += max(best - 0.6, 0.0) / 0.3
            sum_u, sum_v, sum_squares = sum_u + belief * u, sum_v + belief * v, sum_squares + belief * (u * u + v * v)
        spread = (sum_squares - (sum_u**2 + sum_v**2) / (found + 1e-6)) / (found + 1)
        findings = (
            math.log1p(found) / 2,
            math.log1p(close) / 2,
            found / (inside + 2),
            math.sqrt(found / (last - first + 10)),
            math.sqrt(max(spread, 0.0)),
        )
        for column, finding in enumerate(findings):
            evidence[n, column] = finding
    return evidence
