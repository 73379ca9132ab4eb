"""What the levels are made from: obstacles, routes, runners and starts."""
