"""Every command, Python call and network command, on a small input, a usual one, and one ten times that.

The inputs are drawn afresh, so nothing has been tuned to them. Arguments pick among commands, python, network and jobs.
"""

import os
import shutil
import subprocess
import sys
from itertools import count, cycle, islice
from urllib.request import Request, urlopen

from common import chosen, scratch, table, timed

# isort: split
import cv2
import numpy as np

import foveal
from foveal.drivers.pictures import save_picture
from foveal.sim.things import draw_thing
from testbed.chessboards import chessboard_photos
from testbed.staging import FOVEAL, FREE_PORTS, backdrop, staged, start_foveal, write_video

SIZES = ("Small", "Usual", "Ten times")
OBJECTS, PICTURES, SCENES = (2, 20, 200), (1, 10, 100), (2, 6, 60)
FRAME_SIZES, PHOTO_SIZES = ((160, 120), (640, 480), (2048, 1536)), ((640, 480), (4000, 3000), (12640, 9480))
KINDS = ("carton", "can", "mug", "jar", "book", "vase")
# A small process of its own starts each command, since a child's peak memory begins at its parent's.
TIMER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)
"""


class Inputs:
    def __init__(self, folder):
        self.folder, self._names, rng = folder, count(), np.random.default_rng(2027)
        self.things = [draw_thing(rng, kind) for kind in islice(cycle(KINDS), OBJECTS[-1])]
        spots = [(110 + 210 * x, 130 + 220 * y) for x in range(3) for y in range(2)]
        self.scenes = [
            staged(
                backdrop(rng.uniform(-180, 180), seed=11 + n % 3),
                *(
                    (self.things[thing], spot + rng.uniform(-15, 15, 2), rng.uniform(0.5, 0.7), rng.uniform(-180, 180))
                    for thing, spot in zip(rng.permutation(12)[:3], rng.permutation(spots), strict=False)
                ),
                seed=n,
            )
            for n in range(SCENES[-1])
        ]
        self.lessons = [self.pictures(self.things, objects, ".png") for objects in OBJECTS]
        self.memories = [self.new(".db") for _ in OBJECTS]
        for lessons, memory in zip(self.lessons, self.memories, strict=True):
            subprocess.run([*FOVEAL, "teach", lessons, "--memory", memory], stdout=subprocess.DEVNULL)

    def new(self, suffix=""):
        return self.folder / f"{next(self._names)}{suffix}"

    def copy(self, size):
        return shutil.copy(self.memories[size], self.new(".db"))

    def pictures(self, pictures, number, suffix=".jpg"):
        (folder := self.new()).mkdir()
        for index, picture in enumerate(islice(cycle(pictures), number)):
            save_picture(folder / f"thing{index}{suffix}", picture)
        return folder

    def photo(self, size):
        return self.pictures([cv2.resize(self.scenes[0], PHOTO_SIZES[size])], 1) / "thing0.jpg"

    def video(self, frames):
        return write_video(self.new(".avi"), [self.scenes[n // 30] for n in range(frames)])


def process(*arguments):
    """Seconds and peak megabytes."""
    done = subprocess.run([sys.executable, "-c", TIMER, *FOVEAL, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return tuple(map(float, done.stdout.split()))


def commands(inputs):
    def usual(*arguments):
        return *arguments, "--memory", inputs.memories[1]

    def fresh(*arguments):
        return *arguments, "--memory", inputs.new(".db")

    def editing(*arguments):
        return lambda n: (*arguments, "--memory", inputs.copy(n))

    scene, seconds = inputs.photo(0), (0.1, 2, 20)
    objects, pictures, megapixels = "2, 20, 200 objects", "1, 10, 100 pictures", "0.3, 12, 120 megapixels"
    jobs = {
        ("teach", "2, 20, 200 pictures"): lambda n: fresh("teach", inputs.lessons[n]),
        ("teach", megapixels): lambda n: fresh("teach", inputs.photo(n)),
        ("learn", "2, 6, 60 scenes"): lambda n: fresh("learn", inputs.pictures(inputs.scenes, SCENES[n])),
        ("learn", "6, 60, 600 frames"): lambda n: fresh("learn", inputs.video(6 * 10**n)),
        ("learn", f"6 scenes; {objects}"): editing("learn", inputs.pictures(inputs.scenes, SCENES[1])),
        ("find", pictures): lambda n: usual("find", inputs.pictures(inputs.scenes, PICTURES[n])),
        ("find", "1, 10, 100 frames"): lambda n: usual("find", inputs.video(PICTURES[n])),
        ("find", megapixels): lambda n: usual("find", inputs.photo(n)),
        ("find", objects): editing("find", scene),
        ("find --draw", megapixels): lambda n: usual("find", inputs.photo(n), "--draw", inputs.new()),
        ("find --sensor logpolar", "3, 30, 300 looks"): lambda n: usual(
            "find", scene, "--sensor", "logpolar", "--looks", 3 * 10**n
        ),
        ("objects list", objects): editing("objects", "list"),
        ("objects rename", objects): editing("objects", "rename", 1, "first"),
        ("objects merge", objects): editing("objects", "merge", 1, 2),
        ("objects forget", objects): editing("objects", "forget", 1),
        ("objects export", objects): lambda n: editing("objects", "export", inputs.new(".db"))(n),
        ("objects import", objects): lambda n: fresh("objects", "import", inputs.memories[n]),
        ("objects sheet", objects): editing("objects", "sheet", inputs.new(".jpg")),
        ("calibrate camera", "9, 15, 150 pictures"): lambda n: (
            "calibrate",
            "camera",
            chessboard_photos(inputs.new(), 0.5, (9, 15, 150)[n]),
            "--out",
            inputs.new(".yaml"),
        ),
        ("run, start to end", objects): editing("run", "--camera", scene, *FREE_PORTS),
        ("demo --fast", "0.1, 2, 20 s"): lambda n: ("demo", "--fast", "--seconds", seconds[n], *FREE_PORTS),
    }
    rows = (
        (f"`{name}`", sizes, *("{:.2f} s, {:.0f} MB".format(*process(*job(n))) for n in range(3)))
        for (name, sizes), job in jobs.items()
    )
    table(["Command", "Inputs", *SIZES], rows)
    os.environ["XDG_DATA_HOME"] = str(inputs.new())  # where the head's calibration goes
    fixed = {
        "--help": [], "schema": [], "keys": [inputs.new()], "watch --seconds 0.1": [f"ipc://{inputs.new()}"],
        "calibrate head --head sim --fast": [], "reproduce": [],
    }  # fmt: skip
    print("\n" + ", ".join(f"`{name}` {process(*name.split(), *more)[0]:.2f} s" for name, more in fixed.items()))


def median_ms(call, repeats=7):
    return f"{np.median([timed(call, n)[1] for n in range(repeats)]):.1f}"


def by_size(header, columns):
    table([header, *SIZES], ((name, *(column[name] for column in columns)) for name in columns[0]))


def python(inputs):
    by_size("Python, ms", [python_at(inputs, size) for size in range(3)])


def python_at(inputs, size):
    frames = [cv2.resize(staged(inputs.scenes[0], seed=n), FRAME_SIZES[size]) for n in range(30)]
    path, things = inputs.copy(size), inputs.things
    with foveal.Agent(inputs.copy(1)) as usual, foveal.Agent(path) as agent:
        scene, sensor = inputs.scenes[0], foveal.LogPolarSensor(frames[0])
        calls = {
            "`find`, by frame size": lambda n: usual.find(frames[n]),
            "`observe`, by frame size": lambda n: usual.observe(frames[n], learn=False),
            "`explore`, by frame size": lambda n: usual.explore(sensor, FRAME_SIZES[size]),
            "`observe_through`, by frame size": lambda n: usual.observe_through(sensor, FRAME_SIZES[size], False),
            "`Agent`, and closing": lambda n: foveal.Agent(path).close(),
            "`find`": lambda n: agent.find(scene),
            "`observe`": lambda n: agent.observe(scene, learn=False),
            "`objects`": lambda n: agent.objects(),
            "`pictures_of`": lambda n: agent.pictures_of(1),
            "`teach`": lambda n: agent.teach(f"new {n}", things[n]),
            "`teach`, then `find`": lambda n: (agent.teach(f"newer {n}", things[n]), agent.find(scene)),
            "`rename`, then `find`": lambda n: (agent.rename(1, f"first {n}"), agent.find(scene)),
            "`copy_from`": lambda n: agent.copy_from(usual, 2 + n),
            "`merge`": lambda n: agent.merge(f"newer {n}", f"new {n}"),
            "`forget`": lambda n: agent.forget(f"new {n}"),
        }
        return {name: median_ms(call, 30 if "observe" in name else 7) for name, call in calls.items()}


def network(inputs):
    by_size("Network, ms", [network_at(inputs, size) for size in range(3)])


def network_at(inputs, size):
    agent, events, control, page = start_foveal("run", "--head", "sim", "--no-learn", "--memory", inputs.copy(size))
    send, ids = foveal.Client(events, control).send, {}
    send("look_at", pan_deg=0, tilt_deg=-5)

    def teach(n):
        ids[n] = send("teach", label=f"new {n}", box=[160 + n, 120, 320, 240])["object"]["id"]

    def on_the_page(path, body=None):
        return lambda n: urlopen(Request(page + path, body, {"Content-Type": "application/json"})).read()

    calls = {
        "`status`": lambda n: send("status"),
        "`objects`": lambda n: send("objects"),
        "`teach`": teach,
        "`rename`": lambda n: send("rename", id=1, label=f"first {n}"),
        "`merge`": lambda n: send("merge", id=ids[n], into=ids[n + 3]),
        "`forget`": lambda n: send("forget", id=ids[n + 3]),
        "`look_at`": lambda n: send("look_at", pan_deg=n, tilt_deg=0),
        "`search`": lambda n: send("search", label="first 6"),
        "`follow`": lambda n: send("follow", label="first 6"),
        "`explore`": lambda n: send("explore"),
        "`stop`": lambda n: send("stop"),
        "The page: a frame": on_the_page("live"),
        "The page: its panels": on_the_page("panels"),
        "The page: a thumbnail": on_the_page("objects/1.png"),
        "`foveal send status`, whole process": lambda n: subprocess.check_output(
            [*FOVEAL, "send", "status", "--control", control]
        ),
    }
    times = {name: median_ms(call, 3 if name in ("`merge`", "`forget`") else 7) for name, call in calls.items()}
    agent.terminate()
    agent.communicate()
    return times


def jobs(inputs):
    from distributed import LocalCluster

    def three_ways(*find):
        """An idle cluster takes a good part of a core, so it is up only for its own turn."""
        runs = [timed(subprocess.check_output, [*find, *flags]) for flags in ([], ["--jobs", "2"])]
        with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
            return [*runs, timed(subprocess.check_output, [*find, "--cluster", cluster.scheduler_address])]

    rows = []
    for name, source in {
        "100 pictures": inputs.pictures(inputs.scenes, 100),
        "100 frames": inputs.video(100),
    }.items():
        find = *FOVEAL, "find", source, "--json", "--memory", inputs.memories[1]
        outputs, times_ms = zip(*three_ways(*find), strict=True)
        alone_s, *shared_s = np.divide(times_ms, 1000)
        cells = (f"{own_s:.1f} s, {alone_s / own_s:.2f}x" for own_s in shared_s)
        rows.append((name, f"{alone_s:.1f} s", *cells, "yes" if len(set(outputs)) == 1 else "NO"))
    table(["`find`", "One job", "`--jobs 2`", "`--cluster`, two local workers", "Same output"], rows)


if __name__ == "__main__":
    with scratch() as scratch_folder:
        drawn = Inputs(scratch_folder)
        for part in chosen(commands, python, network, jobs):
            part(drawn)
