"""Learning without labels: parts that move together against the place become objects."""
