"""What a comparison found: its statistics, its tables and its files."""
