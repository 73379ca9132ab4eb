"""The classic levels: people who walk among obstacles. See docs/benchmark.md."""

import numpy as np

from unreal_blocks.levels.parts.fields import Field, scatter
from unreal_blocks.scene import Scene


def draw_field(
    random: np.random.Generator, distance: float, obstacles: int, bystanders: int
) -> Scene:
    scattered = scatter(obstacles, random)
    field = Field(scattered, random)

    drone, target = field.drone_and_target(distance)
    return field.with_bystanders(Scene(drone, (target,), scattered), bystanders, gap=6)
