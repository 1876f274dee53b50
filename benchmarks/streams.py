"""`Agent.observe`, not learning, on five real cut-outs that move over a real backdrop, beside SIFT on every frame."""

import json
import math

from common import data, pictures, scratch, table, timed

# isort: split
import cv2
import numpy as np
from peers import Keypoints

import foveal
from foveal.core.geometry import paste, similarity, size_wh

CLIPS, FRAMES = 8, 90
ARRIVES, LEAVES = 30, 60  # the frames at which one object comes and another goes


def placed(cutout, centre, scale, angle_rad):
    return similarity(scale=scale, angle_rad=angle_rad, shift=centre) @ similarity(
        shift=(1 - np.array(size_wh(cutout))) / 2
    )


def noisy(frame, rng):
    return cv2.add(frame, 3 * rng.standard_normal(frame.shape, np.float32), dtype=cv2.CV_8U)


def backdrops():
    truth = json.loads((data("tabletop") / "truth.json").read_text())["scenes"]
    return [picture for name, picture in pictures(data("tabletop") / "scenes").items() if not truth[name]]


def clip(number, size, backdrop, lessons):
    """Frames with the true centres. The objects circle, turn and swell, in a view 5 degrees from the taught one."""
    rng = np.random.default_rng(number)
    labels, zoom, room = list(lessons)[5 * number : 5 * number + 5], size[1] / 480, cv2.resize(backdrop, size)
    other_views = pictures(data("cutouts"))
    for frame_number in range(FRAMES):
        frame, truth = room.copy(), {}
        for k, label in enumerate(labels):
            if (k != 0 or frame_number >= ARRIVES) and (k != 1 or frame_number < LEAVES):
                phase = 2 * math.pi * k / 5 + 0.025 * frame_number
                truth[label] = np.array(size) * (0.5 + 0.34 * np.array([math.cos(phase), math.sin(phase)]))
                cutout, scale = other_views[f"{label}_005.png"], zoom * (0.95 + 0.2 * math.sin(3 * phase))
                paste(frame, cutout, placed(cutout, truth[label], scale, (k - 2) * phase))
        yield noisy(frame, rng), truth


def follow(agent, sift, size, lessons):
    times, sift_times, delays, lingerings, right, reported, present = [], [], [], [], 0, 0, 0
    for number, backdrop in enumerate(backdrops()[:CLIPS]):
        seen = []
        for frame_number, (frame, truth) in enumerate(clip(number, size, backdrop, lessons)):
            found, milliseconds = timed(agent.observe, frame)
            times.append(milliseconds)
            if sift and frame_number % 6 == 0:
                sift_times.append(timed(sift.find, frame)[1])
            seen.append({one.label for one in found})
            right += len(
                {one.label for one in found if math.dist(one.center, truth.get(one.label, (-999, 0))) < size[1] / 12}
            )
            reported, present = reported + len(found), present + len(truth)
        comer, leaver = list(lessons)[5 * number : 5 * number + 2]
        delays.append(next((n for n, labels in enumerate(seen[ARRIVES:]) if comer in labels), math.inf))
        lingerings.append(sum(leaver in labels for labels in seen[LEAVES:]))
    return (
        f"{size[0]}x{size[1]}",
        f"{2 * right / (reported + present):.3f}",
        *(f"{ms:.1f}" for ms in (np.mean(times), np.percentile(times, 99))),
        f"{np.mean(sift_times):.1f}" if sift else "",
        max(delays),
        max(lingerings),
    )


def small_covers_found(agent):
    """How many of the covers are reported within a second when 80 pixels wide in a 1920x1080 stream."""
    rng, rooms, found = np.random.default_rng(0), backdrops(), 0
    covers = pictures(data("covers") / "teach")
    for name, cover in covers.items():
        agent.teach(name, cover)
    for number, (name, cover) in enumerate(covers.items()):
        frame = cv2.resize(rooms[number % len(rooms)], (1920, 1080))
        pose = placed(cover, rng.uniform((100, 100), (1820, 980)), 80 / cover.shape[1], rng.uniform(0, 7))
        paste(frame, cv2.cvtColor(cover, cv2.COLOR_BGR2BGRA), pose)
        found += any(one.label == name for _ in range(30) for one in agent.observe(noisy(frame, rng)))
    print(f"\nCovers 80 pixels wide at 1920x1080: {found} of {len(covers)} found.")


def main():
    lessons = {name.removesuffix(".png"): picture for name, picture in pictures(data("tabletop") / "teach").items()}
    with scratch() as folder, foveal.Agent(folder / "memory.db", learn=False) as agent:
        sift = Keypoints("sift")
        for label, picture in lessons.items():
            agent.teach(label, picture)
            sift.teach(label, picture)
        for finder in (agent.observe, sift.find):  # builds the indexes
            finder(backdrops()[-1])
        table(
            ["Stream", "F1", "Mean, ms", "99th percentile", "SIFT, ms", "Frames to report, worst", "To drop, worst"],
            [follow(agent, sift, (640, 480), lessons), follow(agent, None, (1920, 1080), lessons)],
        )
        small_covers_found(agent)


if __name__ == "__main__":
    main()
