"""Recognises a thing from a side that no view fits, with pretrained networks."""
