"""The two ways to get someone to follow in AirSim: a staged scene, or the level's own person."""
