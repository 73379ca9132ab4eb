"""Frames resampled for a policy: small square images, and a laser scan."""
