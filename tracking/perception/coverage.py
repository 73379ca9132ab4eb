"""A map of the places that were seen to be free, and its edge against those never seen.

The map is a square of cells that stays centred on the drone. It wraps round, so that it moves by
clearing the rows that it leaves.
"""

import math

import numpy as np

from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.rays import View

CELLS = 64  # each way; a power of two
PER_METRE = 3.0  # cells
SIGHT = 7.0  # m to which a frame marks the map
BODY = 0.4  # m round the drone that are plainly free
TAKE_OFF, AHEAD = 1.05, 0.3  # m: a disc that is taken to be free at the start, and reaches the view
EDGE_RANGE = 3.0  # m from the drone
EDGE_CAPACITY = 128  # points

_UNSEEN, _FREE, _TAKEN = 0, 1, 2
_WRAP = CELLS - 1


@inline_kernel
def _cell(metres: float) -> int:
    return math.floor(metres * PER_METRE + 0.5)


@kernel
def start_map(cells: np.ndarray, position: np.ndarray, yaw: float) -> None:
    cells[:] = _UNSEEN
    north, east = position[0] + AHEAD * math.cos(yaw), position[1] + AHEAD * math.sin(yaw)
    _mark_disc(cells, north, east, TAKE_OFF)


@kernel
def move_map(cells: np.ndarray, before: np.ndarray, position: np.ndarray) -> None:
    """The drone has flown from `before` to `position` (m, world)."""
    for axis in range(2):
        old, new = _cell(before[axis]), _cell(position[axis])
        for line in range(min(old, new), min(max(old, new), min(old, new) + CELLS)):
            (cells.T if axis else cells)[(line + CELLS // 2) & _WRAP] = _UNSEEN
    _mark_disc(cells, position[0], position[1], BODY)


@kernel
def _mark_disc(cells: np.ndarray, north: float, east: float, radius: float) -> None:
    for row in range(_cell(north - radius), _cell(north + radius) + 1):
        for column in range(_cell(east - radius), _cell(east + radius) + 1):
            if (row / PER_METRE - north) ** 2 + (column / PER_METRE - east) ** 2 < radius**2:
                cells[row & _WRAP, column & _WRAP] = _FREE


@kernel
def mark_free(
    cells: np.ndarray, view: View, depth: np.ndarray, ranges: np.ndarray, reach: float
) -> None:
    """`ranges` (m) is how far ahead each column of the image is free, at the drone's heights."""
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
        first, last = (eye_east + low) * PER_METRE, (eye_east + high) * PER_METRE
        for column in range(math.ceil(first), math.floor(last) + 1):
            if cells[row & _WRAP, column & _WRAP] != _FREE:
                east = column / PER_METRE - eye_east
                ahead = max(north * cos + east * sin, 1e-3)
                pixel = min(
                    max(middle + spread * (east * cos - north * sin) / ahead, 0), view.width - 1
                )
                if ahead < ranges[int(pixel)]:
                    cells[row & _WRAP, column & _WRAP] = _FREE


@inline_kernel
def _stamp(cells: np.ndarray, points: np.ndarray, position: np.ndarray, value: int) -> None:
    for index in range(points.shape[1]):
        north, east = points[0, index], points[1, index]
        if max(abs(north - position[0]), abs(east - position[1])) < (CELLS / 2 - 1) / PER_METRE:
            cells[_cell(north) & _WRAP, _cell(east) & _WRAP] = value


@kernel
def find_edge(edge: np.ndarray, cells: np.ndarray, points: np.ndarray, position: np.ndarray) -> int:
    """Fill `edge` (2, EDGE_CAPACITY) m, world, with unseen places beside free ones, and count them.

    The remembered obstacle `points` are no part of it, but they join it once they are forgotten.
    """
    _stamp(cells, points, position, _TAKEN)
    north, east, count = position[0], position[1], 0
    for row in range(_cell(north - EDGE_RANGE), _cell(north + EDGE_RANGE) + 1):
        half = math.sqrt(max(EDGE_RANGE**2 - (row / PER_METRE - north) ** 2, 0.0))
        above, here, below = (row - 1) & _WRAP, row & _WRAP, (row + 1) & _WRAP
        for column in range(_cell(east - half), _cell(east + half) + 1):
            left, at, right = (column - 1) & _WRAP, column & _WRAP, (column + 1) & _WRAP
            if cells[here, at] == _UNSEEN and count < EDGE_CAPACITY:
                beside = (
                    cells[above, at] | cells[below, at] | cells[here, left] | cells[here, right]
                )
                if beside & _FREE:
                    edge[0, count], edge[1, count] = row / PER_METRE, column / PER_METRE
                    count += 1
    _stamp(cells, points, position, _UNSEEN)
    return count
