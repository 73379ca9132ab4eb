"""The map's voxels. Each is unknown, free or occupied. The ground's height is kept with them.

The grid is a square of columns that stays centred on the drone. It wraps round, so it moves by
clearing the lines that it leaves. A column is an integer with a bit for each layer, from the top
down. Rows count north, columns east and layers down, all from the world's origin.
"""

import math

import numpy as np

from tracking.common.records import Record, array, dtype_of
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.bits import rotated
from unreal_blocks.kernels.lanes import WIDTH, bits_of, match

CELLS, CELL = 64, 0.25  # each way, and their m
LAYERS, LAYER = 32, 0.2  # and their m
RANGE = CELLS * CELL / 2  # m from the drone to the grid's side
VOXEL_RADIUS = math.hypot(CELL, CELL, LAYER) / 2  # m from a voxel's centre to its corners
SLACK = 4  # layers that the drone may climb or sink before the grid follows it

ALL_LAYERS = (1 << LAYERS) - 1

Band = tuple[float, float]  # m, world: a top z and a bottom z

WEIGHT, WEIGHTED_Z = 0, 1  # along the last axis of `Grid.ground`

_WRAP = CELLS - 1


class Grid(Record):
    free: np.ndarray = array(CELLS, CELLS, dtype=np.uint32)
    occupied: np.ndarray = array(CELLS, CELLS, dtype=np.uint32)  # No voxel is both.
    doubted: np.ndarray = array(CELLS, CELLS, dtype=np.uint32)  # occupied, but last seen empty
    # m, world: a point of the surface in each occupied column, which is finer than its centre.
    surface: np.ndarray = array(CELLS, CELLS, 2, dtype=np.float32)
    # Of each column's samples of the ground: their weight, and that times (their mean z - `drift`).
    ground: np.ndarray = array(CELLS, CELLS, 2, dtype=np.float32)
    drift: float  # m by which the altimeter has drifted since the start
    first_row: int
    first_column: int
    first_layer: int


GRID = dtype_of(Grid)


@inline_kernel
def cell_of(metres: float) -> int:
    return math.floor(metres / CELL)


@inline_kernel
def centre_of(cell: int) -> float:
    return (cell + 0.5) * CELL


@inline_kernel
def slot_of(row: int, column: int) -> tuple[int, int]:
    """Where the grid's arrays keep a column."""
    return row & _WRAP, column & _WRAP


@inline_kernel
def contains(grid: Grid, row: int, column: int) -> bool:
    return 0 <= row - grid.first_row < CELLS and 0 <= column - grid.first_column < CELLS


@inline_kernel
def layers_of(column: np.uint32) -> int:
    """As a signed number, because Numba would mix an unsigned one and a mask into a float."""
    return int(np.int64(column))


@inline_kernel
def free_layers(grid: Grid, row: int, column: int) -> int:
    if not contains(grid, row, column):
        return 0
    return layers_of(grid.free[slot_of(row, column)])


@inline_kernel
def occupied_layers(grid: Grid, row: int, column: int) -> int:
    if not contains(grid, row, column):
        return 0
    return layers_of(grid.occupied[slot_of(row, column)])


@inline_kernel
def columns_where(voxels: np.ndarray, row: int, first: int, layers: int, wanted: int) -> int:
    """A bit for each column of a row, from the `first` on, whose `layers` are just as `wanted`.

    `voxels` is one of a grid's arrays. Past the grid's side, the bits wrap round.
    """
    found = 0
    for strip in range(0, CELLS, WIDTH):
        found |= bits_of(match(voxels, (row & _WRAP) * CELLS + strip, layers, wanted)) << strip
    return rotated(found, first)


@inline_kernel
def ground_z(grid: Grid, row: int, column: int) -> float:
    """m, world. It is NaN where the ground was never seen, as 0 / 0 is."""
    if not contains(grid, row, column):
        return np.nan
    north, east = slot_of(row, column)
    return float(
        grid.ground[north, east, WEIGHTED_Z] / grid.ground[north, east, WEIGHT] + grid.drift
    )


@inline_kernel
def z_of(grid: Grid, bit: float) -> float:
    """m, world: the middle of the layer that a bit stands for."""
    return (grid.first_layer + bit + 0.5) * LAYER


@inline_kernel
def bit_at(grid: Grid, z: float) -> float:
    """The inverse of `z_of`."""
    return z * (1 / LAYER) - 0.5 - grid.first_layer


@inline_kernel
def layers_above(grid: Grid, z: float) -> int:
    """The bits of the layers whose middle is higher than `z`."""
    return (1 << math.ceil(min(max(bit_at(grid, z), 0.0), float(LAYERS)))) - 1


@inline_kernel
def layers_in(grid: Grid, band: Band) -> int:
    return layers_above(grid, band[1]) & ~layers_above(grid, band[0])


@kernel
def start_grid(grid: Grid, position: np.ndarray) -> None:
    """All of it is unknown."""
    grid.free.fill(0)
    grid.occupied.fill(0)
    grid.ground.fill(0)
    grid.drift = 0.0
    grid.first_row = cell_of(position[0]) - CELLS // 2
    grid.first_column = cell_of(position[1]) - CELLS // 2
    grid.first_layer = round(position[2] / LAYER) - LAYERS // 2


@inline_kernel
def _lines_entering(first: int, new_first: int) -> tuple[int, int]:
    """The range of lines that the grid gains, when its first line changes."""
    if new_first > first:
        return max(first + CELLS, new_first), new_first + CELLS
    return new_first, min(first, new_first + CELLS)


@inline_kernel
def _clear_entering(values: np.ndarray, corner: tuple[int, int], new: tuple[int, int]) -> None:
    """Zero the columns that the grid gains when its corner moves."""
    for row in range(*_lines_entering(corner[0], new[0])):
        for column in range(CELLS):
            values[row & _WRAP, column] = 0
    for column in range(*_lines_entering(corner[1], new[1])):
        for row in range(CELLS):
            values[row, column & _WRAP] = 0


@kernel
def roll_grid(grid: Grid, position: np.ndarray) -> None:
    """Centre it on the drone. What it leaves behind is forgotten."""
    corner = grid.first_row, grid.first_column
    new = cell_of(position[0]) - CELLS // 2, cell_of(position[1]) - CELLS // 2
    _clear_entering(grid.free, corner, new)
    _clear_entering(grid.occupied, corner, new)  # `doubted` counts only for what is occupied.
    ground = grid.ground.reshape(-1).view(
        np.uint64
    )  # Both of a column's numbers are cleared as one.
    _clear_entering(ground.reshape(CELLS, CELLS), corner, new)
    grid.first_row, grid.first_column = new

    sunk = round(position[2] / LAYER) - LAYERS // 2 - grid.first_layer
    if abs(sunk) > SLACK:
        _shift(grid.free, sunk)
        _shift(grid.occupied, sunk)
        _shift(grid.doubted, sunk)
        grid.first_layer += sunk


@kernel
def _shift(columns: np.ndarray, sunk: int) -> None:
    up, down = min(max(sunk, 0), LAYERS), min(max(-sunk, 0), LAYERS)
    for row in range(CELLS):
        for column in range(CELLS):
            columns[row, column] = layers_of(columns[row, column]) >> up << down
