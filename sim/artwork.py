"""Flat artwork drawn from a random generator: colours, grain, print and patterns."""

import colorsys
import string

import cv2
import numpy as np
from numpy.random import Generator

from ..core.arrays import Array

type Colour = tuple[float, float, float]  # BGR, 0..255

_FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_TRIPLEX, cv2.FONT_HERSHEY_SCRIPT_COMPLEX)
_SYLLABLES = [lead + vowel for lead in "bcdfgklmnprstvwz" for vowel in "aeiou"]


def hsv(hue: float, saturation: float, value: float) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(hue % 1, saturation, value)
    return 255 * blue, 255 * green, 255 * red


def vivid_colour(rng: Generator) -> Colour:
    return hsv(rng.random(), rng.uniform(0.55, 0.95), rng.uniform(0.5, 0.95))


def any_colour(rng: Generator) -> Colour:
    """As often white, dark or muted as vivid, like real packaging."""
    kind = rng.random()
    if kind < 0.25:
        return hsv(rng.random(), rng.uniform(0, 0.15), rng.uniform(0.75, 1))
    if kind < 0.37:
        return hsv(rng.random(), rng.uniform(0, 0.6), rng.uniform(0.08, 0.3))
    if kind < 0.52:
        return hsv(rng.normal(0.08, 0.05), rng.uniform(0.2, 0.6), rng.uniform(0.4, 0.9))
    return vivid_colour(rng)


def contrasting_colour(rng: Generator, other: Colour) -> Colour:
    while abs(np.mean(colour := any_colour(rng)) - np.mean(other)) < 55:
        pass
    return colour


def filled(width: int, height: int, colour: Colour) -> Array:
    return cv2.rectangle(np.empty((height, width, 3), np.uint8), (0, 0), (width, height), colour, cv2.FILLED)


