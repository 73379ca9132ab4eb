"""A person detector's boxes, with its faults, made from any world's mask and truth."""

import numba
import numpy as np

from unreal_blocks.bodies import PERSON_SIZE
from unreal_blocks.kernels import batch_kernel, inline_kernel, kernel
from unreal_blocks.kernels.rays import View, marked_pixels, pixel_ray, pixel_steps, view_of
from unreal_blocks.kernels.tables import largest_first
from unreal_blocks.kernels.vectors import along
from unreal_blocks.world import Frames

MAX_BOXES = 48  # in a frame
SMALLEST_FALSE, LARGEST_FALSE = 0.05, 0.3  # shares of the picture's height

_STARTS = 1 << 14  # A frame takes a random stretch of these numbers.
_UNIFORM = np.random.default_rng(0).random(_STARTS + 4 * MAX_BOXES)
_NORMAL = np.random.default_rng(1).normal(size=len(_UNIFORM))


def detect(frames: Frames, people: np.ndarray, faults: np.ndarray, luck: np.ndarray) -> np.ndarray:
    """(B, MAX_BOXES, 4) pixels, from clean `frames` and the true `people` (B, P, 2) m.

    `faults` (B, 3) are each member's misses, jitter and false boxes, as in `Sensor`.
    `luck` (B,) in [0, 1) seeds them. The boxes take the place of the mask, which is emptied.
    """
    boxes = np.zeros((len(people), MAX_BOXES, 4))
    camera = frames.position, frames.rotation, frames.camera.focal
    _detect(boxes, *camera, frames.depth, frames.people, people, faults, luck)
    return boxes


@inline_kernel
def _gap(people: np.ndarray, person: int, x: float, y: float) -> float:
    """The square of the horizontal distance (m^2). It is NaN for one who is absent."""
    return (people[person, 0] - x) ** 2 + (people[person, 1] - y) ** 2


@inline_kernel
def _nearest(people: np.ndarray, x: float, y: float, but: int) -> tuple[int, float]:
    """Who is nearest to a place, leaving one out, and their `_gap`."""
    nearest, least = 0, np.inf
    for person in range(len(people)):
        gap = _gap(people, person, x, y)
        if gap < least and person != but:
            nearest, least = person, gap
    return nearest, least


@kernel
def _true_boxes(view: View, depth: np.ndarray, mask: np.ndarray, people: np.ndarray) -> np.ndarray:
    """A pixel shows whoever is horizontally nearest to its point: people stand upright."""
    boxes = np.zeros((len(people), 4))
    # Searching a crowd for each pixel would cost as much as rendering it. So the last owner in
    # the column is tried first: within half the way to their neighbour, nobody can be nearer.
    owners, sure_within = np.zeros(view.width, np.int64), np.zeros(len(people))
    row, row_ray, column_step = 0, pixel_ray(view, 0, 0), pixel_steps(view)[1]
    for pixel in marked_pixels(mask):
        if pixel >= (row + 1) * view.width:
            row = pixel // view.width
            row_ray = pixel_ray(view, row, 0)
        column = pixel - row * view.width
        x, y, _ = along(view.position, along(row_ray, column_step, column), depth[row, column])
        owner = owners[column]
        if not _gap(people, owner, x, y) < sure_within[owner]:
            owners[column] = owner = _nearest(people, x, y, -1)[0]
        if not boxes[owner, 2]:
            boxes[owner, 0], boxes[owner, 1] = column, row
            sure_within[owner] = _nearest(people, people[owner, 0], people[owner, 1], owner)[1] / 4
        boxes[owner, 0] = min(boxes[owner, 0], column)
        boxes[owner, 2] = max(boxes[owner, 2], column + 1)
        boxes[owner, 3] = row + 1
    boxes = boxes[boxes[:, 2] > 0]
    # The order must name nobody.
    return boxes[largest_first(view.width * boxes[:, 3] - boxes[:, 0])]


@kernel
def _spoil(out: np.ndarray, boxes: np.ndarray, view: View, faults: np.ndarray, luck: float) -> None:
    misses, jitter, false_boxes = faults
    start = int(luck * _STARTS)
    uniform, normal = _UNIFORM[start:], _NORMAL[start:]
    for index, box in enumerate(boxes[: MAX_BOXES - 1]):
        if uniform[4 + index] >= misses:
            for edge in range(4):
                size = box[edge % 2 + 2] - box[edge % 2]
                out[index, edge] = box[edge] + jitter * size * normal[4 * index + edge]
    if uniform[0] < false_boxes:
        height = view.height * (SMALLEST_FALSE + uniform[1] * (LARGEST_FALSE - SMALLEST_FALSE))
        width = height * PERSON_SIZE[0] / PERSON_SIZE[2]
        out[-1, 0], out[-1, 1] = (
            uniform[2] * (view.width - width),
            uniform[3] * (view.height - height),
        )
        out[-1, 2], out[-1, 3] = out[-1, 0] + width, out[-1, 1] + height


@batch_kernel
def _detect(
    boxes: np.ndarray,
    position: np.ndarray,
    rotation: np.ndarray,
    focal: float,
    depth: np.ndarray,
    mask: np.ndarray,
    people: np.ndarray,
    faults: np.ndarray,
    luck: np.ndarray,
) -> None:
    for i in numba.prange(len(boxes)):
        view = view_of(position[i], rotation[i], focal, depth[i])
        _spoil(boxes[i], _true_boxes(view, depth[i], mask[i], people[i]), view, faults[i], luck[i])
        mask[i].fill(False)
