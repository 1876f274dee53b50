"""Places and their backgrounds, and where things are and were."""
