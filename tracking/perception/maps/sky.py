"""Telling empty space from holes, in the depth of a camera whose range is limited."""

import math

import numba
import numpy as np

from unreal_blocks.kernels import batch_kernel, inline_kernel, kernel
from unreal_blocks.kernels.lanes import WIDTH, any_lane, count_up, load, store, where
from unreal_blocks.kernels.rays import View, pixel_ray, view_of
from unreal_blocks.world import MAX_DEPTH, Frames

WELL_WITHIN = 0.8  # share of the range inside which the ground is sure to return
SAME_SURFACE = 0.15  # share of the range by which the edges of a hole may differ


def with_sky(frames: Frames) -> np.ndarray:
    """The depth, with MAX_DEPTH where nothing returned because nothing is within range."""
    pose, filled = (frames.position, frames.rotation), np.empty_like(frames.depth)
    _fill(filled, frames.depth, *pose, frames.camera.focal, frames.depth_range)
    if frames.blocked is not None:
        np.copyto(filled, 0, where=frames.blocked)
    return filled


@kernel
def _mark_columns(marks: np.ndarray, depth: np.ndarray, ahead: np.ndarray, far: np.ndarray) -> None:
    """Copy `depth`. A run of a column that may be empty space gets minus its lower edge's range."""
    height, width = depth.shape
    edges = np.full(width, np.inf, np.float32)
    for row in range(height):  # First each pixel gets the range of the return above it.
        for strip in range(0, width * far[row], WIDTH):
            start = min(strip, width - WIDTH)
            here, above = load(depth, row * width + start), load(edges, start)
            store(marks, row * width + start, above)
            store(edges, start, where(here > 0, here * ahead[row], above))
    # A run that begins at the picture's foot, where the ground should be, is a blind band.
    edges[:] = 1e-3 * far[-1]
    for row in range(height - 1, -1, -1):
        for strip in range(0, width, WIDTH):
            start = min(strip, width - WIDTH)
            here, below = load(depth, row * width + start), load(edges, start)
            store(edges, start, where(here > 0, here * ahead[row], below))
            if far[row]:
                step = load(marks, row * width + start) - below
                empty = where(max(step, 0 - step) < SAME_SURFACE * below, 0, 0 - below)
                # Where strips overlap, the first has done the work.
                done = (count_up() + start < strip) & (here < 1e-9)
                here = where(done, load(marks, row * width + start), where(here > 0, here, empty))
            store(marks, row * width + start, here)


@inline_kernel
def _unmark_holes(marks: np.ndarray, row: int, ahead: float) -> None:
    """A marked pixel is a hole after all if one flat surface lies left of it, right and below."""
    width, left, right = marks.shape[1], -1, 0
    while right < width:
        if right + WIDTH <= width:  # Most strips are all empty or all full.
            strip = load(marks, row * width + right)
            full = left == right - 1 and not any_lane(strip < 1e-9)
            if full or not any_lane(strip > 0):
                left, right = left + WIDTH * full, right + WIDTH
                continue
        if marks[row, right] > 0:
            if 0 <= left < right - 1:
                first = 1 / marks[row, left]
                slope = (1 / marks[row, right] - first) / (right - left)
                for column in range(left + 1, right):
                    share = -marks[row, column] * (first + slope * (column - left)) / ahead
                    marks[row, column] *= abs(share - 1) >= SAME_SURFACE
            left = right
        right += 1


@kernel
def _fill_one(filled: np.ndarray, depth: np.ndarray, view: View, limit: float) -> None:
    ahead, far = np.empty(view.height), np.empty(view.height, np.bool_)
    for row in range(view.height):
        north, east, sink = pixel_ray(view, row, (view.width - 1) / 2)
        ahead[row] = math.sqrt(north**2 + east**2)  # m over the ground, per m of depth
        far[row] = sink * WELL_WITHIN * limit < -view.position[2]  # Its ground may be out of range.
    _mark_columns(filled, depth, ahead, far)
    for row in range(view.height):
        if far[row]:
            _unmark_holes(filled, row, ahead[row])
            for strip in range(0, view.width, WIDTH):
                at = row * view.width + min(strip, view.width - WIDTH)
                store(filled, at, where(load(filled, at) < 0, MAX_DEPTH, load(filled, at)))


@batch_kernel
def _fill(
    filled: np.ndarray,
    depth: np.ndarray,
    position: np.ndarray,
    rotation: np.ndarray,
    focal: float,
    limit: float,
) -> None:
    for i in numba.prange(len(depth)):
        _fill_one(filled[i], depth[i], view_of(position[i], rotation[i], focal, depth[i]), limit)
