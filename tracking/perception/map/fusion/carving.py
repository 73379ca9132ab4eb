"""The space that a depth frame sees through, as free voxels. A pixel of 0 tells nothing.

The camera may have any roll and pitch.
"""

import math
from typing import Any

import numpy as np

from tracking.perception.map.fusion.sectors import Sectors, find_sectors, may_be_seen, open_sectors
from tracking.perception.map.grid import (
    CELL,
    CELLS,
    LAYER,
    VOXEL_RADIUS,
    Band,
    Grid,
    cell_of,
    centre_of,
    columns_where,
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
COLUMN = np.dtype([(name, np.int64) for name in ("row", "column", "layers")])


@kernel
def carve(grid: Grid, view: View, depth: np.ndarray, band: Band, sight: float) -> None:
    """Free the voxels whose centres the frame sees past, in the `band` and within `sight` (m).

    An occupied one needs more: two frames must see past the whole of it, with no hit between them.
    """
    corner = centre_of(0), centre_of(0), z_of(grid, 0)
    start = into(view.axes, minus(corner, view.position))
    per_row = into(view.axes, (CELL, 0.0, 0.0))
    per_column = into(view.axes, (0.0, CELL, 0.0))
    per_layer = into(view.axes, (0.0, 0.0, LAYER))
    for it in _columns_to_try(grid, view, depth, band, sight):
        row, column = it.row, it.column
        top = along(along(start, per_row, row), per_column, column)
        passed, far_past = _layers_seen_past(view, depth, top, per_layer, it.layers)
        slot = slot_of(row, column)
        suspect = far_past & grid.occupied[slot]
        if suspect:
            _doubt(grid, view, depth, row, column, suspect)
        grid.free[slot] |= passed & ~layers_of(grid.occupied[slot])


@inline_kernel
def _layers_seen_past(
    view: View, depth: np.ndarray, top: Vector, per_layer: Vector, layers: int
) -> tuple[int, int]:
    """Those of a column's `layers` that the frame sees past, and those that it sees far past.

    The vectors are in the camera's axes. This is the map's hottest loop: it tries eight at once.
    """
    passed, far, left = 0, 0, layers
    while left:
        bit = trailing_zeros(left)
        left &= -1 << bit + WIDTH
        ahead, right, down = along(top, per_layer, count_up() + bit)
        scale = view.focal / ahead
        row, column = view.height / 2 + down * scale, view.width / 2 + right * scale
        shown = (ahead > 0) & (row > 0) & (row < view.height) & (column > 0) & (column < view.width)
        seen = gather(depth, where(shown, floor(row) * view.width + floor(column), 0))
        passed |= bits_of(shown & (seen > ahead)) << bit
        far |= bits_of(seen > _beyond(ahead)) << bit
    return passed & layers, passed & layers & far


@kernel
def _columns_to_try(
    grid: Grid, view: View, depth: np.ndarray, band: Band, sight: float
) -> np.ndarray:
    """Each COLUMN with those of its layers that the view may show and are not free."""
    listed, count = np.empty(CELLS * CELLS + 1, COLUMN), 0
    layers = layers_in(grid, band)
    # Ruling out the columns behind walls pays only if the band is tall.
    is_tall = 64 - leading_zeros(layers) - trailing_zeros(layers) > 2 * WIDTH
    sectors = find_sectors(view, depth) if is_tall else open_sectors()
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
        if first > last:
            continue
        in_span = (2 << (last - first)) - 1  # For a whole row that overflows to -1, which is right.
        all_free = columns_where(grid.free, row, first, layers, layers)
        columns = in_span & ~all_free
        if is_tall and columns:
            columns &= _unhidden(sectors, view, row, first, last)
        edge = z + per_north * (centre_of(row) - north)  # z of the view's top
        while columns:
            column = first + trailing_zeros(columns)
            columns &= columns - 1
            pending = layers & ~layers_of(grid.free[slot_of(row, column)])
            pending &= ~layers_above(grid, edge + per_east * (centre_of(column) - east))
            it = listed[count]
            it.row, it.column, it.layers = row, column, pending
            count += pending != 0
    return listed[:count]


@inline_kernel
def _unhidden(sectors: Sectors, view: View, row: int, first: int, last: int) -> int:
    """A bit for each column of a row, from the `first` on, that the frame may show."""
    north, columns = centre_of(row) - view.position[0], 0
    for strip in range(first, last + 1, WIDTH):
        east = count_up() * CELL + (centre_of(strip) - view.position[1])
        columns |= bits_of(may_be_seen(sectors, north, east)) << strip - first
    return columns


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
