"""Fits a lens to pictures of a chessboard."""

import cv2
import numpy as np

from ..core.arrays import Array
from ..core.errors import FovealError
from ..core.geometry import resized, size_wh, transform_points
from ..core.pinhole import Pinhole

MIN_VIEWS = 5

_SEARCH_SIDE_PX = 1280
_MAX_FOCAL_DOUBT = 0.02
_FACING_ALIKE = 0.97  # the cosine of 14 degrees
_NEW_VIEW_SHARE = 0.05  # of the picture's width, by which the corners must have moved


class BoardViews:
    def __init__(self, corners_across_down: tuple[int, int]) -> None:
        self._pattern = corners_across_down
        self._size: tuple[int, int] | None = None
        self._corners: list[Array] = []

    def __len__(self) -> int:
        return len(self._corners)

    def add(self, picture: Array) -> None:
        """Raises, with the reason, if the picture adds nothing."""
        if self._size not in (None, size_wh(picture)):
            raise FovealError("its size differs from that of the others")
        grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        small, small_from_grey = resized(grey, min(1.0, _SEARCH_SIDE_PX / max(grey.shape)))
        flags = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_NORMALIZE_IMAGE | cv2.CALIB_CB_FAST_CHECK
        is_found, corners = cv2.findChessboardCorners(small, self._pattern, flags=flags)
        if not is_found:
            raise FovealError("no board with {}x{} inner corners is wholly in it".format(*self._pattern))
        corners = transform_points(np.linalg.inv(small_from_grey), corners.reshape(-1, 2)).astype(np.float32)
        reach_px = max(int(0.3 * np.linalg.norm(np.diff(corners, axis=0), axis=1).min()), 2)
        criteria = cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 30, 0.01
        corners = cv2.cornerSubPix(grey, corners, (reach_px, reach_px), (-1, -1), criteria).reshape(-1, 2)
        if any(abs(corners - old).max() < _NEW_VIEW_SHARE * grey.shape[1] for old in self._corners):
            raise FovealError("the board is where it was in an earlier picture")
        self._size = size_wh(picture)
        self._corners.append(corners)

    def fit(self) -> tuple[Pinhole, float]:
        """The lens, and its RMS error in pixels."""
        if self._size is None or len(self) < MIN_VIEWS:
            raise FovealError(f"The board was found in {len(self)} different views, and {MIN_VIEWS} are needed")
        board = np.pad(np.indices(self._pattern).T.reshape(-1, 2), ((0, 0), (0, 1))).astype(np.float32)
        error_px, matrix, distortion, turns, _, doubts, *_ = cv2.calibrateCameraExtended(
            [board] * len(self), self._corners, self._size, np.eye(3), np.zeros(5), flags=cv2.CALIB_FIX_K3
        )
        normals = np.array([cv2.Rodrigues(turn)[0][:, 2] for turn in turns])
        if abs(normals @ normals.T).min() > _FACING_ALIKE or not doubts.flat[0] < _MAX_FOCAL_DOUBT * matrix[0, 0]:
            raise FovealError("These views leave the focal length in doubt; tilt the board more, in every direction")
        return Pinhole.from_matrix(self._size, matrix, distortion), error_px
