"""How exact a pose is: the covers as flat targets, at known poses over real backdrops."""

import math

from common import data, pictures, scratch, table

# isort: split
import cv2
import numpy as np
from streams import backdrops, noisy, placed

import foveal
from foveal.core.geometry import box_corners, paste, similarity, size_wh, transform_points

TAUGHT_PX = 150  # the longer side, so that three times it still fits the picture
TRIALS = 5  # for each cover


def tilted(cover, tilt_deg, rng):
    """About any axis in its plane, and seen from three times its size away."""
    axis, tilt = similarity(angle_rad=rng.uniform(0, 7)), math.radians(tilt_deg)
    lean = np.array([[math.cos(tilt), 0, 0], [0, 1, 0], [math.sin(tilt) / (3 * 1.5 * TAUGHT_PX), 0, 1]])
    return similarity(shift=(320, 240)) @ axis @ lean @ axis.T @ placed(cover, (0, 0), 1.5, rng.uniform(0, 7))


def shown(agent, label, cover, pose, room, rng):
    frame = room.copy()
    paste(frame, cover, pose)
    aligned = (found for found in agent.find(noisy(frame, rng)) if found.rotation_deg is not None)
    return next((found for found in aligned if found.label == label), None)


def rows():
    rng, rooms, covers = np.random.default_rng(0), backdrops(), {}
    with scratch() as folder, foveal.Agent(folder / "memory.db") as agent:
        for name, cover in pictures(data("covers") / "teach").items():
            scale = TAUGHT_PX / max(cover.shape)
            small = cv2.resize(cover, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            agent.teach(name, small)
            covers[name] = cv2.cvtColor(small, cv2.COLOR_BGR2BGRA)
        trials = [
            (name, cover, rooms[rng.integers(len(rooms))]) for name, cover in covers.items() for _ in range(TRIALS)
        ]

        errors = []
        for name, cover, room in trials:
            centre, scale, angle_deg = rng.normal((320, 240), 20), 0.4 * 7.5 ** rng.random(), rng.uniform(-180, 180)
            if found := shown(agent, name, cover, placed(cover, centre, scale, -math.radians(angle_deg)), room, rng):
                turn_deg = abs((found.rotation_deg - angle_deg + 180) % 360 - 180)
                errors.append((math.dist(found.center, centre), turn_deg, 100 * abs(found.scale / scale - 1)))
        median = "{:.2f} px, {:.2f} degrees, {:.2f}%".format(*np.median(errors, axis=0))
        yield "Any rotation, scale 0.4 to 3", f"{len(errors)} of {len(trials)}", median

        for tilt_deg in (20, 40):
            errors = []
            for name, cover, room in trials:
                pose = tilted(cover, tilt_deg, rng)
                if found := shown(agent, name, cover, pose, room, rng):
                    corners = transform_points(pose, box_corners(0, 0, *size_wh(cover)))
                    errors.append(np.linalg.norm(found.corners - corners, axis=1).max())
            yield (
                f"Tilted {tilt_deg} degrees",
                f"{len(errors)} of {len(trials)}",
                f"worst corner {np.median(errors):.2f} px",
            )


def main():
    table(["Flat target", "Found", "Median error"], rows())


if __name__ == "__main__":
    main()
