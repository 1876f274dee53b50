import json

import cv2
import numpy as np
import pytest
import yaml

from foveal import FovealError
from foveal.agent.cli.devices import calibration_of
from foveal.agent.cli.settings import load_settings
from foveal.calibration.files import read_camera, write_camera
from foveal.core.geometry import transform_points
from foveal.core.pinhole import Pinhole
from foveal.core.poses import Bearing
from foveal.drivers.heads.mounting import Mounting
from foveal.sim.dynamics import Axis
from foveal.sim.rig import Build
from testbed.chessboards import LENS, chessboard_photos
from testbed.rigs import Stage, calibrated, saccade_errors_deg
from testbed.staging import FREE_PORTS, foveal_command, panorama

VGA = (640, 480)
EMPTY_ROOM = Stage(panorama(), {}, {})


def test_undistortion_undoes_opencvs_model():
    rays = np.random.default_rng(0).uniform((-0.7, -0.5, 1), (0.7, 0.5, 1), (50, 3))
    pixels = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), LENS.matrix, np.array(LENS.distortion))[0][:, 0]
    assert LENS.undistorted(pixels) == pytest.approx(transform_points(LENS.matrix, rays[:, :2]), abs=0.02)


def test_another_resolution_is_rescaled_or_refused():
    doubled = LENS.at_size((1280, 960)).bearing(np.array([200.5, 100.5]), Bearing(5, 5))
    assert doubled.degrees_from(LENS.bearing(np.array([100, 50]), Bearing(5, 5))) < 1e-4
    with pytest.raises(FovealError, match="1280x720 but was calibrated at 640x480"):
        LENS.at_size((1280, 720))


def test_the_camera_is_calibrated_in_ros_format_and_stored_for_its_rig(tmp_path):
    assert (
        foveal_command("calibrate", "camera", chessboard_photos(tmp_path / "boards", 0.5), "--camera", 3).returncode
        == 0
    )
    settings = load_settings(None).overridden(source="3")
    assert calibration_of(settings).optics.calibrated.matrix == pytest.approx(LENS.matrix, abs=3)
    assert calibration_of(settings.overridden(source="4")).optics.calibrated is None
    info = yaml.safe_load(settings.camera_file.read_text())
    assert (info["distortion_model"], info["projection_matrix"]["cols"], info["image_width"]) == ("plumb_bob", 4, 640)

    edited = tmp_path / "from ros.YAML"
    edited.write_bytes(b"\xef\xbb\xbf" + settings.camera_file.read_bytes().replace(b"\n", b"\r\n"))
    foveal_command("calibrate", "camera", edited, "--out", tmp_path / "copy.yaml")
    assert read_camera(tmp_path / "copy.yaml").matrix == pytest.approx(read_camera(settings.camera_file).matrix)


def test_boards_that_all_face_the_camera_are_refused(tmp_path):
    result = foveal_command(
        "calibrate", "camera", chessboard_photos(tmp_path / "boards", 0), "--out", tmp_path / "a.yaml"
    )
    assert "tilt the board more" in result.stderr and not (tmp_path / "a.yaml").exists()


@pytest.mark.parametrize(
    ("protocol", "is_swapped", "gains", "field_of_view_deg", "roll_deg", "is_said_upside_down"),
    [
        ("firmata", True, (-1.3, 0.7), 85, 4, False),
        ("feetech", False, (0.7, -1.3), 50, 177, True),
        ("visca", False, (1, 1), 60, -178, False),
    ],
)
def test_an_unknown_rig_is_measured(protocol, is_swapped, gains, field_of_view_deg, roll_deg, is_said_upside_down):
    lens = Pinhole(VGA, field_of_view_deg, (-0.1, 0, 0, 0, 0), roll_deg)
    mounting = Mounting(is_swapped=is_swapped, gains=gains, backlash_deg=(2.0, 1.4))
    build = Build(protocol=protocol, lens=lens, mounting=mounting, lag_s=0.17)
    found, head_time_s = calibrated(EMPTY_ROOM, build, is_said_upside_down)
    assert head_time_s < 60
    assert (found.mounting.is_swapped, found.mounting.gains) == (is_swapped, pytest.approx(gains, rel=0.02))
    assert found.mounting.backlash_deg == pytest.approx((2.0, 1.4), abs=0.15)
    assert (found.lens.field_of_view_deg, found.lens.roll_deg) == pytest.approx((field_of_view_deg, roll_deg), abs=1)
    assert found.lag_s == pytest.approx(0.17, abs=0.025) and found.mounting.settling_s < 0.2
    assert max(saccade_errors_deg(EMPTY_ROOM, build, found)) < 0.5


def test_a_blank_wall_or_a_dead_servo_is_named(monkeypatch):
    with pytest.raises(FovealError, match="too little detail"):
        calibrated(Stage(np.full((200, 400, 3), 150, np.uint8), {}, {}), Build())
    monkeypatch.setattr(Axis, "start_move", lambda *_: None)
    with pytest.raises(FovealError, match="does not change when the head's first axis"):
        calibrated(EMPTY_ROOM, Build(protocol="firmata"))


def test_run_picks_up_what_calibrate_head_stored(tmp_path, memory):
    def first_record(folder):
        options = "--head", "sim", "--fov", 45, "--fast", "--seconds", 0.2, "--memory", memory, *FREE_PORTS
        foveal_command("run", *options, "--record", tmp_path / folder)
        return json.loads((tmp_path / folder / "rig.json").read_text())["optics"]["calibrated"]

    assert first_record("before") is None
    assert "Pan: the head's first axis, gain" in foveal_command("calibrate", "head", "--head", "sim", "--fast").stdout
    assert first_record("after")["field_of_view_deg"] == pytest.approx(60, abs=1)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        str.upper,
        lambda text: "%YAML:1.0\n---\n" + text.replace("matrix:", "matrix: !!opencv-matrix"),
    ],
    ids=["Notepad", "capitals", "OpenCV"],
)
def test_a_calibration_reads_the_same_however_it_was_saved(tmp_path, resave):
    write_camera(clean := tmp_path / "clean.yaml", Pinhole((640, 480), 71.0, (-0.2, 0.05, 1e-05, 0.0, 0.0)))
    (tmp_path / "resaved.yaml").write_bytes(resave(clean.read_text()).encode())
    assert read_camera(tmp_path / "resaved.yaml") == read_camera(clean)


def test_settings_read_the_same_as_editors_save_them(tmp_path):
    (tmp_path / "a.toml").write_text('calibration = "mine"\n[head]\nport = "maestro:COM3"\npan_limit_deg = 80\n')
    (tmp_path / "b.toml").write_bytes(
        b'\xef\xbb\xbfCalibration = "mine"\r\n\r\n[Head]\r\nPort = "Maestro:COM3"\r\nPAN_LIMIT_DEG = 80.0 # wide\r\n'
    )
    assert load_settings(tmp_path / "a.toml") == load_settings(tmp_path / "b.toml")
    assert load_settings(tmp_path / "b.toml").head_file == tmp_path / "mine" / "head.json"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[head]\npan_limit = 80", "`pan_limit`"),
        ('[head]\npan_limit_deg = "80"', "head.pan_limit_deg"),
        ("[head]\ntilt_limit_deg = nan", "head.tilt_limit_deg"),
        ("[lens]", "`lens`"),
        ("[camera]\nsource = rtsp://me:s3cret@door", "line 2"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, named):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(FovealError, match=named) as error:
        load_settings(tmp_path / "bad.toml")
    assert "s3cret" not in str(error.value)
