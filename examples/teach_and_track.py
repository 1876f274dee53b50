"""python teach_and_track.py MEMORY PICTURE VIDEO"""

import sys

import cv2

import foveal

memory, picture, clip = sys.argv[1:]
with foveal.Agent(memory) as agent:
    agent.teach("my thing", picture)
    video = cv2.VideoCapture(clip)
    while (frame := video.read()[1]) is not None:
        for found in agent.observe(frame):
            print(found.label, found.track, found.center)
