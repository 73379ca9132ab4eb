"""A memory of obstacles in three dimensions, for a drone that may change its height.

It is a list of pillars, one for each cell of the ground that has something solid over it. A pillar
has the place of its nearest point, and a bit for each solid layer of height. A layer is kept until
the camera looks at its place again.
"""

import math
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from tracking.perception.maps.obstacles import FLOOR, HIDDEN, Band
from tracking.perception.maps.occupancy import CELLS, PER_METRE
from tracking.perception.people.everyone import is_in_sight
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.lanes import WIDTH, bits_of, count_up, load
from unreal_blocks.kernels.rays import View, pixel_ray, pixel_steps, sees_past
from unreal_blocks.kernels.vectors import along, times

CAPACITY = 2048  # pillars: more than there are cells within 8 m
LAYERS, THINNEST = 32, 0.2  # and m
HEADROOM = 1.9  # m over the top of the band of heights that the layers reach
FARTHEST = 10.0  # m: the cells end there
STATURE = 1.95  # m: what is lower than this, and in the cells round a person, is that person
OFF_HEIGHT = 1000.0  # m^2: a point at the drone's height stands for its cell before any other
_BLOCK = 7 * WIDTH  # pixels whose bits fit in a positive integer

PILLAR = np.dtype([("x", np.float32), ("y", np.float32), ("layers", np.uint32)])  # m, world
Pillar = Any  # one record of PILLAR


@inline_kernel
def layer_height(highest: float) -> float:
    """m, for a drone that may fly this high."""
    return max(THINNEST, (highest + HEADROOM) / LAYERS)


@inline_kernel
def layers_of(pillar: Pillar) -> Any:
    """As a signed number: Numba would mix an unsigned one and a mask into a float."""
    return np.int64(pillar.layers)


@inline_kernel
def _below(layer: int) -> int:
    return (1 << min(max(layer, 0), LAYERS)) - 1


@inline_kernel
def layers_in(band: Band, thickness: float) -> int:
    """The bits of the layers that reach well into the band, however thick they are."""
    top, bottom = -band[0] - THINNEST / 2, -band[1] + THINNEST / 2
    return _below(math.ceil(top / thickness)) & ~_below(math.floor(bottom / thickness))


@inline_kernel
def underside(layers: int, thickness: float) -> float:
    """m above the ground. There must be a layer."""
    return trailing_zeros(layers) * thickness


@inline_kernel
def topside(layers: int, thickness: float) -> float:
    return (64 - leading_zeros(layers)) * thickness


@inline_kernel
def _cell(metres: float) -> int:
    return int(metres * PER_METRE + 2**20) & (CELLS - 1)


@inline_kernel
def _still_unseen(
    pillar: Pillar, view: View, depth: np.ndarray, slopes: Band, thickness: float
) -> int:
    """Its layers, without those that this frame shows, and so renews."""
    layers, (eye_north, eye_east, eye_z) = layers_of(pillar), view.position
    north, east = pillar.x - eye_north, pillar.y - eye_east
    ahead = north * view.axes[1][1] - east * view.axes[1][0]
    if (
        abs(north * view.axes[1][0] + east * view.axes[1][1]) * 2 * view.focal
        > ahead * view.width * 1.2
    ):
        return layers
    top, bottom = -eye_z - ahead * slopes[0], -eye_z - ahead * slopes[1]
    shown = layers & _below(math.floor(top / thickness)) & ~_below(math.ceil(bottom / thickness))
    if not shown:
        return layers
    # One layer speaks for all: the nearest to the camera's height, which least often lies hidden.
    lower = shown & _below(int(-eye_z / thickness) + 1)
    height = topside(lower, thickness) - thickness if lower else underside(shown, thickness)
    middle = pillar.x, pillar.y, -height - thickness / 2
    return layers & ~shown if sees_past(view, depth, middle, -HIDDEN) else layers


@kernel
def _cells_of_people(people: np.ndarray, view: View) -> np.ndarray:
    """(CELLS,) rows of bits. People are tracked, and would only leave ghosts here."""
    rows = np.zeros(CELLS, np.int64)
    for person in people:
        near = max(abs(person.x - view.position[0]), abs(person.y - view.position[1])) < FARTHEST
        if near and is_in_sight(person):
            for north in -0.5, -0.17, 0.17, 0.5:
                for east in -0.5, -0.17, 0.17, 0.5:
                    rows[_cell(person.x + north)] |= 1 << _cell(person.y + east)
    return rows


