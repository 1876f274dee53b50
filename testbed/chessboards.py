"""Photos of a chessboard through a known lens."""

import cv2
import numpy as np

from foveal.core.geometry import transform_points
from foveal.core.pinhole import Pinhole
from foveal.drivers.pictures import save_picture

LENS = Pinhole((640, 480), 70, (-0.2, 0.05, 0.002, -0.001, 0), off_centre=(0.02, -0.01))


def chessboard_photos(folder, tilt_rad, photos=9):
    rng, board = (
        np.random.default_rng(0),
        np.pad(np.kron(np.indices((7, 10)).sum(0) % 2, np.ones((40, 40))), 40, constant_values=1),
    )
    ideal = LENS.undistorted(np.dstack(np.meshgrid(np.arange(640.0), np.arange(480.0))))
    folder.mkdir()
    for number in range(photos):
        turn = cv2.Rodrigues(rng.uniform(-1, 1, 3) * (tilt_rad, tilt_rad, 0.3))[0]
        origin = (130 * (number % 3 - 1), 90 * (number // 3 % 3 - 1), 750) - turn @ (240, 180, 0)
        x, y = cv2.split(
            transform_points(np.linalg.inv(LENS.matrix @ np.column_stack([turn[:, :2], origin])), ideal).astype(
                np.float32
            )
        )
        photo = cv2.remap(cv2.GaussianBlur(30 + 200 * board, (0, 0), 1), x, y, cv2.INTER_LINEAR, borderValue=128)
        save_picture(folder / f"{number}.png", (photo + rng.normal(0, 2, photo.shape)).astype(np.uint8))
    return folder
