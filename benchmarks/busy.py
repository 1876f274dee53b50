"""How long users wait while real scenes keep the learner's queue full."""

from urllib.request import urlopen

from common import data, pictures, scratch, table, timed

# isort: split
import numpy as np

import foveal
from testbed.staging import eventually, foveal_command, start_foveal, write_video

ROUNDS = 30


def main():
    with scratch() as folder:
        scenes = list(pictures(data("clutter") / "scenes").values())
        video, memory = write_video(folder / "clip.avi", scenes * 20, fps=15), folder / "memory.db"
        foveal_command("teach", data("tabletop") / "teach", "--memory", memory)
        agent, events, control, page = start_foveal("run", "--camera", video, "--memory", memory)
        send = foveal.Client(events, control).send
        eventually(lambda: send("status")["queued_scenes"] >= 48)
        calls = {
            "`teach`": lambda n: send("teach", label=f"new {n}", box=[200, 150, 240, 180]),
            "`rename`": lambda n: send("rename", id=1, label=f"first {n}"),
            "A thumbnail": lambda n: urlopen(f"{page}objects/1.png").read(),
            "`forget`": lambda n: send("forget", id=2 + n),
        }
        times_ms = np.array([[timed(call, n)[1] for call in calls.values()] for n in range(ROUNDS)])
        queued = send("status")["queued_scenes"]
        agent.terminate()
        agent.communicate()
    rows = [("Median", *np.median(times_ms, 0).round().astype(int)), ("Worst", *times_ms.max(0).round().astype(int))]
    table([f"{queued} scenes queued, ms", *calls], rows)


if __name__ == "__main__":
    main()
