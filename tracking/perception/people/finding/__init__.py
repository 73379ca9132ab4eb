"""The people of one frame: their places and their clothes."""
