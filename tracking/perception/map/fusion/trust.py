"""The space that counts as free without having been seen.

That is the start, the space flown through, and the blind zone of a drone that cannot set off.
Besides, `images/sky.py` takes some pixels without a return for empty, and `carving.py` judges a
voxel by the one ray through its centre.
"""

import math

import numpy as np

from tracking.perception.map.grid import (
    LAYER,
    Grid,
    cell_of,
    centre_of,
    contains,
    layers_in,
    layers_of,
    slot_of,
    z_of,
)
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.bits import trailing_zeros
from unreal_blocks.kernels.rays import View, pixel_ray
from unreal_blocks.kernels.vectors import Vector, along, dot, into, minus, passing, vector

RIM = 0.1  # share of the picture, along its edges


@kernel
def trust_sphere(grid: Grid, centre: np.ndarray, radius: float) -> None:
    """The drone's own place, and at the start the room that it needs round it."""
    x, y, z = vector(centre)
    for row in range(cell_of(x - radius), cell_of(x + radius) + 1):
        for column in range(cell_of(y - radius), cell_of(y + radius) + 1):
            squared = radius**2 - (centre_of(row) - x) ** 2 - (centre_of(column) - y) ** 2
            if squared > 0 and contains(grid, row, column):
                half = math.sqrt(squared)
                layers = layers_in(grid, (z - half, z + half))
                grid.free[slot_of(row, column)] |= layers
                grid.occupied[slot_of(row, column)] &= ~layers


@kernel
def trust_blind_zone(
    grid: Grid, view: View, depth: np.ndarray, position: np.ndarray, radius: float, sight: float
) -> None:
    """Join the drone's place to its view, by a level tube of this `radius` (m) straight ahead.

    Close to the camera, the view is narrower than the drone. So a drone that has turned on the spot
    could never set off. A voxel of the tube that is out of view counts as free if the nearest pixel
    shows nothing until its ray has passed the voxel's height or side.
    """
    forward = view.axes[0]
    level = math.hypot(forward[0], forward[1])
    heading = forward[0] / level, forward[1] / level, 0.0
    half_height = math.atan2(view.height / 2, view.focal)
    half_width = math.atan2(view.width / 2, view.focal)
    narrowest = min(half_height - abs(math.atan2(forward[2], level)), half_width)
    if not radius < sight * math.tan(narrowest):  # The view never gets as wide as the tube.
        return
    start = vector(position)
    length = dot(minus(view.position, start), heading) + radius / math.tan(narrowest)
    end = along(start, heading, length)
    rows = cell_of(min(start[0], end[0]) - radius), cell_of(max(start[0], end[0]) + radius)
    columns = cell_of(min(start[1], end[1]) - radius), cell_of(max(start[1], end[1]) + radius)
    for row in range(rows[0], rows[1] + 1):
        for column in range(columns[0], columns[1] + 1):
            x, y = centre_of(row), centre_of(column)
            share, aside = passing(x - start[0], y - start[1], end[0] - start[0], end[1] - start[1])
            if not share or aside >= radius**2 or not contains(grid, row, column):
                continue
            slot, half = slot_of(row, column), math.sqrt(radius**2 - aside)
            known = layers_of(grid.free[slot] | grid.occupied[slot])
            unknown = layers_in(grid, (start[2] - half, start[2] + half)) & ~known
            while unknown:
                bit = trailing_zeros(unknown)
                unknown &= unknown - 1
                voxel = x, y, z_of(grid, bit)
                if _is_beside_open_view(view, depth, voxel, (-heading[1], heading[0], 0.0)):
                    grid.free[slot] |= 1 << bit


@inline_kernel
def _is_beside_open_view(view: View, depth: np.ndarray, point: Vector, rightward: Vector) -> bool:
    """Whether a point is out of view, and the nearest pixel shows what is farther out than it."""
    ahead, right, down = into(view.axes, minus(point, view.position))
    scale = view.focal / max(ahead, 1e-3)
    row, column = view.height / 2 + down * scale, view.width / 2 + right * scale
    y = min(max(row, 0.0), view.height - 1.0)
    x = min(max(column, 0.0), view.width - 1.0)
    # Real cameras are blind along their rim, so it looks inward for the nearest return.
    rim = RIM * min(view.height, view.width)
    is_shown = ahead > 0 and y == row and x == column
    if is_shown and (depth[int(y), int(x)] > 0 or _from_the_edge(view, y, x) > rim):
        return False
    while not depth[int(y), int(x)] > 0 and _from_the_edge(view, y, x) < rim:
        y += (view.height / 2 - y) / max(view.height, view.width)
        x += (view.width / 2 - x) / max(view.height, view.width)
    measured = depth[int(y), int(x)]
    if not measured > max(ahead, 0.0):
        return False
    ray = pixel_ray(view, int(y), int(x))
    # The point lies `off` that ray. A wall or a roof that stops the ray before it has gone as far
    # that way may go on to where the point is.
    off = minus(point, along(view.position, ray, max(ahead, 0.0)))
    beyond = minus(along(view.position, ray, measured), point)
    for way in rightward, (0.0, 0.0, 1.0):
        if abs(dot(off, way)) > LAYER / 2 and dot(off, way) * dot(beyond, way) < 0:
            return False
    return True


@inline_kernel
def _from_the_edge(view: View, row: float, column: float) -> float:
    """Pixels."""
    return min(row, column, view.height - 1 - row, view.width - 1 - column)
