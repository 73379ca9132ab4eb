"""Shortest ways round obstacles: A* over the corners of their widened footprints.

A footprint is a row (north, east, cos, sin, half length, half width, margin), in metres: every
point within `margin` of that rectangle. A circle is one whose rectangle has no size.
"""

import math
from collections.abc import Iterable

import numpy as np

from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.vectors import passing
from unreal_blocks.scene import Obstacle, Point

SIDES = 12  # of the polygon that stands for a circle; a detour is at most 2.4% too long
_HALF_TURN = math.pi / SIDES


def footprints_of(obstacles: Iterable[Obstacle], margin: float) -> np.ndarray:
    rows = []
    for obstacle in obstacles:
        assert obstacle.position is not None
        length, width = obstacle.size[0] / 2, obstacle.size[1] / 2
        extent = (0, 0, length + margin) if obstacle.is_round else (length, width, margin)
        heading = math.radians(obstacle.heading)
        rows.append((*obstacle.position, math.cos(heading), math.sin(heading), *extent))
    return np.array(rows, float).reshape(-1, 7)


@inline_kernel
def _blocks(footprints: np.ndarray, index: int, start: Point, end: Point) -> bool:
    """Whether the segment enters one footprint."""
    north, east = start[0] - footprints[index, 0], start[1] - footprints[index, 1]
    to_north, to_east = end[0] - start[0], end[1] - start[1]
    length, width, margin = footprints[index, 4], footprints[index, 5], footprints[index, 6]
    if passing(-north, -east, to_north, to_east)[1] >= (length + width + margin) ** 2:
        return False

    cos, sin = footprints[index, 2], footprints[index, 3]
    x, y = north * cos + east * sin, east * cos - north * sin
    dx, dy = to_north * cos + to_east * sin, to_east * cos - to_north * sin
    crosses = (
        abs(x + dx / 2) <= length + abs(dx) / 2
        and abs(y + dy / 2) <= width + abs(dy) / 2
        and abs(x * dy - y * dx) <= length * abs(dy) + width * abs(dx)
    )
    # Otherwise the two are nearest at an end of the segment or at a corner of the rectangle.
    nearest = min(
        max(abs(x) - length, 0.0) ** 2 + max(abs(y) - width, 0.0) ** 2,
        max(abs(x + dx) - length, 0.0) ** 2 + max(abs(y + dy) - width, 0.0) ** 2,
        passing(length - x, width - y, dx, dy)[1],
        passing(length - x, -width - y, dx, dy)[1],
        passing(-length - x, width - y, dx, dy)[1],
        passing(-length - x, -width - y, dx, dy)[1],
    )
    return crosses or nearest < margin**2 - 1e-9


@kernel
def is_clear(footprints: np.ndarray, start: Point, end: Point) -> bool:
    for index in range(len(footprints)):  # noqa: SIM110 - Numba has no generators in `all`
        if _blocks(footprints, index, start, end):
            return False
    return True


@kernel
def find_corners(footprints: np.ndarray) -> np.ndarray:
    """Where a shortest way may bend: rows (north, east, outward north, outward east)."""
    corners = np.empty((len(footprints) * SIDES, 4))
    count = 0
    for side in range(SIDES):
        out_x, out_y = math.cos((2 * side + 1) * _HALF_TURN), math.sin((2 * side + 1) * _HALF_TURN)
        for index in range(len(footprints)):
            north, east, cos, sin, length, width, margin = footprints[index]
            reach = margin / math.cos(_HALF_TURN)
            x = math.copysign(length, out_x) + reach * out_x
            y = math.copysign(width, out_y) + reach * out_y
            point = north + x * cos - y * sin, east + x * sin + y * cos
            if is_clear(footprints, point, point):
                outward = out_x * cos - out_y * sin, out_x * sin + out_y * cos
                for column, value in enumerate(point + outward):  # A whole row compiles slowly.
                    corners[count, column] = value
                count += 1
    return corners[:count]


@kernel
def shortest_way(
    footprints: np.ndarray, corners: np.ndarray, start: Point, goal: Point
) -> list[Point]:
    """The points after `start`, ending with `goal`. Empty if there is no way."""
    nodes = np.zeros((len(corners) + 2, 4))
    for node in range(len(corners)):
        for column in range(4):
            nodes[node + 2, column] = corners[node, column]
    nodes[0, 0], nodes[0, 1] = start
    nodes[1, 0], nodes[1, 1] = goal
    cost = np.full(len(nodes), np.inf)
    estimate = np.full(len(nodes), np.inf)  # of the whole way; finite only on the frontier
    before = np.zeros(len(nodes), np.int64)
    grazing = math.sin(_HALF_TURN) ** 2 + 1e-6

    current, cost[0] = 0, 0.0
    while current != 1 and cost[current] < np.inf:
        estimate[current] = np.inf
        here = nodes[current, 0], nodes[current, 1]
        best, least = 1, np.inf
        for node in range(1, len(nodes)):
            there = nodes[node, 0], nodes[node, 1]
            dx, dy = there[0] - here[0], there[1] - here[1]
            # A shortest way only grazes the corners it bends at, which rules out most edges.
            leaving = dx * nodes[current, 2] + dy * nodes[current, 3]
            arriving = dx * nodes[node, 2] + dy * nodes[node, 3]
            if max(leaving**2, arriving**2) <= grazing * (dx * dx + dy * dy):
                through = cost[current] + math.sqrt(dx * dx + dy * dy)
                if through < cost[node] - 1e-9 and is_clear(footprints, here, there):
                    cost[node], before[node] = through, current
                    estimate[node] = through + math.hypot(goal[0] - there[0], goal[1] - there[1])
            if estimate[node] < least:
                best, least = node, estimate[node]
        current = best

    way = []
    while current != 0 and cost[1] < np.inf:
        way.append((nodes[current, 0], nodes[current, 1]))
        current = before[current]
    return way[::-1]
