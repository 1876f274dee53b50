"""The thesis's pieces on a real photo: foveation beside `cv2.warpPolar`, the sketch, and a full comparison."""

import timeit
from itertools import pairwise

from common import data, pictures, table

# isort: split
import cv2
import numpy as np

from foveal.agent.iconic.similarity import compare, instance_at
from foveal.agent.retina.sketch.planes import sketch_planes
from foveal.core.pyramid import Pyramid
from foveal.drivers.retina.foveation import foveate
from foveal.drivers.retina.geometry import Retina

RETINA, GAZE = Retina(), (320.0, 240.0)
OVERSAMPLING = (
    8  # what brings it within 2 grey levels RMS of its limit, the bar that our fast path is held to; 6 does not
)


def warp_polar(picture):
    size, flags = np.array([RETINA.rings, RETINA.sectors]), cv2.WARP_POLAR_LOG | cv2.INTER_LINEAR
    fine = cv2.warpPolar(picture, (OVERSAMPLING * size).tolist(), GAZE, RETINA.diameter_px / 2, flags)
    return cv2.resize(fine, size.tolist(), interpolation=cv2.INTER_AREA)


def milliseconds_on(picture, other):
    pyramid = Pyramid(picture)
    look, stacks = foveate(RETINA, pyramid, GAZE), [instance_at(Pyramid(one), GAZE) for one in (picture, other)]

    def five_looks():
        fresh = Pyramid(picture)
        return [foveate(RETINA, fresh, GAZE) for _ in range(5)]

    jobs = {
        "One look, given the pyramid": lambda: foveate(RETINA, pyramid, GAZE),
        "One anti-aliased `warpPolar`": lambda: warp_polar(picture),
        "The pyramid and five looks": five_looks,
        "Five anti-aliased `warpPolar`": lambda: [warp_polar(picture) for _ in range(5)],
        "All 50 planes of a look": lambda: sketch_planes(RETINA, look),
        "A full comparison: 53 planes, 60 rotations, 9 scales": lambda: compare(*stacks),
    }
    return {name: 100 * np.median(timeit.repeat(job, number=10, repeat=5)) for name, job in jobs.items()}


def main():
    photos = list(pictures(data("tabletop") / "scenes").values())[:21]
    runs = [milliseconds_on(*pair) for pair in pairwise(photos)]
    table(
        ["Median over 20 scenes", "ms"], [(name, f"{np.median([run[name] for run in runs]):.3f}") for name in runs[0]]
    )


if __name__ == "__main__":
    main()