def clouds(rng: Generator, width: int, height: int, cells_xy: tuple[int, int]) -> Array:
    """(height, width) smooth noise of about unit deviation."""
    coarse = rng.standard_normal((cells_xy[1] + 1, cells_xy[0] + 1), np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def shaded(picture: Array, gain: Array) -> Array:
    """Multiplies a BGR picture by a (height, width) gain."""
    return cv2.multiply(picture, cv2.cvtColor(gain.astype(np.float32), cv2.COLOR_GRAY2BGR), dtype=cv2.CV_8U)


def grained(rng: Generator, width: int, height: int, colour: Colour, depth: float, stretch: int = 1) -> Array:
    """A plain surface such as plaster or cloth or, stretched along x, wood."""
    noise = sum(clouds(rng, width, height, (width // (size * stretch) + 1, height // size + 1)) for size in (3, 9, 40))
    return shaded(filled(width, height, colour), 1 + depth * np.asarray(noise))


def write(rng: Generator, canvas: Array, text: str, box_xywh: tuple[int, int, int, int], colour: Colour) -> None:
    """Stretches a line of text over a box, in a random face and weight."""
    x, y, width, height = box_xywh
    font, weight = _FONTS[rng.integers(len(_FONTS))], int(rng.integers(1, 6))
    (text_width, text_height), descent = cv2.getTextSize(text, font, 1.2, weight)
    ink = np.zeros((text_height + descent + 6, text_width + 8), np.uint8)
    cv2.putText(ink, text, (4, text_height + 2), font, 1.2, (255,), weight, cv2.LINE_AA)
    region = canvas[y : y + height, x : x + width]
    if region.size:
        cover = cv2.resize(ink, region.shape[1::-1], interpolation=cv2.INTER_AREA)[..., None] / np.float32(255)
        region[:] = region * (1 - cover) + cover * np.array(colour, np.float32)


def word(rng: Generator) -> str:
    text = "".join(rng.choice(_SYLLABLES, rng.integers(2, 4))) + str(rng.choice(["", *"nsrxl"]))
    return text.upper() if rng.random() < 0.6 else text.title()


def blob_outline(rng: Generator, centre_xy: Array, radius: float, wobble: float) -> Array:
    """(64, 2) points of a smooth closed curve."""
    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    radii = radius * np.exp(
        sum(wobble / k * rng.normal() * np.cos(k * angles + rng.uniform(0, 7)) for k in range(2, 7))
    )
    points: Array = centre_xy + np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])
    return points


def fill(canvas: Array, points: Array, colour: tuple[float, ...]) -> None:
    cv2.fillPoly(canvas, [np.round(np.asarray(points) * 8).astype(np.int32)], colour, cv2.LINE_AA, 3)


def draw_shape(rng: Generator, canvas: Array, centre_xy: Array, radius: float, colour: Colour) -> None:
    kind, turn = rng.integers(6), rng.uniform(0, 2 * np.pi)
    centre = (int(centre_xy[0]), int(centre_xy[1]))
    if kind == 0:
        fill(canvas, blob_outline(rng, centre_xy, radius, 0.4), colour)
    elif kind == 1:
        axes = (int(radius), int(radius * rng.uniform(0.4, 1)))
        cv2.ellipse(canvas, centre, axes, np.degrees(turn), 0, 360, colour, cv2.FILLED, cv2.LINE_AA)
    elif kind == 2:
        sweep, weight = rng.uniform(120, 420), max(1, int(radius * rng.uniform(0.08, 0.3)))
        cv2.ellipse(canvas, centre, (int(radius), int(radius)), np.degrees(turn), 0, sweep, colour, weight, cv2.LINE_AA)
    elif kind == 3:
        sides = (2 * radius, radius * rng.uniform(0.15, 1.5))
        fill(canvas, cv2.boxPoints((centre, sides, float(rng.choice([0, 0, 30, 90, 90, 120])))), colour)
    else:  # a star or a polygon
        corners = int(rng.integers(3, 8)) * (2 if kind == 4 else 1)
        radii = radius * np.where(np.arange(corners) % 2 * (kind == 4), 0.5, 1)
        points = radii * np.exp(1j * (turn + np.arange(corners) * 2 * np.pi / corners))
        fill(canvas, centre_xy + np.column_stack([points.real, points.imag]), colour)


def pattern(rng: Generator, width: int, height: int, ground: Colour, shapes: int) -> Array:
    """Shapes of many sizes scattered over a ground, in a few colours."""
    canvas = filled(width, height, ground)
    palette = [contrasting_colour(rng, ground), *(any_colour(rng) for _ in range(4))]
    for radius in np.sort(min(width, height) * np.exp(rng.uniform(-3.4, -1.2, shapes)))[::-1]:
        draw_shape(rng, canvas, rng.random(2) * (width, height), radius, palette[rng.integers(len(palette))])
    return canvas


def packaging(rng: Generator, width: int, height: int, ground: Colour) -> Array:
    """A printed label: bands that hold a brand, emblems or small print."""
    canvas = filled(width, height, ground)
    kinds = rng.permutation(
        ["brand", "emblem", "print", "brand", "emblem"][: 3 + int(rng.integers(3)) * (height > width)]
    )
    edges = np.cumsum([0, *rng.uniform(0.6, 1.4, len(kinds))])
    edges = (edges / edges[-1] * height).astype(int)
    for kind, top, bottom in zip(kinds, edges[:-1].tolist(), edges[1:].tolist(), strict=True):
        band, tall = canvas[top:bottom], bottom - top
        paper = any_colour(rng) if rng.random() < 0.4 else ground
        band[:] = paper
        ink, margin = contrasting_colour(rng, paper), int(width * rng.uniform(0.05, 0.16))
        if kind == "brand":
            write(rng, band, word(rng), (margin, tall // 10, width - 2 * margin, min(tall * 9 // 10, width // 2)), ink)
        elif kind == "emblem":
            for _ in range(rng.integers(1, 4)):
                centre = np.array([rng.uniform(0.2, 0.8) * width, tall / 2])
                for radius in min(tall, width) * np.array([0.48, 0.28, 0.14]):
                    draw_shape(rng, band, centre + rng.normal(0, radius / 4, 2), radius, ink)
                    ink = contrasting_colour(rng, ink)
        else:
            lines = int(rng.integers(2, 5))
            for line in range(lines):
                text = f"{word(rng)} {word(rng).lower()} {rng.choice(list(string.digits))}"
                long = int((width - 2 * margin) * rng.uniform(0.6, 1))
                write(rng, band, text, (margin, line * tall // lines, long, tall // lines), ink)
    return canvas
