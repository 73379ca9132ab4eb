"""Which pixels a body or a solid may cover."""

import itertools
import math

import numpy as np

from unreal_blocks.bodies import CONE, SPHERE
from unreal_blocks.builtin.solids import Solid
from unreal_blocks.kernels import inline_kernel
from unreal_blocks.kernels.lanes import WIDTH, Lanes, any_lane, least, load, spread, where
from unreal_blocks.kernels.rays import View
from unreal_blocks.kernels.vectors import Axes, Vector, along, into, minus, times

NEAR = 1e-4  # m
_TINY, _ENDLESS = 1e-9, 1e9
_SLACK = 1.001  # A bound on nearness is so many times too near, against rounding.
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)), np.float32).T.copy()  # one a lane

Rectangle = tuple[int, int, int, int]  # left, top, right, bottom
Extent = tuple[float, float, float, float]  # the same, in metres at a depth of one
Bounds = tuple[Lanes, Lanes, Lanes, Lanes]  # an extent in each lane


@inline_kernel
def may_see(view: View, centre: Vector, radius: float) -> bool:
    ahead, right, down = into(view.axes, minus(centre, view.position))
    wide, tall = view.width / 2 / view.focal, view.height / 2 / view.focal
    within_sides = abs(right) - ahead * wide < radius * math.sqrt(1 + wide**2)
    return within_sides & (abs(down) - ahead * tall < radius * math.sqrt(1 + tall**2))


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
def _around_box(view: View, solid: Solid, centre: Vector) -> Extent:
    """Of the solid's bounding box, whose `centre` is in the camera's frame."""
    edges = (
        into(view.axes, times(solid.axes[0], solid.half[0])),
        into(view.axes, times(solid.axes[1], solid.half[1])),
        into(view.axes, times(solid.axes[2], solid.half[2])),
    )
    signs = load(_CORNERS, 0), load(_CORNERS, WIDTH), load(_CORNERS, 2 * WIDTH)
    corners = along(
        along(along(centre, edges[0], signs[0]), edges[1], signs[1]), edges[2], signs[2]
    )
    nothing = spread(_ENDLESS), spread(_ENDLESS), spread(-_ENDLESS), spread(-_ENDLESS)
    bounds, behind = _widened(nothing, corners, corners[0] > 0), corners[0] < NEAR
    if any_lane(behind):  # The edges of such corners count from where they come in front.
        for edge in range(3):
            across = times(edges[edge], -2 * signs[edge])
            crossings = along(corners, across, (NEAR - corners[0]) / across[0])
            bounds = _widened(bounds, crossings, behind & (corners[0] + across[0] > NEAR))
    return least(bounds[0]), least(bounds[1]), -least(0 - bounds[2]), -least(0 - bounds[3])


@inline_kernel
def _around_disc(ahead: float, aside: float, radius: float) -> tuple[float, float]:
    """The least and the greatest of aside / ahead, over a disc's part in front of the camera."""
    if ahead**2 + aside**2 <= radius**2:
        return -_ENDLESS, _ENDLESS
    if ahead < -radius:
        return _ENDLESS, -_ENDLESS
    reach = math.sqrt(ahead**2 + aside**2 - radius**2)
    low = ahead * reach + aside * radius, aside * reach - ahead * radius  # along each tangent
    high = ahead * reach - aside * radius, aside * reach + ahead * radius
    return (
        low[1] / low[0] if low[0] > 0 else -_ENDLESS,
        high[1] / high[0] if high[0] > 0 else _ENDLESS,
    )


@inline_kernel
def rectangle(view: View, solid: Solid) -> Rectangle:
    """The pixels that the solid may cover."""
    centre = into(view.axes, minus(solid.centre, view.position))
    if solid.shape == SPHERE and solid.half[0] == solid.half[1] == solid.half[2]:
        left, right = _around_disc(centre[0], centre[1], solid.half[0])
        top, bottom = _around_disc(centre[0], centre[2], solid.half[0])
    else:
        left, top, right, bottom = _around_box(view, solid, centre)
    return (
        _pixel_edge(view.focal * left - 0.01, view.width),
        _pixel_edge(view.focal * top - 0.01, view.height),
        _pixel_edge(view.focal * right + 0.01, view.width),
        _pixel_edge(view.focal * bottom + 0.01, view.height),
    )


@inline_kernel
def _pixel_edge(from_centre: float, size: int) -> int:
    return int(min(max(from_centre + size / 2 + 0.5, 0.0), float(size)))


@inline_kernel
def side_planes(shape: int, origin: Vector) -> tuple[bool, Axes]:
    """Whether `origin` is outside a unit cone's or cylinder's side; and three planes that touch it.

    Each is a vector to dot with a ray's direction. The first plane faces the origin, and gives a
    nearness that the shape cannot exceed. The others are its outline: both are positive within it.
    """
    x, y, z = origin
    out = math.sqrt(x * x + y * y)
    radius, taper = ((1 - z) / 2, -0.5) if shape == CONE else (1.0, 0.0)  # negative above a tip
    cos = min(max(radius / out, -1.0), 1.0)  # of the angle from the first plane to the others
    x, y, sin = -x / out, -y / out, math.sqrt(1 - cos * cos)
    facing = times((x, y, taper), _SLACK / (out - radius))
    one_side = x * cos - y * sin, y * cos + x * sin, taper
    other_side = x * cos + y * sin, y * cos - x * sin, taper
    return out > max(radius, 0.0) + _TINY, (facing, one_side, other_side)


@inline_kernel
def _where_positive(rows: tuple[Lanes, Lanes], at_top: Lanes, gain: float) -> tuple[Lanes, Lanes]:
    """Narrow each column's first and last row to where at_top + row * gain > 0."""
    if gain > 0:
        return max(rows[0], at_top * (-1 / max(gain, _TINY))), rows[1]
    return rows[0], min(rows[1], at_top * (1 / max(-gain, _TINY)))


@inline_kernel
def outlined_rows(
    area: Rectangle, at_top: tuple[Lanes, Lanes, Lanes], gain: Vector
) -> tuple[int, int]:
    """The top and bottom of what lies within an outline, in one strip of columns.

    `at_top` is what `side_planes` give in the image's first row, and `gain` what each row adds.
    """
    rows = spread(area[1]), spread(area[3] - 1)
    rows = _where_positive(_where_positive(rows, at_top[1], gain[1]), at_top[2], gain[2])
    top = int(min(least(rows[0]), area[3]))
    return top, min(int(max(1.01 - least(0 - rows[1]), 0.0)), area[3])


@inline_kernel
def exposed_rows(
    top: int, bottom: int, at_top: Lanes, gain: float, near: np.ndarray, column: int
) -> tuple[int, int]:
    """Trim the rows in which `near` hides a plane, in the strip that starts at `column`.

    `at_top` is the plane's nearness in the image's first row, and `gain` what each row adds.
    """

    def is_hidden(row: int) -> bool:
        facing = at_top + spread(row) * gain
        return not any_lane(facing > load(near, row * near.shape[1] + column))

    while top < bottom and is_hidden(top):
        top += 1
    while top < bottom and is_hidden(bottom - 1):
        bottom -= 1
    return top, bottom
