"""The colour image: sunlight, shadows and haze over what the renderer traced.

Pixels are shaded in groups. A group is a float32 table with a column for each pixel.
"""

import math

import numpy as np

from unreal_blocks.bodies import BOX, CONE, RAMP, SPHERE, WALKABLE
from unreal_blocks.builtin.render import COLUMN, GROUP, NOBODY, OWNER, ROW, trace
from unreal_blocks.builtin.solids import PARTS, Solid, nearness, part_count, solid_of, to_unit
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.lanes import WIDTH, Lanes, any_lane, load, spread, store, where
from unreal_blocks.kernels.rays import View, pixel_ray
from unreal_blocks.kernels.tables import grouped
from unreal_blocks.kernels.vectors import Vector, along, dot, into, minus, out_of, times, vector

TO_SUN = (-0.36, 0.48, -0.8)  # a unit vector, world
ACROSS_SUN = (0.8, 0.6, 0.0), (0.48, -0.64, -0.6)  # two more, at right angles to it and each other
# The sun stands far enough from each solid for nearly parallel rays, which float32 can still aim.
SUN_RANGE, FARTHEST_SUN = 3000.0, 1e5  # times the solid's size; and m
ZENITH, HORIZON = (0.33, 0.56, 0.88), (0.85, 0.91, 0.97)
GROUND = (0.62, 0.7, 0.56)
TILE = 2.0  # m
HAZE = 110.0  # m
LIFT = 0.01  # m off a surface, so that it does not shade itself

# A group's rows, after ROW, COLUMN and OWNER. The last five are m from the camera: each
# pixel's point, lifted, in world axes and then along ACROSS_SUN.
DEPTH, PAINT, AMBIENT, SUN, X, Y, Z, U, V = range(OWNER + 1, OWNER + 10)


@inline_kernel
def _mix(a: Vector, b: Vector, share: float) -> Vector:
    return along(a, minus(b, a), share)


@inline_kernel
def _put(image: np.ndarray, row: int, column: int, colour: Vector) -> None:
    for channel in range(3):
        image[row, column, channel] = min(colour[channel], 1.0) * 255


@inline_kernel
def _normal(solid: Solid, offset: Vector) -> tuple[Lanes, Lanes, Lanes]:
    """At points of its surface that lie so far from its centre."""
    x, y, z = to_unit(solid, offset)
    if solid.shape in (BOX, RAMP):
        rest, above_diagonal = 0.9999 * max(max(x * x, y * y), z * z), z - x
        x, y, z = where(x * x > rest, x, 0), where(y * y > rest, y, 0), where(z * z > rest, z, 0)
        if solid.shape == RAMP:  # Its slope counts where that is nearer than any face of its box.
            slope = above_diagonal > math.sqrt(rest) - 1
            x, y, z = where(slope, -1, x), where(slope, 0, y), where(slope, 1, z)
    elif solid.shape == CONE:
        out = math.sqrt(x * x + y * y)
        side = (1 - z) / 2 - out < z + 1  # It is nearer than the base.
        x, y, z = where(side, x, 0), where(side, y, 0), where(side, out / 2 + 1e-9, -1)
    elif solid.shape != SPHERE:
        side = z * z < x * x + y * y
        x, y, z = where(side, x, 0), where(side, y, 0), where(side, 0, z)
    normal = out_of(solid.axes, (x / solid.half[0], y / solid.half[1], z / solid.half[2]))
    return times(normal, 1 / math.sqrt(dot(normal, normal)))


