"""The pixel observation: frames made small and grey, and the last few of them stacked."""

import numba
import numpy as np

from tracking.settings import Config
from unreal_blocks.camera import Camera
from unreal_blocks.kernels import batch_kernel
from unreal_blocks.world import Frames

WHITE = 254  # Under NumPy 2, TF-Agents builds no network for a spec of bytes that reach 255.


def _magnification(given: Camera, trained: Camera) -> np.ndarray:
    """(2,) pixels of `given` across and down, from the middle of `trained`'s view to its edge."""
    return np.array([trained.width, trained.height]) / 2 * given.focal / trained.focal


def cells(given: Camera, trained: Camera, size: int) -> np.ndarray:
    """(2, size, 2): for each column, then each row, where it starts and ends in `given`'s pixels.

    They span `trained`'s field of view. Where `given` sees less, its last pixels repeat.
    """
    sizes = np.array([[given.width], [given.height]])
    edges = sizes / 2 + np.outer(_magnification(given, trained), np.linspace(-1, 1, size + 1))
    edges = np.floor(edges + 0.5).astype(np.int64)
    starts = edges[:, :-1].clip(0, sizes - 1)
    return np.stack([starts, edges[:, 1:].clip(starts + 1, sizes)], -1)


def depth_and_people(frames: Frames, config: Config) -> tuple[np.ndarray, np.ndarray]:
    """(B, size, size) uint8 each: from WHITE at the lens to 0 at the range, and 1 on people."""
    size = config.pixels.size
    depth = np.empty((len(frames.depth), size, size), np.uint8)
    people = np.empty_like(depth)
    columns, rows = cells(frames.camera, config.camera, size)
    _shrink(frames.depth, frames.people, columns, rows, config.pixels.depth_range, depth, people)
    return depth, people


def corners(boxes: np.ndarray, given: Camera, trained: Camera) -> np.ndarray:
    """(B, 4) float32 from -1 to 1 across `trained`'s view; all 0 for an empty box."""
    from_middle = boxes - np.tile((given.width / 2, given.height / 2), 2)
    scaled = (from_middle / np.tile(_magnification(given, trained), 2)).clip(-1, 1)
    return (scaled * boxes.any(axis=1, keepdims=True)).astype(np.float32)


def stacked(stack: np.ndarray, newest: np.ndarray, first: np.ndarray) -> np.ndarray:
    """A new (B, frames, ...) stack, oldest first. An episode's first frame fills all of its own."""
    stack = np.concatenate([stack[:, 1:], newest[:, None]], axis=1)
    stack[first] = newest[first, None]
    return stack


@batch_kernel
def _shrink(
    depth: np.ndarray,
    mask: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    depth_range: float,
    grey: np.ndarray,
    people: np.ndarray,
) -> None:
    """A cell shows its nearest pixel and any person in it, so that nothing thin is blurred away."""
    far = np.float32(depth_range)
    for i in numba.prange(len(depth)):
        nearest, marked = np.empty(depth.shape[2], np.float32), np.empty(depth.shape[2], np.bool_)
        for row in range(len(rows)):
            nearest[:], marked[:] = far, False
            for y in range(rows[row, 0], rows[row, 1]):
                line, marks = depth[i, y], mask[i, y]
                for x in range(len(line)):
                    nearest[x] = line[x] if 0 < line[x] < nearest[x] else nearest[x]
                    marked[x] |= marks[x]
            for column in range(len(columns)):
                least, person = far, False
                for x in range(columns[column, 0], columns[column, 1]):
                    least, person = min(least, nearest[x]), person | marked[x]
                grey[i, row, column] = WHITE * (1 - least / far) + 0.5
                people[i, row, column] = person
