"""Pictures with known answers, and the command line as a user runs it."""

import math
import subprocess
import sys
import time
from functools import cache

import cv2
import numpy as np

from foveal.core.geometry import paste, similarity, size_wh
from foveal.core.pinhole import Pinhole
from foveal.core.poses import Bearing
from foveal.sim.artwork import any_colour, filled, pattern
from foveal.sim.panorama import view_of
from foveal.sim.room import draw_room

FOVEAL = [sys.executable, "-P", "-m", "foveal"]
ANY_PORT = "tcp://127.0.0.1:0"
FREE_PORTS = ["--publish", ANY_PORT, "--control", ANY_PORT, "--view", "127.0.0.1:0"]


@cache
def panorama(seed=0):
    return draw_room(np.random.default_rng(seed))


def backdrop(pan_deg=0, size=(640, 480), seed=0):
    return view_of(panorama(seed), Pinhole(size), Bearing(pan_deg, -5))


def pose(thing, centre, scale=0.6, rotation_deg=0):
    turn = similarity(scale=scale, angle_rad=-np.radians(rotation_deg), shift=centre)
    return turn @ similarity(shift=(1 - np.array(size_wh(thing))) / 2)


def staged(picture, *placements, seed=0):
    """A copy with sensor noise, and things on it: each placement is the arguments of `pose`."""
    picture = picture.copy()
    for placement in placements:
        paste(picture, placement[0], pose(*placement))
    noise = 2 * np.random.default_rng(seed).standard_normal(picture.shape, np.float32)
    return cv2.add(picture, noise, dtype=cv2.CV_8U)


def tray(things, ground=None, cell_px=110):
    """The things in rows, at any rotation, and their centres."""
    rng, columns = np.random.default_rng(0), math.ceil(math.sqrt(1.5 * len(things)))
    size = columns * cell_px, math.ceil(len(things) / columns) * cell_px
    centres = [cell_px * np.add(divmod(n, columns)[::-1], 0.5) + rng.uniform(-3, 3, 2) for n in range(len(things))]
    placements = (
        (thing, centre, 0.9 * cell_px / math.hypot(*size_wh(thing)), rng.uniform(0, 360))
        for thing, centre in zip(things, centres, strict=True)
    )
    return staged(filled(*size, (120, 120, 120)) if ground is None else cv2.resize(ground, size), *placements), centres


def cover(seed):
    """Flat and printed."""
    rng = np.random.default_rng(seed)
    return cv2.cvtColor(pattern(rng, 180, 256, any_colour(rng), 90), cv2.COLOR_BGR2BGRA)


def volume(number):
    """One cover, with its number in a corner."""
    front = cv2.circle(cover(0)[..., :3].copy(), (140, 220), 26, (255, 255, 255), cv2.FILLED, cv2.LINE_AA)
    (width, height), _ = cv2.getTextSize(str(number), cv2.FONT_HERSHEY_SIMPLEX, 1, 3)
    cv2.putText(front, str(number), (140 - width // 2, 220 + height // 2), cv2.FONT_HERSHEY_SIMPLEX, 1, (0, 0, 0), 3)
    return cv2.cvtColor(front, cv2.COLOR_BGR2BGRA)


def write_video(path, frames, fps=30):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), fps, size_wh(frames[0]))
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path


def labels(found):
    return sorted(recognition.label for recognition in found)


def foveal_command(*arguments, **options):
    return subprocess.run([*FOVEAL, *map(str, arguments)], capture_output=True, text=True, timeout=240, **options)


def start_foveal(command, *arguments, **options):
    """A live command on free ports, and the addresses that it announces: events, commands and the page."""
    words = [*FOVEAL, command, *FREE_PORTS, *map(str, arguments)]
    process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
    addresses = []
    for start in ("Publishing on ", "Taking commands on ", "The page is at ")[: 3 - ("--no-view" in arguments)]:
        line = process.stderr.readline()
        assert line.startswith(start), line
        addresses.append(line.split()[-1])
    return process, *addresses


def eventually(check, seconds=60):
    """What the check gives, once that is true."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


SPOTS = [(120, 130), (500, 340), (310, 120), (130, 350), (510, 130), (320, 350)]


def scenes(things, names, pans_deg):
    """In each scene every thing is somewhere else, at another angle."""
    return [
        staged(
            backdrop(pan),
            *(
                (things[name], SPOTS[(n + 3 * k) % 6], 0.55 + 0.03 * n, 70 * n * (k + 1))
                for k, name in enumerate(names)
            ),
            seed=n,
        )
        for n, pan in enumerate(pans_deg)
    ]


def side_by_side(one, other):
    height = max(len(one), len(other))
    return np.hstack([np.pad(thing, ((height - len(thing), 0), (0, 0), (0, 0))) for thing in (one, other)])


def learn(agent, pictures):
    for picture in pictures:
        agent.learn(picture)
    agent.flush()
    return agent.objects()
