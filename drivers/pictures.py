"""Picture files in and out. Pictures are uint8 arrays, BGR or BGRA, and upright."""

import io
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image, PngImagePlugin, UnidentifiedImageError

from ..core.arrays import Array
from ..core.errors import FovealError
from ..core.geometry import size_wh, stretch
from .addresses import shown

type PictureLike = Array | str | os.PathLike[str]

MAX_PIXELS = 175_000_000  # just under the size that Pillow refuses by default
PICTURE_SUFFIXES = frozenset({
    ".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".mpo", ".pgm", ".png",
    ".pnm", ".ppm", ".tif", ".tiff", ".webp",
})  # fmt: skip

_WORKING_PIXELS = 2_400_000
_TOO_LARGE = f"a picture can have at most {MAX_PIXELS // 10**6} megapixels; shrink it"
_UPRIGHTING = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS_ORIENTATIONS = (5, 6, 7, 8)


@dataclass(frozen=True, slots=True)
class Reduced:
    """A picture, halved until it is of a size to work on."""

    picture: Array  # BGR
    given_wh: tuple[int, int]

    @property
    def given_from_reduced(self) -> Array:
        return stretch(size_wh(self.picture), self.given_wh)


def load_picture(path: Path, content: bytes | None = None) -> Array:
    """BGRA if the file has transparency, else BGR. Given the file's `content`, the path only names it."""
    with _opened(path, content) as (image, file):
        return _pixels(image, file)


def load_reduced(path: Path, content: bytes | None = None) -> Reduced:
    """A JPEG is decoded straight to the smaller size, which takes a sixth of the time and little memory."""
    with _opened(path, content) as (image, file):
        width, height = image.size
        if image.format not in ("JPEG", "MPO") or not (halvings := _halvings(width * height)):
            return as_reduced(_pixels(image, file))
        image.draft(None, (max(width >> halvings, 1), max(height >> halvings, 1)))
        is_sideways = _orientation(image) in _SIDEWAYS_ORIENTATIONS
        return Reduced(as_reduced(_pixels(image, file)).picture, (height, width) if is_sideways else (width, height))


def save_picture(path: Path, picture: Array) -> None:
    path.write_bytes(encode_picture(picture, path.suffix))


def encode_picture(picture: Array, suffix: str, jpeg_quality: int = 95) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality] if suffix == ".jpg" else []
    is_encoded, encoded = cv2.imencode(suffix, picture, options)
    if not is_encoded:
        raise FovealError("{}x{} pixels do not fit in a {} file".format(*size_wh(picture), suffix))
    return encoded.tobytes()


def decode_picture(encoded: bytes, flags: int = cv2.IMREAD_UNCHANGED) -> Array:
    picture = cv2.imdecode(np.frombuffer(encoded, np.uint8), flags) if encoded else None
    if picture is None:
        raise ValueError("the picture cannot be decoded")
    return picture


def check_png(encoded: bytes) -> None:
    """By its checksums, without decoding it."""
    try:
        PngImagePlugin.PngImageFile(io.BytesIO(encoded)).verify()
    except (OSError, SyntaxError) as error:
        raise ValueError(str(error)) from None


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
    _check_size(*size_wh(given))
    return np.ascontiguousarray(given) if given.shape[2:] > (1,) else cv2.cvtColor(given, cv2.COLOR_GRAY2BGR)


def file_of(picture: object) -> str | None:
    """The full path of a picture that is given as one."""
    return str(Path(picture).absolute()) if isinstance(picture, str | os.PathLike) else None


def as_reduced(given: PictureLike | Reduced) -> Reduced:
    if isinstance(given, Reduced):
        return given
    if isinstance(given, str | os.PathLike):
        return load_reduced(Path(given))
    picture = opaque(as_picture(given))
    given_wh = size_wh(picture)
    for _ in range(_halvings(math.prod(given_wh))):
        picture = cv2.resize(picture, [(side + 1) // 2 for side in size_wh(picture)])
    return Reduced(picture, given_wh)


def opaque(picture: Array) -> Array:
    """BGR, with any transparency blended into mid grey."""
    if picture.shape[2] == 3:
        return picture
    colours = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGBA2mRGBA), cv2.COLOR_BGRA2BGR)
    showing_through = cv2.convertScaleAbs(cv2.extractChannel(picture, 3), alpha=-128 / 255, beta=128)
    return cv2.add(colours, cv2.cvtColor(showing_through, cv2.COLOR_GRAY2BGR), colours)


def _halvings(pixels: int) -> int:
    return max(math.ceil(math.log(pixels / _WORKING_PIXELS, 4)), 0)


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise FovealError(f"{width}x{height} is too large: {_TOO_LARGE}")


@contextmanager
def _opened(path: Path, content: bytes | None) -> Iterator[tuple[Image.Image, BinaryIO]]:
    """Only its header has been read. Whatever goes wrong with it from here on is told under its name."""
    try:
        with path.open("rb") if content is None else io.BytesIO(content) as file, Image.open(file) as image:
            _check_size(*image.size)
            yield image, file
    except UnidentifiedImageError:
        is_heic = path.suffix.lower() in (".heic", ".heif")
        cause = "HEIC is not supported; convert it to JPEG" if is_heic else "not a picture"
        raise FovealError(f"{path}: {cause}") from None
    except Image.DecompressionBombError:
        raise FovealError(f"{path}: too large: {_TOO_LARGE}") from None
    except Exception as error:  # each of Pillow's decoders has its own ways to fail on a damaged file
        raise FovealError(f"{shown(path)}: {getattr(error, 'strerror', None) or error}") from None


def _pixels(image: Image.Image, file: BinaryIO) -> Array:
    has_deep_colour = re.search("(RGBA?|LA);16", str(getattr(image, "tile", "")))
    image.load()
    # Not `exif_transpose`, which also rewrites the other tags and fails on the odd ones that cameras leave.
    if (turn := _UPRIGHTING.get(_orientation(image))) is not None:
        image = image.transpose(turn)
    if image.mode.startswith(("I", "F")):
        return cv2.cvtColor(_to_eight_bits(np.asarray(image)), cv2.COLOR_GRAY2BGR)
    if image.mode == "CMYK" and (inks := image.info.get("icc_profile")):  # real inks are far from ideal
        from PIL import ImageCms

        screen = ImageCms.createProfile("sRGB")
        image = ImageCms.profileToProfile(image, io.BytesIO(inks), screen, outputMode="RGB") or image
    mode, order = ("RGBA", cv2.COLOR_RGBA2BGRA) if image.has_transparency_data else ("RGB", cv2.COLOR_RGB2BGR)
    picture = cv2.cvtColor(np.asarray(image if image.mode == mode else image.convert(mode)), order)
    if has_deep_colour:  # of which Pillow keeps only the high byte
        file.seek(0)
        picture[..., :3] = _to_eight_bits(decode_picture(file.read(), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH))
    return picture


def _orientation(image: Image.Image) -> int:
    orientation: int = image.getexif().get(ExifTags.Base.Orientation, 1)
    return orientation


def _to_eight_bits(deep: Array) -> Array:
    """Sensors of 10, 12 or 14 bits fill only the low end of a 16-bit file."""
    deep = np.nan_to_num(deep.astype(np.float32), copy=False, posinf=0, neginf=0)
    brightest = float(deep.max())
    white = next((2**bits - 1 for bits in (1, 8, 10, 12, 14, 16) if brightest < 2**bits), brightest)
    return cv2.convertScaleAbs(deep, alpha=255 / white)
