"""Keeps hold of detections from frame to frame."""
