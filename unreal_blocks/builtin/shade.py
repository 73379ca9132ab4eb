"""The colour image: sunlight, shadows and haze over what the renderer traced."""

import math
from typing import NamedTuple

import numba
import numpy as np

from unreal_blocks.bodies import BOX, CONE, SPHERE
from unreal_blocks.builtin.render import NOBODY, trace
from unreal_blocks.builtin.solids import (
    PARTS,
    Solid,
    nearness,
    part_count,
    solid_of,
    to_unit,
)
from unreal_blocks.kernels import batch_kernel, inline_kernel, kernel
from unreal_blocks.kernels.lanes import least, spread
from unreal_blocks.kernels.rays import View, marked_pixels, pixel_ray, view_of
from unreal_blocks.kernels.vectors import Vector, along, dot, into, minus, out_of, times, vector

TO_SUN = (-0.36, 0.48, -0.8)  # a unit vector, world
ACROSS_SUN = (0.8, 0.6, 0.0), (0.48, -0.64, -0.6)  # two more, at right angles to it and each other
ZENITH, HORIZON = (0.33, 0.56, 0.88), (0.85, 0.91, 0.97)
GROUND = (0.62, 0.7, 0.56)
TILE = 2.0  # m
HAZE = 110.0  # m
LIFT = 0.01  # m off a surface, so that it does not shade itself
NEARBY = 1.0  # m within which pixels share a list of what may shade them; a person fits in it


class Caster(NamedTuple):
    """A solid that may cast a shadow."""

    name: int  # body * PARTS + part
    solid: Solid
    to_sun: Vector  # in the frame of its unit shape
    middle: tuple[float, float]  # m along ACROSS_SUN
    wide: float  # m that it reaches to each side of that, along the first
    long: float  # and along the second


@inline_kernel
def _mix(a: Vector, b: Vector, share: float) -> Vector:
    return along(a, minus(b, a), share)


@kernel
def _normal(solid: Solid, point: Vector) -> Vector:
    x, y, z = to_unit(solid, minus(point, solid.centre))
    out = math.sqrt(x * x + y * y)
    if solid.shape == BOX:
        largest = max(abs(x), abs(y), abs(z))
        x, y, z = x * (abs(x) == largest), y * (abs(y) == largest), z * (abs(z) == largest)
    elif solid.shape == CONE:
        x, y, z = (0.0, 0.0, -1.0) if z < -0.999 else (x, y, out / 2 + 1e-9)
    elif solid.shape != SPHERE:
        x, y, z = (0.0, 0.0, z) if abs(z) > out else (x, y, 0.0)
    normal = out_of(solid.axes, (x / solid.half[0], y / solid.half[1], z / solid.half[2]))
    return times(normal, 1 / math.sqrt(dot(normal, normal)))


@inline_kernel
def _under_the_sun(point: Vector, centre: Vector, radius_squared: float) -> bool:
    """Whether the line from the point to the sun passes through a sphere."""
    offset = minus(centre, point)
    return dot(offset, offset) - dot(offset, TO_SUN) ** 2 < radius_squared


@inline_kernel
def _caster(solid: Solid, name: int) -> Caster:
    """Every line to the sun is parallel, so where a solid lies across them is worked out once."""
    extents = _extent(solid, ACROSS_SUN[0]), _extent(solid, ACROSS_SUN[1])
    return Caster(name, solid, to_unit(solid, TO_SUN), _seen_from_sun(solid.centre), *extents)


@inline_kernel
def _extent(solid: Solid, direction: Vector) -> float:
    """m from its centre to the farthest corner of its box, in this direction."""
    x, y, z = into(solid.axes, direction)
    return abs(x) * solid.half[0] + abs(y) * solid.half[1] + abs(z) * solid.half[2]


@inline_kernel
def _seen_from_sun(point: Vector) -> tuple[float, float]:
    return dot(point, ACROSS_SUN[0]), dot(point, ACROSS_SUN[1])


@kernel
def _casters(place: Vector, bodies: np.ndarray) -> list[Caster]:
    """The solids that may cast a shadow within NEARBY of a place."""
    return [
        _caster(solid_of(body, part), index * PARTS + part)
        for index, body in enumerate(bodies)
        if _under_the_sun(place, (body.x, body.y, body.z), (body.radius + NEARBY + LIFT) ** 2)
        for part in range(part_count(body))
    ]


@inline_kernel
def _in_shadow(point: Vector, name: int, casters: list[Caster]) -> bool:
    """The point lies on the sunny side of the solid with this name, which cannot shade it."""
    along_one, along_other = _seen_from_sun(point)
    for it in casters:
        if abs(along_one - it.middle[0]) > it.wide or abs(along_other - it.middle[1]) > it.long:
            continue
        origin, (x, y, z) = to_unit(it.solid, minus(point, it.solid.centre)), it.to_sun
        rays = spread(x), spread(y), spread(z)
        if it.name != name and least(nearness(it.solid.shape, origin, rays)) > 0:
            return True
    return False


