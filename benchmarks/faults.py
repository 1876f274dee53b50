"""Kill -9, failing devices and signals, at length. Arguments pick among kills, troubles and signals."""

import os
import signal
import subprocess
import time
from contextlib import closing
from importlib.util import find_spec

from common import chosen, resident_mb, scratch, table

# isort: split
import numpy as np

import foveal
from foveal.agent.cli.scorecard import Scorecard
from foveal.drivers.pictures import save_picture
from foveal.sim.world import build_world
from testbed.crashes import kill_repeatedly
from testbed.staging import FOVEAL, FREE_PORTS, backdrop, staged
from testbed.troubles import TroubledRun

KILLS, MINUTES, FAULT_PERIOD_S = 200, 30, 6.0


def kills(folder):
    table(
        ["Kills", "Changes acknowledged, and all there", "Kills in mid-write"],
        [(KILLS, *kill_repeatedly(folder, KILLS))],
    )


def troubles(folder):
    def hear(topic, body):
        if topic == "recognitions" and not run.fault and all(found.bearing for found in body.objects):
            card.hear(topic, body)

    with (
        foveal.Agent(folder / "troubled.db", lockstep=True) as agent,
        closing(TroubledRun(agent, build_world(0), 0, FAULT_PERIOD_S, hear)) as run,
    ):

        def rows():
            nonlocal card
            for minutes in range(5, MINUTES + 1, 5):
                card = Scorecard(run, None)  # of these five minutes, so that it does not grow
                run.play(300)
                health = agent.health()
                yield (
                    minutes,
                    run.faults.total(),
                    run.loop.frames,
                    len(agent.objects()),
                    resident_mb(),
                    health["learner"],
                    health["store"],
                )

        card = None
        table(["Minutes", "Faults", "Frames", "Objects", "Resident, MB", "Learner", "Store"], rows())
        print("\nBetween the faults of the last five minutes:", card.summary(agent.objects()))


def seconds_to_end(words, after_s, how, folder, **environment):
    """None if it was done by then. The signal goes to the whole group, as a terminal's does."""
    with subprocess.Popen(
        [*FOVEAL, *words], cwd=folder, env=os.environ | environment, start_new_session=True,
        stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True,
    ) as process:  # fmt: skip
        time.sleep(after_s)
        if process.poll() is not None:
            assert process.returncode in (0, 1), process.stderr.read()
            return None
        os.killpg(process.pid, how)
        sent_s, errors = time.monotonic(), process.communicate(timeout=60)[1]
    assert "Traceback" not in errors and process.returncode in (0, 1, -how), (
        words[0],
        after_s,
        process.returncode,
        errors,
    )
    return time.monotonic() - sent_s


def signals(folder):
    rng, can = np.random.default_rng(0), build_world(0).things["can"]
    save_picture(folder / "can.png", can)
    save_picture(folder / "a.jpg", staged(backdrop(), (can, (300, 200))))
    save_picture(folder / "b.jpg", staged(backdrop(90), (can, (400, 300))))
    subprocess.run([*FOVEAL, "teach", *["can.png"] * 100, "--memory", "m.db"], cwd=folder, stdout=subprocess.DEVNULL)
    words = {"MANY": ["a.jpg", "b.jpg"] * 1000, "PORTS": FREE_PORTS}
    commands = [
        "demo PORTS", "demo --fast PORTS", "run --head sim --sensor logpolar PORTS", "teach MANY", "learn MANY",
        "find MANY", "find MANY --jobs 2", "objects sheet sheet.png", "calibrate camera MANY",
        "calibrate head --head sim", "simulate visca", "watch ipc://vacant", "send status --control ipc://vacant",
        "reproduce", *[f"train {what} --out weights" for what in ("sketch", "key") if find_spec("torch")],
    ]  # fmt: skip

    def rows():
        for is_first_run, moments_s in ((False, (0.08, 5)), (True, (1, 8))):
            ends_s = []
            for command in commands[:7] if is_first_run else commands:
                given = [word for one in command.split() for word in words.get(one, [one])]
                for attempt in range(2 if is_first_run else 8):
                    after_s, how = np.exp(rng.uniform(*np.log(moments_s))), (signal.SIGINT, signal.SIGTERM)[attempt % 2]
                    cache = {"NUMBA_CACHE_DIR": str(folder / f"cache{len(ends_s)}")} if is_first_run else {}
                    ends_s.append(seconds_to_end([*given, "--memory", "m.db"], after_s, how, folder, **cache))
            ends_s = list(filter(None, ends_s))
            yield (
                "While compiling" if is_first_run else "Every command",
                len(ends_s),
                f"{np.median(ends_s):.2f}",
                f"{max(ends_s):.2f}",
            )

    table(["Ctrl-C or SIGTERM", "Signals", "To the end, median s", "Worst"], rows())


if __name__ == "__main__":
    for part in chosen(kills, troubles, signals):
        with scratch() as scratch_folder:
            part(scratch_folder)
