"""How near a move comes to space that is not free."""

import math

from tracking.perception.drone import Drone
from tracking.perception.map.grid import (
    CELL,
    LAYER,
    LAYERS,
    Grid,
    bit_at,
    cell_of,
    centre_of,
    free_layers,
    occupied_layers,
    z_of,
)
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.bits import leading_zeros, trailing_zeros
from unreal_blocks.kernels.vectors import Vector, passing

_CORNER = CELL / math.sqrt(2)  # m from a column's axis
_BEYOND = 15  # bits for layers over the grid's top, and as many under it. They are unknown.
_LAST = LAYERS + 2 * _BEYOND - 1


@inline_kernel
def clearance_of(drone: Drone, radius: float, margin: float) -> float:
    """m that the drone's centre must keep from any voxel that is not free.

    The camera must stay out of things too, by its least range. It would take them for empty space.
    """
    return max(radius + margin, drone.camera_offset + drone.min_range)


@kernel
def nearest_hazard(
    grid: Grid, start: Vector, end: Vector, within: float, shuns_unknown: bool
) -> tuple[float, Vector]:
    """The distance (m) from a straight move to the nearest voxel that is not free, and its centre.

    The distance is at most `within`. A voxel counts as the upright cylinder round it, and every
    height of the move counts at every place of it. So the distance is never too great.
    """
    top, bottom = min(start[2], end[2]) - LAYER / 2, max(start[2], end[2]) + LAYER / 2
    near_layers = _bits_before(grid, bottom + within) & ~_bits_before(grid, top - within)
    higher = _bits_before(grid, (top + bottom) / 2)
    move = end[0] - start[0], end[1] - start[1]
    wide = within + _CORNER - CELL / 2  # m to the farthest cell whose centre may count
    rows = cell_of(min(start[0], end[0]) - wide), cell_of(max(start[0], end[0]) + wide)
    columns = cell_of(min(start[1], end[1]) - wide), cell_of(max(start[1], end[1]) + wide)
    least, nearest = within**2, end
    for row in range(rows[0], rows[1] + 1):
        for column in range(columns[0], columns[1] + 1):
            if shuns_unknown:
                hazards = near_layers & ~(free_layers(grid, row, column) << _BEYOND)
            else:
                hazards = near_layers & occupied_layers(grid, row, column) << _BEYOND
            if not hazards:
                continue
            x, y = centre_of(row), centre_of(column)
            aside = math.sqrt(passing(x - start[0], y - start[1], move[0], move[1])[1]) - _CORNER
            over = z_of(grid, 63 - leading_zeros(hazards & higher) - _BEYOND)
            under = z_of(grid, trailing_zeros(hazards & ~higher) - _BEYOND)
            z = over if top - over < under - bottom else under
            squared = max(aside, 0.0) ** 2 + max(top - z, z - bottom, 0.0) ** 2
            if squared < least:
                least, nearest = squared, (x, y, z)
    return math.sqrt(least), nearest


@inline_kernel
def _bits_before(grid: Grid, z: float) -> int:
    """Those of the layers above `z`, counted from `_BEYOND` layers over the grid."""
    return (1 << math.ceil(min(max(bit_at(grid, z) + _BEYOND, 0.0), float(_LAST)))) - 1
