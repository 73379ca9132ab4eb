"""How far a depth frame sees in each direction over the ground. What lies farther is hidden."""

import math
from typing import NamedTuple

import numpy as np

from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.lanes import (
    WIDTH,
    Lanes,
    count_up,
    floor,
    gather,
    least,
    load,
    spread,
    store,
)
from unreal_blocks.kernels.rays import View, pixel_ray, pixel_steps
from unreal_blocks.kernels.vectors import Vector, along, dot, into

COUNT = 32  # across the view. The first and the last also take in all that lies beside it.


class Sectors(NamedTuple):
    """Upright wedges that fan out from the camera, from left to right."""

    heading: Vector  # the camera's forward axis, made level
    per_slope: float  # sectors for each m to the right, at 1 m forward
    farthest: np.ndarray  # (COUNT,) float32: m forward


@inline_kernel
def open_sectors() -> Sectors:
    """Ones that hide nothing."""
    return Sectors((1.0, 0.0, 0.0), 0.0, np.full(COUNT, np.inf, np.float32))


@kernel
def find_sectors(view: View, depth: np.ndarray) -> Sectors:
    yaw = math.atan2(view.axes[0][1], view.axes[0][0])
    heading = math.cos(yaw), math.sin(yaw), 0.0
    forward, right = into(view.axes, heading), into(view.axes, (-heading[1], heading[0], 0.0))
    if right[1] * view.width <= abs(right[2]) * view.height:  # It is on its side, or upside down.
        return open_sectors()
    per_slope = COUNT * view.focal / view.width
    in_columns = _farthest_in_columns(view, depth, heading)
    farthest, left_side = np.empty(COUNT, np.float32), (0.0, 0.0)
    for sector in range(COUNT):
        slope = (sector + 1 - COUNT / 2) / per_slope
        right_side = _columns_crossed(view, along(right, forward, -slope))
        last = view.width if sector == COUNT - 1 else max(left_side[1], right_side[1])
        farthest[sector] = _greatest(in_columns, min(left_side[0], right_side[0]), last)
        left_side = right_side
    return Sectors(heading, per_slope, farthest)


@inline_kernel
def may_be_seen(sectors: Sectors, north: float, east: Lanes) -> Lanes:
    """A mask of the places, in m from the camera, over which the frame may see at some height."""
    cos, sin, _ = sectors.heading
    forward, right = cos * north + sin * east, cos * east - sin * north
    sector = floor(right / max(forward, 1e-6) * sectors.per_slope + COUNT / 2)
    return gather(sectors.farthest, min(max(sector, 0), COUNT - 1)) > forward


@kernel
def _farthest_in_columns(view: View, depth: np.ndarray, heading: Vector) -> np.ndarray:
    """(width,) float32: m along the `heading`, of each column's farthest pixel."""
    per_row, per_column = pixel_steps(view)
    down, across = dot(per_row, heading), dot(per_column, heading)
    corner = dot(pixel_ray(view, 0, 0), heading) + (abs(down) + abs(across)) / 2
    farthest = np.empty(view.width, np.float32)
    for strip in range(0, view.width, WIDTH):
        start = min(strip, view.width - WIDTH)  # The last strip overlaps the one before it.
        forward, most = corner + across * (count_up() + start), spread(0)
        for row in range(view.height):
            most = max(load(depth, row * view.width + start) * forward, most)
            forward = forward + down
        store(farthest, start, most)
    return farthest


@inline_kernel
def _columns_crossed(view: View, normal: Vector) -> tuple[float, float]:
    """From and to which column the picture shows a plane through the camera, in its own axes."""
    if normal[1] <= 0:  # It crosses them all.
        return 0.0, float(view.width)
    middle = view.width / 2 - view.focal * normal[0] / normal[1]
    slant = abs(normal[2] / normal[1]) * view.height / 2
    return middle - slant, middle + slant


@inline_kernel
def _greatest(values: np.ndarray, first: float, last: float) -> float:
    """Of those from one index to another, or of a few more."""
    start = int(min(max(first, 0.0), len(values) - WIDTH))
    end = int(min(max(last, 0.0), len(values) - 1)) + 1
    most = load(values, start)
    for at in range(end - WIDTH, start, -WIDTH):
        most = max(load(values, at), most)
    return float(-least(0 - most))
