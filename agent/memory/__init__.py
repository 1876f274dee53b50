"""What the agent knows, and the file that keeps it."""
