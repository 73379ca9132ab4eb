"""Flying an exported policy on a user's own frames."""
