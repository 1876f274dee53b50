"""Models that turn pixels into bearings and back."""
