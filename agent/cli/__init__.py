"""The `foveal` command. Each command imports what it needs when it runs, so `--help` stays quick."""

import atexit
import gc
import io
import os
import sys
import warnings

from . import interrupts


def main() -> None:
    with interrupts.ending_promptly():
        _set_up_process()
        from .group import commands

        commands(prog_name="foveal")


def _set_up_process() -> None:
    # Perception and the learner each have a thread; pools sized to all cores would only get in their way.
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1")
    os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "1")
    sys.setswitchinterval(0.0005)  # a thread waits this long for the GIL while another is in Python
    atexit.register(gc.freeze)  # the last collection of numba's objects would add a sixth of a second

    # We name each fault ourselves, once.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    warnings.filterwarnings("ignore", module=r"PIL\.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may have letters that the terminal lacks
