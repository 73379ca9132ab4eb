"""The map in the drone's own plane, for pilots: obstacles, and the frontier of the unseen."""

import math

import numpy as np

from tracking.common.records import Record, array, dtype_of
from tracking.perception.map.grid import (
    ALL_LAYERS,
    CELL,
    CELLS,
    LAYER,
    Band,
    Grid,
    cell_of,
    centre_of,
    columns_where,
    layers_in,
)
from unreal_blocks.kernels import kernel
from unreal_blocks.kernels.bits import trailing_zeros

CAPACITY = 512  # points of each kind
FRONTIER_RANGE = 3.0  # m from the drone to which the frontier is found, at least


class Surroundings(Record):
    obstacles: np.ndarray = array(2, CAPACITY, dtype=np.float32)  # m, world
    obstacle_count: int
    frontier: np.ndarray = array(2, CAPACITY, dtype=np.float32)  # m, world
    frontier_count: int


class Pillar(Record):
    """A column of the grid that has something in it."""

    x: float  # m, world
    y: float
    layers: int  # the bits of those that are occupied


SURROUNDINGS, PILLAR = dtype_of(Surroundings), dtype_of(Pillar)


@kernel
def find_pillars(grid: Grid, position: np.ndarray, reach: float) -> np.ndarray:
    """Each PILLAR within `reach` (m) of the drone."""
    # Listing them first lets the processor wait for all their surfaces at once, and not in turn.
    slots, filled = np.empty(CELLS * CELLS, np.int64), 0
    for row in range(CELLS):
        columns = ~columns_where(grid.occupied, row, 0, ALL_LAYERS, 0)
        while columns:
            slots[filled] = row * CELLS + trailing_zeros(columns)
            columns &= columns - 1
            filled += 1
    pillars, count = np.empty(filled, PILLAR), 0
    for slot in slots[:filled]:
        row, column = divmod(slot, CELLS)
        pillar = pillars[count]
        pillar.x, pillar.y = grid.surface[row, column, 0], grid.surface[row, column, 1]
        pillar.layers = grid.occupied[row, column]
        count += (pillar.x - position[0]) ** 2 + (pillar.y - position[1]) ** 2 < reach**2
    return pillars[:count]


@kernel
def find_obstacles(
    around: Surroundings, pillars: np.ndarray, level: int, position: np.ndarray, reach: float
) -> None:
    """The pillars with any of the `level` layers. If there are too many, the far ones are left."""
    while True:
        count = 0
        for pillar in pillars:
            is_near = (pillar.x - position[0]) ** 2 + (pillar.y - position[1]) ** 2 < reach**2
            if pillar.layers & level and is_near:
                if count < CAPACITY:
                    around.obstacles[0, count], around.obstacles[1, count] = pillar.x, pillar.y
                count += 1
        if count <= CAPACITY:
            around.obstacle_count = count
            return
        reach -= 2 * CELL


@kernel
def find_frontier(
    around: Surroundings, grid: Grid, band: Band, position: np.ndarray, reach: float
) -> None:
    """Columns within `reach` (m) that are unseen at the drone's height, beside ones that are free.

    Those with an obstacle in the `band` are neither.
    """
    level = layers_in(grid, band)
    z = min(max(position[2], band[0] + LAYER), band[1] - LAYER)
    own = layers_in(grid, (z - LAYER / 2, z + LAYER / 2))
    cells = min(math.ceil(reach / CELL) + 1, CELLS // 2 - 2)  # each way from the drone
    first_row, first_column = cell_of(position[0]) - cells, cell_of(position[1]) - cells
    size = 2 * cells + 1
    free, unseen = np.zeros(size, np.int64), np.zeros(size, np.int64)
    for north in range(size):
        row = first_row + north
        is_free = ~columns_where(grid.free, row, first_column, own, 0)
        is_clear = columns_where(grid.occupied, row, first_column, level, 0) & (1 << size) - 1
        free[north] = is_clear & is_free
        unseen[north] = is_clear & ~is_free

    count = 0
    for north in range(1, size - 1):
        beside_free = free[north - 1] | free[north + 1] | free[north] << 1 | free[north] >> 1
        found = unseen[north] & beside_free
        while found and count < CAPACITY:
            x, y = centre_of(first_row + north), centre_of(first_column + trailing_zeros(found))
            found &= found - 1
            if (x - position[0]) ** 2 + (y - position[1]) ** 2 < reach**2:
                around.frontier[0, count], around.frontier[1, count] = x, y
                count += 1
    around.frontier_count = count
