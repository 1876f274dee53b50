import numpy as np
import pytest

from foveal.agent.matching.keys import unit_rows
from foveal.agent.matching.networks import load_network, shipped_network

from .staging import foveal_command

pytest.importorskip("torch")


def share_matched(network, pairs):
    these, those = (unit_rows(network(pairs[:, side].astype(np.float32))) for side in range(2))
    return np.mean((these @ those.T).argmax(1) == np.arange(len(pairs)))


def test_trained_keys_match_parts_better_than_raw_glances(tmp_path):
    from foveal.agent.training.key import draw_pairs

    assert foveal_command("train", "key", "--things", 150, "--steps", 150, "--out", tmp_path).returncode == 0
    fresh = draw_pairs(things=60, seed=99)[::12]
    raw, brief = share_matched(lambda values: values, fresh), share_matched(load_network(tmp_path / "key.npz"), fresh)
    assert raw < brief < share_matched(shipped_network("key"), fresh)


def test_the_evidence_weights_can_be_fitted_again(tmp_path):
    assert foveal_command("train", "evidence", "--rounds", 1, "--steps", 50, "--out", tmp_path).returncode == 0
    for name in ("coarse", "medium", "verdict"):
        shapes = [
            [w.shape for w, _ in network.layers]
            for network in (load_network(tmp_path / f"{name}.npz"), shipped_network(name))
        ]
        assert shapes[0] == shapes[1]
