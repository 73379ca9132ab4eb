"""Where the camera has looked, which tells free space from space that was never seen."""

import math

import numpy as np

from unreal_blocks.kernels import kernel
from unreal_blocks.lanes import WIDTH, larger, load, spread, store, where
from unreal_blocks.rays import View

LOOKS = 32  # kept; the oldest go first
NEW_PLACE, NEW_HEADING = 0.7, math.cos(math.radians(15))  # m, cosine: less makes no new look
PROBE_RANGES = (1.5, 3.0)  # m from the drone, each in WIDTH directions
PROBES = len(PROBE_RANGES) * WIDTH

_ANGLES = np.arange(WIDTH) * math.tau / WIDTH
PROBE_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)


@kernel
def note_look(looks: np.ndarray, count: int, view: View) -> int:
    """`looks` (LOOKS, 4) is a ring: north and east (m), and the heading's cosine and sine.

    `count` is how many were ever noted. Returns the new count.
    """
    north, east, _ = view.position
    cos, sin = view.axes[1][1], -view.axes[1][0]  # The camera's right is always level.
    last = (count - 1) % LOOKS
    moved = (north - looks[last, 0]) ** 2 + (east - looks[last, 1]) ** 2 > NEW_PLACE**2
    if count and not moved and cos * looks[last, 2] + sin * looks[last, 3] > NEW_HEADING:
        return count
    slot = count % LOOKS
    looks[slot, 0], looks[slot, 1], looks[slot, 2], looks[slot, 3] = north, east, cos, sin
    return count + 1


@kernel
def describe_unseen(
    out: np.ndarray,
    looks: np.ndarray,
    count: int,
    view: View,
    position: np.ndarray,
    yaw: float,
    reach: float,
) -> None:
    """Fill `out` (PROBES,) with 1 for each place round the drone that no look has covered."""
    widening = view.width / 2 / view.focal
    forward, right = load(PROBE_DIRECTIONS, 0), load(PROBE_DIRECTIONS, WIDTH)
    to_north = forward * math.cos(yaw) - right * math.sin(yaw)
    to_east = forward * math.sin(yaw) + right * math.cos(yaw)
    for ring, distance in enumerate(PROBE_RANGES):
        unseen = spread(1)
        for look in range(min(count, LOOKS)):
            north = to_north * distance + (position[0] - looks[look, 0])
            east = to_east * distance + (position[1] - looks[look, 1])
            ahead = north * looks[look, 2] + east * looks[look, 3]
            aside = east * looks[look, 2] - north * looks[look, 3]
            within = (larger(aside, 0 - aside) < ahead * widening) & (ahead < reach)
            unseen = where(within, 0, unseen)
        store(out, ring * WIDTH, unseen)
