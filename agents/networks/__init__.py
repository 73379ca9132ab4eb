"""The networks: encoders of an observation, and the heads on them."""
