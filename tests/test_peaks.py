import cv2
import numpy as np
import pytest
import skimage.data

from foveal.agent.recognition.peaks import find_peaks
from foveal.core.geometry import similarity, transform_keypoints, warped
from foveal.core.pyramid import Pyramid


@pytest.mark.parametrize("sigma", [3, 5, 8, 13])
def test_a_blob_has_a_peak_at_its_centre_and_scale(sigma):
    y, x = np.mgrid[:480, :640]
    blob = 40 + 200 * np.exp(-((x - 301.3) ** 2 + (y - 222.6) ** 2) / (2 * sigma**2))
    peak = find_peaks(Pyramid(np.dstack([blob.astype(np.uint8)] * 3)), 1)[0]
    assert peak[:2] == pytest.approx((301.3, 222.6), abs=0.3)
    assert peak[2] == pytest.approx(sigma, rel=0.15)


def test_peaks_move_with_the_picture():
    photo = skimage.data.astronaut()
    move = similarity(scale=1.3, angle_rad=0.9, shift=(450, 450)) @ similarity(shift=(-256, -256))
    expected = transform_keypoints(move, find_peaks(Pyramid(photo), 100))
    found = find_peaks(Pyramid(cv2.convertScaleAbs(warped(photo, move, (900, 900)), alpha=0.6)), 400)
    near = np.linalg.norm(expected[:, None, :2] - found[:, :2], axis=2) < 0.5 * expected[:, None, 2]
    assert (near & (abs(np.log(expected[:, None, 2] / found[:, 2])) < 0.3)).any(1).mean() > 0.75
