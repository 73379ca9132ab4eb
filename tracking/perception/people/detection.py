"""Finding each person of one frame: in a mask, or in a detector's boxes."""

import math
from typing import NamedTuple

import numpy as np

from tracking.common.records import array, dtype_of
from tracking.perception.people.clothes import Look, add_pixel
from tracking.perception.people.track import copy_box
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.lanes import prefetch
from unreal_blocks.kernels.rays import View, marked_pixels, pixel_ray
from unreal_blocks.kernels.tables import largest_first
from unreal_blocks.kernels.vectors import Vector, along
from unreal_blocks.world import MAX_DEPTH

MAX_PEOPLE = 48  # in one frame
ANKLES, HIPS, TALLEST = 0.2, 1.2, 2.4  # m above the ground
USUAL_HEIGHT, HEIGHT_SPREAD = 1.75, 0.35  # m: of a box round a person
# m from a person's middle. Heads come first and are narrow, so they keep neighbours apart.
SHOULDER_REACH, LIMB_REACH = 0.38, 0.7
DEPTH_ERROR = 0.06  # share of the range by which a pixel may stray along its ray
SKIN_DEPTH = 0.1  # m from the surface that we see to the middle of the body
PLACE_ERROR, RANGE_ERROR = 0.07, 0.007  # of that middle: m, and share of the range
FOOT_ERROR = 0.1  # share of the range, for a place known only from a box's lower edge
MASK_SAMPLES = 4000  # pixels of a mask that are enough
BOX_ROWS, BOX_COLUMNS = 12, 10  # samples that are enough
ROW, COLUMN, RANGE, ACROSS, WEIGHT = range(5)  # of a sample; the third and fourth in m
OFF_CENTRE = 0.05  # a sample's weight at the box's side; in the middle it is 0.25 more
LEAST_SUPPORT = 0.012  # the weight that a body needs, for each sample of the grid
BODY_REACH = 0.3  # m to each side of a body's middle
# A second person in a box is at least so many m aside, at most so many nearer or farther, and
# has this share of the first one's weight.
PAIR_GAP, PAIR_DEPTH, PAIR_SHARE = 0.42, 1.0, 0.3


class Detection(Look):
    x: float  # m, world
    y: float
    variance: float  # m^2, of each
    pixels: float  # that show them
    number: int  # of their instance, if there are any
    box: np.ndarray = array(4, dtype=np.int64)  # pixel edges: left, top, right, bottom


DETECTION = dtype_of(Detection)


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
def _point(view: View, depth: np.ndarray, row: int, column: int) -> Vector:
    return along(view.position, pixel_ray(view, row, column), depth[row, column] + SKIN_DEPTH)


@inline_kernel
def _in_colour(view: View, colour: np.ndarray, row: int, column: int) -> int:
    """Where a pixel begins in `colour.flat`. That picture has a size of its own."""
    height, width, channels = colour.shape
    y, x = int((row + 0.5) / view.height * height), int((column + 0.5) / view.width * width)
    return (y * width + x) * channels


@inline_kernel
def _add(person: Detection, point: Vector, area: float, colour: np.ndarray, at: int) -> None:
    x, y, z = point
    person.pixels += area
    person.x += (x - person.x) * (area / person.pixels)
    person.y += (y - person.y) * (area / person.pixels)
    add_pixel(person, -z, colour, at)