@kernel
def _sampled_pixels(view: View, depth: np.ndarray, top: float, reach: float) -> np.ndarray:
    """(N, 2) rows and columns that show something between FLOOR and `top`, within `reach` (m).

    It tries every other pixel of every other row, staggered, so that no pole falls between them.
    """
    stride, count = max(round(view.focal / 42), 1), 0
    tried = np.zeros(view.width + stride, np.float32)
    tried[stride :: 2 * stride] = 1
    most = (view.height // (2 * stride) + 1) * (view.width // (2 * stride) + 1)
    found = np.empty((most, 2), np.uint32)  # Unsigned indices need no test for their sign.
    _, per_column = pixel_steps(view)
    for line, row in enumerate(range(stride // 2, view.height, 2 * stride)):
        first_ray, stagger = pixel_ray(view, row, 0), stride * (1 - line % 2)
        for left in range(0, view.width, _BLOCK):
            bits = 0  # A branch for each strip would be hard to predict.
            for strip in range(left, min(left + _BLOCK, view.width), WIDTH):
                start = min(strip, view.width - WIDTH)
                away = load(depth, row * view.width + start)
                north, east, down = times(along(first_ray, per_column, start + count_up()), away)
                height, squared = -view.position[2] - down, north * north + east * east
                solid = (height > FLOOR) & (height < top) & (squared < reach**2) & (away > 0)
                solid = solid & (load(tried, start + stagger) > 0)
                bits |= bits_of(solid) >> (strip - start) << (strip - left)
            while bits:
                found[count, 0], found[count, 1] = row, left + trailing_zeros(bits)
                count, bits = count + 1, bits & (bits - 1)
    return found[:count]


@kernel
def remember_space(
    pillars: np.ndarray,
    count: int,
    view: View,
    depth: np.ndarray,
    mask: np.ndarray,
    people: np.ndarray,
    band: Band,
    thickness: float,
    reach: float,
) -> int:
    """Update the first `count` of `pillars` from one frame, and return the new count."""
    eye_north, eye_east, eye_z = view.position
    reach, level, kept = min(reach, FARTHEST), layers_in(band, thickness), 0
    index, ranks = np.full((CELLS, CELLS), -1, np.int16), np.empty(CAPACITY, np.float32)
    middle = (view.width - 1) / 2
    upper, lower = pixel_ray(view, 1, middle), pixel_ray(view, view.height - 2, middle)
    slopes = upper[2] / math.hypot(*upper[:2]), lower[2] / math.hypot(*lower[:2])
    for old in range(count):
        x, y = pillars[old].x, pillars[old].y
        squared = (x - eye_north) ** 2 + (y - eye_east) ** 2
        layers = _still_unseen(pillars[old], view, depth, slopes, thickness)
        if layers and squared < reach**2:
            pillars[kept].x, pillars[kept].y, pillars[kept].layers = x, y, layers
            index[_cell(x), _cell(y)] = kept
            ranks[kept] = squared + OFF_HEIGHT * (not layers & level)
            kept += 1

    crowded, per_metre = _cells_of_people(people, view), 1 / thickness
    pixels = _sampled_pixels(view, depth, LAYERS * thickness - 1e-3, reach)
    corner, (per_row, per_column) = pixel_ray(view, 0, 0), pixel_steps(view)
    for sample in range(len(pixels)):
        row, column = pixels[sample, 0], pixels[sample, 1]
        ray = along(along(corner, per_row, row), per_column, column)
        north, east, down = times(ray, depth[row, column])
        x, y, height = eye_north + north, eye_east + east, -eye_z - down
        line, cell, layer = _cell(x), _cell(y), 1 << int(height * per_metre)
        if mask[row, column] or (crowded[line] >> cell & 1 and height < STATURE):
            continue
        at = int(index[line, cell])
        if at < 0:
            if kept == CAPACITY - 1:  # One stays spare.
                continue
            index[line, cell], ranks[kept], pillars[kept].layers = kept, np.inf, 0
            at, kept = kept, kept + 1
        pillars[at].layers |= layer
        rank = north**2 + east**2 + OFF_HEIGHT * (not layer & level)
        # A farther point goes to the spare pillar, which is quicker than a branch.
        at += (kept - at) * (rank >= ranks[at])
        pillars[at].x, pillars[at].y, ranks[at] = x, y, rank
    return kept


@kernel
def slice_space(
    points: np.ndarray, pillars: np.ndarray, position: np.ndarray, band: Band, thickness: float
) -> int:
    """Fill `points` (3, N) m, world, with the pillars that reach into the band, and count them.

    If there are too many, the farthest are left out.
    """
    level, capacity, squared = layers_in(band, thickness), points.shape[1], 2 * FARTHEST**2
    while True:
        count = 0
        for pillar in pillars:
            near = (pillar.x - position[0]) ** 2 + (pillar.y - position[1]) ** 2 < squared
            if pillar.layers & level and near:
                at = min(count, capacity - 1)
                points[0, at], points[1, at], points[2, at] = pillar.x, pillar.y, position[2]
                count += 1
        if count <= capacity:
            return count
        squared /= 2
