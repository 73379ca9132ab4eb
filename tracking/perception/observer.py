"""What a configuration's policy observes, in terms that every framework can take up."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from agents.parts import Observation, map_parts
from tracking.config.schema import Config
from tracking.perception.observation import (
    HIDDEN_FOR,
    LIMIT,
    RING,
    SEEN,
    TARGET_VELOCITY,
    feature_table,
)
from tracking.perception.people import bystanders
from tracking.perception.pixels import GOAL_FAR, GOAL_HIGH, WHITE
from tracking.perception.scan import BEAMS, HEIGHT_FEATURES


@dataclass(frozen=True)
class Part:
    """One array of one observation."""

    shape: tuple[int, ...]
    dtype: str
    bounds: tuple[float, float]
    meaning: str | list[dict[str, Any]]  # for a vector, of each feature


def observation_space(config: Config) -> Any:
    """A `Part`, or a dict of them."""
    return _vector(config) if config.observation == "vector" else _pixels(config)


def _vector(config: Config) -> Part:
    features = feature_table(config.perception.sectors)
    if config.task != "follow":
        for feature in features:
            unused = feature["start"] in (SEEN, HIDDEN_FOR, TARGET_VELOCITY)
            feature["meaning"] = (
                "always 0" if unused else feature["meaning"].replace("target", "goal")
            )
    if config.task == "reach":
        start, closeness = RING + config.perception.sectors, features[-1]["unit"]
        beams = f"{BEAMS} beams from left to right: above, level and below"
        features += [
            {"start": start, "size": 1, "meaning": "height of the goal above it", "unit": "1 m"},
            {"start": start + 1, "size": 1, "meaning": "rate of climb", "unit": "1 m/s"},
            {"start": start + 2, "size": HEIGHT_FEATURES - 2, "meaning": beams, "unit": closeness},
        ]
    if config.task != "follow":
        start, size = sum(it["size"] for it in features), bystanders.TOLD * bystanders.FEATURES
        people = "the two nearest people: closeness, position and velocity (forward, right)"
        features.append({"start": start, "size": size, "meaning": people, "unit": "4 m, 1 m/s"})
    return Part((sum(it["size"] for it in features),), "float32", (-LIMIT, LIMIT), features)


def _pixels(config: Config) -> dict[str, Part]:
    frames, size = config.pixels.frames, config.pixels.size

    def part(shape: tuple[int, ...], dtype: str, low: float, high: float, meaning: str) -> Part:
        return Part((frames, *shape), dtype, (low, high), f"each frame, oldest first: {meaning}")

    fading = f"from {WHITE} at 0 m to 0 at {config.pixels.depth_range:g} m"
    depth = part((size, size), "uint8", 0, WHITE, f"the nearest depth in a cell, {fading}")
    if config.task == "follow":
        box = "the target's left, top, right and bottom, from -1 to 1 across the view; 0 if hidden"
        people = part((size, size), "uint8", 0, 1, "whether a cell shows any person")
        return {"depth": depth, "people": people, "box": part((4,), "float32", -1, 1, box)}
    units = f"distance in {GOAL_FAR:g} m, and height above the drone in {GOAL_HIGH:g} m"
    goal = part((4,), "float32", -LIMIT, LIMIT, f"the goal's direction (forward, right), {units}")
    if config.task == "escape":
        return {"depth": depth, "goal": goal}
    grey = f"the grey image, then a row of {BEAMS} level beams, interpolated, {fading}"
    return {"grey": part((size + 1, size), "uint8", 0, WHITE, grey), "goal": goal}


def blank_observations(config: Config, count: int) -> Observation:
    space = observation_space(config)
    return map_parts(lambda part: np.zeros((count, *part.shape), part.dtype), space)
