"""A person detector's boxes, with its faults, made from any world's mask and truth."""

import numba
import numpy as np

from unreal_blocks.bodies import PERSON_SIZE
from unreal_blocks.kernels import batch_kernel, kernel
from unreal_blocks.kernels.rays import View, marked_pixels, pixel_ray, view_of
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
    `luck` (B,) in [0, 1) seeds them.
    """
    boxes = np.zeros((len(people), MAX_BOXES, 4))
    camera = frames.position, frames.rotation, frames.camera.focal
    _detect(boxes, *camera, frames.depth, frames.people, people, faults, luck)
    return boxes


@kernel
def _true_boxes(view: View, depth: np.ndarray, mask: np.ndarray, people: np.ndarray) -> np.ndarray:
    boxes = np.zeros((len(people), 4))
    for pixel in marked_pixels(mask):
        row, column = divmod(pixel, view.width)
        x, y, _ = along(view.position, pixel_ray(view, row, column), depth[row, column])
        owner, least = 0, np.inf
        for person in range(len(people)):
            gap = (people[person, 0] - x) ** 2 + (people[person, 1] - y) ** 2
            if gap < least:
                owner, least = person, gap
        box = boxes[owner]
        if not box[2]:
            box[0], box[1] = column, row
        box[0], box[2], box[3] = min(box[0], column), max(box[2], column + 1), row + 1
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
