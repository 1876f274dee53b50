"""python own_camera.py MEMORY VIDEO

Runs Foveal, with its page and its sockets, on frames from anywhere. Here they come from a file, and are mirrored.
"""

import sys

import cv2

import foveal


class MirroredVideo:
    def __init__(self, name):
        self._video = cv2.VideoCapture(name)

    def read(self):
        """The newest picture, as soon as there is one; None at the end."""
        was_read, picture = self._video.read()
        return cv2.flip(picture, 1) if was_read else None


def tell(topic, event):
    if topic == "world":
        print(event.label, event.event, "at", event.center, flush=True)


if __name__ == "__main__":
    with foveal.Agent(sys.argv[1]) as agent:
        foveal.run(agent, MirroredVideo(sys.argv[2]), on_event=tell, on_ready=print)
