"""Plots, maps and clips."""
