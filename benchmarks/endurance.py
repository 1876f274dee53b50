"""A long run in a real panorama: whether time, memory and file size stay flat, and what learning costs perception.

An argument gives the number of frames.
"""

import sys
import threading
import time
from itertools import islice
from unittest.mock import patch

from common import resident_mb, scratch, table

# isort: split
import numpy as np
from rooms import room_options

from foveal.agent.cli.session import Options, open_session
from foveal.agent.cli.settings import Settings
from foveal.agent.cli.terminal import Skipped
from foveal.agent.learning.learner import Learner
from foveal.agent.stream import Stream
from testbed.staging import ANY_PORT


def session_in(folder, *, fast, no_learn=False):
    (folder / "cutouts").mkdir()
    _, panorama, _, cutouts, *_ = room_options(0, folder / "cutouts")
    settings = Settings().overridden(source="sim", port="sim", publish=ANY_PORT, control=ANY_PORT)
    options = Options(
        memory=folder / "memory.db", no_learn=no_learn, no_view=True, fast=fast, panorama=panorama, cutouts=cutouts
    )
    return open_session(settings, options, Skipped())


def recording(owner, method, note):
    """Patches a method so that `note` hears of its object and of the milliseconds that each call took."""
    original = getattr(owner, method)

    def timed(self, *arguments, **options):
        start = time.perf_counter()
        result = original(self, *arguments, **options)
        note(self, 1000 * (time.perf_counter() - start))
        return result

    return patch.object(owner, method, timed)


def long_run(frames):
    scene_ms, learn = {}, Learner.learn

    def timed_steps(learner, *scene):
        spent_s, start = 0.0, time.perf_counter()
        for _ in learn(learner, *scene):
            spent_s += time.perf_counter() - start
            yield
            start = time.perf_counter()
        scene_ms.setdefault(learner.scenes_learned, 1000 * (spent_s + time.perf_counter() - start))

    with (
        scratch() as folder,
        session_in(folder, fast=True) as session,
        patch.object(Learner, "learn", timed_steps),
    ):
        loop, marks = session.loop, {1800, *range(frames, 0, -frames // 5)}
        for frame in islice(session.loop.rig.camera.frames(), frames):
            loop.step(frame)
            if loop.frames not in marks:
                continue
            recent = np.mean(list(scene_ms.values())[-30:])
            kilobytes = (folder / "memory.db").stat().st_size >> 10
            yield loop.frames, len(scene_ms), round(recent), len(session.loop.agent.objects()), resident_mb(), kilobytes


def frame_ms(*, no_learn):
    """In real time, with four of the eight things taught, so that there is something to perceive either way."""
    times = []
    with scratch() as folder, session_in(folder, fast=False, no_learn=no_learn) as session:
        for file in sorted((folder / "cutouts").iterdir())[:4]:
            session.loop.agent.teach(file.stem, file)
        with recording(Stream, "step", lambda _, ms: times.append(ms)):
            session.loop.run(threading.Event(), 40)
    return "`--no-learn`" if no_learn else "Learning", *np.percentile(times, (50, 99)).round(1)


def main(frames="50000"):
    sys.setswitchinterval(0.0005)  # as the command line sets it
    if int(frames):  # first, or what the other runs leave behind would count as its memory
        table(["Frames", "Scenes", "Last 30, ms each", "Objects", "Resident, MB", "File, kB"], long_run(int(frames)))
    table(["Perception", "Median, ms", "99th percentile"], [frame_ms(no_learn=True), frame_ms(no_learn=False)])


if __name__ == "__main__":
    main(*sys.argv[1:])
