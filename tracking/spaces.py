"""What a configuration's policy observes, in terms that every framework can take up."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from agents.parts import Observation, map_parts
from tracking.perception.observation import LIMIT, RING, feature_table
from tracking.perception.pixels import WHITE
from tracking.settings import Config


@dataclass(frozen=True)
class Part:
    """One array of one observation."""

    shape: tuple[int, ...]
    dtype: str
    bounds: tuple[float, float]
    meaning: str | list[dict[str, Any]]  # for a vector, of each feature


def observation_space(config: Config) -> Any:
    """A `Part`, or a dict of them."""
    if config.observation == "vector":
        sectors = config.perception.sectors
        return Part((RING + sectors,), "float32", (-LIMIT, LIMIT), feature_table(sectors))
    pixels = config.pixels
    image, stack = (pixels.frames, pixels.size, pixels.size), "the last frames, oldest first"
    depth = f"the nearest depth in a cell, from {WHITE} at 0 m to 0 at {pixels.depth_range:g} m"
    box = "the target's left, top, right and bottom, from -1 to 1 across the view; 0 if hidden"
    return {
        "depth": Part(image, "uint8", (0, WHITE), f"{stack}: {depth}"),
        "people": Part(image, "uint8", (0, 1), f"{stack}: whether a cell shows any person"),
        "box": Part((pixels.frames, 4), "float32", (-1, 1), f"{stack}: {box}"),
    }


def blank_observations(config: Config, count: int) -> Observation:
    space = observation_space(config)
    return map_parts(lambda part: np.zeros((count, *part.shape), part.dtype), space)
