"""Runs the pretrained networks with ONNX Runtime.

A shipped graph holds only the weights that were trained here. For the rest it names places in its makers' file.
"""

import ctypes
import logging
import mmap
import os
import sys
import threading
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from ...core.arrays import Array
from ...core.errors import FovealError
from .checkpoints import CHECKPOINTS, FOLDER_VARIABLE, SWITCHED_OFF, located
from .dense import WEIGHTS_FOLDER

BORROWED_FILE = "borrowed.safetensors"  # what a graph calls its makers' file


class Runner:
    """Takes a graph's inputs in order and gives its outputs. It runs on the caller's thread, and on any number."""

    def __init__(self, graph: Path, checkpoint: Path) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports to its makers; read once, on import
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # no pool, so nothing spins and a fork is safe
        options.enable_mem_pattern = False  # it would keep a plan for every size of picture
        options.log_severity_level = 3
        with checkpoint.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) as weights:
            options.add_external_initializers_from_files_in_memory([BORROWED_FILE], [weights], [len(weights)])
            self._session = onnxruntime.InferenceSession(graph.read_bytes(), options, ["CPUExecutionProvider"])
        self._input_names = [one.name for one in self._session.get_inputs()]

    def __call__(self, *inputs: Array) -> list[Array]:
        return list(self._session.run(None, dict(zip(self._input_names, inputs, strict=True))))


class _Shelf:
    """What has been found and loaded under one choice of folder."""

    def __init__(self) -> None:
        self.files: dict[str, Path | None] = {}
        self.runners: dict[str, Runner] = {}
        self.locks = {name: threading.RLock() for name in CHECKPOINTS}  # one may be fetched while another runs
        self.faults: list[str] = []


_shelves: dict[str, _Shelf] = {}


def graph_file(name: str) -> Path:
    return WEIGHTS_FOLDER / f"{name}.onnx"


def pretrained(name: str) -> Runner | None:
    """Loads on first use. None if the weights are not to be had."""
    shelf = _shelf()
    with shelf.locks[name]:
        if name not in shelf.runners and (checkpoint := _checkpoint_file(name)):
            shelf.runners[name] = Runner(graph_file(name), checkpoint)
            with suppress(AttributeError, OSError):  # glibc would keep the copy of the weights that loading has freed
                ctypes.CDLL("libc.so.6").malloc_trim(0)
        return shelf.runners.get(name)


def is_available(name: str) -> bool:
    """Whether `pretrained` would give the network. The first call may fetch its weights, but none loads them."""
    return _checkpoint_file(name) is not None


def networks_health() -> str:
    """Is "off", says why a network that was needed is missing, or else is "ok". Never waits."""
    if os.environ.get(FOLDER_VARIABLE) == SWITCHED_OFF:
        return "off"
    return f"missing: {faults[0]}" if (faults := _shelf().faults) else "ok"


def _shelf() -> _Shelf:
    choice = os.environ.get(FOLDER_VARIABLE, "")
    return _shelves.get(choice) or _shelves.setdefault(choice, _Shelf())


def _checkpoint_file(name: str) -> Path | None:
    shelf = _shelf()
    with shelf.locks[name]:
        if name not in shelf.files:
            is_wanted = os.environ.get(FOLDER_VARIABLE) != SWITCHED_OFF and graph_file(name).exists()
            shelf.files[name] = _looked_for(name, shelf.faults) if is_wanted else None
        return shelf.files[name]


def _looked_for(name: str, faults: list[str]) -> Path | None:
    if find_spec("onnxruntime"):
        try:
            return located(CHECKPOINTS[name])
        except FovealError as error:
            fault, cure = str(error), "Run `foveal models fetch` to get their weights."
    else:
        fault = "ONNX Runtime is not installed"
        cure = "Run pip install onnxruntime" + (", or use Python 3.14." if sys.version_info >= (3, 15) else ".")
    if not faults:
        logging.getLogger("foveal").warning("Note: working without pretrained networks: %s. %s", fault, cure)
    faults.append(fault)
    return None
