"""Finding each person of one frame: in a mask, or in a detector's boxes."""

import math
from typing import Any, NamedTuple

import numpy as np

from tracking.perception.people.clothes import LOOK, add_pixel
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.rays import View, marked_pixels, pixel_ray
from unreal_blocks.kernels.vectors import along
from unreal_blocks.world import MAX_DEPTH

MAX_PEOPLE = 48  # in one frame
ANKLES, HIPS, TALLEST = 0.2, 1.2, 2.4  # m above the ground
USUAL_HEIGHT, HEIGHT_SPREAD = 1.75, 0.35  # m: of a box round a person
# m from a person's middle. Heads come first and are narrow, so they keep neighbours apart.
SHOULDER_REACH, LIMB_REACH = 0.38, 0.7
DEPTH_ERROR = 0.06  # share of the range by which a pixel may stray along its ray
SKIN_DEPTH = 0.1  # m from the surface that we see to the middle of the body
PLACE_ERROR, RANGE_ERROR = 0.07, 0.01  # of that middle: m, and share of the range
FOOT_ERROR = 0.1  # share of the range, for a place known only from a box's lower edge
MASK_SAMPLES = 4000  # pixels of a mask that are enough
BOX_ROWS, BOX_COLUMNS = 16, 6  # samples that are enough

DETECTION = np.dtype(
    [
        ("x", float),  # m, world
        ("y", float),
        ("variance", float),  # m^2, of each
        ("pixels", float),  # that show them
        ("number", np.int64),  # of their instance, if there are any
        ("box", np.int64, 4),  # pixel edges: left, top, right, bottom
        *LOOK,
    ]
)
Detection = Any  # one record of DETECTION


class Images(NamedTuple):
    """One member's, as in `Frames`. What it lacks is empty."""

    depth: np.ndarray
    mask: np.ndarray
    instances: np.ndarray
    boxes: np.ndarray
    colour: np.ndarray


@kernel
def find_people(view: View, images: Images) -> np.ndarray:
    """A DETECTION for each person."""
    found = np.empty(MAX_PEOPLE, DETECTION)
    count = _in_boxes(found, view, images) if len(images.boxes) else _in_mask(found, view, images)
    for person in found[:count]:
        far = (person.x - view.position[0]) ** 2 + (person.y - view.position[1]) ** 2
        person.variance = PLACE_ERROR**2 + far * (RANGE_ERROR if person.pixels else FOOT_ERROR) ** 2
    return found[:count]


@inline_kernel
def _clear(person: Detection) -> None:
    person.x = person.y = person.pixels = 0.0
    person.shades[:], person.shown[:] = 0.0, 0.0


@inline_kernel
def _add(person: Detection, view: View, images: Images, row: int, column: int, area: float) -> None:
    ray = pixel_ray(view, row, column)
    x, y, z = along(view.position, ray, images.depth[row, column] + SKIN_DEPTH)
    person.pixels += area
    person.x += (x - person.x) * (area / person.pixels)
    person.y += (y - person.y) * (area / person.pixels)
    add_pixel(person, -z, images.colour, (row + 0.5) / view.height, (column + 0.5) / view.width)


@kernel
def _in_mask(found: np.ndarray, view: View, images: Images) -> int:
    """The mask's pixels, placed by depth, and grouped by where they stand."""
    pixels, count, row = marked_pixels(images.mask), 0, 0
    stride = len(pixels) // MASK_SAMPLES | 1  # It is odd, so that it misses no column.
    for pixel in pixels[::stride]:
        while pixel >= (row + 1) * view.width:
            row += 1
        column = pixel - row * view.width
        depth, ray = images.depth[row, column], pixel_ray(view, row, column)
        x, y, z = along(view.position, ray, depth + SKIN_DEPTH)
        if not 0 < depth < MAX_DEPTH or -z > TALLEST:
            continue
        number = images.instances[row, column] if images.instances.size else 0
        reach = SHOULDER_REACH if -z > HIPS and not number else LIMB_REACH
        # Gaps along the ray count for less, by this share of their square.
        lenience = 1 / (1 + (reach / (DEPTH_ERROR * depth)) ** 2) / (ray[0] ** 2 + ray[1] ** 2)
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
        person, box = found[nearest], found[nearest].box
        if is_new:
            _clear(person)
            person.number, count = number, min(count + 1, MAX_PEOPLE)
            box[0], box[1], box[2] = column, row, column + 1
        box[0], box[2], box[3] = min(box[0], column), max(box[2], column + 1), row + 1
        _add(person, view, images, row, column, stride)
    return _without_scraps(found, count)


