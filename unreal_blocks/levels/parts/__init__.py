"""What the levels are made from: obstacles, walkers, runners and starts."""
