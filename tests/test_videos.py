"""A damaged video is read as far as it can be, and the damage is named."""

import json

import av
import numpy as np
import pytest

from foveal.drivers.pictures import save_picture
from foveal.drivers.sources import read_frames
from testbed.staging import FREE_PORTS, backdrop, foveal_command, staged

KINDS = {
    "a.mp4": ("libx264", {"movflags": "faststart"}),
    "b.mp4": ("libx264", {"movflags": "frag_keyframe+empty_moov"}),
    "a.mkv": ("libx264", {}),
    "a.ts": ("libx264", {}),
    "a.avi": ("mjpeg", {}),
}


def encoded(path, pan_px=3):
    """100 frames, of about a megabyte in all."""
    codec, options = KINDS[path.name]
    with av.open(path, "w", options=options) as file:
        file.metadata["title"] = "cafe"
        stream = file.add_stream(
            codec, 25, {} if codec == "mjpeg" else {"crf": "14", "g": "20", "preset": "veryfast"}, width=320, height=240
        )
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.codec_context.bit_rate = 4_000_000
        for n in range(100):
            picture = staged(backdrop(pan_px * n, (320, 240)), seed=n)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        file.mux(stream.encode())
    return path.read_bytes()


def zeroed(content):
    return content[: len(content) // 5] + bytes(65536) + content[len(content) // 5 + 65536 :]


def read(path, content):
    path.write_bytes(content)
    errors = []
    return [frame.time_s for frame in read_frames([path], errors.append)], list(map(str, errors))


@pytest.mark.parametrize("name", KINDS)
def test_damage_is_named_and_the_frames_beyond_it_are_read(tmp_path, name):
    content = encoded(path := tmp_path / name)
    assert read(path, content) == (pytest.approx(np.arange(100) / 25), [])
    times, (error,) = read(path, zeroed(content))
    assert len(times) > 60 and error.startswith(f"{path}: damaged") and f"{len(times)} frames" in error
    times, (error,) = read(path, content[: len(content) // 2])
    assert 30 < len(times) < 70 and "cut short" in error


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_cut_between_two_frames_is_noticed(tmp_path, name):
    content = encoded(path := tmp_path / name)
    with av.open(path) as file:
        packet = list(file.demux())[40]
    times, (error,) = read(path, content[: content.index(bytes(packet)) + packet.size])
    assert len(times) == 41 and "cut short" in error


def test_a_title_that_is_not_utf_8_does_no_harm(tmp_path):
    times, errors = read(tmp_path / "a.avi", encoded(tmp_path / "a.avi").replace(b"cafe", b"caf\xe9", 1))
    assert (len(times), errors) == (100, [])


@pytest.mark.parametrize("command", [["find", "--json"], ["learn"], ["run", "--no-learn", *FREE_PORTS, "--camera"]])
def test_a_command_names_the_damage_once_and_exits_with_1(agent, memory, tmp_path, command):
    (path := tmp_path / "a.mp4").write_bytes(zeroed(encoded(path, pan_px=0)))
    done = foveal_command(*command, path, "--memory", memory)
    assert (done.returncode, done.stderr.count("Error"), done.stderr.count("a.mp4: damaged")) == (1, 1, 1)
    assert "NAL" not in done.stderr
    if "find" in command:
        assert json.loads(done.stdout.splitlines()[-1])["time"] == pytest.approx(3.96)


def test_a_folders_videos_and_inner_folders_are_said_to_be_left_out(agent, memory, tmp_path):
    (tmp_path / "shots" / "older").mkdir(parents=True)
    (tmp_path / "shots" / "clip.MOV").touch()
    save_picture(tmp_path / "shots" / "a.jpg", backdrop())
    for command in ("find", "learn", "teach"):
        done = foveal_command(command, tmp_path / "shots", "--memory", memory)
        assert done.returncode == 0 and "left out clip.MOV, older" in done.stderr
