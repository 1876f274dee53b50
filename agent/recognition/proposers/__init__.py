"""Sources of poses that are worth aligning."""
