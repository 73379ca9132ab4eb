"""What flies: a trained policy or a scripted baseline."""
