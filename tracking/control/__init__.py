"""From frames to a command: actions, limits, the safety filter, and the stack that joins them."""
