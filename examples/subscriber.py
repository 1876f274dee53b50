import json
import sys

import zmq

socket = zmq.Context().socket(zmq.SUB)
socket.heartbeat_ivl, socket.rcvhwm = 2000, 0  # to notice a machine that has lost power; see docs/messages.md
socket.connect(sys.argv[1] if sys.argv[1:] else "tcp://127.0.0.1:5556")
socket.subscribe("recognitions ")
while record := json.loads(socket.recv_string().split(" ", 1)[1]):
    print(record["frame"], [(found["label"], found["bearing"]) for found in record["objects"]], flush=True)
