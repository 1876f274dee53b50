"""Perception, learning and memory, and the loop that joins them."""
