"""Telling empty space from holes, in the depth of a camera whose range is limited.

Glass, wet tarmac and blank walls give no return, just as empty space does. So a pixel without one
counts as empty only in open sky, or above something that is seen at the end of the range.
"""

import numpy as np

from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.lanes import (
    WIDTH,
    Lanes,
    any_below,
    count_up,
    load,
    spread,
    store,
    where,
)
from unreal_blocks.kernels.rays import View, pixel_ray, pixel_steps
from unreal_blocks.world import MAX_DEPTH

WELL_WITHIN = 0.8  # share of the range inside which a surface is sure to return
SAME_SURFACE = 0.15  # share of the range by which the edges of a hole may differ
NARROW = 0.25  # rad: the width of a person at 2 m
BLOCKED = -1.0  # the depth of a pixel that is covered, such as by the drone's own legs

Pixel = tuple[int, int]  # a row and a column


@kernel
def without_specks(depth: np.ndarray) -> np.ndarray:
    """A lone pixel without a return takes the nearer of its two neighbours' depths."""
    height, width = depth.shape
    if width < WIDTH + 2 or not _has_holes(depth, 0, depth.size):
        return depth
    filled = depth.copy()
    for row in range(height):
        for strip in range(1, width - 1, WIDTH):
            at = row * width + min(strip, width - 1 - WIDTH)
            own, beside = load(depth, at), min(load(depth, at - 1), load(depth, at + 1))
            store(filled, at, where((own * own < 1e-12) & (beside > 0), beside, own))
    return filled


@inline_kernel
def _has_holes(depth: np.ndarray, start: int, count: int) -> bool:
    return any_below(depth, start, count, 1e-6)


@kernel
def with_sky(view: View, depth: np.ndarray, limit: float, ground: float) -> np.ndarray:
    """The depth, with MAX_DEPTH where nothing is within `limit` (m). `ground` is its z."""
    filled = np.empty_like(depth)
    for strip in range(0, view.width, WIDTH):
        start = min(strip, view.width - WIDTH)  # The last strip overlaps the one before it.
        _fill_columns(filled, view, depth, start, WELL_WITHIN * limit, ground)
    for row in range(view.height):
        _bridge_strips(filled, depth, row, NARROW * view.focal)
    _reopen_holes_in_walls(filled, depth)
    return filled


@inline_kernel
def _fill_columns(
    filled: np.ndarray, view: View, depth: np.ndarray, start: int, near: float, ground: float
) -> None:
    """Eight columns of the picture, from `start` on."""
    per_row, per_column = pixel_steps(view)
    top_sink = pixel_ray(view, 0, start)[2] + per_column[2] * count_up()  # m for each m of depth
    # Going down, `filled` notes for each pixel whether only sky is above it.
    is_open = spread(1)
    for row in range(view.height):
        is_open = where(load(depth, row * view.width + start) > 0, 0, is_open)
        store(filled, row * view.width + start, is_open)

    # A ray that sinks more steeply than this meets the ground well within range, and must return.
    steepest = (ground - view.position[2]) / near
    # Going up, `below` is the depth of the last return. Before the first it is 0, for a band that
    # the camera is blind in, unless even the picture's foot looks past the ground.
    foot = top_sink + per_row[2] * (view.height - 1)
    below: Lanes = where(foot < steepest, MAX_DEPTH, 0)
    for row in range(view.height - 1, -1, -1):
        at = row * view.width + start
        measured = load(depth, at)
        below = where(measured > 0, measured, below)
        is_sky = (load(filled, at) > 0) & (below > 0)
        empty = where(is_sky, MAX_DEPTH, where(below > near, MAX_DEPTH, 0))
        empty = where((top_sink + per_row[2] * row < steepest) & (measured > BLOCKED / 2), empty, 0)
        store(filled, at, where(measured > 0, measured, empty))


@inline_kernel
def _bridge_strips(filled: np.ndarray, depth: np.ndarray, row: int, widest: float) -> None:
    """A person or a post hides a strip of the far ground. Above it, the row is empty all the same.

    So a narrow gap with empty pixels on both sides is empty too.
    """
    width = filled.shape[1]
    if not _has_holes(filled, row * width, width):  # Most rows have no gap.
        return
    left = -1  # the last empty pixel, if only the gap lies between it and here
    for column in range(width):
        if filled[row, column] == MAX_DEPTH:
            if left >= 0 and column - left - 1 <= widest:
                for inside in range(left + 1, column):
                    filled[row, inside] = MAX_DEPTH
            left = column
        elif depth[row, column]:
            left = -1


@inline_kernel
def _reopen_holes_in_walls(filled: np.ndarray, depth: np.ndarray) -> None:
    """A gap in the picture's top edge is a hole, if one flat surface lies left, right and below."""
    height, width = depth.shape
    left = -1
    for right in range(width):
        if not depth[0, right] > 0:
            continue
        if left >= 0:
            for column in range(left + 1, right):
                row = 0
                while row < height - 1 and not depth[row, column] > 0:
                    row += 1
                is_across = _is_flat(depth, (row, left), (row, column), (row, right))
                if (
                    is_across
                    and _is_flat_down(depth, row, left)
                    and _is_flat_down(depth, row, right)
                ):
                    for above in range(row):
                        filled[above, column] = 0
        left = right


@inline_kernel
def _is_flat_down(depth: np.ndarray, row: int, column: int) -> bool:
    return _is_flat(depth, (0, column), (row // 2, column), (row, column))


@inline_kernel
def _is_flat(depth: np.ndarray, first: Pixel, middle: Pixel, last: Pixel) -> bool:
    """Whether three pixels in line lie on one plane, on which the inverse of depth is linear."""
    share = (sum(middle) - sum(first)) / (sum(last) - sum(first))
    expected = (1 - share) / depth[first] + share / depth[last]
    return bool(abs(depth[middle] * expected - 1) < SAME_SURFACE)
