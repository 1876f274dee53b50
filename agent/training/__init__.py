"""Rebuilds the shipped weights from drawn scenes. Needs the train extra."""
