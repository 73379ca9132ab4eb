"""Level surfaces in a depth frame, sampled on a grid of pixels. The camera may be at any tilt."""

from typing import NamedTuple

import numpy as np

from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.lanes import (
    WIDTH,
    Lanes,
    any_lane,
    count_up,
    floor,
    gather,
    store,
    where,
)
from unreal_blocks.kernels.rays import View, pixel_ray, pixel_steps
from unreal_blocks.kernels.vectors import along, out_of, times

COLUMNS = 2 * WIDTH  # of samples across the picture
SPACING = 0.06  # rad between their rows
STEEPEST = 0.9  # rise over run, of a level surface; stairs have 0.5, and noise adds to that
ROUGHNESS = 0.06  # share of the range by which a sample may be off the plane of its neighbours


class Samples(NamedTuple):
    """Each is (rows * COLUMNS,) float32, from the picture's foot up, in m from the camera."""

    north: np.ndarray
    east: np.ndarray
    down: np.ndarray  # NaN unless the surface there is level
    depth: np.ndarray


@kernel
def sample_level_surfaces(
    view: View, depth: np.ndarray, reach: float, stride: int, shift: float
) -> Samples:
    """Those below the camera and within `reach` (m), in rows that lie `stride` SPACINGs apart.

    `shift`, from 0 to 1, moves the grid by that share of its meshes.
    """
    up = max(min(round(SPACING * view.focal), view.height // 8), 1)  # pixels to a neighbour
    aside = max(min(up, view.width // COLUMNS), 1)
    rows = range(view.height - 2 - int(shift * stride * up), up - 1, -stride * up)
    table = np.empty((4, len(rows) * COLUMNS), np.float32)
    size, per_column = table.shape[1], pixel_steps(view)[1]
    for line, row in enumerate(rows):
        first_ray = pixel_ray(view, row, 0)
        for strip in range(0, COLUMNS, WIDTH):
            columns = floor((count_up() + (strip + shift)) * (view.width / COLUMNS))
            columns = min(max(columns, aside), view.width - 1 - aside)
            away = gather(depth, columns + row * view.width)
            north, east, down = times(along(first_ray, per_column, columns), away)
            counts = (down > 0) & (away > 0) & (away < reach)
            if any_lane(counts):
                counts = counts & _is_level(view, depth, row, columns, away, up, aside)
            at = line * COLUMNS + strip
            store(table, at, north)
            store(table, size + at, east)
            store(table, 2 * size + at, where(counts, down, np.nan))
            store(table, 3 * size + at, away)
    return Samples(north=table[0], east=table[1], down=table[2], depth=table[3])


@inline_kernel
def _is_level(
    view: View, depth: np.ndarray, row: int, columns: Lanes, away: Lanes, up: int, aside: int
) -> Lanes:
    """Whether pixels and their neighbours, so many pixels away, lie on planes that face up."""
    under, at = min(up, view.height - 1 - row), columns + row * view.width
    # On a plane, the inverse of depth is linear in the pixels. Its slopes give the normal.
    own = 1 / away
    above = 1 / gather(depth, at - up * view.width)
    below = 1 / gather(depth, at + under * view.width)
    left, right = 1 / gather(depth, at - aside), 1 / gather(depth, at + aside)
    per_row, per_column = (below - above) * (1 / (up + under)), (right - left) * (0.5 / aside)
    bends = above + up * per_row - own, (left + right) * 0.5 - own
    allowed = ROUGHNESS * own
    is_flat = (bends[0] * bends[0] < allowed * allowed) & (bends[1] * bends[1] < allowed * allowed)
    at_centre = own - per_row * (row + 0.5 - view.height / 2)
    at_centre = at_centre - per_column * (columns + (0.5 - view.width / 2))
    normal = at_centre, per_column * view.focal, per_row * view.focal
    north, east, sink = out_of(view.axes, normal)
    return is_flat & (north * north + east * east < STEEPEST**2 * sink * sink) & (sink > 0)
