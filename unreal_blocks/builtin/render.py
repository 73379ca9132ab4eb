"""Depth and segmentation. Each solid is traced only inside its rectangle on the screen."""

import math

import numba
import numpy as np

from unreal_blocks.bodies import BOX, CONE, CYLINDER, PERSON, SPHERE
from unreal_blocks.builtin.solids import PARTS, Solid, nearness, part_count, solid_of, to_unit
from unreal_blocks.kernels import batch_kernel, claim, inline_kernel, kernel, new_counter
from unreal_blocks.lanes import WIDTH, count_up, larger, load, spread, store, where
from unreal_blocks.rays import View, pixel_ray, view_of
from unreal_blocks.vectors import Axes, Vector, along, into, minus, times
from unreal_blocks.world import MAX_DEPTH

NOBODY = -1  # the owner of the ground's and the sky's pixels
_NEAR = 1e-4  # m

Rectangle = tuple[int, int, int, int]  # left, top, right, bottom


@inline_kernel
def _may_see(view: View, centre: Vector, radius: float) -> bool:
    ahead, right, down = into(view.axes, minus(centre, view.position))
    wide, tall = view.width / 2 / view.focal, view.height / 2 / view.focal
    within_sides = abs(right) - ahead * wide < radius * math.sqrt(1 + wide**2)
    return within_sides and abs(down) - ahead * tall < radius * math.sqrt(1 + tall**2)


@inline_kernel
def _corner(centre: Vector, edges: Axes, number: int) -> Vector:
    point = along(centre, edges[0], 1.0 if number & 1 else -1.0)
    point = along(point, edges[1], 1.0 if number & 2 else -1.0)
    return along(point, edges[2], 1.0 if number & 4 else -1.0)


@kernel
def _rectangle(view: View, solid: Solid) -> Rectangle:
    """The pixels that the solid's bounding box may cover."""
    centre = into(view.axes, minus(solid.centre, view.position))
    edges = (
        into(view.axes, times(solid.axes[0], solid.half[0])),
        into(view.axes, times(solid.axes[1], solid.half[1])),
        into(view.axes, times(solid.axes[2], solid.half[2])),
    )
    left = top = 1e9
    right = bottom = -1e9
    for number in range(8):
        corner = _corner(centre, edges, number)
        behind = corner[0] < _NEAR
        # A corner behind the camera is replaced by the points where its edges come in front.
        for edge in range(3 if behind else 1):
            point = corner
            if behind:
                other = _corner(centre, edges, number ^ (1 << edge))
                if other[0] < _NEAR:
                    continue
                share = (_NEAR - corner[0]) / (other[0] - corner[0])
                point = along(corner, minus(other, corner), share)
            _, x, y = times(point, view.focal / point[0])
            left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    return (
        _pixel_edge(left - 0.01, view.width),
        _pixel_edge(top - 0.01, view.height),
        _pixel_edge(right + 0.01, view.width),
        _pixel_edge(bottom + 0.01, view.height),
    )


@inline_kernel
def _pixel_edge(from_centre: float, size: int) -> int:
    return int(min(max(from_centre + size / 2 + 0.5, 0.0), float(size)))


@inline_kernel
def _fill(
    shape: int,
    view: View,
    solid: Solid,
    area: Rectangle,
    name: int,
    near: np.ndarray,
    owner: np.ndarray,
) -> None:
    origin = to_unit(solid, minus(view.position, solid.centre))
    first_ray = to_unit(solid, pixel_ray(view, 0, 0))
    per_column = to_unit(solid, times(view.axes[1], 1 / view.focal))
    per_row = to_unit(solid, times(view.axes[2], 1 / view.focal))
    left, top, right, bottom = area
    for column in range(left, right, WIDTH):
        start = min(column, view.width - WIDTH)  # The last strip overlaps the one before it.
        top_rays = along(first_ray, per_column, start + count_up())
        rows = spread(top)
        for pixel in range(top * view.width + start, bottom * view.width, view.width):
            found = nearness(shape, origin, along(top_rays, per_row, rows))
            nearest = load(near, pixel)
            if owner.size:
                store(owner, pixel, where(found > nearest, name, load(owner, pixel)))
            store(near, pixel, larger(found, nearest))
            rows = rows + 1


