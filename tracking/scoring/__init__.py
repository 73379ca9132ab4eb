"""From recorded flights to scores, causes of failure and result files."""
