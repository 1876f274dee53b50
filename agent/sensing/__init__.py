"""Seeing through a log-polar sensor, which gives receptive-field values and never a frame."""
