"""A task and its scenes, as a TF-Agents or a Gymnasium environment."""
