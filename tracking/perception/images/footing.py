"""Where the person in a box stands, by depth and by the height that people have."""

import math

import numpy as np

from unreal_blocks.kernels import kernel
from unreal_blocks.kernels.rays import View, pixel_ray
from unreal_blocks.kernels.vectors import Vector, along

SHORT, TALL, GIANT = 1.5, 1.9, 2.5  # m: the statures of most people, and that of nobody
ROWS = 8  # of samples in the box, three to each
NOWHERE = np.nan, np.nan, np.nan


@kernel
def _body_in(
    view: View, depth: np.ndarray, box: np.ndarray, farthest: float
) -> tuple[Vector, float]:
    """The top (m, world) of the upright body in a `box` (4,) of pixel edges, and its bottom's z.

    They are NaN if depth does not show it within `farthest` (m).
    """
    left, top = max(box[0], 0), max(box[1], 0)
    right, bottom = min(box[2], view.width), min(box[3], view.height)
    if left >= right or top >= bottom:
        return NOWHERE, np.nan
    runs, count = np.empty(3 * ROWS), 0  # m over the ground, in rising order
    for down in range(ROWS):
        row = int(top + (down + 0.5) / ROWS * (bottom - top))
        for across in 0.35, 0.5, 0.65:
            column = int(left + across * (right - left))
            if 0 < depth[row, column] < farthest:
                north, east, _ = pixel_ray(view, row, column)
                _insert(runs, count, math.sqrt(north**2 + east**2) * depth[row, column])
                count += 1
    if count < ROWS:
        return NOWHERE, np.nan
    run = runs[count // 3]  # What lies behind them shows in the box too.
    head = pixel_ray(view, top - 0.5, (left + right - 1) / 2)
    feet = pixel_ray(view, bottom - 0.5, (left + right - 1) / 2)
    crown = along(view.position, head, run / math.sqrt(head[0] ** 2 + head[1] ** 2))
    return crown, view.position[2] + feet[2] * run / math.sqrt(feet[0] ** 2 + feet[1] ** 2)


@kernel
def footing_of(view: View, depth: np.ndarray, box: np.ndarray, farthest: float) -> Vector:
    """m, world; or NaN. Hidden legs do not raise it, nor does depth that reads too far sink it."""
    (x, y, top), bottom = _body_in(view, depth, box, farthest)
    if not bottom - top < GIANT:
        return NOWHERE
    if box[1] <= 0:  # Their head is above the picture.
        return x, y, bottom if box[3] < view.height else np.nan
    return x, y, min(max(bottom, top + SHORT), top + TALL)


@kernel
def _insert(ordered: np.ndarray, count: int, value: float) -> None:
    """For so few values, this is quicker to run and to compile than a sort."""
    while count and ordered[count - 1] > value:
        ordered[count] = ordered[count - 1]
        count -= 1
    ordered[count] = value
