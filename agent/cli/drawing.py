"""Saves pictures with their recognitions outlined."""

import os
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.errors import FovealError
from ...drivers.files import may_write, signed, write_whole
from ...drivers.sources import is_video
from ..records import FrameRecord, Recognition
from .terminal import note

_COLOURS_BGR = ((80, 220, 80), (255, 190, 40), (60, 200, 255), (255, 120, 230), (120, 140, 255), (230, 240, 90))


class Drawings:
    def __init__(self, folder: Path, sources: Sequence[Path], files: Sequence[Path]) -> None:
        # A video's drawings get new names, so only pictures are at risk.
        if folder.resolve() in {
            source.resolve() if source.is_dir() else source.resolve().parent
            for source in sources
            if not is_video(source)
        }:
            raise FovealError(
                f"{folder}: the pictures come from this folder, and drawing would overwrite them; pick another"
            )
        self._folder = folder
        self._used: set[str] = set()
        self._inputs = {os.path.realpath(file) for file in files}  # a link may lead to an earlier drawing

    def save(self, record: FrameRecord, jpeg: bytes) -> None:
        """Named after the source, plus the frame's number if that name is taken or it comes from a video."""
        stem = Path(record.source or "").stem
        if record.time is not None:
            stem += f"-{record.frame:06}"
        is_users = False
        while stem.casefold() in self._used or (is_users := not self._is_free(self._folder / f"{stem}.jpg")):
            if is_users:
                note(f"Note: {self._folder / stem}.jpg is not Foveal's to replace; drawing under a longer name")
            stem, is_users = f"{stem}-{record.frame:06}", False
        self._used.add(stem.casefold())
        write_whole(self._folder / f"{stem}.jpg", signed(jpeg))

    def _is_free(self, path: Path) -> bool:
        return may_write(path) and os.path.realpath(path) not in self._inputs


def outlined(picture: Array, found: list[Recognition]) -> Array:
    """A dot marks each object's top left corner, if that is known."""
    canvas, size = picture.copy(), max(max(picture.shape) / 640, 1)
    weight = round(2 * size)
    for recognition in found:
        colour, corners = (
            _COLOURS_BGR[recognition.id % len(_COLOURS_BGR)],
            np.round(recognition.corners).astype(np.int32),
        )
        cv2.polylines(canvas, [corners], True, colour, weight, cv2.LINE_AA)
        if recognition.rotation_deg is not None:
            cv2.circle(canvas, corners[0].tolist(), 2 * weight, colour, cv2.FILLED, cv2.LINE_AA)
        text = f"{recognition.label} {recognition.score:.2f}"
        (width, height), descent = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.5 * size, weight // 2)
        x = int(np.clip(recognition.center[0] - width / 2, 0, max(canvas.shape[1] - width, 0)))
        y = int(np.clip(corners[:, 1].min() - descent, height + 2, max(canvas.shape[0], height + 2)))
        cv2.rectangle(canvas, (x - 2, y - height - 2), (x + width + 2, y + descent), colour, cv2.FILLED)
        cv2.putText(canvas, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5 * size, (0, 0, 0), weight // 2, cv2.LINE_AA)
    return canvas
