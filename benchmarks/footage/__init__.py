"""Annotated videos, made into what a drone's sensors would give, and trackers to try on them."""
