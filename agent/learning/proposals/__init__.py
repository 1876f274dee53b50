"""Sources of new objects."""
