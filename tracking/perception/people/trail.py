"""The way that the target has come. Where a person could walk, a drone can probably follow."""

import math

import numpy as np

from tracking.perception.people.track import Track
from unreal_blocks.kernels import kernel

CRUMBS, CRUMB = 20, 0.35  # places where the target was seen, and the least metres between them

TRAIL = [("trail", float, (2, CRUMBS))]  # m, world, oldest first


@kernel
def extend_trail(trail: np.ndarray, track: Track, position: np.ndarray, first: bool) -> None:
    """At the start, it runs straight from the drone's `position` to the target."""
    moved = math.hypot(track.x - trail[0, -1], track.y - trail[1, -1])
    for axis, place in enumerate((track.x, track.y)):
        if first:
            for crumb in range(CRUMBS):
                trail[axis, crumb] = position[axis] + (place - position[axis]) * crumb / (
                    CRUMBS - 1
                )
        elif not track.unseen and moved > CRUMB:
            for crumb in range(CRUMBS - 1):
                trail[axis, crumb] = trail[axis, crumb + 1]
            trail[axis, -1] = place
