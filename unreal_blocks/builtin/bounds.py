"""Which pixels a body or a solid may cover."""

import itertools
import math

import numpy as np

from unreal_blocks.builtin.solids import Solid
from unreal_blocks.kernels import inline_kernel
from unreal_blocks.kernels.lanes import WIDTH, Lanes, any_lane, least, load, spread, where
from unreal_blocks.kernels.rays import View
from unreal_blocks.kernels.vectors import Vector, along, into, minus, times

NEAR = 1e-4  # m
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)), np.float32).T.copy()  # one a lane

Rectangle = tuple[int, int, int, int]  # left, top, right, bottom
Bounds = tuple[Lanes, Lanes, Lanes, Lanes]  # the same, in metres at a depth of one


@inline_kernel
def may_see(view: View, centre: Vector, radius: float) -> bool:
    ahead, right, down = into(view.axes, minus(centre, view.position))
    wide, tall = view.width / 2 / view.focal, view.height / 2 / view.focal
    within_sides = abs(right) - ahead * wide < radius * math.sqrt(1 + wide**2)
    return within_sides and abs(down) - ahead * tall < radius * math.sqrt(1 + tall**2)


@inline_kernel
def _widened(bounds: Bounds, points: tuple[Lanes, Lanes, Lanes], counted: Lanes) -> Bounds:
    """To hold these points of the camera's frame too."""
    scale = 1 / max(points[0], NEAR)
    x, y = points[1] * scale, points[2] * scale
    return (
        where(counted & (x < bounds[0]), x, bounds[0]),
        where(counted & (y < bounds[1]), y, bounds[1]),
        where(counted & (x > bounds[2]), x, bounds[2]),
        where(counted & (y > bounds[3]), y, bounds[3]),
    )


@inline_kernel
def rectangle(view: View, solid: Solid) -> Rectangle:
    """The pixels that the solid's bounding box may cover."""
    centre = into(view.axes, minus(solid.centre, view.position))
    edges = (
        into(view.axes, times(solid.axes[0], solid.half[0])),
        into(view.axes, times(solid.axes[1], solid.half[1])),
        into(view.axes, times(solid.axes[2], solid.half[2])),
    )
    signs = load(_CORNERS, 0), load(_CORNERS, WIDTH), load(_CORNERS, 2 * WIDTH)
    corners = along(
        along(along(centre, edges[0], signs[0]), edges[1], signs[1]), edges[2], signs[2]
    )
    nothing = spread(1e9), spread(1e9), spread(-1e9), spread(-1e9)
    bounds, behind = _widened(nothing, corners, corners[0] > 0), corners[0] < NEAR
    if any_lane(behind):  # The edges of such corners count from where they come in front.
        for edge in range(3):
            across = times(edges[edge], -2 * signs[edge])
            crossings = along(corners, across, (NEAR - corners[0]) / across[0])
            bounds = _widened(bounds, crossings, behind & (corners[0] + across[0] > NEAR))
    return (
        _pixel_edge(view.focal * least(bounds[0]) - 0.01, view.width),
        _pixel_edge(view.focal * least(bounds[1]) - 0.01, view.height),
        _pixel_edge(0.01 - view.focal * least(0 - bounds[2]), view.width),
        _pixel_edge(0.01 - view.focal * least(0 - bounds[3]), view.height),
    )


@inline_kernel
def _pixel_edge(from_centre: float, size: int) -> int:
    return int(min(max(from_centre + size / 2 + 0.5, 0.0), float(size)))
