"""No command replaces a file that Foveal did not write, shows a password, or lets other users read what it stores."""

import shutil
import socket
from contextlib import closing
from types import SimpleNamespace

import pytest

import foveal
from foveal.agent.cli.devices import calibration_of
from foveal.agent.cli.settings import Settings
from foveal.agent.runtime.recording import Moment, RecordedRig, Recorder, Replay
from foveal.calibration.files import Optics, write_camera
from foveal.core.pinhole import Pinhole
from foveal.drivers.clock import SimulatedClock
from foveal.drivers.frames import Frame
from foveal.drivers.pictures import load_picture, save_picture
from testbed.staging import FREE_PORTS, backdrop, foveal_command, staged


@pytest.fixture
def command(taught, memory, tmp_path, things):
    """Runs in a folder with photos from two days, under one name."""
    taught.close()
    for number, day in enumerate(("mon", "tue")):
        (tmp_path / day).mkdir()
        save_picture(tmp_path / day / "IMG_1.jpg", staged(backdrop(number), (things["can"], (300, 200))))
    write_camera(tmp_path / "lens.yaml", Pinhole((640, 480)))

    def command(line):
        words = [word for given in line.split() for word in (FREE_PORTS if given == "PORTS" else [given])]
        return foveal_command(*words, "--memory", memory, cwd=tmp_path, umask=0o022)

    return command


def test_a_drawing_replaces_only_an_earlier_drawing(command, tmp_path):
    photo = (tmp_path / "tue/IMG_1.jpg").read_bytes()
    for _ in range(2):
        assert "IMG_1.jpg is not Foveal's to replace" in command("find mon --draw tue").stderr
    assert sorted(path.name for path in (tmp_path / "tue").iterdir()) == ["IMG_1-000000.jpg", "IMG_1.jpg"]
    assert (tmp_path / "tue/IMG_1.jpg").read_bytes() == photo
    assert load_picture(tmp_path / "tue/IMG_1-000000.jpg").shape == (480, 640, 3)


@pytest.mark.parametrize("target", ["tue", "drawn"])
def test_a_drawing_never_replaces_an_input_that_a_link_leads_to(command, tmp_path, target):
    command("find mon --draw drawn")
    (tmp_path / "links").mkdir()
    (tmp_path / "links/IMG_1.jpg").symlink_to(real := tmp_path / target / "IMG_1.jpg")
    before = real.read_bytes()
    assert command(f"find links --draw {target}").returncode == 0
    assert real.read_bytes() == before


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("objects sheet mug.jpg", "mug.jpg"),
        ("objects sheet mug.png", "mug.png"),
        ("calibrate camera lens.yaml --out mine.yaml", "mine.yaml"),
        ("demo --fast --seconds 0.2 PORTS --truth notes.txt", "notes.txt"),
    ],
)
def test_a_command_replaces_its_own_output_and_nothing_else(command, tmp_path, line, file):
    assert [command(line).returncode for _ in range(2)] == [0, 0]
    photo = shutil.copy(tmp_path / "mon/IMG_1.jpg", tmp_path / file).read_bytes()
    done = command(line)
    assert (done.returncode, (tmp_path / file).read_bytes()) == (1, photo)
    assert "Foveal did not write it" in done.stderr


def test_a_sheet_that_has_been_edited_is_the_users(command, tmp_path):
    command("objects sheet all.png")
    (tmp_path / "all.png").write_bytes((tmp_path / "all.png").read_bytes().replace(b"IDAT", b"IDAX", 1))
    assert command("objects sheet all.png").returncode == 1


def test_memories_exports_and_recordings_are_private(command, tmp_path, memory):
    memory.unlink()
    for line in (
        "teach mon",
        "objects export all.db",
        "objects export one.db 1",
        "run --camera mon PORTS --record run",
    ):
        assert command(line).returncode == 0
    stored = [*tmp_path.glob("*.db"), tmp_path / "run", *(tmp_path / "run").iterdir()]
    assert len(stored) == 8 and [path for path in stored if path.stat().st_mode & 0o077] == []


@pytest.mark.parametrize(
    "line",
    [
        *(f"{words} rtsp://me:s3cret@HOST/live" for words in ("find", "learn", "teach", "calibrate camera", "run", "")),
        "find http://HOST/clip.mp4?password=s3cret",
        "objects import rtsp://me:s3cret@HOST/live",
        "run --camrea=rtsp://me:s3cret@HOST/live",
        "run --head rtsp//me:s3cret@HOST PORTS --camera mon",
        *(
            f"run PORTS --camera {spec}"
            for spec in (
                "rtsp:/me:s3cret@HOST/live",
                "rtsp//me:s3cret@HOST/live",
                "me:s3cret@HOST/live",
                "rstp://me:s3cret@HOST/live",
                "rtsp:me:s3cret@HOST://live",
                "HOST/video?user=me&pwd=s3cret",
                "HOST/user=me_password=s3cret_channel=1",
            )
        ),
    ],
)
def test_no_message_shows_a_password(command, line):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        done = command(line.replace("HOST", f"127.0.0.1:{refusing.getsockname()[1]}"))
    assert done.returncode and "Error" in done.stderr and "s3cret" not in done.stdout + done.stderr


def test_no_exception_shows_a_password(agent):
    with pytest.raises(foveal.FovealError) as raised:
        agent.find("rtsp://me:s3cret@door/live")
    assert "s3cret" not in str(raised.value)


def test_a_recording_stops_while_the_memory_still_has_room(taught, tmp_path, monkeypatch):
    def disk_usage(_):
        return SimpleNamespace(total=8_000_000, free=5_000_000 - sum(f.stat().st_size for f in folder.iterdir()))

    folder, rig = tmp_path / "run", RecordedRig(optics=Optics(), limits=None, lag_s=0, sensor="software", learns=True)
    monkeypatch.setattr(shutil, "disk_usage", disk_usage)
    with closing(Recorder(folder, rig, taught.learner.save_copy)) as recorder:
        for number in range(60):
            recorder.as_saved(Frame(staged(backdrop(), seed=number)))
            recorder.save(number, Moment(source=None, time=number, head=None, is_still=True, commands=[], adopted=0))
    saved = len(list(filter(None, Replay(folder, SimulatedClock()).frames())))
    assert recorder.health.startswith(f"stopped at frame {saved}: ") and saved > 5
    assert disk_usage(folder).free > 2_000_000


def test_each_channel_has_its_own_calibration_whatever_the_password():
    def file(url):
        return Settings().overridden(source=f"rtsp://{url}").camera_file

    assert file("me:a@door/cam?channel=1&password=a") == file("you:b@door/cam?channel=1&password=b@c")
    assert len({file(f"door/cam{query}") for query in ("", "?channel=1", "?channel=2", "?pwd=a&channel=3")}) == 4


def test_a_calibration_stored_without_its_channel_serves_until_the_channel_has_its_own():
    one, two = (Settings().overridden(source=f"rtsp://me:a@door/cam?channel={n}") for n in (1, 2))
    write_camera(one.camera_file.parents[1] / "rtsp-door-65a6" / "camera.yaml", Pinhole((640, 480), 50))
    write_camera(two.camera_file, Pinhole((640, 480), 70))
    assert [round(calibration_of(each).optics.calibrated.field_of_view_deg) for each in (one, two)] == [50, 70]


def test_a_rig_with_a_head_on_the_network_keeps_the_folder_of_its_calibration():
    assert (
        Settings().overridden(port="pelco:socket://door:4001").head_file.parent.name
        == "camera-0-pelco-socket-door-4001-b8f4"
    )
