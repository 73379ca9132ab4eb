"""The ground's height at a place, from the points of it that are known nearby."""

import math

import numpy as np

from tracking.common.records import Record, dtype_of
from tracking.perception.map.grid import (
    CELL,
    CELLS,
    RANGE,
    WEIGHT,
    Grid,
    cell_of,
    centre_of,
    ground_z,
    slot_of,
)
from tracking.perception.map.surfaces import STEEPEST
from unreal_blocks.kernels import inline_kernel, kernel

STEP = 0.35  # m: the most between neighbouring points of the ground
GENTLEST = 0.05  # rise over run, below which a slope may be only noise
ENOUGH = 8  # points for a plane
BESIDE = 2  # cells within which one point is enough
FAIR_WEIGHT = RANGE**-4  # that of one sample at the grid's side. Such a point counts half.


class Point(Record):
    north: float  # m from the place that is asked about
    east: float
    z: float  # m, world
    weight: float  # 1 / range^4 for each sample, as a stereo camera's variance grows so


POINT = dtype_of(Point)


@kernel
def ground_near(grid: Grid, x: float, y: float) -> np.ndarray:
    """A POINT for each column round a place whose ground is known, as far out as a plane needs."""
    cells = BESIDE
    while True:
        points, nearest = _ground_within(grid, x, y, cells)
        # To carry a slope across a gap, it wants points that are spread as far again.
        if (len(points) >= ENOUGH and 2 * nearest < cells * CELL) or cells >= CELLS // 2:
            return points
        cells *= 2


@kernel
def _ground_within(grid: Grid, x: float, y: float, cells: int) -> tuple[np.ndarray, float]:
    """The points within so many cells each way, and the distance (m) to the nearest."""
    first_row = max(cell_of(x) - cells, grid.first_row)
    first_column = max(cell_of(y) - cells, grid.first_column)
    end_row = min(cell_of(x) + cells + 1, grid.first_row + CELLS)
    end_column = min(cell_of(y) + cells + 1, grid.first_column + CELLS)
    points, count, least = np.empty((2 * cells + 1) ** 2, POINT), 0, math.inf
    for row in range(first_row, end_row):
        for column in range(first_column, end_column):
            weight = grid.ground[slot_of(row, column)][WEIGHT]
            if weight:
                point = points[count]
                point.north, point.east = centre_of(row) - x, centre_of(column) - y
                point.z = ground_z(grid, row, column)
                point.weight = weight
                least = min(least, point.north**2 + point.east**2)
                count += 1
    return points[:count], math.sqrt(least)


@kernel
def z_among(points: np.ndarray) -> float:
    """m, world: at their origin, on a plane fitted to the near ones. NaN if they are too few.

    It changes their weights.
    """
    gap, nearest_z = math.inf, np.nan
    for point in points:
        if _distance(point) < gap:
            gap, nearest_z = _distance(point), point.z
    if _weigh_by_nearness(points, gap, nearest_z) < ENOUGH:
        return nearest_z if gap < BESIDE * CELL else np.nan
    total = north = east = z = 0.0  # their mean
    for point in points:
        total += point.weight
        north += point.weight * point.north
        east += point.weight * point.east
        z += point.weight * point.z
    north, east, z = north / total, east / total, z / total

    # Least squares. A slope is believed only along a direction in which the points are spread.
    nn = ee = total * CELL**2
    ne = nz = ez = 0.0
    for point in points:
        n, e = point.north - north, point.east - east
        nn += point.weight * n * n
        ee += point.weight * e * e
        ne += point.weight * n * e
        nz += point.weight * n * (point.z - z)
        ez += point.weight * e * (point.z - z)
    determinant = nn * ee - ne * ne
    per_north, per_east = (nz * ee - ez * ne) / determinant, (ez * nn - nz * ne) / determinant
    if per_north**2 + per_east**2 < GENTLEST**2:
        return z
    return z - per_north * north - per_east * east


@inline_kernel
def _distance(point: Point) -> float:
    return math.sqrt(point.north**2 + point.east**2)


@kernel
def _weigh_by_nearness(points: np.ndarray, gap: float, z: float) -> int:
    """Weigh them by their distance, given the nearest one's (m) and its z. Returns how many count.

    What is much higher or lower than the nearest lies beyond an edge, and does not count. But the
    wider the `gap` is, the more of a slope is needed to bridge it.
    """
    count = 0
    for point in points:
        distance = _distance(point)
        if abs(point.z - z) < STEP + STEEPEST * min(distance - gap, gap):
            point.weight /= (point.weight + FAIR_WEIGHT) * (CELL**2 + distance**2) ** 2
            count += 1
        else:
            point.weight = 0.0
    return count