@inline_kernel
def _lit(
    paint: Vector, point: Vector, normal: Vector, depth: float, name: int, casters: list[Caster]
) -> Vector:
    sun = max(dot(normal, TO_SUN), 0.0)
    if sun > 0 and _in_shadow(along(point, normal, LIFT), name, casters):
        sun = 0.0
    light = 0.62 - 0.08 * normal[2] + 0.06 * normal[1] + 0.42 * sun
    return _mix(HORIZON, times(paint, light), math.exp(-depth / HAZE))


@inline_kernel
def _put(image: np.ndarray, row: int, column: int, colour: Vector) -> None:
    for channel in range(3):
        image[row, column, channel] = min(colour[channel], 1.0) * 255


@kernel
def shade_view(view: View, bodies: np.ndarray, paints: np.ndarray, image: np.ndarray) -> None:
    near, owner = trace(view, bodies)
    place, casters = view.position, _casters(view.position, bodies)
    for row in range(view.height):
        for column in range(view.width):
            ray = pixel_ray(view, row, column)
            name, depth = int(owner[row, column]), 1.0 / near[row, column]
            if name == NOBODY and ray[2] <= 0:
                rise = -2 * ray[2] / math.sqrt(dot(ray, ray))
                _put(image, row, column, _mix(HORIZON, ZENITH, min(rise, 1.0)))
                continue
            point = along(view.position, ray, depth)
            if dot(minus(point, place), minus(point, place)) > NEARBY**2:
                place, casters = point, _casters(point, bodies)
            if name == NOBODY:
                dark = (math.floor(point[0] / TILE) + math.floor(point[1] / TILE)) % 2
                paint = times(GROUND, 1 - 0.07 * math.exp(-depth / 30) if dark else 1.0)
                normal = 0.0, 0.0, -1.0
            else:
                solid = solid_of(bodies[name // PARTS], name % PARTS)
                paint, normal = vector(paints[name // PARTS, solid.paint]), _normal(solid, point)
            _put(image, row, column, _lit(paint, point, normal, depth, name, casters))


@kernel
def _shade_people(
    view: View,
    bodies: np.ndarray,
    paints: np.ndarray,
    depth: np.ndarray,
    people: np.ndarray,
    names: np.ndarray,
    image: np.ndarray,
) -> None:
    pixels, owners = marked_pixels(people), names.reshape(-1)
    for first in range(len(pixels)):
        if pixels[first] < 0:  # Their turn has come already.
            continue
        index = owners[pixels[first]] // PARTS
        body = bodies[index]
        parts = [solid_of(body, part) for part in range(PARTS)]
        casters = _casters((body.x, body.y, body.z), bodies)
        for at in range(first, len(pixels)):
            name = owners[pixels[at]]
            if pixels[at] < 0 or name // PARTS != index:
                continue
            row, column = divmod(pixels[at], view.width)
            solid, away, pixels[at] = parts[name % PARTS], depth[row, column], -1
            point = along(view.position, pixel_ray(view, row, column), away)
            paint, normal = vector(paints[index, solid.paint]), _normal(solid, point)
            _put(image, row, column, _lit(paint, point, normal, away, name, casters))


@batch_kernel
def shade_people(
    position: np.ndarray,
    rotation: np.ndarray,
    focal: float,
    bodies: np.ndarray,
    body_counts: np.ndarray,
    paints: np.ndarray,
    depth: np.ndarray,
    people: np.ndarray,
    names: np.ndarray,
    members: np.ndarray,
    image: np.ndarray,
) -> None:
    """As `shade`, but only in `members`, and only where `render` found people."""
    for member in numba.prange(len(members)):
        i = members[member]
        view = view_of(position[i], rotation[i], focal, depth[i])
        present = bodies[i, : body_counts[i]]
        _shade_people(view, present, paints[i], depth[i], people[i], names[i], image[i])


@batch_kernel
def shade(
    position: np.ndarray,  # (B, 3) m, world: the camera's
    rotation: np.ndarray,  # (B, 3, 3), camera to world
    focal: float,  # pixels
    bodies: np.ndarray,  # (B, N) BODY
    body_counts: np.ndarray,  # (B,)
    paints: np.ndarray,  # (B, N, paints, 3)
    image: np.ndarray,  # out: (B, H, W, 3) uint8 RGB
) -> None:
    for i in numba.prange(len(image)):
        view = view_of(position[i], rotation[i], focal, image[i])
        shade_view(view, bodies[i, : body_counts[i]], paints[i], image[i])
