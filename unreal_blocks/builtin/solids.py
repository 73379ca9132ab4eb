"""What bodies look like: stretched and turned unit shapes, and where rays enter them.

Each unit shape fills [-1, 1] on three axes, with z up. Rays are measured in nearness, the
inverse of distance. In nearness a plane is linear in the ray's direction, and a quadric's
leading coefficient depends on the origin alone, so pixels seldom need a division.
"""

import math
from typing import NamedTuple

import numpy as np

from unreal_blocks.bodies import BOX, CONE, CYLINDER, PERSON, RAMP, SPHERE, Body
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.lanes import Lanes, spread, where
from unreal_blocks.kernels.vectors import Axes, Vector, along, dot, into, times

PLAIN, SKIN, HAIR, SHIRT, TROUSERS = range(PAINTS := 5)  # what a solid is painted as

FIGURE = np.array(
    [  # shape, paint, joint (m: forward, right, up), centre below it, swing, half sizes (m)
        (SPHERE, SKIN, 0.01, 0, 1.62, 0, 0, 0.105, 0.095, 0.12),
        (SPHERE, HAIR, -0.02, 0, 1.66, 0, 0, 0.11, 0.105, 0.09),
        (SPHERE, SHIRT, 0, 0, 1.42, 0, 0, 0.14, 0.26, 0.1),
        (CYLINDER, SHIRT, 0, 0, 1.15, 0, 0, 0.14, 0.19, 0.27),
        (CYLINDER, SHIRT, 0, -0.22, 1.42, 0.29, 0.9, 0.05, 0.05, 0.29),
        (CYLINDER, SHIRT, 0, 0.22, 1.42, 0.29, -0.9, 0.05, 0.05, 0.29),
        (CYLINDER, TROUSERS, 0, -0.095, 0.94, 0.47, -1, 0.09, 0.085, 0.47),
        (CYLINDER, TROUSERS, 0, 0.095, 0.94, 0.47, 1, 0.09, 0.085, 0.47),
    ]
)
PARTS = len(FIGURE)
STRIDE = 1.5  # m walked in one swing of a leg, there and back
SWING = 0.4  # rad

_TINY, _ENDLESS = 1e-6, 1e30

Span = tuple[Lanes, Lanes]  # the ray is inside from the second nearness down to the first


class Solid(NamedTuple):
    shape: int
    paint: int
    centre: Vector  # m, world
    axes: Axes  # unit vectors, world
    half: Vector  # m along each axis


@inline_kernel
def part_count(body: Body) -> int:
    return PARTS if body.kind == PERSON else 1


@kernel
def solid_of(body: Body, part: int) -> Solid:
    forward, right, up = (body.cos, body.sin, 0.0), (-body.sin, body.cos, 0.0), (0.0, 0.0, -1.0)
    if body.kind != PERSON:
        half = body.half_length, body.half_width, body.half_height
        return Solid(body.kind, int(PLAIN), (body.x, body.y, body.z), (forward, right, up), half)

    shape, paint, ahead, aside, height, drop, swing, length, width, tall = FIGURE[part]
    joint = along(along((body.x, body.y, body.z + body.half_height), forward, ahead), right, aside)
    joint = along(joint, up, height)
    if swing:
        angle = swing * SWING * math.sin(2 * math.pi * body.walked / STRIDE)
        cos, sin = math.cos(angle), math.sin(angle)
        forward, up = along(times(forward, cos), up, sin), along(times(up, cos), forward, -sin)
    centre = along(joint, up, -drop)
    return Solid(int(shape), int(paint), centre, (forward, right, up), (length, width, tall))


@inline_kernel
def to_unit(solid: Solid, a: Vector) -> Vector:
    """A world vector in the frame of the solid's unit shape."""
    x, y, z = into(solid.axes, a)
    return x / solid.half[0], y / solid.half[1], z / solid.half[2]


@inline_kernel
def unit_axes(solid: Solid) -> Axes:
    """For `into`, which then does what `to_unit` does. Several vectors share its divisions."""
    (forward, right, up), (length, width, height) = solid.axes, solid.half
    return times(forward, 1 / length), times(right, 1 / width), times(up, 1 / height)