@kernel
def _masked(view: View, images: Images) -> tuple[np.ndarray, int]:
    """(N, 3): the row, column and `_in_colour` of enough of the mask's pixels; and their stride."""
    pixels = marked_pixels(images.mask)
    stride = len(pixels) // MASK_SAMPLES | 1  # It is odd, so that it misses no column.
    samples = np.empty(((len(pixels) + stride - 1) // stride, 3), np.int64)
    for index in range(len(samples)):
        row, column = divmod(pixels[index * stride], view.width)
        at = _in_colour(view, images.colour, row, column)
        samples[index, 0], samples[index, 1], samples[index, 2] = row, column, at
        prefetch(images.colour, at)  # Now the rows wait for memory together, and not in turn.
    return samples, stride


@kernel
def _in_mask(found: np.ndarray, view: View, images: Images) -> int:
    """The mask's pixels, placed by depth, and grouped by where they stand."""
    (samples, stride), count = _masked(view, images), 0
    for sample in range(len(samples)):
        row, column, at = samples[sample, 0], samples[sample, 1], samples[sample, 2]
        depth, ray = images.depth[row, column], pixel_ray(view, row, column)
        x, y, z = along(view.position, ray, depth + SKIN_DEPTH)
        if not 0 < depth < MAX_DEPTH or -z > TALLEST:
            continue
        number = images.instances[row, column] if images.instances.size else 0
        reach = SHOULDER_REACH if -z > HIPS and not number else LIMB_REACH
        # Gaps along the ray count for less, by this share of their square.
        stray = (DEPTH_ERROR * depth) ** 2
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
        person, box = found[nearest], found[nearest].box
        if is_new:
            _clear(person)
            person.number, count = number, min(count + 1, MAX_PEOPLE)
            box[0], box[1], box[2] = column, row, column + 1
        box[0], box[2], box[3] = min(box[0], column), max(box[2], column + 1), row + 1
        _add(person, (x, y, z), stride, images.colour, at)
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
    count, box, limits = 0, np.empty(4, np.int64), (view.width, view.height)
    for index in largest_first(images.boxes[:, 3]):  # The nearest first, as they hide the others.
        for edge in range(4):
            box[edge] = round(min(max(images.boxes[index, edge], 0.0), limits[edge % 2]))
        if box[0] < box[2] and box[1] < box[3] and count + 2 <= MAX_PEOPLE:
            count += _in_box(found, count, box, view, images)
    return count


@kernel
def _in_box(found: np.ndarray, count: int, box: np.ndarray, view: View, images: Images) -> int:
    """Add the box's person after the first `count`. Detectors often put a pair in one box."""
    one, other = found[count], found[count + 1]
    samples, area = _samples(box, found[:count], view, images.depth)
    body, support = _fullest(samples, box, view)
    _clear(one)
    copy_box(one.box, box)
    if support < LEAST_SUPPORT:
        # A second box round someone who has been placed shows nobody new.
        return int(_on_the_ground(one, view) and _is_free(one.x, one.y, found[:count], LIMB_REACH))
    _gather(one, samples, body, area, view, images)

    apart = np.abs(samples[:, ACROSS] - body[ACROSS]) > PAIR_GAP
    rest = samples[apart & (np.abs(samples[:, RANGE] - body[RANGE]) < PAIR_DEPTH)]
    second, weaker = _fullest(rest, box, view)
    if weaker < PAIR_SHARE * support:
        return 1
    _clear(other)
    copy_box(other.box, box)
    _gather(other, rest, second, area, view, images)
    border, is_left = round((body[COLUMN] + second[COLUMN]) / 2), body[COLUMN] < second[COLUMN]
    one.box[2 * is_left] = other.box[2 - 2 * is_left] = min(max(border, box[0] + 1), box[2] - 1)
    return 2


@kernel
def _samples(
    box: np.ndarray, nearer: np.ndarray, view: View, depth: np.ndarray
) -> tuple[np.ndarray, float]:
    """A grid of the box's pixels that may show a new person, and how many each stands for."""
    left, top, right, bottom = box
    rows, columns = min(bottom - top, BOX_ROWS), min(right - left, BOX_COLUMNS)
    middle = pixel_ray(view, (top + bottom - 1) / 2, (left + right - 1) / 2)
    samples, count = np.empty((rows * columns, 5)), 0
    for down in range(rows):
        for across in range(columns):
            share = (across + 0.5) / columns
            row = int(top + (down + 0.5) / rows * (bottom - top))
            column = int(left + share * (right - left))
            x, y, z = _point(view, depth, row, column)
            if 0 < depth[row, column] < MAX_DEPTH and ANKLES < -z < TALLEST:
                north, east, it = x - view.position[0], y - view.position[1], samples[count]
                it[ROW], it[COLUMN], it[RANGE] = row, column, math.hypot(north, east)
                it[ACROSS] = (east * middle[0] - north * middle[1]) / math.hypot(
                    middle[0], middle[1]
                )
                it[WEIGHT] = (OFF_CENTRE + share * (1 - share)) / len(samples)
                count += _is_free(x, y, nearer, 0.33)
    return samples[:count], (bottom - top) * (right - left) / len(samples)


@inline_kernel
def _belonging(sample: np.ndarray, body: np.ndarray) -> float:
    """From 1 in line with the body's middle, to 0 beside it or at another range."""
    level = abs(sample[RANGE] - body[RANGE]) < 0.3 + DEPTH_ERROR / 4 * body[RANGE]
    return level * max(1 - ((sample[ACROSS] - body[ACROSS]) / BODY_REACH) ** 2, 0.0)


@kernel
def _fullest(samples: np.ndarray, box: np.ndarray, view: View) -> tuple[np.ndarray, float]:
    """The sample with most others round it, at a range that suits the box's height."""
    chosen, most = np.zeros(5), 0.0
    for body in samples:
        support = 0.0
        for sample in samples:
            support += sample[WEIGHT] * _belonging(sample, body)
        support /= 1 + _misfit(box, body[RANGE], view) ** 2 * (box[1] > 0) / 4
        if support > most:
            chosen, most = body, support
    return chosen, most


@inline_kernel
def _misfit(box: np.ndarray, distance: float, view: View) -> float:
    """How far the box's top is from a person's height at this range, in HEIGHT_SPREADs."""
    head = pixel_ray(view, box[1] - 0.5, (box[0] + box[2] - 1) / 2)
    height = -view.position[2] - distance * head[2] / math.hypot(head[0], head[1])
    return (height - USUAL_HEIGHT) / HEIGHT_SPREAD


@kernel
def _gather(
    person: Detection,
    samples: np.ndarray,
    body: np.ndarray,
    area: float,
    view: View,
    images: Images,
) -> None:
    for sample in samples:
        if _belonging(sample, body):
            row, column = int(sample[ROW]), int(sample[COLUMN])
            point = _point(view, images.depth, row, column)
            _add(person, point, area, images.colour, _in_colour(view, images.colour, row, column))


@kernel
def _on_the_ground(person: Detection, view: View) -> bool:
    """Place someone whom depth does not show by their box's lower edge, if that can be."""
    box = person.box
    foot = pixel_ray(view, box[3] - 0.5, (box[0] + box[2] - 1) / 2)
    if foot[2] <= 0 or box[3] == view.height:
        return False
    depth = -view.position[2] / foot[2]
    person.x, person.y, _ = along(view.position, foot, depth)
    return abs(_misfit(box, depth * math.hypot(foot[0], foot[1]), view)) < 2


@kernel
def _is_free(x: float, y: float, nearer: np.ndarray, reach: float) -> bool:
    """Whether a point is no part of someone who has been placed already."""
    for other in nearer:
        if other.pixels and (other.x - x) ** 2 + (other.y - y) ** 2 < reach**2:
            return False
    return True
