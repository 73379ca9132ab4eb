"""The way that the target has come. Where a person could walk, a drone can probably follow."""

import math

import numpy as np

from tracking.common.records import Record, array
from tracking.perception.people.track import Track
from unreal_blocks.kernels import kernel

CRUMBS, CRUMB = 20, 0.35  # places where the target was seen, and the least metres between them
COURSE_LAG = 0.8  # s


class Trail(Record):
    trail: np.ndarray = array(2, CRUMBS)  # m, world, oldest first
    course: complex  # m/s, world: their velocity lately, beside which a change shows


@kernel
def extend_trail(
    memory: Trail, track: Track, position: np.ndarray, first: bool, seconds: float
) -> None:
    """At the start, it runs straight from the drone's `position` to the target."""
    if first:
        memory.course = 0j
    elif not track.unseen:
        change = complex(track.vx, track.vy) - memory.course
        memory.course += change * min(seconds / COURSE_LAG, 1.0)
    trail = memory.trail
    moved = math.hypot(track.x - trail[0, -1], track.y - trail[1, -1])
    for axis, place in enumerate((track.x, track.y)):
        if first:
            for crumb in range(CRUMBS):
                share = crumb / (CRUMBS - 1)
                trail[axis, crumb] = position[axis] + share * (place - position[axis])
        elif not track.unseen and moved > CRUMB:
            for crumb in range(CRUMBS - 1):
                trail[axis, crumb] = trail[axis, crumb + 1]
            trail[axis, -1] = place
