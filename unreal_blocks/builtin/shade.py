"""The colour image: sunlight, shadows and haze over what the renderer traced."""

import colorsys
import functools
import math

import numba
import numpy as np

from unreal_blocks.bodies import BOX, CONE, SPHERE
from unreal_blocks.builtin.render import NOBODY, trace
from unreal_blocks.builtin.solids import PARTS, Solid, nearness, part_count, solid_of, to_unit
from unreal_blocks.kernels import batch_kernel, inline_kernel, kernel
from unreal_blocks.lanes import first_lane, spread
from unreal_blocks.rays import View, pixel_ray, view_of
from unreal_blocks.vectors import Vector, along, dot, minus, out_of, times, vector

TO_SUN = (-0.36, 0.48, -0.8)  # a unit vector, world
ZENITH, HORIZON = (0.33, 0.56, 0.88), (0.85, 0.91, 0.97)
GROUND = (0.62, 0.7, 0.56)
BLOCKS = np.array([(0.86, 0.84, 0.8), (0.62, 0.7, 0.8), (0.95, 0.66, 0.36), (0.84, 0.6, 0.52)])
SKINS = np.array([(0.96, 0.8, 0.68), (0.82, 0.62, 0.46), (0.58, 0.4, 0.28), (0.4, 0.27, 0.2)])
HAIRS = np.array([(0.1, 0.08, 0.07), (0.32, 0.2, 0.12), (0.75, 0.6, 0.3), (0.65, 0.65, 0.65)])
TILE = 2.0  # m
HAZE = 110.0  # m


@functools.lru_cache(maxsize=4096)  # one for each world of the largest batch
def choose_paints(seed: int, people: int, bodies: int) -> np.ndarray:
    """(bodies, paints, 3) RGB in [0, 1]. Clothes are drawn alike for everyone."""
    random = np.random.default_rng(seed)
    paints = np.zeros((bodies, 5, 3))
    paints[:, 0] = BLOCKS[np.arange(bodies) % len(BLOCKS)]
    for person in paints[:people]:
        shirt = colorsys.hsv_to_rgb(*random.uniform((0, 0.55, 0.6), (1, 0.95, 1)))
        trousers = colorsys.hsv_to_rgb(*random.uniform((0, 0.2, 0.2), (1, 0.8, 0.6)))
        person[1:] = random.choice(SKINS), random.choice(HAIRS), shirt, trousers
    return paints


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
def _in_shadow(point: Vector, bodies: np.ndarray) -> bool:
    for body in bodies:
        offset = minus((body.x, body.y, body.z), point)
        if dot(offset, offset) - dot(offset, TO_SUN) ** 2 < body.radius**2:
            for part in range(part_count(body)):
                solid = solid_of(body, part)
                origin = to_unit(solid, minus(point, solid.centre))
                x, y, z = to_unit(solid, TO_SUN)
                if first_lane(nearness(solid.shape, origin, (spread(x), spread(y), spread(z)))):
                    return True
    return False


@kernel
def shade_view(view: View, bodies: np.ndarray, paints: np.ndarray, image: np.ndarray) -> None:
    near, owner = trace(view, bodies)
    for row in range(view.height):
        for column in range(view.width):
            ray = pixel_ray(view, row, column)
            name, depth = int(owner[row, column]), 1.0 / near[row, column]
            if name == NOBODY and ray[2] <= 0:
                colour = _mix(HORIZON, ZENITH, min(-2 * ray[2] / math.sqrt(dot(ray, ray)), 1.0))
            else:
                point = along(view.position, ray, depth)
                if name == NOBODY:
                    dark = (math.floor(point[0] / TILE) + math.floor(point[1] / TILE)) % 2
                    colour = times(GROUND, 1 - 0.07 * dark * math.exp(-depth / 30))
                    normal = 0.0, 0.0, -1.0
                else:
                    solid = solid_of(bodies[name // PARTS], name % PARTS)
                    colour = vector(paints[name // PARTS, solid.paint])
                    normal = _normal(solid, point)
                sun = max(dot(normal, TO_SUN), 0.0)
                if sun > 0 and _in_shadow(along(point, normal, 0.01), bodies):
                    sun = 0.0
                light = 0.62 - 0.08 * normal[2] + 0.06 * normal[1] + 0.42 * sun
                colour = _mix(HORIZON, times(colour, light), math.exp(-depth / HAZE))
            for channel in range(3):
                image[row, column, channel] = min(colour[channel], 1.0) * 255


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
