"""Where to look next, and which part of a frame to search."""
