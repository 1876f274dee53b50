"""python ros2_detections.py [ENDPOINT] [--frame-id NAME] [--source CAMERA]

Republishes Foveal's recognitions in ROS 2 (Humble or later): a vision_msgs/Detection2DArray on /detections, and on /tf
a frame for each thing that has a position. It does not import Foveal, since ROS brings its own, older Python.
"""

import argparse
import contextlib
import json
import math
import re
import sys

import zmq


def detection_array(record: dict, frame_id: str = "camera") -> dict:
    """The message's fields, as `set_message_fields` takes them. `frame_id` is the camera's optical frame."""
    header = header_of(record, frame_id)
    return {"header": header, "detections": [detection(found, header) for found in record["objects"]]}


def tf_message(record: dict, frame_id: str = "camera") -> dict:
    """A frame is named after its object's label. A further copy has its track's number too."""
    transforms, names = [], {frame_id}
    for found in sorted(record["objects"], key=lambda found: found["track"] or 0):
        if found.get("position_m"):
            name = re.sub(r"\W", "_", found["label"])
            names.add(name := f"{name}_{found['track']}" if name in names else name)
            transform = dict(zip(("translation", "rotation"), pose_of(found), strict=True))
            transforms.append({"header": header_of(record, frame_id), "child_frame_id": name, "transform": transform})
    return {"transforms": transforms}


def header_of(record: dict, frame_id: str) -> dict:
    seconds, nanoseconds = divmod(round((record["time"] or 0) * 1e9), 10**9)
    return {"stamp": {"sec": seconds, "nanosec": nanoseconds}, "frame_id": frame_id}


def pose_of(found: dict) -> tuple[dict, dict]:
    """A thing that has no orientation gets the camera's."""
    orientation = found["orientation_xyzw"] or (0.0, 0.0, 0.0, 1.0)
    return dict(zip("xyz", found["position_m"], strict=True)), dict(zip("xyzw", orientation, strict=True))


def detection(found: dict, header: dict) -> dict:
    top_left, top_right, bottom_right, bottom_left = found["corners"]
    box = {
        # theta runs from x towards y, which points down, so it is clockwise on screen.
        "center": {
            "position": {"x": found["center"][0], "y": found["center"][1]},
            "theta": -math.radians(found["rotation_deg"] or 0),  # null with an upright box
        },
        "size_x": (math.dist(top_left, top_right) + math.dist(bottom_left, bottom_right)) / 2,
        "size_y": (math.dist(top_left, bottom_left) + math.dist(top_right, bottom_right)) / 2,
    }
    result = {"hypothesis": {"class_id": found["label"], "score": found["score"]}}
    if found.get("position_m"):
        result["pose"] = {"pose": dict(zip(("position", "orientation"), pose_of(found), strict=True))}
    track = "" if found["track"] is None else str(found["track"])
    return {"header": header, "results": [result], "bbox": box, "id": track}


def main() -> None:
    import rclpy
    from rosidl_runtime_py import set_message_fields
    from tf2_msgs.msg import TFMessage
    from vision_msgs.msg import Detection2DArray

    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("endpoint", nargs="?", default="tcp://127.0.0.1:5556")
    parser.add_argument("--frame-id", default="camera", help="the camera's optical frame")
    parser.add_argument("--source", help="of several cameras, the one to republish")
    options = parser.parse_args(sys.argv[1 : sys.argv.index("--ros-args") if "--ros-args" in sys.argv else None])

    rclpy.init()
    node = rclpy.create_node("foveal")
    detections, frames = (
        node.create_publisher(Detection2DArray, "detections", 10),
        node.create_publisher(TFMessage, "/tf", 100),
    )
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.linger = 0
        socket.conflate = not options.source  # a slow reader skips frames instead of falling behind
        socket.rcvhwm = 0  # ZeroMQ aborts if a heartbeat is missed because its queue is full
        socket.heartbeat_ivl, socket.heartbeat_timeout = 1000, 3000  # a machine that loses power says no goodbye
        socket.connect(options.endpoint)
        socket.subscribe("recognitions ")
        while rclpy.ok():
            record = json.loads(socket.recv_string().split(" ", 1)[1]) if socket.poll(200) else None
            if record and options.source in (None, record["source"]):
                set_message_fields(message := Detection2DArray(), detection_array(record, options.frame_id))
                detections.publish(message)
                if (fields := tf_message(record, options.frame_id))["transforms"]:
                    set_message_fields(message := TFMessage(), fields)
                    frames.publish(message)


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main()
