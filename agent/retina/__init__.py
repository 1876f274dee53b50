"""What is made of a look: its primal sketch, and the picture behind a log-polar sensor."""
