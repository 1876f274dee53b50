"""What touches the world: clocks, pictures, cameras, the retina and pan-tilt heads."""
