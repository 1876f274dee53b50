"""Files as people have them give what a clean one gives, or an error that names them."""

import io
import os
import struct
import zlib
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from foveal import FovealError
from foveal.drivers.pictures import load_picture, load_reduced, save_picture
from foveal.drivers.sources import list_files, read_frames, refuse
from testbed.staging import backdrop, foveal_command, labels, staged, write_video

PICTURE = backdrop(size=(160, 120))
TURNS = Image.Transpose
STORED_AS = {
    2: TURNS.FLIP_LEFT_RIGHT,
    3: TURNS.ROTATE_180,
    4: TURNS.FLIP_TOP_BOTTOM,
    5: TURNS.TRANSPOSE,
    6: TURNS.ROTATE_90,
    7: TURNS.TRANSVERSE,
    8: TURNS.ROTATE_270,
}


def rgb(picture):
    return Image.fromarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))


def save(image, path, **options):
    image.save(path, **options, **{} if "tif" in path.suffix.lower() else {"quality": 95})


def save_as_a_phone_does(path, picture, orientation=6):
    exif = Image.Exif()
    exif[0x0112] = orientation
    save(rgb(picture).transpose(STORED_AS[orientation]), path, exif=exif)
    return path


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.PNG", "RGB"),
        ("a.png", "P"),
        ("a.gif", "P"),
        ("a.png", "RGBA"),
        ("a.jpg", "CMYK"),
        ("a.tif", "CMYK"),
        ("å b.webp", "RGB"),
        ("a.TIFF", "RGB"),
        ("a.bmp", "RGB"),
        ("a.avif", "RGB"),
        (os.fsdecode(b"caf\xe9.jpg"), "RGB"),
    ],
    ids=ascii,
)
def test_common_formats_give_the_same_picture(tmp_path, name, mode):
    save(rgb(PICTURE).quantize() if mode == "P" else rgb(PICTURE).convert(mode), tmp_path / name)
    (frame,) = read_frames(list_files([tmp_path]), refuse)
    assert cv2.absdiff(frame.picture, PICTURE).mean() < 3


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".avif"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_a_phone_photo_comes_out_upright(tmp_path, suffix, orientation):
    path = save_as_a_phone_does(tmp_path / f"phone{suffix}", PICTURE, orientation)
    assert cv2.absdiff(load_picture(path), PICTURE).mean() < 3


@pytest.mark.parametrize("bits", [12, 16])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channels", [0, slice(None)], ids=["grey", "colour"])
def test_deep_pictures_keep_their_brightness(tmp_path, bits, suffix, channels):
    save_picture(path := tmp_path / f"deep{suffix}", PICTURE[..., channels].astype(np.uint16) << (bits - 8))
    assert cv2.absdiff(load_picture(path)[..., channels], PICTURE[..., channels]).max() <= 1


@pytest.mark.parametrize("bits", [12, 16])
def test_a_deep_picture_keeps_its_transparency(tmp_path, things, bits):
    deep = things["can"].astype(np.uint16) * np.array([1 << (bits - 8)] * 3 + [257], np.uint16)
    save_picture(tmp_path / "deep.png", deep)
    assert cv2.absdiff(load_picture(tmp_path / "deep.png"), things["can"]).max() <= 1


def test_what_transparency_hides_is_not_seen(taught, things):
    scene = cv2.cvtColor(
        staged(backdrop(), (things["can"], (150, 240)), (things["mug"], (480, 240))), cv2.COLOR_BGR2BGRA
    )
    scene[:, 320:, 3] = 0
    assert labels(taught.find(scene)) == ["can"]


@pytest.mark.parametrize("size", [(8000, 6000), (4033, 3025)])
def test_a_huge_sideways_photo_is_taught_and_found_in_its_own_upright_pixels(agent, things, tmp_path, size):
    small, zoom = staged(backdrop(), (things["carton"], (420, 180))), size[0] / 640
    photo = save_as_a_phone_does(tmp_path / "IMG_0001.JPG", cv2.resize(small, size))
    box = [round(zoom * side) for side in (350, 100, 140, 160)]
    agent.teach("carton", photo, box)
    centre = np.array([box[0] + (box[2] - 1) / 2, box[1] + (box[3] - 1) / 2])
    assert load_reduced(photo).given_wh == size
    for picture, own_zoom in ((photo, 1), (load_picture(photo), 1), (small, 1 / zoom)):
        (found,) = agent.find(picture)
        assert found.center == pytest.approx(own_zoom * centre, abs=1.5 * zoom * own_zoom)
        assert found.scale == pytest.approx(own_zoom, rel=0.02) and abs(found.rotation_deg) < 1


