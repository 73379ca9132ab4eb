"""What every layer may use: output files, progress, and the user's own code."""
