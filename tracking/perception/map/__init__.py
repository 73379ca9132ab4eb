"""One rolling map of unknown, free and occupied space, with the ground in it."""
