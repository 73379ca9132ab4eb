"""Flying test episodes: their scores, result files and clips."""
