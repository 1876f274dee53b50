"""Emulators that answer as real heads would, and drive a simulated mechanism."""