@inline_kernel
def _light(view: View, bodies: np.ndarray, group: np.ndarray, start: int, end: int) -> None:
    """Fill the rows from PAINT on, for columns with one owner.

    It overwrites up to WIDTH - 1 columns after them, so calls must go from left to right.
    """
    name = int(group[OWNER, start])
    if name != NOBODY:
        solid = solid_of(bodies[name // PARTS], name % PARTS)
    for at in range(start, end, WIDTH):
        ray = pixel_ray(view, load(group[ROW], at), load(group[COLUMN], at))
        point, normal = times(ray, load(group[DEPTH], at)), (spread(0), spread(0), spread(-1))
        if name != NOBODY:
            normal = _normal(solid, minus(point, minus(solid.centre, view.position)))
            store(group[PAINT], at, spread(solid.paint))
        store(group[AMBIENT], at, 0.62 - 0.08 * normal[2] + 0.06 * normal[1])
        store(group[SUN], at, max(0.42 * dot(normal, TO_SUN), 0))
        point = along(point, normal, LIFT)
        for axis in range(3):
            store(group[X + axis], at, point[axis])
        for axis in range(2):
            store(group[U + axis], at, dot(point, ACROSS_SUN[axis]))


@inline_kernel
def _extent(solid: Solid, direction: Vector) -> float:
    """m from its centre to the farthest corner of its box, in this direction."""
    x, y, z = into(solid.axes, direction)
    return abs(x) * solid.half[0] + abs(y) * solid.half[1] + abs(z) * solid.half[2]


@inline_kernel
def _cast(view: View, solid: Solid, name: int, group: np.ndarray, count: int) -> None:
    """Take the sun from the pixels that this solid shades. Those are never its own."""
    centre = minus(solid.centre, view.position)
    sun = to_unit(solid, times(TO_SUN, min(SUN_RANGE * 2 * max(*solid.half), FARTHEST_SUN)))
    u, wide = dot(centre, ACROSS_SUN[0]), _extent(solid, ACROSS_SUN[0])
    v, long = dot(centre, ACROSS_SUN[1]), _extent(solid, ACROSS_SUN[1])
    for at in range(0, count, WIDTH):
        us, vs = load(group[U], at) - u, load(group[V], at) - v
        other, light = load(group[OWNER], at) - name, load(group[SUN], at)
        under = (us * us < wide**2) & (vs * vs < long**2) & (other * other > 0) & (light > 0)
        if any_lane(under):
            point = load(group[X], at), load(group[Y], at), load(group[Z], at)
            rays = minus(to_unit(solid, minus(point, centre)), sun)
            store(group[SUN], at, where(under & (nearness(solid.shape, sun, rays) > 1), 0, light))


@kernel
def _cast_shadows(view: View, bodies: np.ndarray, group: np.ndarray, count: int) -> None:
    left, top, right, bottom = math.inf, math.inf, -math.inf, -math.inf  # as the sun sees the group
    for at in range(count):
        left, right = min(left, group[U, at]), max(right, group[U, at])
        top, bottom = min(top, group[V, at]), max(bottom, group[V, at])
    for index, body in enumerate(bodies):
        centre, radius = minus((body.x, body.y, body.z), view.position), body.radius
        u, v = dot(centre, ACROSS_SUN[0]), dot(centre, ACROSS_SUN[1])
        if max(max(left - u, u - right), max(top - v, v - bottom)) < radius:
            for part in range(part_count(body)):
                _cast(view, solid_of(body, part), index * PARTS + part, group, count)


@inline_kernel
def _tiled(paint: Vector, north: float, east: float, depth: float) -> Vector:
    """All ground has one pattern, which shows its slope and the camera's motion."""
    dark = (math.floor(north / TILE) + math.floor(east / TILE)) % 2
    return times(paint, 1 - 0.07 * math.exp(-depth / 30) if dark else 1.0)


@inline_kernel
def _paint(
    view: View,
    bodies: np.ndarray,
    paints: np.ndarray,
    group: np.ndarray,
    count: int,
    image: np.ndarray,
) -> None:
    for at in range(count):
        name, away = int(group[OWNER, at]), group[DEPTH, at]
        paint = GROUND if name == NOBODY else vector(paints[name // PARTS, int(group[PAINT, at])])
        if name == NOBODY or bodies[name // PARTS].footing == WALKABLE:
            north, east = view.position[0] + group[X, at], view.position[1] + group[Y, at]
            paint = _tiled(paint, north, east, away)
        lit = times(paint, group[AMBIENT, at] + group[SUN, at])
        colour = _mix(HORIZON, lit, math.exp(away * np.float32(-1 / HAZE)))
        _put(image, int(group[ROW, at]), int(group[COLUMN, at]), colour)


@kernel
def shade_pixels(
    view: View,
    bodies: np.ndarray,
    paints: np.ndarray,  # (bodies, paints, 3)
    depth: np.ndarray,  # (H, W) float32, m
    pixels: np.ndarray,  # (N, 3) ROW, COLUMN and OWNER; a few neighbours, of which none is sky
    image: np.ndarray,  # out, at those alone: (H, W, 3) uint8 RGB
) -> None:
    group, start = np.zeros((V + 1, len(pixels) + WIDTH), np.float32), 0
    for at, pixel in enumerate(grouped(pixels[:, OWNER])):
        row, column = pixels[pixel, ROW], pixels[pixel, COLUMN]
        group[ROW, at], group[COLUMN, at] = row, column
        group[OWNER, at], group[DEPTH, at] = pixels[pixel, OWNER], depth[row, column]
    for end in range(1, len(pixels) + 1):
        if end == len(pixels) or group[OWNER, end] != group[OWNER, start]:
            _light(view, bodies, group, start, end)
            start = end
    _cast_shadows(view, bodies, group, len(pixels))
    _paint(view, bodies, paints, group, len(pixels), image)


@kernel
def shade_view(view: View, bodies: np.ndarray, paints: np.ndarray, image: np.ndarray) -> None:
    depth, owner = trace(view, bodies)
    pixels = np.empty((GROUP**2, 3), np.int32)
    for top in range(0, view.height, GROUP):
        for left in range(0, view.width, GROUP):
            count = 0
            for row in range(top, min(top + GROUP, view.height)):
                for column in range(left, min(left + GROUP, view.width)):
                    ray, name = pixel_ray(view, row, column), int(owner[row, column])
                    if name == NOBODY and ray[2] <= 0:
                        rise = -2 * ray[2] / math.sqrt(dot(ray, ray))
                        _put(image, row, column, _mix(HORIZON, ZENITH, min(rise, 1.0)))
                        continue
                    depth[row, column] = 1 / depth[row, column]  # It was nearness.
                    pixels[count, ROW], pixels[count, COLUMN] = row, column
                    pixels[count, OWNER], count = name, count + 1
            shade_pixels(view, bodies, paints, depth, pixels[:count], image)
