"""Telling empty space from holes, in the depth of a camera whose range is limited."""

import math

import numba
import numpy as np

from unreal_blocks.kernels import batch_kernel, kernel
from unreal_blocks.kernels.rays import View, pixel_ray, view_of
from unreal_blocks.world import MAX_DEPTH, Frames

WELL_WITHIN = 0.8  # share of the range inside which the ground is sure to return
SAME_SURFACE = 0.15  # share of the range by which the edges of a hole may differ


def with_sky(frames: Frames) -> np.ndarray:
    """The depth, with MAX_DEPTH where nothing returned because nothing is within range."""
    depth = frames.depth.copy()
    _fill(depth, frames.position, frames.rotation, frames.camera.focal, frames.depth_range)
    return depth


@kernel
def _is_same(a: float, b: float) -> bool:
    return abs(a - b) < SAME_SURFACE * b


@kernel
def _mark_columns(depth: np.ndarray, ahead: np.ndarray, far: np.ndarray) -> None:
    """Give each run of a column that may be empty space minus the range of its lower edge."""
    below, starts = np.zeros(depth.shape[1]), np.full(depth.shape[1], -1)
    for row in range(len(depth) - 1, -2, -1):
        for column in range(depth.shape[1]):
            here = depth[row, column] * ahead[row] if row >= 0 else np.inf
            if not here:
                starts[column] = max(starts[column], row)
                continue
            start, edge = starts[column], below[column]
            # A run that begins at the picture's foot, where the ground should be, is a blind band.
            if start >= 0 and (edge or far[start]) and not _is_same(here, edge):
                for empty in range(row + 1, start + 1):
                    depth[empty, column] = -max(edge, 1e-3) * far[empty]
            below[column], starts[column] = here, -1


@kernel
def _fill_row(line: np.ndarray, ahead: float) -> None:
    """A marked pixel is a hole after all if one flat surface lies left of it, right and below."""
    left = -1
    for right in range(len(line) + 1):
        if right == len(line) or line[right] > 0:
            for column in range(left + 1, right):
                hole = not line[column]
                if not hole and left >= 0 and right < len(line):
                    share = (column - left) / (right - left)
                    between = ahead / ((1 - share) / line[left] + share / line[right])
                    hole = _is_same(-line[column], between)
                line[column] = 0 if hole else MAX_DEPTH
            left = right


@kernel
def _fill_one(depth: np.ndarray, view: View, limit: float) -> None:
    ahead, far = np.empty(view.height), np.empty(view.height, np.bool_)
    for row in range(view.height):
        north, east, sink = pixel_ray(view, row, (view.width - 1) / 2)
        ahead[row] = math.hypot(north, east)  # m over the ground, per m of depth
        far[row] = sink * WELL_WITHIN * limit < -view.position[2]  # Its ground may be out of range.
    _mark_columns(depth, ahead, far)
    for row in range(view.height):
        _fill_row(depth[row], ahead[row])


@batch_kernel
def _fill(
    depth: np.ndarray, position: np.ndarray, rotation: np.ndarray, focal: float, limit: float
) -> None:
    for i in numba.prange(len(depth)):
        _fill_one(depth[i], view_of(position[i], rotation[i], focal, depth[i]), limit)