@kernel
def _draw_ground(view: View, near: np.ndarray) -> None:
    """Start an image of nearness (1/m) with the ground and the sky."""
    altitude = max(-view.position[2], _NEAR)
    per_column = view.axes[1][2] / view.focal / altitude
    for row in range(view.height):
        left = spread(pixel_ray(view, row, 0)[2] / altitude)
        columns = count_up()
        for pixel in range(row * view.width, (row + 1) * view.width - WIDTH, WIDTH):
            store(near, pixel, larger(left + per_column * columns, 1 / MAX_DEPTH))
            columns = columns + WIDTH
        last = left + per_column * (count_up() + (view.width - WIDTH))
        store(near, (row + 1) * view.width - WIDTH, larger(last, 1 / MAX_DEPTH))


@kernel
def _draw(view: View, bodies: np.ndarray, near: np.ndarray, owner: np.ndarray) -> Rectangle:
    """Draw bodies over `near`, and return a rectangle that holds them all.

    Unless `owner` is empty, the pixels they win get body * PARTS + part in it, as float32.
    """
    left, top, right, bottom = view.width, view.height, 0, 0
    for index, body in enumerate(bodies):
        if not _may_see(view, (body.x, body.y, body.z), body.radius):
            continue
        for part in range(part_count(body)):
            solid, name = solid_of(body, part), index * PARTS + part
            area = _rectangle(view, solid)
            if area[0] >= area[2] or area[1] >= area[3]:
                continue
            # With the shape a constant, each call compiles to a loop without branches.
            if solid.shape == BOX:
                _fill(BOX, view, solid, area, name, near, owner)
            elif solid.shape == CYLINDER:
                _fill(CYLINDER, view, solid, area, name, near, owner)
            elif solid.shape == SPHERE:
                _fill(SPHERE, view, solid, area, name, near, owner)
            else:
                _fill(CONE, view, solid, area, name, near, owner)
            left, top = min(left, area[0]), min(top, area[1])
            right, bottom = max(right, area[2]), max(bottom, area[3])
    return left, top, right, bottom


@kernel
def trace(view: View, bodies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every pixel's nearness and owner."""
    near = np.empty((view.height, view.width), np.float32)
    owner = np.full_like(near, NOBODY)
    _draw_ground(view, near)
    _draw(view, bodies, near, owner)
    return near, owner


@kernel
def _render(
    view: View,
    bodies: np.ndarray,
    depth: np.ndarray,
    people: np.ndarray,
    names: np.ndarray,
    box: np.ndarray,
) -> int:
    count = 0
    while count < len(bodies) and bodies[count].kind == PERSON:
        count += 1
    _draw_ground(view, depth)
    owner = np.empty_like(depth)
    _draw(view, bodies[count:], depth, owner[:0])  # Without owners, the image fits the L1 cache.
    owner.reshape(-1)[:] = NOBODY
    area = _draw(view, bodies[:count], depth, owner)
    flat = depth.reshape(-1)
    for pixel in range(len(flat)):
        flat[pixel] = np.float32(1) / flat[pixel]

    people.reshape(-1)[:] = False
    pixels, left, top, right, bottom = 0, view.width, view.height, 0, 0
    for row in range(area[1], area[3]):
        for column in range(area[0], area[2]):
            name = int(owner[row, column])
            if name != NOBODY:
                people[row, column] = True
                if names.size:
                    names[row, column] = name
                if name < PARTS:
                    pixels += 1
                    left, top = min(left, column), min(top, row)
                    right, bottom = max(right, column + 1), row + 1
    box[0], box[1], box[2], box[3] = (left, top, right, bottom) if pixels else (0, 0, 0, 0)
    return pixels


@batch_kernel
def render(
    position: np.ndarray,  # (B, 3) m, world: the camera's
    rotation: np.ndarray,  # (B, 3, 3), camera to world
    focal: float,  # pixels
    bodies: np.ndarray,  # (B, N) BODY
    body_counts: np.ndarray,  # (B,)
    depth: np.ndarray,  # out: (B, H, W) float32, m
    people: np.ndarray,  # out: (B, H, W) bool
    names: np.ndarray,  # out, unless empty: (B, H, W) body * PARTS + part, on people alone
    pixels: np.ndarray,  # out: (B,) that show the first person
    box: np.ndarray,  # out: (B, 4) around them
) -> None:
    claimed = new_counter()
    for _ in numba.prange(len(depth)):
        i = claim(claimed)
        while i < len(depth):
            view = view_of(position[i], rotation[i], focal, depth[i])
            present = bodies[i, : body_counts[i]]
            pixels[i] = _render(view, present, depth[i], people[i], names[i], box[i])
            i = claim(claimed)
