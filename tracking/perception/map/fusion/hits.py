"""The surfaces that a depth frame shows, as occupied voxels. The camera may be at any tilt."""

import math

import numpy as np

from tracking.perception.map.grid import (
    CELL,
    CELLS,
    LAYER,
    LAYERS,
    Band,
    Grid,
    bit_at,
    cell_of,
    contains,
    layers_in,
    slot_of,
    z_of,
)
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.bits import leading_zeros, trailing_zeros
from unreal_blocks.kernels.lanes import (
    WIDTH,
    any_below,
    bits_of,
    count_up,
    floor,
    load,
    spread,
    store,
    where,
)
from unreal_blocks.kernels.rays import View, pixel_ray, pixel_steps
from unreal_blocks.kernels.vectors import along, times

WORD = 7 * WIDTH  # pixels whose bits fit in a positive integer
HIT = np.dtype([("x", float), ("y", float), ("z", float), ("row", int), ("column", int)])


@kernel
def find_hits(grid: Grid, view: View, depth: np.ndarray, band: Band, reach: float) -> np.ndarray:
    """A HIT for each voxel that a pixel lies in, in the `band` and within `reach` (m).

    Every pixel is tried, so that a twig is not missed. Neighbours in one voxel count once.
    """
    voxels, rows = _number_voxels(grid, view, depth, band, reach)
    hits, count = np.empty(len(rows) * view.width, HIT), 0
    per_column = pixel_steps(view)[1]
    for line in range(len(rows)):
        row, first_ray = rows[line], pixel_ray(view, rows[line], 0)
        for left in range(0, view.width, WORD):
            fresh = _first_in_each_voxel(voxels, line + 1, left, min(WORD, view.width - left))
            while fresh:
                hit, column = hits[count], left + trailing_zeros(fresh)
                ray = along(first_ray, per_column, column)
                hit.x, hit.y, hit.z = along(view.position, ray, depth[row, column])
                hit.row, hit.column = row, column
                fresh &= fresh - 1
                count += 1
    return hits[:count]


@kernel
def _number_voxels(
    grid: Grid, view: View, depth: np.ndarray, band: Band, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """A number for each pixel's voxel, or -1; and which rows of the picture have any.

    The numbers are of those rows alone, after a line of -1. Each line has WIDTH more of -1.
    """
    voxels = np.empty((view.height + 1, view.width + WIDTH), np.float32)
    rows, count = np.empty(view.height, np.int64), 0
    voxels[0] = -1
    layers = layers_in(grid, band)
    if not layers:
        return voxels, rows[:0]
    # In m from the camera: where those layers begin and end, and the grid's corner.
    top = z_of(grid, trailing_zeros(layers) - 0.5) - view.position[2]
    bottom = z_of(grid, 63.5 - leading_zeros(layers)) - view.position[2]
    south = grid.first_row * CELL - view.position[0]
    west = grid.first_column * CELL - view.position[1]
    per_column = pixel_steps(view)[1]
    for row in range(view.height):
        first_ray, line = pixel_ray(view, row, 0), (count + 1) * voxels.shape[1]
        sinks = first_ray[2], first_ray[2] + per_column[2] * (view.width - 1)  # at the row's ends
        farthest = bottom / min(sinks) if min(sinks) > 0 else math.inf
        farthest = top / max(sinks) if max(sinks) < 0 else farthest
        if not any_below(depth, row * view.width, view.width, min(farthest, 2 * reach)):
            continue  # Most rows are quickly done.
        for strip in range(0, view.width, WIDTH):
            start = min(strip, view.width - WIDTH)  # The last strip overlaps the one before it.
            away = load(depth, row * view.width + start)
            north, east, down = times(along(first_ray, per_column, count_up() + start), away)
            counts = (down > top) & (down < bottom) & (away > 0)
            counts = counts & (north * north + east * east < reach**2)
            cell = floor((north - south) * (1 / CELL)) * (2 * CELLS) + floor(
                (east - west) * (1 / CELL)
            )
            voxel = cell * (2 * LAYERS) + floor((down - top) * (1 / LAYER))
            store(voxels, line + start, where(counts, voxel, -1))
        store(voxels, line + view.width, spread(-1))
        rows[count] = row
        count += 1
    return voxels, rows[:count]


@inline_kernel
def _first_in_each_voxel(voxels: np.ndarray, line: int, left: int, count: int) -> int:
    """A bit for each of so many pixels whose voxel is not that of the one above, or to the left."""
    fresh = 0  # A branch for each strip would be hard to predict.
    for strip in range(0, count, WIDTH):
        at = line * voxels.shape[1] + left + strip
        own = load(voxels, at)
        change = (own - load(voxels, at - voxels.shape[1])) * (own - load(voxels, at - 1))
        fresh |= bits_of((own > -1) & (change * change > 0)) << strip
    return fresh


@inline_kernel
def occupy(grid: Grid, x: float, y: float, z: float, level: int) -> None:
    """Mark the voxel that a point is in. Points in the `level` layers best stand for a column."""
    row, column, bit = cell_of(x), cell_of(y), math.floor(bit_at(grid, z) + 0.5)
    if not (contains(grid, row, column) and 0 <= bit < LAYERS):
        return
    slot, layer = slot_of(row, column), 1 << bit
    if layer & level or not grid.occupied[slot] & level:
        grid.surface[slot[0], slot[1], 0] = x
        grid.surface[slot[0], slot[1], 1] = y
    grid.occupied[slot] |= layer
    grid.doubted[slot] &= ~layer
    grid.free[slot] &= ~layer
