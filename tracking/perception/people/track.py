"""The target's track as a pilot is told it."""

import numpy as np

from tracking.common.records import Record, array, dtype_of
from unreal_blocks.kernels import kernel

TOP_SPEED = 6.0  # m/s
COAST = 8.0  # s: a hidden target's velocity fades with this time constant


class Track(Record):
    x: float  # m, world
    y: float
    vx: float  # m/s, world
    vy: float
    unseen: float  # s since the last detection
    detections: int  # so far; at 0 the rest is only a guess
    pixels: float  # of the last detection
    box: np.ndarray = array(4, dtype=np.int64)  # pixel edges in this frame; all 0 while hidden


TRACK = dtype_of(Track)


@kernel
def copy_box(to: np.ndarray, box: np.ndarray) -> None:
    """Assigning a slice would compile Numba's whole error message for a wrong shape."""
    for edge in range(4):
        to[edge] = box[edge]
