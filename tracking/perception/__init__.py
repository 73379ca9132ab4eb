"""From frames alone to what a pilot observes."""
