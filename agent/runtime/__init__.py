"""The live agent: the loop, its commands, the head's controller and recordings."""
