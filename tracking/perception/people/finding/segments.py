"""Finding people in a mask. Its pixels are placed by depth, and grouped by where they stand."""

import numpy as np

from tracking.perception.people.finding.clothes import add_pixel, finish_look
from tracking.perception.people.finding.detection import (
    ANKLES,
    CHEST,
    MAX_PEOPLE,
    SKIN_DEPTH,
    TALLEST,
    Images,
    add_point,
    clear,
    distance_to,
    edge_error,
    in_colour,
    range_error,
    set_covariance,
)
from unreal_blocks.kernels import kernel
from unreal_blocks.kernels.lanes import prefetch
from unreal_blocks.kernels.rays import View, marked_pixels, pixel_ray
from unreal_blocks.kernels.vectors import along
from unreal_blocks.world import MAX_DEPTH

ENOUGH = 4000  # pixels of a mask
# m from a person's middle. Heads come first and are narrow, so they keep neighbours apart.
SHOULDER_REACH, LIMB_REACH = 0.38, 0.7
STRAYING = 0.06  # share of the range by which a pixel may be off along its ray


@kernel
def find_in_mask(found: np.ndarray, view: View, images: Images) -> int:
    """Fill the first of `found` with a DETECTION each, and count them."""
    samples, stride = _masked(view, images)
    colour, count = images.colour.reshape(-1), 0
    for sample in range(len(samples)):
        row, column, at = samples[sample, 0], samples[sample, 1], samples[sample, 2]
        depth, ray = images.depth[row, column], pixel_ray(view, row, column)
        x, y, z = along(view.position, ray, depth + SKIN_DEPTH)
        if not 0 < depth < MAX_DEPTH or -z > TALLEST:
            continue
        number = images.instances[row, column] if images.instances.size else 0
        reach = SHOULDER_REACH if -z > CHEST and not number else LIMB_REACH
        # Gaps along the ray count for less, by this share of their square.
        stray = (STRAYING * depth) ** 2
        lenience = stray / ((stray + reach**2) * (ray[0] ** 2 + ray[1] ** 2))
        nearest, least = count, reach**2
        for index in range(count):
            north, east = found[index].x - x, found[index].y - y
            gap = north**2 + east**2 - lenience * (north * ray[0] + east * ray[1]) ** 2
            if gap < least and found[index].number == number:
                nearest, least = index, gap
        is_new = nearest == count
        if is_new and -z < ANKLES:  # The mask may overhang.
            continue
        if nearest == MAX_PEOPLE:  # The smallest makes room.
            nearest = int(found["pixels"].argmin())
        person = found[nearest]
        box = person.box
        if is_new:
            clear(person)
            person.number = number
            box[0], box[1], box[2] = column, row, column + 1
            count = min(count + 1, MAX_PEOPLE)
        box[0], box[2], box[3] = min(box[0], column), max(box[2], column + 1), row + 1
        add_point(person, x, y, stride)
        if len(colour):
            add_pixel(person, -z, 1.0, colour, at)

    count = _without_scraps(found, count)
    for person in found[:count]:
        finish_look(person)
        error = range_error(distance_to(person, view), images.depth_range)
        set_covariance(person, view, error**2, edge_error(person, view, images.depth) ** 2)
    return count


@kernel
def _masked(view: View, images: Images) -> tuple[np.ndarray, int]:
    """(N, 3): the row, column and `in_colour` of ENOUGH of the mask's pixels; and their stride."""
    pixels = marked_pixels(images.mask)
    stride = len(pixels) // ENOUGH | 1  # It is odd, so that it misses no column.
    samples = np.empty(((len(pixels) + stride - 1) // stride, 3), np.int64)
    for index in range(len(samples)):
        row, column = divmod(pixels[index * stride], view.width)
        at = in_colour(view, images.colour, row + 0.5, column + 0.5)
        samples[index, 0], samples[index, 1], samples[index, 2] = row, column, at
        prefetch(images.colour, at)  # Now the rows wait for memory together, and not in turn.
    return samples, stride


@kernel
def _without_scraps(found: np.ndarray, count: int) -> int:
    """Drop what is only a hand, or the background behind an instance's edge."""
    kept = 0
    for index in range(count):
        it, is_scrap = found[index], False
        for other in found[:count]:
            if it.number:
                is_scrap |= other.number == it.number and other.pixels > it.pixels
            else:
                is_near = (it.x - other.x) ** 2 + (it.y - other.y) ** 2 < LIMB_REACH**2
                is_scrap |= is_near and other.pixels > 4 * it.pixels
        if not is_scrap:
            if kept < index:
                found[kept] = it
            kept += 1
    return kept
