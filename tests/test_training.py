from itertools import product

import numpy as np
import pytest

from foveal.agent.iconic.experiments.early_vision import errors_of
from foveal.agent.model.cutouts import cut_out
from foveal.agent.networks.dense import load_network, shipped_network
from foveal.agent.recognition import judge
from foveal.agent.recognition.cascade import FINEST_STAGE, examine_all
from foveal.agent.recognition.descriptors import unit_rows
from foveal.agent.recognition.recogniser import PROPOSALS, Recogniser, detect_features
from foveal.agent.recognition.view_building import build_view
from foveal.agent.retina.sketch.examples import read_examples
from foveal.agent.retina.sketch.operators import FEATURES
from foveal.agent.retina.sketch.planes import Sketcher
from foveal.core.pyramid import Pyramid
from foveal.drivers.pictures import save_picture
from testbed.staging import backdrop, foveal_command, staged

pytest.importorskip("torch")


def share_matched(network, pairs):
    these, those = (unit_rows(network(pairs[:, side].astype(np.float32))) for side in range(2))
    return np.mean((these @ those.T).argmax(1) == np.arange(len(pairs)))


def test_trained_descriptors_match_parts_better_than_raw_patterns(tmp_path):
    from foveal.agent.training.descriptor import draw_pairs

    assert foveal_command("train", "key", "--things", 150, "--steps", 150, "--out", tmp_path).returncode == 0
    fresh = draw_pairs(things=60, seed=99)[::12]
    raw, brief = share_matched(lambda values: values, fresh), share_matched(load_network(tmp_path / "key.npz"), fresh)
    assert raw < brief < share_matched(shipped_network("key"), fresh)


def test_the_heads_for_solids_learn_from_drawn_scenes(networks):
    import torch

    from foveal.agent.training.solid_batches import batches
    from foveal.agent.training.solids import Pair, train_solids

    fresh, trained = Pair(), train_solids(steps=25, seed=0, scenes=2)
    unseen = fresh.digested(next(batches(seed=1, scenes=2)))
    with torch.no_grad():
        before, after = fresh(unseen), trained(unseen)
    assert after.sum() < 0.8 * before.sum()


def test_evidence_weights_that_are_fitted_again_find_things_and_refuse_strangers(
    networks, tmp_path, things, monkeypatch
):
    assert foveal_command("train", "evidence", "--rounds", 2, "--steps", 300, "--out", tmp_path).returncode == 0
    monkeypatch.setattr(judge, "shipped_network", lambda name: load_network(tmp_path / f"{name}.npz"))
    names, right, wrong = ("carton", "can", "mug"), [], []
    recogniser = Recogniser([build_view(cut_out(things[name])) for name in names])
    for pan_deg, (row, name) in product((0, 120, 240), enumerate(names)):
        pyramid = Pyramid(
            staged(backdrop(pan_deg), (things[name], (200, 250), 0.6, pan_deg), (things["book"], (470, 220)))
        )
        found = recogniser.propose(pyramid, detect_features(pyramid))[:PROPOSALS]
        is_right = (found.views == row) & (found.votes == found.votes[found.views == row].max())
        is_wrong = np.linalg.norm(found.poses[:, :2, 2] - (200, 250), axis=1) > 120
        scores = [
            judge.screen(stage, recogniser.library.image_evidence(pyramid, stage, found), found) for stage in (0, 1)
        ]
        scores.append([one.log_odds for one in examine_all(recogniser.library, pyramid, found, FINEST_STAGE)])
        right.append(np.array(scores)[:, is_right])
        wrong.append(np.array(scores)[:, is_wrong])
    assert (np.hstack(right) > 0).all() and ((np.hstack(wrong) > 0).mean(1) < 0.02).all()


def test_the_sketch_is_trained_afresh_and_heeds_real_examples(tmp_path):
    picture = np.full((60, 120, 3), 200, np.uint8)
    picture[28:33, 20:100] = 60  # a dark bar, which this user wants left out
    save_picture(tmp_path / "my bar.png", picture)
    (tmp_path / "picked.csv").write_bytes(
        b"\xef\xbb\xbfFeature, picture, x, y, radius\r\nNone, my bar.png, 60, 30, 4\r\n\r\n"
    )
    (example,) = read_examples(tmp_path / "picked.csv")
    assert (
        foveal_command(
            "train", "sketch", "--steps", 2500, "--examples", tmp_path / "picked.csv", "--out", tmp_path
        ).returncode
        == 0
    )
    trained = Sketcher.load(tmp_path / "sketch.npz")
    assert Sketcher.load().classify(example.window[None])[0].argmax() == FEATURES["-bar"].start
    assert not trained.classify(example.window[None]).any()
    errors = errors_of(trained, "edge", np.random.default_rng(5))
    assert errors.false_acceptance + errors.false_rejection < min(0.1, errors.logical)
