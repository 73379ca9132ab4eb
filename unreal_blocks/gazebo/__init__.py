"""Real Gazebo: a scene as SDF, the processes that step it, and the `World` over them."""