@kernel
def _without_scraps(found: np.ndarray, count: int) -> int:
    """Drop what is only a hand, or the background behind an instance's edge."""
    kept = 0
    for index in range(count):
        it, scrap = found[index], False
        for other in found[:count]:
            close = math.hypot(it.x - other.x, it.y - other.y) < LIMB_REACH
            if it.number == other.number and (it.number or close):
                scrap |= other.pixels > it.pixels * (1 if it.number else 4)
        if not scrap:
            found[kept], kept = it, kept + 1
    return kept


@kernel
def _in_boxes(found: np.ndarray, view: View, images: Images) -> int:
    count, limits = 0, (view.width, view.height)
    for index in np.argsort(-images.boxes[:, 3]):  # The nearest first, as they hide the others.
        box = found[count].box
        for edge in range(4):
            box[edge] = round(min(max(images.boxes[index, edge], 0.0), limits[edge % 2]))
        if (
            box[0] < box[2]
            and box[1] < box[3]
            and _in_box(found[count], found[:count], view, images)
        ):
            count += 1
        if count == MAX_PEOPLE:
            break
    return count


@kernel
def _in_box(person: Detection, nearer: np.ndarray, view: View, images: Images) -> bool:
    """Place the person at the range that most of their box shares, and that suits its height."""
    left, top, right, bottom = person.box
    rows, columns = min(bottom - top, BOX_ROWS), min(right - left, BOX_COLUMNS)
    samples, count = np.empty((rows * columns, 4)), 0  # row, column, range and weight
    for down in range(rows):
        for across in range(columns):
            share = (across + 0.5) / columns
            row = int(top + (down + 0.5) / rows * (bottom - top))
            column = int(left + share * (right - left))
            depth = images.depth[row, column]
            x, y, z = along(view.position, pixel_ray(view, row, column), depth + SKIN_DEPTH)
            if 0 < depth < MAX_DEPTH and ANKLES < -z < TALLEST and _is_free(x, y, nearer):
                samples[count, 0], samples[count, 1], samples[count, 3] = (
                    row,
                    column,
                    share * (1 - share),
                )
                samples[count, 2] = math.hypot(x - view.position[0], y - view.position[1])
                count += 1

    head, foot = (
        pixel_ray(view, top - 0.5, (left + right - 1) / 2),
        pixel_ray(view, bottom - 0.5, (left + right - 1) / 2),
    )
    chosen, most = 0.0, 0.015 * rows * columns
    for distance in samples[:count, 2]:
        support = 0.0
        for other in samples[:count]:
            support += other[3] * (abs(other[2] - distance) < _thickness(distance))
        height = -view.position[2] - distance * head[2] / math.hypot(head[0], head[1])
        support /= 1 + ((height - USUAL_HEIGHT) / HEIGHT_SPREAD) ** 2 * (top > 0) / 4
        if support > most:
            chosen, most = distance, support

    _clear(person)
    for row, column, distance, _ in samples[: count * (chosen > 0)]:
        if abs(distance - chosen) < _thickness(chosen):
            _add(
                person,
                view,
                images,
                int(row),
                int(column),
                (bottom - top) * (right - left) / len(samples),
            )
    if person.pixels or foot[2] <= 0 or bottom == view.height:
        return person.pixels > 0
    # Depth does not show them, but they stand on the ground.
    person.x, person.y, _ = along(view.position, foot, -view.position[2] / foot[2])
    distance = -view.position[2] / foot[2] * math.hypot(foot[0], foot[1])
    height = -view.position[2] - distance * head[2] / math.hypot(head[0], head[1])
    return abs(height - USUAL_HEIGHT) < 2 * HEIGHT_SPREAD


@inline_kernel
def _thickness(distance: float) -> float:
    return 0.3 + DEPTH_ERROR / 4 * distance


@inline_kernel
def _is_free(x: float, y: float, nearer: np.ndarray) -> bool:
    """Whether a point is no part of someone who has been placed already."""
    for other in nearer:
        if other.pixels and (other.x - x) ** 2 + (other.y - y) ** 2 < 0.33**2:
            return False
    return True
