"""Worlds for a drone. They move and sense, and know no reward."""
