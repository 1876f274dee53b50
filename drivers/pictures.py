"""Picture files in and out. Pictures are uint8 arrays, BGR or BGRA, and upright."""

import os
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from .arrays import Array
from .errors import FovealError
from .planar import paste

PictureLike: TypeAlias = Array | str | os.PathLike[str]

PICTURE_SUFFIXES = frozenset(
    {
        ".avif",
        ".bmp",
        ".gif",
        ".heic",
        ".heif",
        ".jfif",
        ".jpeg",
        ".jpg",
        ".pgm",
        ".png",
        ".ppm",
        ".tif",
        ".tiff",
        ".webp",
    }
)


def load_picture(path: Path) -> Array:
    """BGRA if the file has transparency, else BGR."""
    try:
        with Image.open(path) as image:
            has_deep_colour = "RGB;16" in str(image.tile)  # of which Pillow keeps only the high byte
            ImageOps.exif_transpose(image, in_place=True)
            if has_deep_colour:
                return _to_eight_bits(decode_picture(path.read_bytes(), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH))
            if image.mode.startswith(("I", "F")):
                return cv2.cvtColor(_to_eight_bits(np.asarray(image)), cv2.COLOR_GRAY2BGR)
            if image.has_transparency_data:
                return cv2.cvtColor(np.asarray(image.convert("RGBA")), cv2.COLOR_RGBA2BGRA)
            return cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR)
    except UnidentifiedImageError:
        is_heic = path.suffix.lower() in (".heic", ".heif")
        raise FovealError(
            f"{path}: {'HEIC is not supported; convert it to JPEG' if is_heic else 'not a picture'}"
        ) from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise FovealError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def save_picture(path: Path, picture: Array) -> None:
    path.write_bytes(encode_picture(picture, path.suffix))


def encode_picture(picture: Array, suffix: str, jpeg_quality: int = 95) -> bytes:
    return cv2.imencode(suffix, picture, [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality] if suffix == ".jpg" else [])[
        1
    ].tobytes()


def decode_picture(encoded: bytes, flags: int = cv2.IMREAD_UNCHANGED) -> Array:
    picture = cv2.imdecode(np.frombuffer(encoded, np.uint8), flags) if encoded else None
    if picture is None:
        raise ValueError("the picture cannot be decoded")
    return picture


def as_picture(given: PictureLike) -> Array:
    """BGR or BGRA, from a path or from an array as OpenCV gives it."""
    if isinstance(given, str | os.PathLike):
        return load_picture(Path(given))
    if not isinstance(given, np.ndarray):
        raise FovealError(f"A picture must be a path or a uint8 array, not {type(given).__name__}")
    if given.dtype != np.uint8 or not given.size or given.ndim < 2 or given.shape[2:] not in ((), (1,), (3,), (4,)):
        raise FovealError(
            f"A picture must be a uint8 array of grey, BGR or BGRA pixels, not {given.dtype} {given.shape}"
        )
    return np.ascontiguousarray(given) if given.shape[2:] > (1,) else cv2.cvtColor(given, cv2.COLOR_GRAY2BGR)


def opaque(picture: Array) -> Array:
    """BGR, with any transparency blended into mid grey."""
    if picture.shape[2] == 3:
        return picture
    canvas = np.full((*picture.shape[:2], 3), 128, np.uint8)
    paste(canvas, picture, np.eye(3))
    return canvas


def _to_eight_bits(deep: Array) -> Array:
    """Sensors of 10, 12 or 14 bits fill only the low end of a 16-bit file."""
    brightest = float(deep.max())
    white = next((2**bits - 1 for bits in (1, 8, 10, 12, 14, 16) if brightest < 2**bits), brightest)
    return cv2.convertScaleAbs(deep.astype(np.float32), alpha=255 / white)
