"""Finding people in a detector's boxes.

A box also shows what is before and behind its person. They are taken to stand at the range that
most of its middle has, and at which the box is about as high as a person.
"""

import math
from typing import NamedTuple

import numpy as np

from tracking.common.records import Record, dtype_of
from tracking.perception.people.finding.clothes import add_pixel, finish_look
from tracking.perception.people.finding.detection import (
    ANKLES,
    HALF_WIDTH,
    MAX_PEOPLE,
    SAME_BOX,
    SKIN_DEPTH,
    STATURE,
    Detection,
    Images,
    add_point,
    clear,
    edge_error,
    in_colour,
    overlap,
    range_error,
    set_covariance,
)
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.rays import View, pixel_ray
from unreal_blocks.kernels.tables import largest_first
from unreal_blocks.world import MAX_DEPTH

ROWS, COLUMNS = 28, 12  # of samples in a box, at most
TRIES = 40  # of them that are tried as a body's middle
RIM = 0.4  # a sample's weight at the box's side; in its middle it is 1
SIZE_ERROR = 0.1  # share by which a box's height differs from STATURE
GROUND_ERROR, TILT_ERROR = 0.3, 0.02  # m and rad by which a box may miss the ground
HEAD = 0.22  # m from the crown to the shirt
UNSEEN = 0.04  # the support for a person of whom depth shows nothing
IMPLAUSIBLE = 0.04  # below this `_plausibility`, a box is of nobody
PAIR_GAP, PAIR_SHARE = 0.42, 0.2  # A second person is so many m aside, with this share of support.


class Sample(Record):
    north: float  # from the camera, for each m over the ground
    east: float
    down: float
    range: float  # m over the ground to the middle of a body there; 0 without a return
    aside: float  # m to the right of the box's middle, at that range
    weight: float  # They sum to 1 over the box.
    column: float  # pixels
    at: int  # see `in_colour`


SAMPLE = dtype_of(Sample)


class Outline(NamedTuple):
    """Of a box. A slope is m down for each m over the ground, and NaN where the picture cuts it."""

    north: float  # the unit vector toward its middle
    east: float
    head: float  # slopes
    feet: float


class Body(NamedTuple):
    """A place in a box at which someone may stand."""

    range: float  # m
    aside: float  # m
    support: float  # the weight of the samples there, times how well the box fits
    doubt: float  # m^2: the variance of the range that other such places give


@kernel
def find_in_boxes(found: np.ndarray, view: View, images: Images) -> int:
    """Fill the first of `found` with a DETECTION each, and count them."""
    boxes, count = images.boxes, 0
    order = largest_first(boxes[:, 3])  # The nearest first, as they hide the others.
    for rank, index in enumerate(order):
        if count + 2 > MAX_PEOPLE:
            break
        is_repeated = False
        for earlier in order[:rank]:
            is_repeated |= overlap(boxes[earlier], boxes[index]) > SAME_BOX
        if not is_repeated:
            count += find_in_box(found, count, boxes[index], view, images)
    return count


@kernel
def find_in_box(
    found: np.ndarray, count: int, given: np.ndarray, view: View, images: Images
) -> int:
    """Add those in one box after the first `count`, and return how many they are: 0, 1 or 2."""
    box = np.empty(4)
    for edge in range(4):
        box[edge] = min(max(given[edge], 0.0), view.height if edge % 2 else view.width)
    if round(box[0]) >= round(box[2]) or round(box[1]) >= round(box[3]):
        return 0
    outline = _outline_of(box, view)
    samples, area = _samples(box, outline, found[:count], view, images)
    one, other = found[count], found[count + 1]
    for edge in range(4):
        one.box[edge] = other.box[edge] = round(box[edge])

    upright = _upright(samples, view)
    body = _likeliest(upright, outline, view, images.depth_range)
    if body.support <= _support_by_size(samples, outline, view, images.depth_range):
        return int(_place_by_size(one, found[:count], samples, outline, view, images))
    column = _gather(one, upright, body, outline, area, view, images)

    # Detectors often put a pair in one box.
    rest = upright[np.abs(upright["aside"] - body.aside) > PAIR_GAP]
    second = _likeliest(rest, outline, view, images.depth_range)
    if second.support < PAIR_SHARE * body.support:
        return 1
    other_column = _gather(other, rest, second, outline, area, view, images)
    left, right = (one, other) if column < other_column else (other, one)
    border = min(max(round((column + other_column) / 2), one.box[0] + 1), one.box[2] - 1)
    left.box[2] = right.box[0] = border
    return 2


