"""Guards the accuracy on real photographs. Collected only where FOVEAL_BENCH points to them."""

import re

import common
import learning
import metres
import numpy as np
import pytest
import real_clips
import real_scenes
import recognition
import teabox
import watching

from foveal.agent.iconic.experiments import paper
from foveal.calibration.files import read_camera
from testbed.staging import foveal_command


@pytest.mark.parametrize(("name", "f1"), [("clutter", 0.82), ("sides", 0.82), ("parts", 0.98)])
def test_solid_things_are_found_in_real_scenes(networks, name, f1):
    got = real_scenes.compare(name, with_sift=False, every=2)["Foveal"]
    assert got["f1"] >= f1 and got["sure_precision"] >= 0.96


@pytest.mark.parametrize(("name", "f1"), [("tabletop", 0.97), ("covers", 0.995), ("cartons", 0.92)])
def test_taught_objects_are_found(networks, name, f1):
    got = recognition.compare(name, peers=())["foveal"]
    assert got["f1"] >= f1 and got["aligned"] >= 0.95


@pytest.mark.parametrize("name", ["can", "tiger"])
def test_a_thing_is_followed_behind_leaves(networks, name):
    got = real_clips.follow(name, learn=False)
    assert got["f1"] >= 0.85 and got["precision"] >= 0.95


def test_objects_taught_in_colour_are_found_in_grey():
    assert recognition.compare("tabletop", peers=(), in_grey=True)["foveal"]["f1"] >= 0.91


@pytest.mark.parametrize(("name", "f1"), [("discovery", 0.92), ("desk", 0.88)])
def test_objects_are_learned_with_no_labels(name, f1):
    assert learning.learn_and_find(name)["f1"] >= f1


def test_what_a_hand_carries_is_learned_and_nothing_else(networks):
    got = watching.watch("cup")
    assert got["f1"] >= 0.9 and got["surplus"] == 0


def test_a_taught_thing_gets_no_worse_by_being_watched(networks):
    before, after = watching.taught_before_and_after("teabox")
    assert after >= before > 0.5


def test_the_chessboards_poses_are_those_of_opencvs_own_fit():
    errors = np.array([one for one in metres.chessboard_errors() if one])
    assert len(errors) >= 11 and abs(errors[:, 0]).max() < 2 and errors[:, 2].max() < 3


def test_the_papers_experiments_on_real_faces():
    assert [result.agrees for result in paper.faces(common.data("faces"))] == [True] * 4


def test_the_focal_length_is_within_a_hundredth_of_opencvs_own_fit(tmp_path):
    boards = common.data("chessboard")
    theirs = re.search(r"camera_matrix.*?\[\s*([^,]+)", (boards / "left_intrinsics.yml").read_text(), re.DOTALL)[1]
    foveal_command("calibrate", "camera", boards, "--out", tmp_path / "ours.yaml")
    assert read_camera(tmp_path / "ours.yaml").focal_px == pytest.approx(float(theirs), rel=0.01)


def test_a_box_that_is_turned_by_hand_is_followed_and_gains_views():
    share, objects = teabox.follow(*teabox.clip(), teabox.NUDGES[0])
    assert share >= 0.85 and objects[0].views > 1
