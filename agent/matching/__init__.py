"""Recognition: glances invoke parts, parts propose poses, and a fixation decides."""
