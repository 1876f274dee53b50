"""The retina of the thesis, chapter 3: its geometry, and sampling pictures through it."""
