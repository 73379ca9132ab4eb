"""A memory of obstacles: points in the world, at the heights where the drone flies.

The camera faces the target while the drone flies sideways or backwards, so most of what it could
hit has left the view. A point is kept until the camera looks at its place again.
"""

import math

import numpy as np

from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.lanes import (
    WIDTH,
    any_lane,
    count_up,
    load,
    read_ahead,
    spread,
    store,
    where,
)
from unreal_blocks.kernels.rays import View, pixel_ray, sees_past
from unreal_blocks.kernels.vectors import along

CAPACITY = 256  # points; the oldest go first
SPACING = 0.2  # m between neighbouring points of one frame
HIDDEN = 0.3  # m behind a visible surface from which a point counts as out of sight
FLOOR = 0.4  # m above the ground, below which it looks for no obstacle
PAD = 0.2  # m over and under a drone that may climb, within which things are in its way

Band = tuple[float, float]  # m, world: the top and bottom z of what can be in the drone's way


@inline_kernel
def _any_nearer(depth: np.ndarray, row: int, limit: float) -> bool:
    width, nearest = depth.shape[1], spread(np.inf)
    for column in range(0, width, WIDTH):
        read_ahead(depth, row * width + column)
        nearest = min(load(depth, row * width + min(column, width - WIDTH)), nearest)
    return any_lane(nearest < limit)


@kernel
def nearest_in_columns(
    view: View, depth: np.ndarray, band: Band, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each column, its nearest pixel at the drone's heights: the row, and how far ahead it is
    (m, over the ground). They are -1 and infinity if there is none.
    """
    top, bottom = band[0] - view.position[2], band[1] - view.position[2]
    whole = (view.width + WIDTH - 1) // WIDTH * WIDTH
    rows, least = np.full(whole, -1, np.float32), np.full(whole, np.inf, np.float32)
    middle, per_column = (view.width - 1) / 2, view.axes[1][2] / view.focal
    for row in range(view.height):
        north, east, sink = pixel_ray(view, row, middle)
        # Most rows hold nothing near enough to matter, which is quick to rule out.
        flattest = max(abs(sink) - abs(per_column) * middle, 1e-9)
        if not _any_nearer(depth, row, min(reach, max(bottom, -top) / flattest)):
            continue
        level = math.sqrt(north**2 + east**2)  # Ranges are compared over the ground.
        sinks = sink + per_column * (count_up() - middle)
        for column in range(0, view.width, WIDTH):
            start = min(column, view.width - WIDTH)  # The last strip overlaps the one before it.
            measured, nearest = load(depth, row * view.width + start), load(least, column)
            down, ahead = measured * (sinks + per_column * spread(start)), measured * level
            ahead = where((down > top) & (down < bottom) & (ahead > 0), ahead, np.inf)
            store(least, column, min(ahead, nearest))
            store(rows, column, where(ahead < nearest, row, load(rows, column)))
    store(rows, view.width - WIDTH, load(rows, whole - WIDTH))
    store(least, view.width - WIDTH, load(least, whole - WIDTH))
    return rows, least


@kernel
def remember(
    points: np.ndarray,
    count: int,
    view: View,
    depth: np.ndarray,
    rows: np.ndarray,
    band: Band,
    reach: float,
) -> int:
    """Update the first `count` of `points` (3, CAPACITY) m, world, from one depth frame.

    `rows` are from `nearest_in_columns`. Returns the new count.
    """
    old, kept = points[:, :count].copy(), 0
    north, east, _ = view.position
    for column in range(view.width):
        row = int(rows[column])
        if row < 0 or kept == CAPACITY:
            continue
        x, y, z = along(view.position, pixel_ray(view, row, column), depth[row, column])
        if (x - north) ** 2 + (y - east) ** 2 > reach**2:
            continue
        # The last point of a surface stays however close, because edges are what the drone clips.
        if (
            kept > 1
            and (x - points[0, kept - 2]) ** 2 + (y - points[1, kept - 2]) ** 2 < SPACING**2
        ):
            kept -= 1
        points[0, kept], points[1, kept], points[2, kept] = x, y, z
        kept += 1

    for index in range(count):
        x, y, z = old[0, index], old[1, index], old[2, index]
        if kept == CAPACITY or (x - north) ** 2 + (y - east) ** 2 > reach**2:
            continue
        if not band[0] - 0.01 < z < band[1] + 0.01:  # The drone has climbed or sunk past it.
            continue
        if sees_past(view, depth, (x, y, z), -HIDDEN):
            continue
        points[0, kept], points[1, kept], points[2, kept] = x, y, z
        kept += 1
    return kept
