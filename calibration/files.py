"""A rig's calibration on disk: `camera.yaml`, in ROS's camera_info format, and `head.json`."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import yaml
from msgspec import Meta, Struct

from ..core.errors import FovealError
from ..core.pinhole import ASSUMED_FIELD_OF_VIEW_DEG, Pinhole
from ..drivers.files import read_typed, write_whole
from ..drivers.heads.mounting import Mounting

CAMERA_FILE, HEAD_FILE = "camera.yaml", "head.json"


@dataclass(frozen=True, slots=True, kw_only=True)
class HeadCalibration:
    version: Literal[1] = 1
    lens: Pinhole  # its roll always counts, and the rest unless the camera has been calibrated on its own
    mounting: Mounting
    lag_s: float  # from the pose that the head reports to the delivery of the frame that shows it


@dataclass(frozen=True, slots=True)
class Optics:
    """What is known of the lens: a calibration, or else only a stated field of view."""

    calibrated: Pinhole | None = None
    field_of_view_deg: float = ASSUMED_FIELD_OF_VIEW_DEG
    roll_deg: float = 0.0
    is_stated: bool = False  # the field of view is a user's word, and not just assumed

    @property
    def is_known(self) -> bool:
        return self.calibrated is not None or self.is_stated

    def lens_for(self, size: tuple[int, int]) -> Pinhole:
        lens = self.calibrated.at_size(size) if self.calibrated else Pinhole(size, self.field_of_view_deg)
        return replace(lens, roll_deg=self.roll_deg)


class _Matrix(Struct):
    data: list[float]


class _CameraInfo(Struct):
    image_width: Annotated[int, Meta(gt=0)]
    image_height: Annotated[int, Meta(gt=0)]
    camera_matrix: _Matrix
    distortion_coefficients: _Matrix
    distortion_model: str = "plumb_bob"

    def __post_init__(self) -> None:
        if self.distortion_model.lower() != "plumb_bob":
            raise ValueError(f"the `distortion_model` must be plumb_bob, not {self.distortion_model}")


def _parse_yaml(text: str) -> Any:
    """OpenCV's calibration sample writes the same keys, under a header and a tag that are not YAML."""
    return yaml.safe_load(re.sub(r"\A%YAML:.*|!!opencv-matrix", "", text))


def read_camera(file: str | os.PathLike[str]) -> Pinhole:
    path = Path(file).expanduser()
    info = read_typed(path, _parse_yaml, _CameraInfo, is_strict=False)  # YAML takes 1e-05 for text
    matrix, distortion = np.array(info.camera_matrix.data), np.array(info.distortion_coefficients.data)
    if (
        (len(matrix), len(distortion)) != (9, 5)
        or not np.isfinite([*matrix, *distortion]).all()
        or min(matrix[[0, 4]]) <= 0
    ):
        raise FovealError(
            f"{path}: it needs a camera_matrix of 9 numbers with positive focal lengths, and 5 coefficients"
        )
    return Pinhole.from_matrix((info.image_width, info.image_height), matrix.reshape(3, 3), distortion)


def is_own_camera(content: bytes) -> bool:
    """ROS writes these keys in another order."""
    return bool(re.match(rb"image_width: \d+\nimage_height: \d+\ncamera_name: camera\ndistortion_model: ", content))


def write_camera(path: Path, lens: Pinhole) -> None:
    matrices = {
        "camera_matrix": lens.matrix,
        "distortion_coefficients": np.array([lens.distortion]),
        "rectification_matrix": np.eye(3),
        "projection_matrix": np.pad(lens.matrix, ((0, 0), (0, 1))),
    }
    info = {
        "image_width": lens.size_wh[0],
        "image_height": lens.size_wh[1],
        "camera_name": "camera",
        "distortion_model": "plumb_bob",
    }
    info |= {name: {"rows": len(m), "cols": m.shape[1], "data": m.ravel().tolist()} for name, m in matrices.items()}
    write_whole(path, yaml.safe_dump(info, sort_keys=False, default_flow_style=None).encode(), is_own_camera)


def read_head(path: Path) -> HeadCalibration:
    calibration = read_typed(path, msgspec.json.decode, HeadCalibration)
    if min(map(abs, calibration.mounting.gains)) < 0.05 or not 0 < calibration.lens.field_of_view_deg < 180:
        raise FovealError(f"{path}: its gains or its field of view make no sense; run `foveal calibrate head` again")
    return calibration


def is_own_head(content: bytes) -> bool:
    return all(key in content for key in (b'"lens"', b'"mounting"', b'"lag_s"'))


def write_head(path: Path, calibration: HeadCalibration) -> None:
    write_whole(path, msgspec.json.format(msgspec.json.encode(calibration)) + b"\n", is_own_head)
