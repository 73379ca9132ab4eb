"""Depth and segmentation. Each solid is traced only inside its rectangle on the screen."""

import math

import numpy as np

from unreal_blocks.bodies import BOX, CONE, CYLINDER, PERSON, RAMP, SPHERE, Body
from unreal_blocks.builtin.bounds import (
    NEAR,
    Rectangle,
    exposed_rows,
    may_see,
    outlined_rows,
    rectangle,
    side_planes,
)
from unreal_blocks.builtin.solids import PARTS, Solid, nearness, part_count, solid_of, unit_axes
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.lanes import (
    WIDTH,
    count_up,
    load,
    read_ahead,
    spread,
    store,
    where,
)
from unreal_blocks.kernels.rays import View, pixel_ray, pixel_steps
from unreal_blocks.kernels.vectors import along, into, minus
from unreal_blocks.world import MAX_DEPTH

NOBODY = -1  # the owner of the ground's and the sky's pixels
ROW, COLUMN, OWNER = range(3)  # of a pixel in a list
GROUP = 16  # pixels each way that are shaded together
TALL = 32  # rows: in fewer, a cylinder's outline saves less than it costs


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
    unit = unit_axes(solid)
    origin = into(unit, minus(view.position, solid.centre))
    first_ray = into(unit, pixel_ray(view, 0, 0))
    down, across = pixel_steps(view)
    per_row, per_column = into(unit, down), into(unit, across)
    # Most of a hill's rectangle is empty, and so is most of a trunk's when the camera tilts.
    is_outlined, planes = False, unit
    is_large = area[2] - area[0] > WIDTH and area[3] - area[1] > TALL
    if shape == CONE or (shape == CYLINDER and is_large):
        is_outlined, planes = side_planes(shape, origin)
    for column in range(area[0], area[2], WIDTH):
        start = min(column, view.width - WIDTH)  # The last strip overlaps the one before it.
        top_rays = along(first_ray, per_column, start + count_up())
        top, bottom = area[1], area[3]
        if is_outlined:
            at_top, gain = into(planes, top_rays), into(planes, per_row)
            top, bottom = outlined_rows(area, at_top, gain)
            if shape == CONE:  # Hills hide much of each other.
                top, bottom = exposed_rows(top, bottom, at_top[0], gain[0], near, start)
        rows = spread(top)
        for row in range(top, bottom):
            pixel = row * view.width + start
            found = nearness(shape, origin, along(top_rays, per_row, rows))
            nearest = load(near, pixel)
            if owner.size:
                store(owner, pixel, where(found > nearest, name, load(owner, pixel)))
            store(near, pixel, max(found, nearest))
            rows = rows + 1


@kernel
def _draw_ground(view: View, near: np.ndarray) -> None:
    """Start an image of nearness (1/m) with the ground and the sky."""
    altitude = max(-view.position[2], NEAR)
    per_column = view.axes[1][2] / view.focal / altitude
    for row in range(view.height):
        left = spread(pixel_ray(view, row, 0)[2] / altitude)
        columns = count_up()
        for pixel in range(row * view.width, (row + 1) * view.width - WIDTH, WIDTH):
            read_ahead(near, pixel)
            store(near, pixel, max(left + per_column * columns, 1 / MAX_DEPTH))
            columns = columns + WIDTH
        last = left + per_column * (count_up() + (view.width - WIDTH))
        store(near, (row + 1) * view.width - WIDTH, max(last, 1 / MAX_DEPTH))


@inline_kernel
def _disown(owner: np.ndarray, top: int, bottom: int) -> None:
    for row in range(top, bottom):
        for column in range(owner.shape[1]):
            owner[row, column] = NOBODY


@kernel
def _in_view(view: View, bodies: np.ndarray) -> np.ndarray:
    """The indices of the bodies that may be seen."""
    found, count = np.empty(len(bodies), np.int64), 0
    for index, body in enumerate(bodies):  # It has no branch, as that would be hard to predict.
        read_ahead(bodies, index)
        found[count] = index
        count += may_see(view, (body.x, body.y, body.z), body.radius)
    return found[:count]


