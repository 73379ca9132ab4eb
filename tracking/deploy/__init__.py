"""`Follower`: converting outside input, monitors that watch it, and one state machine."""
