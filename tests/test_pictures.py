import os

import cv2
import numpy as np
import pytest
from PIL import Image

from foveal import FovealError
from foveal.drivers.pictures import load_picture, save_picture
from foveal.drivers.sources import list_files, read_frames, refuse

from .staging import backdrop, write_video

PICTURE = backdrop(size=(160, 120))
RGB = Image.fromarray(PICTURE[..., ::-1])


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.PNG", "RGB"), ("a.png", "P"), ("a.jpg", "CMYK"), ("å b.webp", "RGB"), ("a.tif", "RGB"), ("a.bmp", "RGB")],
)
def test_common_formats_give_the_same_picture(tmp_path, name, mode):
    (RGB.quantize() if mode == "P" else RGB.convert(mode)).save(tmp_path / name, quality=95)
    assert cv2.absdiff(load_picture(tmp_path / name), PICTURE).mean() < 3


def test_a_phone_photo_comes_out_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    RGB.rotate(90, expand=True).save(tmp_path / "phone.jpg", exif=exif, quality=95)
    assert cv2.absdiff(load_picture(tmp_path / "phone.jpg"), PICTURE).mean() < 3


@pytest.mark.parametrize("bits", [12, 16])
@pytest.mark.parametrize("channels", [0, slice(None)], ids=["grey", "colour"])
def test_deep_pictures_keep_their_brightness(tmp_path, bits, channels):
    save_picture(tmp_path / "deep.png", PICTURE[..., channels].astype(np.uint16) << (bits - 8))
    assert cv2.absdiff(load_picture(tmp_path / "deep.png")[..., channels], PICTURE[..., channels]).max() <= 1


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_cut_file_is_refused_by_name(tmp_path, suffix, share):
    path = tmp_path / f"cut{suffix}"
    save_picture(path, PICTURE)
    os.truncate(path, int(share * path.stat().st_size))
    with pytest.raises(FovealError, match=path.name):
        load_picture(path)


def test_a_folder_is_read_in_natural_order_without_its_other_files(tmp_path):
    for name in ("10.jpg", "9.JPG", "._9.jpg", "notes.txt", "b.png", "A.png"):
        (tmp_path / name).touch()
    assert [path.name for path in list_files([tmp_path])] == ["9.JPG", "10.jpg", "A.png", "b.png"]


def test_video_frames_come_in_order_with_their_times(tmp_path):
    video = write_video(tmp_path / "clip.avi", [np.full_like(PICTURE, 40 * n) for n in range(5)], fps=10)
    frames = list(read_frames([video.rename(tmp_path / "clip %03d: é.avi")], refuse))
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.1, 0.2, 0.3, 0.4])
    assert [frame.picture.mean() for frame in frames] == pytest.approx([0, 40, 80, 120, 160], abs=3)
