"""What real sensors make of a world: their limits and their faults."""
