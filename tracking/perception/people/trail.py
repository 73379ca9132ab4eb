"""The way that the target has come. Where a person could walk, a drone can probably follow."""

import math
from typing import Any

import numpy as np

from tracking.perception.observation import METRES, put_pair
from tracking.perception.people.track import Track
from unreal_blocks.kernels import kernel

CRUMBS, CRUMB = 20, 0.35  # places where the target was seen, and the least metres between them
TOLD, STRIDE = 3, 1.5  # places that a policy is told, and the metres between them

TRAIL = [("trail", float, (2, CRUMBS))]  # m, world, oldest first
Trail = Any  # a record with that field, and the drone's `position` and `yaw`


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


@kernel
def describe_trails(memories: np.ndarray) -> np.ndarray:
    """(B, 2 * TOLD) float32: where the target was last seen, and earlier places on the way."""
    out = np.empty((len(memories), 2 * TOLD), np.float32)
    for i, memory in enumerate(memories):
        trail, crumb, back = memory.trail, CRUMBS - 1, 0.0
        cos, sin = math.cos(memory.yaw) / METRES, math.sin(memory.yaw) / METRES
        for place in range(TOLD):
            while crumb and back < place * STRIDE:
                crumb -= 1
                north, east = (
                    trail[0, crumb + 1] - trail[0, crumb],
                    trail[1, crumb + 1] - trail[1, crumb],
                )
                back += math.sqrt(north**2 + east**2)
            north, east = trail[0, crumb] - memory.position[0], trail[1, crumb] - memory.position[1]
            put_pair(out[i], 2 * place, north, east, cos, sin)
    return out