@inline_kernel
def _level_ray(view: View, row: float, column: float) -> tuple[float, float, float, float]:
    """The ray through a place, for 1 m over the ground; and the m that 1 m of depth covers."""
    north, east, down = pixel_ray(view, row - 0.5, column - 0.5)
    level = math.sqrt(north**2 + east**2) + 1e-9
    return north / level, east / level, down / level, level


@inline_kernel
def _outline_of(box: np.ndarray, view: View) -> Outline:
    column = (box[0] + box[2]) / 2
    north, east, _, _ = _level_ray(view, (box[1] + box[3]) / 2, column)
    head = _level_ray(view, box[1], column)[2] if box[1] >= 1 else np.nan
    feet = _level_ray(view, box[3], column)[2] if box[3] <= view.height - 1 else np.nan
    return Outline(north, east, head, feet)


@kernel
def _samples(
    box: np.ndarray, outline: Outline, nearer: np.ndarray, view: View, images: Images
) -> tuple[np.ndarray, float]:
    """A grid over the box, less what shows the `nearer` people; and the pixels in one mesh."""
    width, height = box[2] - box[0], box[3] - box[1]
    rows, columns = min(math.ceil(height), ROWS), min(math.ceil(width), COLUMNS)
    samples, count = np.empty(rows * columns, SAMPLE), 0
    for across in range(columns):
        share = (across + 0.5) / columns
        weight = (RIM + (1 - RIM) * 4 * share * (1 - share)) * 3 / (2 + RIM) / len(samples)
        for down in range(rows):
            row, column = box[1] + (down + 0.5) / rows * height, box[0] + share * width
            it, depth = samples[count], images.depth[int(row), int(column)]
            it.north, it.east, it.down, level = _level_ray(view, int(row) + 0.5, int(column) + 0.5)
            it.range = (depth + SKIN_DEPTH) * level if 0 < depth < MAX_DEPTH else 0.0
            it.aside = it.range * (it.east * outline.north - it.north * outline.east)
            it.weight = weight
            it.column = column
            it.at = in_colour(view, images.colour, row, column)
            x, y = view.position[0] + it.range * it.north, view.position[1] + it.range * it.east
            count += not (it.range and _is_taken(x, y, nearer, HALF_WIDTH))
    return samples[:count], width * height / len(samples)


@inline_kernel
def _is_taken(x: float, y: float, people: np.ndarray, reach: float) -> bool:
    """Whether a place is within `reach` (m) of someone whom depth shows."""
    for index in range(len(people)):
        other = people[index]
        if other.pixels and (other.x - x) ** 2 + (other.y - y) ** 2 < reach**2:
            return True
    return False


@inline_kernel
def _height(it: Sample, distance: float, view: View) -> float:
    """m above the ground, of its ray at this distance."""
    return -view.position[2] - distance * it.down


@kernel
def _upright(samples: np.ndarray, view: View) -> np.ndarray:
    """Those that show something above the ground."""
    kept, count = np.empty_like(samples), 0
    for it in samples:
        kept[count] = it
        count += it.range > 0 and _height(it, it.range, view) > ANKLES
    return kept[:count]


@inline_kernel
def _thickness(distance: float, depth_range: float) -> float:
    """m before and behind a body's middle, within which depth shows it."""
    return HALF_WIDTH + 2 * range_error(distance, depth_range)


@inline_kernel
def _belonging(it: Sample, distance: float, aside: float, thickness: float) -> float:
    """From 1 in line with a body's middle, to 0 beside it or at another range."""
    in_line = max(1 - ((it.aside - aside) * (1 / HALF_WIDTH)) ** 2, 0.0)
    return in_line * (abs(it.range - distance) < thickness)


@inline_kernel
def _plausibility(outline: Outline, distance: float, view: View) -> float:
    """From 0 to 1: how well the box fits a person at this distance. Their legs may be hidden."""
    misfit = 0.0
    if not math.isnan(outline.head):
        crown = -view.position[2] - distance * outline.head
        misfit += (crown - STATURE) ** 2 / (GROUND_ERROR**2 + (TILT_ERROR * distance) ** 2)
    size = distance * (outline.feet - outline.head) / STATURE
    if size > 0:
        misfit += (math.log(size) / SIZE_ERROR / (1 if size > 1 else 2)) ** 2
    return 1 / (1 + misfit / 4) ** 2


