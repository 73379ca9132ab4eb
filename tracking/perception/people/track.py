"""The target's track as a pilot is told it."""

import math

import numpy as np

from tracking.common.records import Record, array, dtype_of
from unreal_blocks.kernels import inline_kernel, kernel

TOP_SPEED = 6.0  # m/s
COAST = 8.0  # s: a hidden target's velocity fades with this time constant


class Course(Record):
    x: float  # m, world
    y: float
    vx: float  # m/s, world
    vy: float
    unseen: float  # s since the last detection


class Track(Course):
    detections: int  # so far; at 0 the rest is only a guess
    has_depth: bool  # whether depth showed them in the last one
    box: np.ndarray = array(4, dtype=np.int64)  # pixel edges in this frame; all 0 while hidden


TRACK = dtype_of(Track)


@inline_kernel
def coast(it: Course, seconds: float) -> None:
    if it.unseen:
        fade = math.exp(-seconds / COAST)
        it.vx, it.vy = it.vx * fade, it.vy * fade
    it.x, it.y = it.x + it.vx * seconds, it.y + it.vy * seconds
    it.unseen += seconds


@kernel
def copy_box(to: np.ndarray, box: np.ndarray) -> None:
    """Assigning a slice would compile Numba's whole error message for a wrong shape."""
    for edge in range(4):
        to[edge] = box[edge]
