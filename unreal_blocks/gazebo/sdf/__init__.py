"""A scene and a vehicle as SDF. Only numbers and our own names go into it."""
