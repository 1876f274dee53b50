"""Drawn things that are hard in one way each: tiny, plain, hollow, symmetric or all but the same as another."""

import cv2
import numpy as np

from foveal.sim import artwork

PAGE_BGR = (243, 243, 243)


def icon(seed, side_px=16):
    """BGRA: a few coloured shapes on a tile."""
    rng = np.random.default_rng(seed)
    tile = artwork.filled(64, 64, ground := artwork.any_colour(rng))
    for _ in range(3):
        artwork.draw_shape(
            rng, tile, rng.uniform(14, 50, 2), rng.uniform(10, 20), artwork.contrasting_colour(rng, ground)
        )
    return cv2.cvtColor(cv2.resize(tile, (side_px, side_px), interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2BGRA)


def screenshot(size):
    """A page with a title bar and columns of words."""
    rng, page = np.random.default_rng(0), artwork.filled(*size, PAGE_BGR)
    page[:30] = 90, 60, 40
    for x in range(10, size[0], 400):
        for y in range(60, size[1], 32):
            cv2.putText(page, artwork.word(rng), (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (30, 30, 30), 1, cv2.LINE_AA)
    return page


def silhouette(mask, colour=(40, 40, 40)):
    return np.dstack([artwork.filled(*mask.shape[::-1], colour), mask])


def polygon(*points, colour=(40, 40, 40)):
    points = np.int32(np.round(16 * (points - np.min(points, 0) + 4)))
    mask = np.zeros(points.max(0)[::-1] // 16 + 5, np.uint8)
    return silhouette(cv2.fillPoly(mask, [points], 255, cv2.LINE_AA, 4), colour)


def bar(length_px=200, narrow_px=30, wide_px=40):
    return polygon((0, -narrow_px / 2), (length_px, -wide_px / 2), (length_px, wide_px / 2), (0, narrow_px / 2))


def regular(sides, radius_px=50, colour=(40, 40, 40)):
    corners = radius_px * np.exp(2j * np.pi * np.arange(sides) / sides)
    return polygon(*np.column_stack([corners.real, corners.imag]), colour=colour)


def hook(gap_deg=70):
    """An open ring with a knob at each end."""
    mask = cv2.ellipse(np.zeros((160, 160), np.uint8), (80, 80), (60, 60), 0, gap_deg / 2, 360 - gap_deg / 2, 255, 15)
    for end in 60 * np.exp(1j * np.radians([gap_deg / 2, -gap_deg / 2])):
        cv2.circle(mask, (round(80 + end.real), round(80 + end.imag)), 15, 255, cv2.FILLED)
    return silhouette(mask)


def two_pads():
    part = np.full((80, 90, 4), (30, 30, 30, 255), np.uint8)
    part[8:32, 8:82, :3] = part[48:72, 8:82, :3] = 190
    return part


def marker(text):
    """A QR code with its quiet zone."""
    code = cv2.QRCodeEncoder.create().encode(text)
    return cv2.cvtColor(cv2.resize(code, None, fx=6, fy=6, interpolation=cv2.INTER_NEAREST), cv2.COLOR_GRAY2BGRA)


def row(*, ticked):
    """Of a form."""
    picture = artwork.filled(230, 44, PAGE_BGR)
    cv2.rectangle(picture, (8, 9), (33, 34), (220, 110, 0) if ticked else (255, 255, 255), cv2.FILLED)
    cv2.rectangle(picture, (8, 9), (33, 34), (60, 60, 60), 2)
    if ticked:
        cv2.polylines(picture, [np.int32([(13, 22), (19, 29), (29, 14)])], False, (255, 255, 255), 3)
    cv2.putText(picture, "Keep a copy", (44, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (20, 20, 20), 2, cv2.LINE_AA)
    return cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA)
