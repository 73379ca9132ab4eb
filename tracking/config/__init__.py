"""The one configuration: its schema, its defaults, and how sources are merged."""
