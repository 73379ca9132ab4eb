"""A map of the places that were seen to be free, and its edge against those never seen.

The map is a square of cells that stays centred on the drone. A row of it is one integer, with a
bit set for each free cell. It wraps round, so that it moves by clearing the lines that it leaves.
"""

import math
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.rays import View, sees_past
from unreal_blocks.scene import DRONE_RADIUS

CELLS = 64  # each way: the bits of an integer
PER_METRE = 3.0  # cells
SIGHT = 7.0  # m to which a frame marks the map
BODY = 0.4  # m round the drone that are plainly free
# At the start, a disc round the drone is taken to be free. It reaches the view.
TAKE_OFF, AHEAD = 0.55, 0.3  # m by which it is wider than the drone, and lies ahead of it
NOSE = 0.5  # m ahead of the drone's centre
# The camera looks down, so a drone that may climb also maps up to which of these heights it saw.
TIERS = 2.5, 3.05, 3.6, 4.15  # m
DUCKED = 1.5  # m: the height that `cells` then stand for
EDGE_RANGE = 3.0  # m from the drone; more if it could not stop within that
EDGE_CAPACITY = 256  # points

_WRAP = CELLS - 1


@inline_kernel
def _cell(metres: float) -> int:
    return math.floor(metres * PER_METRE + 0.5)


@inline_kernel
def _bit(column: int) -> int:
    return 1 << (column & _WRAP)


@inline_kernel
def _run(row: int, first: int, last: int) -> int:
    """The bits of a row from column `first`, which becomes the lowest, to `last`."""
    lower: Any = np.int64(np.uint64(row) >> np.uint64(first & _WRAP))
    return (lower | row << (-first & _WRAP)) & (_bit(last - first + 1) - 1)


@kernel
def mark_drone(
    cells: np.ndarray, position: np.ndarray, yaw: float, radius: float, first: bool
) -> None:
    """Its own place is free, and at the start the disc that it took off in."""
    _mark_disc(cells, position[0], position[1], BODY)
    if first:
        north, east = position[0] + AHEAD * math.cos(yaw), position[1] + AHEAD * math.sin(yaw)
        _mark_disc(cells, north, east, TAKE_OFF + max(radius, DRONE_RADIUS))


