"""`find` on a Dask cluster, as the paper shared its matching out over MPI. Workers need Foveal, but not the files."""

import hashlib
import logging
import math
import time
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

from ...core.errors import FovealError
from ...drivers.sources import Shot
from ..networks.dense import WEIGHTS_FOLDER, shipped_network
from ..networks.pretrained import graph_file, is_available
from .batch import Finder, Finding, Findings, in_order

_BATCH_SHOTS, _BATCH_BYTES = 8, 8_000_000  # a task costs Dask a few milliseconds
_BATCHES_PER_THREAD = 3
_CONNECT_S, _NO_WORKER_S, _POLL_S = 5, 30, 2


def on_cluster(finder: Finder, shots: Iterable[Shot], address: str) -> Findings:
    if not find_spec("distributed"):
        raise FovealError('--cluster needs Dask: run pip install ".[cluster]" in Foveal\'s folder')
    import distributed

    logging.disable()  # we name each fault ourselves, once
    warnings.filterwarnings("ignore", "Sending large graph")  # scattered instead, it would die with its worker
    try:
        client: Any = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise FovealError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        _check_cluster(client, address)
        try:
            shared, edition = client.submit(_kept, finder, pure=False), own_edition()
            workers = _Workers(client, address)
            for findings in in_order(
                lambda batch: client.submit(_find_all, shared, batch, edition, pure=False),
                _batches(shots),
                workers.most_pending,
                workers.result_of,
            ):
                yield from findings
        except (OSError, CancelledError, distributed.KilledWorker) as error:
            raise FovealError(f"The cluster at {address} has failed: {' '.join(str(error).split())}") from None


class _Workers:
    """Asks the scheduler about them only now and then, and gives up once there have been none for a while."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._threads, self._asked_s, self._seen_s = 0, -math.inf, time.monotonic()

    def most_pending(self) -> int:
        if (now_s := time.monotonic()) - self._asked_s >= _POLL_S:
            self._threads, self._asked_s = sum(self._client.nthreads().values()), now_s
            self._seen_s = now_s if self._threads else self._seen_s
        return _BATCHES_PER_THREAD * max(self._threads, 1)

    def result_of[Result](self, future: Future[Result]) -> Result:
        self._seen_s = time.monotonic()
        while not future.done():
            if self._asked_s - self._seen_s >= _NO_WORKER_S:
                raise FovealError(f"The cluster at {self._address} has had no workers for {_NO_WORKER_S} s")
            with suppress(TimeoutError):
                return future.result(_POLL_S)
            self.most_pending()
        return future.result()


def _check_cluster(client: Any, address: str) -> None:
    """Beforehand, since a worker without Foveal would die of its first task."""
    try:
        client.wait_for_workers(1, timeout=_NO_WORKER_S)
        client.run_on_scheduler(_kept, None)  # only to see that it has Foveal
        client.run(_check, own_edition())
    except TimeoutError:
        raise FovealError(f"The cluster at {address} has no workers") from None
    except Exception as error:  # Dask hands on what it cannot rebuild as a bare Exception
        raise FovealError(
            f"The cluster at {address} cannot run the work ({error}); its scheduler and workers need this Foveal"
        ) from None


class _Batch:
    """Dask would search a list, or a dataclass, for tasks."""

    def __init__(self) -> None:
        self.shots: list[Shot] = []
        self.size_bytes = 0


def _batches(shots: Iterable[Shot]) -> Iterator[_Batch]:
    batch = _Batch()
    for shot in map(Shot.portable, shots):
        batch.shots.append(shot)
        batch.size_bytes += shot.size_bytes
        if len(batch.shots) == _BATCH_SHOTS or batch.size_bytes >= _BATCH_BYTES:
            yield batch
            batch = _Batch()
    if batch.shots:
        yield batch


@cache
def own_edition() -> list[str]:
    return [
        version("foveal"),
        *(shipped_network(path.stem).fingerprint() for path in sorted(WEIGHTS_FOLDER.glob("*.npz"))),
        *(
            hashlib.sha256(graph_file(name).read_bytes()).hexdigest()
            for name in ("cells", "look")
            if is_available(name)
        ),
    ]


def _check(edition: list[str]) -> None:
    if own_edition() != edition:
        raise FovealError("A worker has another version of Foveal, or other weights, and would give other results")


def _kept(finder: Finder) -> Finder:
    return finder


def _find_all(finder: Finder, batch: _Batch, edition: list[str]) -> list[Finding | FovealError]:
    _check(edition)  # it may have joined later
    return [finder(shot) for shot in batch.shots]
