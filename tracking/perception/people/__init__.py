"""Finding people in a frame, and tracking them from one frame to the next."""
