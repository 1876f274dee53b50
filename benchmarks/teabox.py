"""Real video: a hand turns a box. Taught from its first box, from boxes a little off it, mirrored; and not at all."""

import json

from common import data, scratch, table

# isort: split
import cv2
import numpy as np

import foveal

NUDGES = ((0, 0, 0, 0), (-2, -2, 4, 4), (2, 1, -3, -2), (1, -1, 1, 1))


def clip(is_mirrored=False):
    video = cv2.VideoCapture(str(data("teabox") / "teabox.avi"))
    frames = [frame for _, frame in (video.read() for _ in range(int(video.get(cv2.CAP_PROP_FRAME_COUNT))))]
    boxes = {int(number): box for number, box in json.loads((data("teabox") / "boxes.json").read_text()).items()}
    if is_mirrored:
        boxes = {number: (frames[0].shape[1] - x - w, y, w, h) for number, (x, y, w, h) in boxes.items()}
    return [cv2.flip(frame, 1) if is_mirrored else frame for frame in frames], boxes


def follow(frames, boxes, nudge):
    """The share of labelled frames with a centre inside the true box, and the objects at the end."""
    with scratch() as folder, foveal.Agent(folder / "memory.db", lockstep=True) as agent:
        if nudge:
            agent.teach("box", frames[min(boxes)], tuple(np.add(boxes[min(boxes)], nudge).astype(int).tolist()))
        seen = [agent.observe(frame) for frame in frames]
        agent.flush()
        hits = [
            any(x <= one.center[0] <= x + w and y <= one.center[1] <= y + h for one in seen[number])
            for number, (x, y, w, h) in boxes.items()
        ]
        return np.mean(hits), agent.objects()


def rows():
    for is_mirrored in (False, True):
        frames, boxes = clip(is_mirrored)
        for nudge in (*NUDGES, None):
            share, objects = follow(frames, boxes, nudge)
            start = "Nothing taught" if nudge is None else f"Box off by {nudge}" if any(nudge) else "The first box"
            yield start + ", mirrored" * is_mirrored, f"{share:.0%}", len(objects), sum(one.views for one in objects)


if __name__ == "__main__":
    table(["Start", "Followed", "Objects", "Views"], rows())
