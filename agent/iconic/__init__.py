"""The systems of the thesis and the paper as published, built from the agent's own retina, sketch and ranks."""
