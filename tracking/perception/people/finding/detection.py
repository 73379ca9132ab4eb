"""One person in one frame: their place, how sure that is, and their look."""

import math
from typing import NamedTuple

import numpy as np

from tracking.common.records import array, dtype_of
from tracking.perception.people.finding.clothes import Look, clear_look
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.rays import View, look_at

MAX_PEOPLE = 48  # in one frame
ANKLES, CHEST, STATURE, TALLEST = 0.2, 1.2, 1.72, 2.4  # m above the ground
SKIN_DEPTH = 0.1  # m from the surface that we see to the middle of the body
HALF_WIDTH = 0.27  # m of a body
SWAY = 0.08  # m by which the middle of a walker's pixels strays from their way
EDGE_ERROR = 0.4  # m to either side, if something may hide part of them
NEARER = 0.95  # share of a depth, below which another is more than its noise away
SAME_BOX = 0.85  # intersection over union, from which two boxes are of one person
LEAST_ERROR, LIMIT_ERROR = 0.005, 0.03  # shares of the range: anywhere, and at the camera's limit


class Detection(Look):
    x: float  # m, world
    y: float
    covariance: np.ndarray = array(3)  # m^2, of that place: north, both, east
    pixels: float  # of depth that show them
    number: int  # of their instance, if there are any
    box: np.ndarray = array(4, dtype=np.int64)  # pixel edges: left, top, right, bottom


DETECTION = dtype_of(Detection)


class Images(NamedTuple):
    """One member's, as in `Frames`. What it lacks is empty."""

    depth: np.ndarray
    depth_range: float
    mask: np.ndarray
    instances: np.ndarray
    boxes: np.ndarray
    colour: np.ndarray


@inline_kernel
def clear(person: Detection) -> None:
    person.x = person.y = person.pixels = 0.0
    clear_look(person)


@inline_kernel
def add_point(person: Detection, x: float, y: float, pixels: float) -> None:
    person.pixels += pixels
    person.x += (x - person.x) * (pixels / person.pixels)
    person.y += (y - person.y) * (pixels / person.pixels)


@inline_kernel
def in_colour(view: View, colour: np.ndarray, row: float, column: float) -> int:
    """Where a place in the depth image begins in `colour.flat`, which has a size of its own."""
    height, width, channels = colour.shape
    return (int(row / view.height * height) * width + int(column / view.width * width)) * channels


@inline_kernel
def overlap(a: np.ndarray, b: np.ndarray) -> float:
    """Intersection over union of two boxes."""
    width, height = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
    shared = max(width, 0) * max(height, 0)
    areas = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1])
    return float(shared / (areas - shared))


@inline_kernel
def range_error(distance: float, depth_range: float) -> float:
    """m: the standard deviation of depth. A stereo camera's grows with the range squared."""
    return distance * (LEAST_ERROR + LIMIT_ERROR * distance / depth_range)


@inline_kernel
def is_before(seen: float, ahead: float) -> bool:
    """Whether a pixel's depth (m) is clearly less than that of a body's middle."""
    return 0 < seen < NEARER * ahead - 2 * HALF_WIDTH


@inline_kernel
def edge_error(person: Detection, view: View, depth: np.ndarray) -> float:
    """m. Someone who slips behind an edge shrinks, and their middle would seem to slow down."""
    row = (person.box[1] + person.box[3]) // 2
    _, ahead = look_at(view, depth, (person.x, person.y, -CHEST))
    for column in person.box[0] - 1, person.box[2]:
        if 0 <= column < view.width and is_before(depth[row, column], ahead):
            return EDGE_ERROR
    return 0.0


@kernel
def set_covariance(person: Detection, view: View, along: float, across: float) -> None:
    """From the variances (m^2) along the line of sight and across it, besides pixels and SWAY."""
    north, east = person.x - view.position[0], person.y - view.position[1]
    squared = north**2 + east**2 + 1e-9
    along += SWAY**2
    across += SWAY**2 + squared / view.focal**2 / 12
    person.covariance[0] = across + (along - across) * north * north / squared
    person.covariance[1] = (along - across) * north * east / squared
    person.covariance[2] = across + (along - across) * east * east / squared


@inline_kernel
def distance_to(person: Detection, view: View) -> float:
    """m over the ground, from the camera."""
    return math.sqrt((person.x - view.position[0]) ** 2 + (person.y - view.position[1]) ** 2)
