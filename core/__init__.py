"""What every layer shares: arrays, errors, geometry, the lens, the pyramid and the comparison of pictures."""
