"""python own_head.py MEMORY CAMERA

Lets Foveal steer your own motors. These only pretend to turn; put your driver's calls in their place.
"""

import sys

import cv2

import foveal


class Motors:
    limits = foveal.Limits(pan_deg=45, tilt_deg=20)

    def __init__(self):
        self._pose = foveal.Bearing(0, 0)

    def move_to(self, target):
        """Starts a move and returns at once. Pan is positive to the left, and tilt upward."""
        print(f"pan {target.pan_deg:.1f}, tilt {target.tilt_deg:.1f}", flush=True)
        self._pose = target

    def pose(self):
        """Where the camera points now. It is asked fifty times a second."""
        return self._pose


if __name__ == "__main__":
    camera = cv2.VideoCapture(int(sys.argv[2]) if sys.argv[2].isdigit() else sys.argv[2])
    with foveal.Agent(sys.argv[1]) as agent:
        foveal.run(agent, camera, Motors(), on_ready=print)
