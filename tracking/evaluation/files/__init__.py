"""An evaluation on disk: its folder, the names of its files, and its recordings."""