@inline_kernel
def _inverse(a: float) -> float:
    return 1 / (a if abs(a) > _TINY else _TINY)


@inline_kernel
def _within_slab(span: Span, origin: float, direction: Lanes) -> Span:
    """Narrow a span to where one coordinate lies in [-1, 1]."""
    side = math.copysign(1.0, origin)
    to_near_face = _inverse(1 - abs(origin))  # negative from outside the slab
    near_face = direction * (side * to_near_face)
    leaves = max(span[0], direction * (-side / (1 + abs(origin))))
    if to_near_face > 0:
        return max(leaves, near_face), span[1]
    return leaves, min(span[1], near_face)


@inline_kernel
def _within_half_space(span: Span, origin: float, direction: Lanes) -> Span:
    """Narrow a span to where one coordinate is negative."""
    to_face = _inverse(-origin)  # negative from outside
    if to_face > 0:
        return max(span[0], direction * to_face), span[1]
    return span[0], min(span[1], direction * to_face)


@inline_kernel
def _within_quadric(leading: float, middle: Lanes, discriminant: Lanes) -> Span:
    """Where leading * n^2 + 2 * middle * n + last <= 0, for nearness n."""
    inverse, root = _inverse(leading), math.sqrt(max(discriminant, 0))
    leaves = where(discriminant < 0, _ENDLESS, max((middle + root) * -inverse, 0))
    return leaves, (root - middle) * inverse if inverse > 0 else spread(_ENDLESS)


@inline_kernel
def _within_degenerate(leading: float, middle: Lanes, last: Lanes, discriminant: Lanes) -> Span:
    """The same, if `leading` is almost 0. Only a division then keeps the lesser root's digits."""
    root, is_rising = math.sqrt(max(discriminant, 0)), middle > 0
    lesser = last / (where(is_rising, 0 - root, root) - middle)
    leaves = where(discriminant < 0, _ENDLESS, where(is_rising, 0, max(lesser, 0)))
    return leaves, where(is_rising, lesser, (root - middle) * _inverse(leading))


@inline_kernel
def nearness(shape: int, origin: Vector, direction: tuple[Lanes, Lanes, Lanes]) -> Lanes:
    """1 / t where origin + t * direction enters the unit shape; 0 for a miss or from inside."""
    (x, y, z), (dx, dy, dz) = origin, direction
    if shape == CONE:  # Its radius at each height serves as the third coordinate.
        z, dz = (1 - z) / 2, dz * -0.5
    # Discriminants come from origin x direction, which keeps its digits far from the solid.
    moment = y * dz - z * dy, z * dx - x * dz, x * dy - y * dx

    if shape in (BOX, RAMP):
        span = spread(0), spread(_ENDLESS)
        span = _within_slab(_within_slab(span, x, dx), y, dy)
        if shape == RAMP:  # the half of a box that lies under its diagonal
            span = _within_half_space(span, z - x, dz - dx)
    elif shape == CYLINDER:
        discriminant = dx * dx + dy * dy - moment[2] * moment[2]
        span = _within_quadric(x * x + y * y - 1, x * dx + y * dy, discriminant)
    elif shape == SPHERE:
        discriminant = dot(direction, direction) - dot(moment, moment)
        span = _within_quadric(dot(origin, origin) - 1, dot(origin, direction), discriminant)
    else:
        leading, middle = x * x + y * y - z * z, x * dx + y * dy - z * dz
        discriminant = moment[0] * moment[0] + moment[1] * moment[1] - moment[2] * moment[2]
        if z < 0 and abs(leading) < 0.01 * z * z + _TINY:  # Above the tip, in line with a slant.
            span = _within_degenerate(leading, middle, dx * dx + dy * dy - dz * dz, discriminant)
        elif z < 0 and leading < 0:  # Above the tip, inside the cone's mirror image.
            span = spread(0), (math.sqrt(max(discriminant, 0)) - middle) * (1 / leading)
        else:
            span = _within_quadric(leading, middle, discriminant)
    leaves, enters = span if shape == SPHERE else _within_slab(span, origin[2], direction[2])
    return where((leaves < enters) & (enters < _ENDLESS), enters, 0)