@kernel
def _likeliest(samples: np.ndarray, outline: Outline, view: View, depth_range: float) -> Body:
    tried = samples[:: len(samples) // TRIES | 1]  # An odd stride meets every row.
    supports = np.zeros(len(tried))
    for index, middle in enumerate(tried):
        support, thickness = 0.0, _thickness(middle.range, depth_range)
        for it in samples:
            support += it.weight * _belonging(it, middle.range, middle.aside, thickness)
        supports[index] = support * _plausibility(outline, middle.range, view)
    if not len(tried):
        return Body(0.0, 0.0, 0.0, 0.0)
    best, most, doubt = tried[supports.argmax()], supports.max(), 0.0
    for index, rival in enumerate(tried):
        gap = abs(rival.range - best.range)
        if gap > _thickness(best.range, depth_range) and abs(rival.aside - best.aside) < PAIR_GAP:
            doubt = max(doubt, (gap / 2 * supports[index] / most) ** 2)
    return Body(best.range, best.aside, most, doubt)


@inline_kernel
def _range_by_size(outline: Outline) -> float:
    """m. It is NaN if the picture cuts the box."""
    return STATURE / (outline.feet - outline.head)


@kernel
def _support_by_size(
    samples: np.ndarray, outline: Outline, view: View, depth_range: float
) -> float:
    """For a person whom depth does not show: beyond its range, behind someone, or in a hole."""
    distance, blank = _range_by_size(outline), 0.0
    if not distance > 0:
        return 0.0
    for it in samples:
        blank += it.weight * (it.range == 0)
    beyond = min(distance / depth_range, 1.0) ** 4
    return (UNSEEN + blank * beyond / 2) * _plausibility(outline, distance, view)


@kernel
def _gather(
    person: Detection,
    samples: np.ndarray,
    body: Body,
    outline: Outline,
    area: float,
    view: View,
    images: Images,
) -> float:
    """Make a detection of the body's samples. Returns their mean column."""
    clear(person)
    colour, columns = images.colour.reshape(-1), 0.0
    thickness = _thickness(body.range, images.depth_range)
    neck = outline.head + HEAD / body.range  # a slope; a short person's hair is no shirt
    for it in samples:
        if _belonging(it, body.range, body.aside, thickness):
            x, y = view.position[0] + it.range * it.north, view.position[1] + it.range * it.east
            add_point(person, x, y, area)
            columns += area * it.column
            if len(colour) and not it.down < neck:
                add_pixel(person, _height(it, body.range, view), 1.0, colour, it.at)
    finish_look(person)
    variance = range_error(body.range, images.depth_range) ** 2 + body.doubt
    set_covariance(person, view, variance, edge_error(person, view, images.depth) ** 2)
    return columns / person.pixels


@kernel
def _place_by_size(
    person: Detection,
    nearer: np.ndarray,
    samples: np.ndarray,
    outline: Outline,
    view: View,
    images: Images,
) -> bool:
    """Returns whether that can be a person, and is no second box round one of the `nearer`."""
    distance = _range_by_size(outline)
    if not distance > 0 or _plausibility(outline, distance, view) < IMPLAUSIBLE:
        return False
    clear(person)
    person.x = view.position[0] + distance * outline.north
    person.y = view.position[1] + distance * outline.east
    colour = images.colour.reshape(-1)
    for it in samples:
        aside = distance * (it.east * outline.north - it.north * outline.east)
        weight = 1 - (1.3 * aside / HALF_WIDTH) ** 2  # The sides may show the background.
        is_in_front = 0 < it.range < (1 - 3 * SIZE_ERROR) * distance
        if len(colour) and weight > 0 and not is_in_front:
            add_pixel(person, _height(it, distance, view), weight, colour, it.at)
    finish_look(person)
    set_covariance(person, view, (SIZE_ERROR * distance) ** 2, (HALF_WIDTH / 3) ** 2)
    return not _is_taken(person.x, person.y, nearer, 2 * HALF_WIDTH)
