"""`Agent.observe` on real cut-outs over real backdrops, beside SIFT on the same frames."""

import json
import math
from collections import defaultdict

from common import chosen, data, pictures, scratch, table, timed

# isort: split
import cv2
import numpy as np
from peers import Keypoints

import foveal
from foveal.core.geometry import paste, similarity, size_wh, transform_points
from foveal.drivers.pictures import load_picture

VGA, UHD = (640, 480), (3840, 2160)
CLIPS, FRAMES = 6, 150
ARRIVES, LEAVES = 50, 100  # the frames at which one object comes and another goes
MOTIONS = {"still": "Nothing moves", "things": "Five things move", "view": "The view turns and zooms"}


def placed(cutout, centre, scale, angle_rad):
    return similarity(scale=scale, angle_rad=angle_rad, shift=centre) @ similarity(
        shift=(1 - np.array(size_wh(cutout))) / 2
    )


class Noise:
    """A sensor's, of three grey levels. Each frame gets another stretch of one long draw."""

    def __init__(self, size, seed):
        self._rng, self._shape = np.random.default_rng(seed), (size[1], size[0], 3)
        draw = self._rng.standard_normal(math.prod(self._shape) + 100_000, np.float32)
        self._levels = np.rint(3 * draw).astype(np.int8)

    def on(self, frame):
        levels = self._levels[self._rng.integers(100_000) :][: frame.size]
        return cv2.add(frame, levels.reshape(self._shape), dtype=cv2.CV_8U)


def backdrops():
    truth = json.loads((data("tabletop") / "truth.json").read_text())["scenes"]
    return [load_picture(data("tabletop") / "scenes" / name) for name in sorted(truth) if not truth[name]]


def lessons():
    return {name.removesuffix(".png"): picture for name, picture in pictures(data("tabletop") / "teach").items()}


def other_view(label):
    """Five degrees from the taught one."""
    return load_picture(data("cutouts") / f"{label}_005.png")


def clip(number, size, backdrop, labels, motion):
    """Frames with the true centres. Things that move circle, turn and swell."""
    noise, zoom, middle = Noise(size, number), size[1] / 480, np.array(size) / 2
    room, cutouts = cv2.resize(backdrop, size), [other_view(label) for label in labels]
    for frame_number in range(FRAMES):
        view_from_room, frame, truth = np.eye(3), room.copy(), {}
        if motion == "view":
            swing = similarity(
                scale=1.1 + 0.1 * math.sin(frame_number / 25), angle_rad=frame_number / 300, shift=middle
            )
            view_from_room = swing @ similarity(shift=-middle)
            frame = cv2.warpAffine(room, view_from_room[:2], size, borderMode=cv2.BORDER_REFLECT)
        for k, (label, cutout) in enumerate(zip(labels, cutouts, strict=True)):
            if motion == "still" or ((k != 0 or frame_number >= ARRIVES) and (k != 1 or frame_number < LEAVES)):
                phase = 2 * math.pi * k / 5 + 0.025 * frame_number * (motion == "things")
                centre = middle * (
                    1 + (0.52 if motion == "view" else 0.68) * np.array([math.cos(phase), math.sin(phase)])
                )
                pose = placed(cutout, centre, zoom * (0.95 + 0.2 * math.sin(3 * phase)), (k - 2) * phase)
                paste(frame, cutout, view_from_room @ pose)
                truth[label] = transform_points(view_from_room, centre)
        yield noise.on(frame), truth


def follow(agent, sift, size, motion, clips=CLIPS):
    """Each clip is a new stream, whose first frame is timed apart."""
    ms, delays, right, counted, names = defaultdict(list), [], 0, 0, [one.label for one in agent.objects()]
    for number, backdrop in enumerate(backdrops()[:clips]):
        stream, labels, seen = agent.stream(), names[5 * number : 5 * number + 5], []
        for frame_number, (frame, truth) in enumerate(clip(number, size, backdrop, labels, motion)):
            found, milliseconds = timed(stream.observe, frame)
            ms["later" if frame_number else "first"].append(milliseconds)
            if sift and frame_number % 30 == 15:
                ms["sift"].append(timed(sift.find, frame)[1])
            seen.append(
                {one.label for one in found if math.dist(one.center, truth.get(one.label, (-999, 0))) < size[1] / 12}
            )
            right, counted = right + len(seen[-1]), counted + len(found) + len(truth)
        delays.append(next((n for n, right_ones in enumerate(seen[ARRIVES:]) if labels[0] in right_ones), math.inf))
    return (
        f"{size[0]}x{size[1]}",
        MOTIONS[motion],
        f"{2 * right / counted:.3f}",
        f"{np.mean(ms['later']):.2f}",
        f"{np.percentile(ms['later'], 99):.1f}",
        f"{np.median(ms['first']):.0f}",
        f"{np.mean(ms['sift']):.0f} ({np.mean(ms['sift']) / np.mean(ms['later']):.0f}x)" if sift else "",
        "" if motion == "still" else max(delays),
    )


HEADER = ["Stream", "Scene", "F1", "Mean, ms", "99th percentile", "First frame", "SIFT", "Frames to report, worst"]


def speeds(agent):
    sift = Keypoints("sift")
    for label, picture in lessons().items():
        sift.teach(label, picture)
    sift.find(backdrops()[-1])  # builds its index
    cases = [(sift, VGA, motion) for motion in MOTIONS] + [(None, UHD, motion, 2) for motion in ("still", "things")]
    table(HEADER, (follow(agent, *case) for case in cases))


def small_newcomers(agent, size=UHD, width_px=40):
    """Each cover in turn comes into a still view, and is taken away after half a second."""
    rng, noise, covers, delays = np.random.default_rng(0), Noise(size, 0), pictures(data("covers") / "teach"), []
    for name, cover in covers.items():
        agent.teach(name, cover)
    room, stream = cv2.resize(backdrops()[0], size), agent.stream()
    for name, cover in covers.items():
        frame, centre = room.copy(), rng.uniform((100, 100), np.subtract(size, 100))
        pose = placed(cover, centre, width_px / cover.shape[1], rng.uniform(0, 7))
        paste(frame, cv2.cvtColor(cover, cv2.COLOR_BGR2BGRA), pose)
        for _ in range(15):
            stream.observe(noise.on(room))
        is_seen = (any(one.label == name for one in stream.observe(noise.on(frame))) for _ in range(15))
        delays.append(next((n for n, seen in enumerate(is_seen) if seen), math.inf))
    print(
        f"\nCovers {width_px} pixels wide at {size[0]}x{size[1]}: {np.isfinite(delays).sum()} of {len(covers)} reported"
        f" within 15 frames, half of them after {np.median(delays):.0f}."
    )


def taught_agent(folder, **options):
    agent = foveal.Agent(folder / "memory.db", **options)
    for label, picture in lessons().items():
        agent.teach(label, picture)
    for frame, _ in clip(0, VGA, backdrops()[-1], list(lessons())[:5], "things"):  # loads the kernels
        agent.observe(frame, learn=False)
    return agent


if __name__ == "__main__":
    with scratch() as folder, taught_agent(folder, learn=False) as taught:
        for part in chosen(speeds, small_newcomers):
            part(taught)
