"""A simulated room, camera and head behind the drivers' own interfaces."""
