"""From recorded flights to scores and causes of failure."""
