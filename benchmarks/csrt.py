"""OpenCV's CSRT tracker on one video, for `real_clips`. It runs in an environment that has opencv-contrib."""

import json
import sys
import time

import cv2

cv2.setNumThreads(1)
video, tracker, boxes, spent_s = cv2.VideoCapture(sys.argv[1]), cv2.TrackerCSRT_create(), [], 0.0
while (read := video.read())[0]:
    if not boxes:
        tracker.init(read[1], json.loads(sys.argv[2]))
    start_s = time.process_time()
    is_there, box = tracker.update(read[1])
    spent_s += time.process_time() - start_s
    boxes.append(box if is_there else None)
print(json.dumps({"boxes": boxes, "ms": 1000 * spent_s / len(boxes)}))
