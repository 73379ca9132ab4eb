"""The outline of what is at the drone's heights: the nearest thing in each column of a frame."""

import math

import numpy as np

from tracking.perception.map.grid import Band
from unreal_blocks.kernels import kernel
from unreal_blocks.kernels.lanes import WIDTH, count_up, load, spread, store, where
from unreal_blocks.kernels.rays import View, pixel_ray, pixel_steps
from unreal_blocks.kernels.vectors import along, times

MOST_POINTS = 128


@kernel
def find_outline(view: View, depth: np.ndarray, band: Band, reach: float) -> np.ndarray:
    """(N, 3) m, world, from left to right: points in the `band`, within `reach` (m)."""
    rows = _nearest_rows(view, depth, band, reach)
    points, count = np.empty((MOST_POINTS, 3)), 0
    for column in range(0, view.width, math.ceil(view.width / MOST_POINTS)):
        row = int(rows[column])
        if row >= 0:
            point = along(view.position, pixel_ray(view, row, column), depth[row, column])
            points[count, 0], points[count, 1], points[count, 2] = point
            count += 1
    return points[:count]


@kernel
def _nearest_rows(view: View, depth: np.ndarray, band: Band, reach: float) -> np.ndarray:
    """For each column, the row of its nearest pixel in the band, or -1."""
    top, bottom = band[0] - view.position[2], band[1] - view.position[2]
    per_row, per_column = pixel_steps(view)
    rows = np.empty(view.width, np.float32)
    for strip in range(0, view.width, WIDTH):
        start = min(strip, view.width - WIDTH)  # The last strip overlaps the one before it.
        top_rays = along(pixel_ray(view, 0, start), per_column, count_up())
        nearest, least = spread(-1), spread(np.inf)
        for row in range(view.height):
            away = load(depth, row * view.width + start)
            north, east, down = times(along(top_rays, per_row, row), away)
            squared = north * north + east * east
            counts = (down > top) & (down < bottom) & (away > 0) & (away < reach)
            squared = where(counts, squared, np.inf)
            nearest = where(squared < least, row, nearest)
            least = min(squared, least)
        store(rows, start, nearest)
    return rows
