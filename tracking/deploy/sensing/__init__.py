"""The drone's camera, clock and autopilot, converted to dated and placed input."""
