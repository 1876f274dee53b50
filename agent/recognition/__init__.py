"""From features to poses, from poses to detections, and from detections to tracks."""
