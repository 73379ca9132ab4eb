"""Rewards and endings over a batch of worlds, in NumPy."""
