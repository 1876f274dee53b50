"""`find --jobs`: shares the work out over this computer's cores."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from mmap import mmap

import cv2
import numpy as np

from ...core.errors import FovealError
from ...drivers.sources import Shot
from .batch import Finder, Finding, Findings, in_order

_SHOTS_PER_JOB = 3
_BUFFER_BYTES = 100_000_000  # an 8K frame; only the pages that are used take memory

_inherited: tuple[Finder, list[mmap]]  # in a forked worker


def on_cores(finder: Finder, shots: Iterator[Shot], jobs: int) -> Findings:
    """Forked workers share the memory's pages and never wait for the GIL. Where forking is unsafe, threads do it."""
    if jobs == 1:
        yield from map(finder, shots)
        return
    cv2.setNumThreads(1)  # a pool of threads does not survive a fork
    _ = finder.knowledge.recogniser
    yield from map(finder, islice(shots, 1))  # which loads the kernels, once for all
    window = _SHOTS_PER_JOB * jobs
    workers: Executor
    tasks: Iterator[Callable[[], Finding | FovealError]]
    if sys.platform == "linux":
        buffers = [mmap(-1, _BUFFER_BYTES) for _ in range(window)]
        workers = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _begin_worker, (finder, buffers))
        tasks = map(partial(_for_worker, buffers), cycle(range(window)), shots)
    else:
        workers, tasks = ThreadPoolExecutor(jobs, "foveal-find"), (partial(finder, shot) for shot in shots)
    try:
        yield from in_order(workers.submit, tasks, lambda: window)
    except BrokenExecutor:
        raise FovealError("A job was killed, perhaps for want of memory; try fewer --jobs") from None
    finally:
        workers.shutdown(cancel_futures=True)


def _for_worker(buffers: list[mmap], buffer: int, shot: Shot) -> Callable[[], Finding | FovealError]:
    """A video's frame goes through shared memory, since a pipe would take a fifth as long as recognising it."""
    if not isinstance(frame := shot.content, np.ndarray) or frame.nbytes > _BUFFER_BYTES:
        return partial(_find_in_worker, shot)
    np.ndarray(frame.shape, np.uint8, buffers[buffer])[:] = frame
    return partial(_find_in_worker, replace(shot, content=None), buffer, frame.shape)


def _begin_worker(finder: Finder, buffers: list[mmap]) -> None:
    """Signals are for the parent to act on, and the worker never outlives it."""
    global _inherited

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=end_with_parent, daemon=True).start()
    _inherited = finder, buffers


def _find_in_worker(shot: Shot, buffer: int = 0, shape: tuple[int, ...] = ()) -> Finding | FovealError:
    finder, buffers = _inherited
    return finder(replace(shot, content=np.ndarray(shape, np.uint8, buffers[buffer])) if shape else shot)