@inline_kernel
def _rise(view: View, cone: Body) -> float:
    """The height (m) of a cone's side beneath the camera, which is negative beyond its foot."""
    out = math.sqrt((cone.x - view.position[0]) ** 2 + (cone.y - view.position[1]) ** 2)
    return -cone.z + cone.half_height * (1 - 2 * out / cone.half_length)


@inline_kernel
def _hills_first(view: View, bodies: np.ndarray, order: np.ndarray) -> None:
    """Move the cones to the front, the highest here first, as that hides most of the others."""
    cones = 0
    for place in range(len(order)):
        index = order[place]
        if bodies[index].kind == CONE:
            order[place], at, rise = order[cones], cones, _rise(view, bodies[index])
            while at and _rise(view, bodies[order[at - 1]]) < rise:
                order[at], at = order[at - 1], at - 1
            order[at], cones = index, cones + 1


@kernel
def _draw(view: View, bodies: np.ndarray, near: np.ndarray, owner: np.ndarray) -> Rectangle:
    """Draw bodies over `near`, and return a rectangle that holds them all.

    Unless `owner` is empty, that rectangle's rows of it tell who won each pixel, as float32:
    body * PARTS + part, or NOBODY. Its other rows stay as they are.
    """
    left, top, right, bottom = view.width, view.height, 0, 0
    order = _in_view(view, bodies)
    _hills_first(view, bodies, order)
    for index in order:
        body = bodies[index]
        for part in range(part_count(body)):
            solid, name = solid_of(body, part), index * PARTS + part
            area = rectangle(view, solid)
            if area[0] >= area[2] or area[1] >= area[3]:
                continue
            if not bottom:
                top = bottom = area[1]
            if owner.size:
                _disown(owner, area[1], top)
                _disown(owner, bottom, area[3])
            # With the shape a constant, each call compiles to a loop without branches.
            if solid.shape == BOX:
                _fill(BOX, view, solid, area, name, near, owner)
            elif solid.shape == CYLINDER:
                _fill(CYLINDER, view, solid, area, name, near, owner)
            elif solid.shape == SPHERE:
                _fill(SPHERE, view, solid, area, name, near, owner)
            elif solid.shape == RAMP:
                _fill(RAMP, view, solid, area, name, near, owner)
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
def render_view(
    view: View, bodies: np.ndarray, depth: np.ndarray, people: np.ndarray
) -> np.ndarray:
    """Fill `depth` (H, W) m and the mask `people`. The bodies must begin with the people.

    Returns (N, 3): the ROW, COLUMN and OWNER of each pixel that shows a person. They come in
    upright bands, so that neighbours in the list are near each other in the picture.
    """
    count = 0
    while count < len(bodies) and bodies[count].kind == PERSON:
        count += 1
    _draw_ground(view, depth)
    owner = np.empty_like(depth)
    _draw(view, bodies[count:], depth, owner[:0])  # Without owners, the image fits the L1 cache.
    left, top, right, bottom = _draw(view, bodies[:count], depth, owner)
    depths, marks = depth.reshape(-1), people.reshape(-1)
    for pixel in range(len(depths)):  # While it divides, the processor has time to clear the mask.
        depths[pixel], marks[pixel] = np.float32(1) / depths[pixel], False

    shown, count = np.empty((max(right - left, 0) * max(bottom - top, 0), 3), np.int32), 0
    for band in range(left, right, GROUP):
        for row in range(top, bottom):
            for column in range(band, min(band + GROUP, right)):
                name = int(owner[row, column])
                shown[count, ROW], shown[count, COLUMN], shown[count, OWNER] = row, column, name
                people[row, column] = name != NOBODY
                count += name != NOBODY
    return shown[:count]
