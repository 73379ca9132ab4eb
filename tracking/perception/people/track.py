"""The target's track as a pilot is told it: how they move, and where they go while hidden."""

import math
from typing import Any

import numpy as np

from tracking.common.records import Record, array, dtype_of
from unreal_blocks.kernels import kernel
from unreal_blocks.kernels.vectors import shortened

TOP_SPEED = 6.0  # m/s
VELOCITY_LAG = 0.2  # s: smooths the velocity over the jitter of swinging limbs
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


@kernel
def start_track(track: Track, x: float, y: float) -> None:
    """At a guess, until the first detection."""
    track.x, track.y, track.vx, track.vy = x, y, 0.0, 0.0
    track.unseen, track.detections = 0.0, 0
    track.box[:] = 0


@kernel
def coast(track: Track, seconds: float) -> None:
    track.x += track.vx * seconds
    track.y += track.vy * seconds
    track.unseen += seconds


@kernel
def miss(track: Track, seconds: float) -> None:
    fade = math.exp(-seconds / COAST)
    track.vx, track.vy = track.vx * fade, track.vy * fade
    track.box[:] = 0


@kernel
def take(track: Track, detection: Any) -> None:
    if track.detections and track.unseen > 0:
        lag = VELOCITY_LAG if track.detections > 1 else 0.0
        # Someone who is slipping behind an edge shrinks, and their middle seems to slow down.
        trust = min((detection.pixels + 0.1) / (track.pixels + 0.1), 1.0) ** 2
        track.vx += trust * (detection.x - track.x) / (track.unseen + lag)
        track.vy += trust * (detection.y - track.y) / (track.unseen + lag)
        track.vx, track.vy = shortened(track.vx, track.vy, TOP_SPEED)
    track.detections += track.unseen > 0 or not track.detections  # One frame may arrive twice.
    track.x, track.y, track.unseen = detection.x, detection.y, 0.0
    track.pixels = detection.pixels
    copy_box(track.box, detection.box)