@pytest.mark.parametrize("size", [(1, 1), (2, 900), (40_000, 3), (11, 11), (66_000, 40)])
def test_pictures_of_any_shape_are_taken(taught, size):
    picture = np.random.default_rng(0).integers(0, 256, (size[1], size[0], 4), np.uint8)
    taught.learn(picture)
    assert taught.find(picture) == taught.observe(picture) == taught.observe(picture[::-1]) == []
    taught.flush()


@pytest.mark.parametrize("side", [13_300, 60_000])
def test_a_picture_over_the_limit_is_refused_from_its_header(agent, memory, tmp_path, side):
    save_picture(path := tmp_path / "vast.png", PICTURE)
    png = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    path.write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    (line,) = foveal_command("find", path, "--memory", memory).stderr.splitlines()
    assert "vast.png" in line and "at most 175 megapixels" in line
    with pytest.raises(FovealError, match="at most 175 megapixels"):
        agent.find(np.broadcast_to(np.uint8(0), (side, side, 3)))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".bmp"])
@pytest.mark.parametrize("share", [0, 0.5])
@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_a_cut_file_is_refused_by_name(tmp_path, suffix, share):
    path = tmp_path / f"cut{suffix}"
    save_picture(path, PICTURE)
    os.truncate(path, int(share * path.stat().st_size))
    with pytest.raises(FovealError, match=path.name):
        load_picture(path)


def test_a_garbled_camera_note_does_not_spoil_the_picture(tmp_path):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "Maker"
    rgb(PICTURE).rotate(90, expand=True).save(jpeg := io.BytesIO(), "JPEG", exif=exif, quality=95)
    # The maker's name under the tag of the resolution, which should be a fraction.
    (tmp_path / "odd.jpg").write_bytes(jpeg.getvalue().replace(b"\x01\x0f\x00\x02", b"\x01\x1a\x00\x02", 1))
    assert cv2.absdiff(load_picture(tmp_path / "odd.jpg"), PICTURE).mean() < 3


def test_a_folder_is_read_in_natural_order_without_its_other_files(tmp_path):
    for name in ("10.jpg", "9.JPG", "._9.jpg", "notes.txt", "Thumbs.db", "b.png", "A.png"):
        (tmp_path / name).touch()
    (tmp_path / "old.jpg").mkdir()
    assert [path.name for path in list_files([tmp_path])] == ["9.JPG", "10.jpg", "A.png", "b.png"]


def test_video_frames_come_in_order_with_their_times(tmp_path):
    video = write_video(tmp_path / "clip.avi", [np.full_like(PICTURE, 40 * n) for n in range(5)], fps=10)
    frames = list(read_frames([video.rename(tmp_path / "clip %03d: é.avi")], refuse))
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.1, 0.2, 0.3, 0.4])
    assert [frame.picture.mean() for frame in frames] == pytest.approx([0, 40, 80, 120, 160], abs=3)


@pytest.mark.parametrize("quarter_turns", range(4))
def test_a_phone_video_comes_out_upright_at_its_own_uneven_times(tmp_path, quarter_turns):
    times_ms, stored = [0, 33, 67, 100, 300, 500, 533, 900], np.ascontiguousarray(np.rot90(PICTURE, -quarter_turns))
    with av.open(tmp_path / "VID_0001.MP4", "w", format="mp4") as file:
        stream = file.add_stream("libx264", 30, {"crf": "10"}, height=len(stored), width=stored.shape[1])
        stream.codec_context.time_base = Fraction(1, 1000)
        stream.set_display_rotation(90 * quarter_turns)
        for time_ms in times_ms:
            frame = av.VideoFrame.from_ndarray(stored, "bgr24")
            frame.pts, frame.time_base = time_ms, Fraction(1, 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    frames = list(read_frames([tmp_path / "VID_0001.MP4"], refuse))
    assert [1000 * frame.time_s for frame in frames] == pytest.approx(times_ms, abs=1)
    assert max(cv2.absdiff(frame.picture, PICTURE).mean() for frame in frames) < 5
