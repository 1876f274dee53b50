import os

# As the command line sets them. Tests run side by side, and some fork.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")
# Tests and their child processes do without pretrained networks, unless they ask for the fixture `networks`.
os.environ.setdefault("FOVEAL_TESTED_MODELS", os.environ.get("FOVEAL_MODELS", ""))  # pytest's workers inherit it
os.environ.update(FOVEAL_MODELS="none")

from copy import deepcopy
from hashlib import sha256

import numpy as np
import pytest

import foveal
from foveal.agent.learning.thread import LearnerThread
from foveal.agent.networks.checkpoints import CHECKPOINTS
from foveal.agent.networks.pretrained import graph_file, is_available, networks_health
from foveal.agent.recognition import view_building
from foveal.agent.serving.warm_up import warm_up
from foveal.sim.things import draw_thing
from testbed.staging import start_foveal

# Without the data there is nothing to guard, which is not the same as a skip.
collect_ignore = [] if os.environ.get("FOVEAL_BENCH") else ["test_benchmark_figures.py"]


def pytest_sessionfinish(session):
    if os.environ.get("CI") and session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def compiled():
    """Fills the kernel cache once, so that no child process spends its time-out compiling."""
    warm_up()


@pytest.fixture(scope="session", autouse=True)
def parts_found_once():
    """Hundreds of tests teach the same few cut-outs, and most of that time goes on finding the same parts."""

    def remembering(find):
        found = {}

        def remembered(cutout, unit_from_cutout):
            key = cutout.shape, sha256(cutout.tobytes() + unit_from_cutout.tobytes()).digest()
            if key not in found:
                found[key] = find(cutout, unit_from_cutout)
            return deepcopy(found[key])

        return remembered

    with pytest.MonkeyPatch.context() as patch:
        for name in ("find_parts", "find_grey_parts"):
            patch.setattr(view_building, name, remembering(getattr(view_building, name)))
        yield


@pytest.fixture(scope="session")
def things():
    rng = np.random.default_rng(7)
    return {kind: draw_thing(rng, kind) for kind in ("carton", "can", "mug", "vase", "book")}


@pytest.fixture
def networks(monkeypatch):
    """Switches the pretrained networks on. Name it before any fixture that teaches."""
    monkeypatch.setenv("FOVEAL_MODELS", os.environ["FOVEAL_TESTED_MODELS"])
    if not all(is_available(name) for name in CHECKPOINTS if graph_file(name).exists()):
        pytest.skip(f"The pretrained networks are {networks_health()}")


@pytest.fixture
def memory(tmp_path):
    return tmp_path / "things.db"


@pytest.fixture
def agent(memory):
    with foveal.Agent(memory) as agent:
        yield agent


@pytest.fixture
def taught(agent, things):
    """Knows the carton, the can and the mug."""
    for label in ("carton", "can", "mug"):
        agent.teach(label, things[label])
    return agent


@pytest.fixture(autouse=True)
def own_folders(tmp_path_factory, monkeypatch):
    """No test may meet the settings, calibration or memory of whoever runs it."""
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path_factory.mktemp("home")))


@pytest.fixture(autouse=True)
def any_pace():
    """A stream takes as many looks however busy this computer is. Undo it to let the clock have its say."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LearnerThread, "keeps_time", False)
        yield patch


@pytest.fixture
def start():
    """As `start_foveal`, and kills what is left running."""
    processes = []

    def start(*arguments, **options):
        started = start_foveal(*arguments, **options)
        processes.append(started[0])
        return started

    yield start
    for process in processes:
        process.kill()
        process.communicate()
