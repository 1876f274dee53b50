"""Real video, no labels: `foveal learn` a clip, then find its things in the labelled frames.

Arguments are clips, each perhaps with a variant, as `can:mirrored`. Without any, every clip as it is.
"""

import os
import subprocess
import sys
from dataclasses import asdict
from fractions import Fraction
from pathlib import Path

from common import data, scratch, table

# isort: split
import av
from real_scores import tally, truth_of, unlabelled

import foveal
from foveal.drivers.videos import read_video
from testbed.staging import FOVEAL, FREE_PORTS

CLIPS = ("bottles", "can", "cup", "mug", "teabox", "stand", "bowl")
VARIANTS = {  # each is encoded anew, but for the last two
    "mirrored": lambda frames: [frame[:, ::-1].copy() for frame in frames],
    "reversed": lambda frames: frames[::-1],
    "halved": lambda frames: frames[::2],
    "recoded": list,
    "live": None,  # through `run`, in real time
    "taught": None,  # after its first box has been taught
}


def written(path, frames, rate):
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", rate=rate, bit_rate=1_500_000)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "bgr24")))
        container.mux(stream.encode())
    return path


def spent_on(*arguments):
    """A command's processor time in seconds, start-up included, and its peak resident memory in MB."""
    with subprocess.Popen([*FOVEAL, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def found_in(agent, video, numbers, *, mirrored=False):
    results = {}
    for number, (frame, _) in enumerate(read_video(video)):
        if str(number) in numbers:
            results[str(number)] = [asdict(one) for one in agent.find(frame[:, ::-1].copy() if mirrored else frame)]
            for one in results[str(number)] if mirrored else ():
                one["box"] = frame.shape[1] - one["box"][0] - one["box"][2], *one["box"][1:]
    return results, number + 1


def watch(name, variant=None):
    video, scenes = data("clips") / name / "video.mp4", truth_of(data("clips") / name)["moved"] or {}
    with scratch() as folder:
        source, memory = video, folder / "memory.db"
        if VARIANTS.get(variant):
            # In a child, since a later one would be charged for the frames that this process had held.
            subprocess.check_call([sys.executable, __file__, "--write", video, variant, source := folder / "video.mp4"])
        command = ("run", *FREE_PORTS, "--camera") if variant == "live" else ("learn",)
        seconds, megabytes = spent_on(*command, source, "--memory", memory)
        with foveal.Agent(memory) as agent:
            results, frames = found_in(agent, video, scenes, mirrored=variant == "mirrored")
            objects = len(agent.objects())
    figures = unlabelled(results, scenes, objects) if scenes else {"surplus": objects}
    return figures | {"ms": 1000 * seconds / frames * (2 if variant == "halved" else 1), "mb": megabytes}


def taught_before_and_after(name):
    """The F1 of a taught box in the frames where it is labelled, before and after the clip has been learned from."""
    video, boxes = data("clips") / name / "video.mp4", truth_of(data("clips") / name)["followed"]
    scenes = {number: [{"label": "it", "box": boxes[number]}] for number in list(boxes)[:: len(boxes) // 30 + 1]}

    def f1():
        results, _ = found_in(agent, video, scenes)
        return tally({key: [one for one in own if one["label"] == "it"] for key, own in results.items()}, scenes)["f1"]

    with scratch() as folder:
        with foveal.Agent(folder / "memory.db") as agent:
            agent.teach("it", next(read_video(video))[0], boxes["0"])
            agent.flush()
            before = f1()
        spent_on("learn", video, "--memory", folder / "memory.db")
        with foveal.Agent(folder / "memory.db") as agent:
            return before, f1()


def row(name, _, variant):
    if variant == "taught":
        return f"`{name}`", variant, "{:.2f}, then {:.2f}".format(*taught_before_and_after(name)), "", "", "", ""
    got = watch(name, variant)
    found = (f"{got['f1']:.2f}", f"{got['things_found']} of {got['things']}") if "f1" in got else ("", "")
    return f"`{name}`", variant, *found, got["surplus"], round(got["ms"]), round(got["mb"])


if __name__ == "__main__":
    if sys.argv[1:2] == ["--write"]:
        video, variant, out = sys.argv[2:]
        frames = VARIANTS[variant]([frame for frame, _ in read_video(Path(video))])
        written(out, frames, Fraction(25, 2 if variant == "halved" else 1))
    else:
        heads = ["Clip", "Variant", "F1", "Things found", "Surplus", "Processor, ms a frame", "Peak memory, MB"]
        table(heads, (row(*spec.partition(":")) for spec in sys.argv[1:] or CLIPS))
