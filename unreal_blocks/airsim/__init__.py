"""The backend that flies in a running AirSim. docs/airsim.md gives the reasons for its steps."""
