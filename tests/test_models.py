"""Fetching, checking and doing without pretrained weights, against a hub on this computer; and exporting a graph."""

import hashlib
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

import foveal
from foveal import FovealError
from foveal.agent.networks import checkpoints, pretrained
from foveal.agent.networks.checkpoints import CHECKPOINTS
from foveal.agent.networks.pretrained import is_available, networks_health
from foveal.drivers.pictures import save_picture
from testbed.staging import backdrop, foveal_command, staged

CONTENT = bytes(range(256)) * 3000


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.server.fault == "silent":
            self.server.is_over.wait(10)
        elif self.server.fault == "refuses":
            self.send_error(404)
        else:
            self.send_response(200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write({"cut": CONTENT[:1000], "other": CONTENT[::-1]}.get(self.server.fault, CONTENT))

    def log_message(self, *_):
        pass


def restart():
    pretrained._shelves.clear()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Serves small stand-ins for the checkpoints, to a user who has fetched nothing yet."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.asked, server.fault, server.is_over, server.cache = [], None, threading.Event(), tmp_path / "cache"
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    for name, checkpoint in CHECKPOINTS.items():
        stand_in = replace(checkpoint, sha256=hashlib.sha256(CONTENT).hexdigest(), size_bytes=len(CONTENT))
        monkeypatch.setitem(CHECKPOINTS, name, stand_in)
    monkeypatch.setattr(pretrained, "_shelves", {})
    monkeypatch.setattr(checkpoints, "_cache_folder", lambda: server.cache)
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("HF_HUB_DOWNLOAD_TIMEOUT", "10")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("FOVEAL_MODELS", "")
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    yield server
    server.is_over.set()
    server.shutdown()
    server.server_close()


def test_all_the_weights_together_are_under_300_mb():
    assert sum(checkpoint.size_bytes for checkpoint in CHECKPOINTS.values()) < 300e6


def test_only_what_is_needed_is_fetched_and_only_once_however_many_ask(hub):
    segmenter = CHECKPOINTS["segmenter"]
    with ThreadPoolExecutor(4) as others:  # they share only the lock file, as processes do
        assert {path.read_bytes() for path in others.map(checkpoints.located, [segmenter] * 4)} == {CONTENT}
    assert is_available("segmenter") and networks_health() == "ok"
    assert hub.asked == [f"/{segmenter.repository}/resolve/{segmenter.revision}/model.safetensors"]


def test_a_damaged_file_is_fetched_again(hub):
    checkpoints.located(CHECKPOINTS["segmenter"]).write_bytes(CONTENT[:-1] + b"?")
    assert checkpoints.located(CHECKPOINTS["segmenter"]).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("fault", "cause"), [("refuses", "404"), ("silent", "timed out"), ("cut", "cut short"), ("other", "another file")]
)
def test_a_failure_is_told_once_and_not_waited_for_again_until_the_user_asks(hub, caplog, monkeypatch, fault, cause):
    hub.fault = fault
    if fault == "silent":
        monkeypatch.setenv("HF_HUB_DOWNLOAD_TIMEOUT", "0.2")
    for start in (1, 2):
        assert [pretrained.pretrained(name) for name in [*CHECKPOINTS, "segmenter"]] == [None] * 5
        assert networks_health().startswith("missing") and cause in networks_health()
        assert (len(caplog.messages), len(hub.asked)) == (start, 1)
        restart()
    assert not [*hub.cache.glob("*.safetensors*"), *hub.cache.glob(".*.part")]
    with pytest.raises(FovealError, match=cause):
        foveal.fetch_models()
    hub.fault = None
    monkeypatch.setenv("HF_HUB_DOWNLOAD_TIMEOUT", "10")
    assert len(foveal.fetch_models()) == 4 and is_available("segmenter")


def test_a_failure_is_forgotten_after_a_day(hub):
    hub.fault = "refuses"
    assert not is_available("segmenter")
    hub.fault = None
    restart()
    os.utime(hub.cache / ".last-failure", (0, time.time() - 25 * 3600))
    assert is_available("segmenter")


def test_a_cache_that_cannot_be_written_to_costs_no_download(hub, tmp_path):
    (tmp_path / "home").touch()
    hub.cache = tmp_path / "home" / "models"
    assert not is_available("segmenter") and "cannot be written to" in networks_health() and not hub.asked


def test_a_chosen_folder_is_only_read(hub, tmp_path):
    *_, segmenter = foveal.fetch_models(tmp_path / "stick")
    foveal.use_models(tmp_path / "stick")
    assert is_available("segmenter")
    segmenter.write_bytes(b"scratched")
    restart()
    assert not is_available("segmenter") and "damaged" in networks_health()
    assert len(hub.asked) == 4 and segmenter.read_bytes() == b"scratched" and not hub.cache.exists()
    with pytest.raises(FovealError, match="no such folder"):
        foveal.use_models(tmp_path / "stock")


def test_switched_off_they_are_not_missed(hub, agent, caplog):
    foveal.use_models("none")
    assert not is_available("segmenter") and agent.health()["networks"] == "off"
    assert not hub.asked and not caplog.messages


def test_without_weights_the_command_says_so_once_and_teaches_all_the_same(tmp_path, memory, things):
    (tmp_path / "empty").mkdir()
    for name in ("can", "mug"):
        save_picture(tmp_path / f"{name}.png", staged(backdrop(80), (things[name], (320, 240), 0.6)))
    words = "teach can.png mug.png --box 220,140,200,200 --models empty --memory"
    done = foveal_command(*words.split(), memory, cwd=tmp_path)
    assert done.returncode == 0 and len(done.stdout.splitlines()) == 2
    assert done.stderr.count("without pretrained networks") == 1 and "foveal models fetch" in done.stderr


def test_a_graph_ships_its_own_weights_and_borrows_the_rest(networks, tmp_path):
    torch = pytest.importorskip("torch")
    from foveal.agent.training.export import borrowed_weights, export_graph

    weights = borrowed_weights("cells")
    module = torch.nn.Sequential(
        torch.nn.Conv2d(96, 576, 1, bias=False), torch.nn.BatchNorm2d(576), torch.nn.ReLU(), torch.nn.Conv2d(576, 8, 1)
    )
    module[0].load_state_dict({"weight": weights["blocks.5.0.conv.weight"]})
    module[1].load_state_dict({key: weights[f"blocks.5.0.bn1.{key}"] for key in module[1].state_dict()})
    export_graph("cells", module, [torch.randn(2, 96, 4, 5)], path := tmp_path / "cells.onnx", [(0, 2, 3)])
    assert 2 * 576 * 8 < path.stat().st_size < 3 * 576 * 8
    maps = torch.randn(1, 96, 7, 3)
    (got,) = pretrained.Runner(path, checkpoints.located(CHECKPOINTS["cells"]))(maps.numpy())
    assert np.allclose(got, module(maps).detach().numpy(), atol=0.02)
