"""Obstacles with a velocity: people, and things that are seen to move."""
