"""Republishes Foveal's recognitions in ROS 2 (Humble or later), as vision_msgs/Detection2DArray on /detections.

It does not import Foveal, since ROS brings its own, older Python.
"""

import json
import math

import zmq


def detection_array(record: dict, frame_id: str = "camera") -> dict:
    """The message's fields, as `set_message_fields` takes them."""
    seconds, nanoseconds = divmod(round((record["time"] or 0) * 1e9), 10**9)
    header = {"stamp": {"sec": seconds, "nanosec": nanoseconds}, "frame_id": frame_id}
    return {"header": header, "detections": [detection(found, header) for found in record["objects"]]}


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
    results = [{"hypothesis": {"class_id": found["label"], "score": found["score"]}}]
    track = "" if found["track"] is None else str(found["track"])
    return {"header": header, "results": results, "bbox": box, "id": track}


if __name__ == "__main__":
    import rclpy
    from rosidl_runtime_py import set_message_fields
    from vision_msgs.msg import Detection2DArray

    rclpy.init()
    publisher = rclpy.create_node("foveal").create_publisher(Detection2DArray, "detections", 10)
    socket = zmq.Context().socket(zmq.SUB)
    socket.conflate = True  # a slow reader skips frames instead of falling behind
    socket.connect("tcp://127.0.0.1:5556")
    socket.subscribe("recognitions ")
    while record := json.loads(socket.recv_string().split(" ", 1)[1]):
        set_message_fields(message := Detection2DArray(), detection_array(record))
        publisher.publish(message)