@kernel
def move_map(cells: np.ndarray, before: np.ndarray, position: np.ndarray) -> None:
    """The drone has flown from `before` to `position` (m, world)."""
    for axis in range(2):
        old, new = _cell(before[axis]), _cell(position[axis])
        for line in range(min(old, new), min(max(old, new), min(old, new) + CELLS)):
            if axis:
                cells &= ~_bit(line + CELLS // 2)
            else:
                cells[(line + CELLS // 2) & _WRAP] = 0


@kernel
def free_the_nose(
    cells: np.ndarray, edge: np.ndarray, position: np.ndarray, yaw: float, radius: float
) -> None:
    """The camera cannot see beside the nose, so unseen places there would hold a drone for ever.

    If the way straight ahead is free, they are taken to be free too.
    """
    north, east = math.cos(yaw), math.sin(yaw)
    for ahead in radius + 0.5, radius + 0.85:
        row, column = _cell(position[0] + ahead * north), _cell(position[1] + ahead * east)
        if not cells[row & _WRAP] & _bit(column):
            return
    for index in range(edge.shape[1]):
        squared = (edge[0, index] - position[0]) ** 2 + (edge[1, index] - position[1]) ** 2
        if squared < (radius + 0.7) ** 2:
            _mark_disc(cells, position[0] + NOSE * north, position[1] + NOSE * east, radius + 0.35)
            return


@kernel
def _mark_disc(cells: np.ndarray, north: float, east: float, radius: float) -> None:
    for row in range(_cell(north - radius), _cell(north + radius) + 1):
        for column in range(_cell(east - radius), _cell(east + radius) + 1):
            if (row / PER_METRE - north) ** 2 + (column / PER_METRE - east) ** 2 < radius**2:
                cells[row & _WRAP] |= _bit(column)


@kernel
def mark_free(
    cells: np.ndarray,
    tiers: np.ndarray,
    view: View,
    depth: np.ndarray,
    ranges: np.ndarray,
    level_tiers: int,
    reach: float,
) -> None:
    """`ranges` (m) is how far ahead each column of the image is free, at the drone's heights.

    `tiers` are like `cells`, for none or all of TIERS. Those heights reach the first `level_tiers`.
    """
    cos, sin = view.axes[1][1], -view.axes[1][0]  # The camera's right is always level.
    level = math.hypot(view.axes[0][0], view.axes[0][1])
    horizon = view.height / 2 - view.focal * view.axes[0][2] / level  # row
    if not 0 <= horizon < view.height:
        return
    top = min(int(horizon), view.height - 3)
    for column in range(view.width):  # No return, as from glass, does not show that it is free.
        if not (depth[top, column] > 0 or depth[top + 1, column] > 0 or depth[top + 2, column] > 0):
            ranges[column] = 0
    sight, spread, middle = min(reach - 1, SIGHT), view.focal / level, view.width / 2
    eye_north, eye_east, _ = view.position
    for row in range(_cell(eye_north - sight), _cell(eye_north + sight) + 1):
        north = row / PER_METRE - eye_north
        high = math.sqrt(max(sight**2 - north**2, 0.0))
        low = -high
        for side in -spread, spread:  # Each edge of the view cuts this row of cells short.
            slope, offset = middle * sin + side * cos, (middle * cos - side * sin) * north
            if slope >= 0:
                low = max(low, -offset / max(slope, 1e-9))
            else:
                high = min(high, -offset / slope)
        if low > high:
            continue
        first = math.ceil((eye_east + low) * PER_METRE)
        known = cells[row & _WRAP] & (tiers[-1, row & _WRAP] if len(tiers) else -1)
        unseen = _run(~known, first, math.floor((eye_east + high) * PER_METRE))
        while unseen:
            column, unseen = first + trailing_zeros(unseen), unseen & (unseen - 1)
            east = column / PER_METRE - eye_east
            ahead = max(north * cos + east * sin, 1e-3)
            pixel = middle + spread * (east * cos - north * sin) / ahead
            free = ahead < ranges[int(min(max(pixel, 0), view.width - 1))]
            cells[row & _WRAP] |= free * _bit(column)
            if len(tiers) and not free:  # It may be free lower down, as in a doorway.
                point = row / PER_METRE, column / PER_METRE, -DUCKED
                cells[row & _WRAP] |= sees_past(view, depth, point, 0.2) * _bit(column)
            for tier in range(len(tiers) * free):
                if tier >= level_tiers and not tiers[tier, row & _WRAP] & _bit(column):
                    point = row / PER_METRE, column / PER_METRE, -TIERS[tier]
                    if not sees_past(view, depth, point, 0.0):
                        break
                tiers[tier, row & _WRAP] |= _bit(column)


@inline_kernel
def tiers_below(z: float) -> int:
    """How many of TIERS a band with this top (m, world) reaches."""
    count = 0
    for height in TIERS:
        count += height < 0.1 - z
    return count


@kernel
def seen_up_to(tiers: np.ndarray, north: float, east: float, radius: float) -> float:
    """The lowest of TIERS at which some of the disc is unseen, or infinity."""
    lowest = math.inf
    for row in range(_cell(north - radius), _cell(north + radius) + 1):
        half = math.sqrt(max(radius**2 - (row / PER_METRE - north) ** 2, 0.0))
        for tier in range(len(tiers)):
            if _run(~tiers[tier, row & _WRAP], _cell(east - half), _cell(east + half)):
                lowest = min(lowest, TIERS[tier])
    return lowest


@kernel
def find_edge(
    edge: np.ndarray,
    cells: np.ndarray,
    tier: np.ndarray,  # the cells that were seen as high as the drone is; it may be `cells`
    points: np.ndarray,
    position: np.ndarray,
    reach: float,
) -> int:
    """Fill `edge` (2, N) m, world, with unseen places beside free ones, and count them.

    The remembered obstacle `points` are no part of it, but they join it once they are forgotten.
    """
    north, east, count = position[0], position[1], 0
    taken = np.zeros_like(cells)
    for index in range(points.shape[1]):
        x, y = points[0, index], points[1, index]
        if max(abs(x - north), abs(y - east)) < (CELLS / 2 - 1) / PER_METRE:
            taken[_cell(x) & _WRAP] |= _bit(_cell(y))
    tier &= ~taken
    cells = cells & tier
    for row in range(_cell(north - reach), _cell(north + reach) + 1):
        half = math.sqrt(max(reach**2 - (row / PER_METRE - north) ** 2, 0.0))
        first, last, free = _cell(east - half), _cell(east + half), cells[row & _WRAP]
        beside = _run(cells[(row - 1) & _WRAP] | cells[(row + 1) & _WRAP], first, last)
        beside |= _run(free, first - 1, last - 1) | _run(free, first + 1, last + 1)
        found = beside & ~_run(free | taken[row & _WRAP], first, last)
        while found and count < edge.shape[1]:
            column, found = first + trailing_zeros(found), found & (found - 1)
            edge[0, count], edge[1, count] = row / PER_METRE, column / PER_METRE
            count += 1
    return count
