"""The space that a depth frame sees through, as free voxels. A pixel of 0 tells nothing.

The camera may have any roll and pitch.
"""

import math
from typing import Any

import numpy as np

from tracking.perception.map.grid import (
    CELL,
    CELLS,
    LAYER,
    LAYERS,
    VOXEL_RADIUS,
    Band,
    Grid,
    cell_of,
    centre_of,
    layers_above,
    layers_in,
    layers_of,
    slot_of,
    z_of,
)
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.bits import leading_zeros, trailing_zeros
from unreal_blocks.kernels.lanes import (
    WIDTH,
    bits_of,
    count_up,
    floor,
    gather,
    where,
)
from unreal_blocks.kernels.rays import View
from unreal_blocks.kernels.vectors import Vector, along, into, minus, out_of

DEPTH_ERROR = 0.01  # m for each m^2 of range: twice a cheap stereo camera's
RUN = np.dtype([(name, np.int32) for name in ("row", "column", "first", "layers")])


@kernel
def carve(grid: Grid, view: View, depth: np.ndarray, band: Band, sight: float) -> None:
    """Free the voxels whose centres the frame sees past, in the `band` and within `sight` (m).

    An occupied one needs more: two frames must see past the whole of it, with no hit between them.
    """
    # This is the map's hottest loop. It tries eight layers at once, and has no branch that is hard
    # to predict, which is why the runs are listed first.
    runs = _runs_to_try(grid, view, band, sight)
    corner = centre_of(0), centre_of(0), z_of(grid, 0)
    start = into(view.axes, minus(corner, view.position))
    per_row = into(view.axes, (CELL, 0.0, 0.0))
    per_column = into(view.axes, (0.0, CELL, 0.0))
    per_layer = into(view.axes, (0.0, 0.0, LAYER))
    for run in runs:
        top = along(along(start, per_row, run.row), per_column, run.column)
        ahead, right, down = along(top, per_layer, count_up() + run.first)
        scale = view.focal / ahead
        row, column = view.height / 2 + down * scale, view.width / 2 + right * scale
        shown = (ahead > 0) & (row > 0) & (row < view.height) & (column > 0) & (column < view.width)
        seen = gather(depth, where(shown, floor(row) * view.width + floor(column), 0))
        slot = slot_of(run.row, run.column)
        passed = bits_of(shown & (seen > ahead)) << run.first & run.layers
        suspect = bits_of(seen > _beyond(ahead)) << run.first & passed & grid.occupied[slot]
        if suspect:
            _doubt(grid, view, depth, run.row, run.column, suspect)
        grid.free[slot] |= passed & ~layers_of(grid.occupied[slot])


@kernel
def _runs_to_try(grid: Grid, view: View, band: Band, sight: float) -> np.ndarray:
    """Each RUN of eight layers that the view may show, and that is not all free yet."""
    runs, count = np.empty(CELLS * CELLS * LAYERS // WIDTH + 1, RUN), 0
    layers = layers_in(grid, band)
    first_bit, end_bit = trailing_zeros(layers), 64 - leading_zeros(layers)
    per_north, per_east = _slopes_of_upper_edge(view)
    north, east, z = view.position
    first_row = max(cell_of(north - sight), grid.first_row)
    last_row = min(cell_of(north + sight), grid.first_row + CELLS - 1)
    for row in range(first_row, last_row + 1):
        span = _span_in_view(view, centre_of(row), band, sight)
        if span[0] > span[1]:
            continue
        first = max(cell_of(span[0]), grid.first_column)
        last = min(cell_of(span[1]), grid.first_column + CELLS - 1)
        edge = z + per_north * (centre_of(row) - north)  # z of the view's top
        for column in range(first, last + 1):
            pending = layers & ~layers_of(grid.free[slot_of(row, column)])
            if not pending:
                continue
            pending &= ~layers_above(grid, edge + per_east * (centre_of(column) - east))
            for _ in range(first_bit, end_bit, WIDTH):
                run, bit = runs[count], trailing_zeros(pending) & LAYERS - 1
                run.row, run.column, run.first, run.layers = row, column, bit, pending
                count += pending != 0
                pending &= -1 << bit + WIDTH
    return runs[:count]


@inline_kernel
def _slopes_of_upper_edge(view: View) -> tuple[float, float]:
    """The view's z per m north and east. Skipping what is above it saves most of the work."""
    inward = out_of(view.axes, (view.height / 2, 0.0, view.focal))
    down = max(inward[2], 1e-9)  # A view that takes in the zenith is cut short.
    return -inward[0] / down, -inward[1] / down


@inline_kernel
def _span_in_view(view: View, north: float, band: Band, sight: float) -> tuple[float, float]:
    """From and to which east (m) the view may show the band, along a line at `north`."""
    north -= view.position[0]
    east = math.sqrt(max(sight**2 - north**2, 0.0))
    west = -east
    top, bottom = band[0] - view.position[2], band[1] - view.position[2]
    for side in -view.focal, view.focal:
        inward = out_of(view.axes, (view.width / 2, side, 0.0))  # from that edge of the view
        offset = inward[0] * north + max(inward[2] * top, inward[2] * bottom)
        if inward[1] >= 0:
            west = max(west, -offset / max(inward[1], 1e-9))
        else:
            east = min(east, -offset / inward[1])
    return view.position[1] + west, view.position[1] + east


@inline_kernel
def _beyond(ahead: Any) -> Any:
    """The depth (m) that no error would give to a surface in a voxel so far `ahead`."""
    return ahead + VOXEL_RADIUS + DEPTH_ERROR * ahead * ahead


@kernel
def _doubt(grid: Grid, view: View, depth: np.ndarray, row: int, column: int, layers: int) -> None:
    """Count this frame against those of a column's occupied `layers` that it shows to be empty."""
    slot = slot_of(row, column)
    while layers:
        bit = trailing_zeros(layers)
        layers &= layers - 1
        if _is_empty(view, depth, (centre_of(row), centre_of(column), z_of(grid, bit))):
            grid.occupied[slot] &= ~(layers_of(grid.doubted[slot]) & 1 << bit)
            grid.doubted[slot] |= 1 << bit


@inline_kernel
def _is_empty(view: View, depth: np.ndarray, centre: Vector) -> bool:
    """Whether a voxel is wholly in view, with nothing in it or before it."""
    ahead, right, down = into(view.axes, minus(centre, view.position))
    scale = view.focal / ahead
    row, column = view.height / 2 + down * scale, view.width / 2 + right * scale
    size = VOXEL_RADIUS * scale  # pixels
    if not (size <= row < view.height - size and size <= column < view.width - size):
        return False
    beyond = _beyond(ahead)
    for y in range(int(row - size), int(row + size) + 1):
        for x in range(int(column - size), int(column + size) + 1):
            if 0 < depth[y, x] < beyond:
                return False
    return True
