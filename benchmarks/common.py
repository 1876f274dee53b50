"""Imported first by every benchmark: it pins the libraries to one thread and finds the data."""

import os
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

for _name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ[_name] = "1"

sys.path.append(str(Path(__file__).parents[1]))  # for the rigs and scenes that the tests also use


def data(name):
    if "FOVEAL_BENCH" not in os.environ:
        sys.exit("Set FOVEAL_BENCH to the folder of benchmark data; docs/benchmarks.md gives its layout.")
    return Path(os.environ["FOVEAL_BENCH"], name)


def pictures(folder):
    from foveal.drivers.pictures import load_picture

    return {path.name: load_picture(path) for path in sorted(folder.iterdir())}


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def timed(call, *arguments, **options):
    """The result, and the milliseconds that it took."""
    start = time.perf_counter()
    result = call(*arguments, **options)
    return result, 1000 * (time.perf_counter() - start)


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) // 256


def chosen(*parts):
    """Those that the arguments name, or all."""
    return [part for part in parts if part.__name__ in sys.argv[1:] or not sys.argv[1:]]


def record(source, found):
    return {"source": source, "objects": [one if isinstance(one, dict) else asdict(one) for one in found]}


def table(header, rows):
    """As Markdown, for docs/benchmarks.md."""
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
