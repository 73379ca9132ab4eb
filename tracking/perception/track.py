"""The target's track: which sighting it is, how it moves, and where it goes while hidden."""

import math
from typing import Any

import numpy as np

from unreal_blocks.kernels import kernel

GATE = 1.0  # m from the expected place within which a sighting may be the target
GATE_GROWTH = 4.0  # m/s since the last sighting
VELOCITY_LAG = 0.2  # s: smooths the velocity over the jitter of swinging limbs
COAST = 8.0  # s: a hidden target's velocity fades with this time constant

TRACK = np.dtype(
    [
        ("x", float),  # m, world
        ("y", float),
        ("vx", float),  # m/s, world
        ("vy", float),
        ("unseen", float),  # s since the last sighting
        ("sightings", np.int64),  # so far; at 0 the rest is only a guess
        ("pixels", np.int64),  # of the last sighting
        ("box", np.int64, 4),  # pixel edges in this frame; all 0 while hidden
    ]
)
Track = Any  # one record of TRACK


@kernel
def _overlap(a: np.ndarray, b: np.ndarray) -> float:
    """Intersection over union of two boxes."""
    width, height = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
    shared = max(width, 0) * max(height, 0)
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


@kernel
def _take(track: Track, sighting: Any) -> None:
    track.x, track.y, track.unseen = sighting.x, sighting.y, 0.0
    track.sightings += 1
    track.pixels = sighting.pixels
    track.box[:] = sighting.box


@kernel
def start_track(track: Track, sightings: np.ndarray, box: np.ndarray, x: float, y: float) -> None:
    """Take the sighting that best fits the first box. With none, guess the place (x, y)."""
    track.x, track.y, track.vx, track.vy = x, y, 0.0, 0.0
    track.unseen, track.sightings = 0.0, 0
    track.box[:] = 0
    chosen, best = -1, 0.0
    for index in range(len(sightings)):
        overlap = _overlap(sightings[index].box, box)
        if overlap > best:
            chosen, best = index, overlap
    if chosen >= 0:
        _take(track, sightings[chosen])


@kernel
def update_track(track: Track, sightings: np.ndarray, seconds: float) -> None:
    """Coast for `seconds`, then take the nearest sighting that the target could have reached."""
    track.x += track.vx * seconds
    track.y += track.vy * seconds
    track.unseen += seconds
    chosen, least = -1, GATE + GATE_GROWTH * track.unseen if track.sightings else np.inf
    for index in range(len(sightings)):
        gap = math.hypot(sightings[index].x - track.x, sightings[index].y - track.y)
        if gap < least:
            chosen, least = index, gap

    if chosen < 0:
        fade = math.exp(-seconds / COAST)
        track.vx, track.vy = track.vx * fade, track.vy * fade
        track.box[:] = 0
        return
    sighting = sightings[chosen]
    if track.sightings:
        lag = VELOCITY_LAG if track.sightings > 1 else 0.0
        # Someone who is slipping behind an edge shrinks, and their middle seems to slow down.
        trust = min(sighting.pixels / track.pixels, 1.0) ** 2
        track.vx += trust * (sighting.x - track.x) / (track.unseen + lag)
        track.vy += trust * (sighting.y - track.y) / (track.unseen + lag)
    _take(track, sighting)
