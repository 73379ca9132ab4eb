"""What a stereo camera makes of any world's true depth.

Each frame is cut into square patches, on a grid that lies somewhere else each time. A patch has
one error of disparity, or no return at all.
"""

import statistics
from typing import NamedTuple

import numba
import numpy as np

from unreal_blocks.kernels import batch_kernel, inline_kernel, kernel
from unreal_blocks.kernels.lanes import WIDTH, least, load, read_ahead, spread, store, where

JUMP = 1.0  # m between neighbouring pixels, beyond which either may fly

_CHOICES = 1 << 12  # Random numbers come from tables: fresh ones would cost more than rendering.
_QUANTILES = (np.arange(_CHOICES) + 0.5) / _CHOICES
_NORMAL = np.array([statistics.NormalDist().inv_cdf(share) for share in _QUANTILES])


class StereoCamera(NamedTuple):
    """As kernels take it. `Sensor` explains the fields."""

    min_range: float  # m
    max_range: float  # m, or infinity
    error: float  # 1/m
    holes: float
    patch_size: int  # pixels
    blends: np.ndarray  # from `flying_blends`


def flying_blends(share: float, width: int) -> np.ndarray:
    """How far pixels at a jump move toward its other side: 0, or for a `share` of them up to 1.

    Each row of a frame that is `width` pixels wide takes a random stretch of these.
    """
    blends = np.zeros(_CHOICES, np.float32)
    flying = round(share * _CHOICES)
    blends[:flying] = (np.arange(flying) + 0.5) / max(flying, 1)
    return np.resize(np.random.default_rng(0).permutation(blends), _CHOICES + width)


@inline_kernel
def _random(seed: int, index: int) -> int:
    """The 63 random bits at an index of a seed's sequence, by SplitMix64."""
    bits = np.uint64(seed) + np.uint64(index) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@inline_kernel
def _copy_with_border(depth: np.ndarray, bordered: np.ndarray, nearest: np.ndarray) -> None:
    """The border, and any pixel that has no return, is NaN. `nearest` gets each row's least."""
    height, width = depth.shape
    for column in range(width + 2):
        bordered[0, column] = bordered[height + 1, column] = np.nan
    nearest[0] = nearest[height + 1] = np.inf
    for row in range(height):
        bordered[row + 1, 0] = bordered[row + 1, width + 1] = np.nan
        closest = spread(np.inf)
        for start in range(0, width, WIDTH):
            column = min(start, width - WIDTH)
            read_ahead(depth, row * width + column)
            true = load(depth, row * width + column)
            store(bordered, (row + 1) * (width + 2) + column + 1, where(true > 0, true, np.nan))
            closest = min(true, closest)
        nearest[row + 1] = least(closest)


@inline_kernel
def _draw_patches(errors: np.ndarray, camera: StereoCamera, seed: int) -> None:
    """Fill in a row of patches: each pixel's error in 1/m, or NaN in a hole."""
    for first in range(0, len(errors) - camera.patch_size - WIDTH, camera.patch_size):
        bits = _random(seed, first)
        error = camera.error * _NORMAL[bits % _CHOICES]
        lanes = where(spread(bits / 2.0**63) < camera.holes, np.nan, error)
        store(errors, first, lanes)  # The next patch overwrites what is too much.
        for more in range(1, (camera.patch_size + WIDTH - 1) // WIDTH):
            store(errors, first + more * WIDTH, lanes)


@inline_kernel
def _fly_row(
    flown: np.ndarray, bordered: np.ndarray, row: int, blends: np.ndarray, first: int
) -> None:
    """Fill in a row's depth, each pixel moved along its largest jump by `blends[first:]`."""
    width, stride = len(flown), bordered.shape[1]
    for start in range(0, width, WIDTH):
        column = min(start, width - WIDTH)
        at = (row + 1) * stride + column + 1
        true, left, right = load(bordered, at), load(bordered, at - 1), load(bordered, at + 1)
        above, below = load(bordered, at - stride), load(bordered, at + stride)
        # Of lanes, `max` and `min` pass over a NaN in their first argument.
        behind = max(left, max(right, max(above, max(below, true)))) - true
        before = min(left, min(right, min(above, min(below, true)))) - true
        jump = where(behind + before > 0, behind, before)
        moved = true + jump * load(blends, first + column)
        store(flown, column, where(jump * jump > JUMP**2, moved, true))


@inline_kernel
def _read_row(
    depth: np.ndarray,
    row: int,
    flown: np.ndarray,
    errors: np.ndarray,
    first: int,
    camera: StereoCamera,
) -> None:
    """Write a row's readings, with `errors[first:]`."""
    width = len(flown)
    for start in range(0, width, WIDTH):
        column = min(start, width - WIDTH)
        z = load(flown, column)
        reading = z + z * z * load(errors, first + column)
        reading = where(min(z, reading) < camera.min_range, 0, reading)
        reading = where(max(z, reading) > camera.max_range, 0, reading)
        store(depth, row * width + column, max(reading, 0))  # That makes NaN 0 too.


@kernel
def _measure(depth: np.ndarray, camera: StereoCamera, seed: int) -> None:
    (height, width), size = depth.shape, camera.patch_size
    bordered = np.empty((height + 2, width + 2), np.float32)
    nearest = np.empty(height + 2, np.float32)
    _copy_with_border(depth, bordered, nearest)
    flown, errors = np.empty(width, np.float32), np.empty(width + 2 * size + WIDTH, np.float32)
    grid_left, grid_top = _random(seed, 0) % size, _random(seed, 1) % size
    row_seeds, patch_seeds = _random(seed, 2), _random(seed, 3)
    for top in range(-grid_top, height, size):
        _draw_patches(errors, camera, _random(patch_seeds, top + size))
        for row in range(max(top, 0), min(top + size, height)):
            if min(nearest[row], nearest[row + 1], nearest[row + 2]) > camera.max_range:
                depth[row] = 0  # In the open, half of the rows are spared the work.
            else:
                _fly_row(flown, bordered, row, camera.blends, _random(row_seeds, row) % _CHOICES)
                _read_row(depth, row, flown, errors, grid_left, camera)


@batch_kernel
def measure(depth: np.ndarray, camera: StereoCamera, luck: np.ndarray) -> None:
    """Turn true `depth` (B, H, W) m into readings, in place. `luck` (B,) in [0, 1) seeds them.

    A pixel has no return if either its true depth or its reading is out of range.
    """
    for i in numba.prange(len(depth)):
        _measure(depth[i], camera, int(luck[i] * 2.0**53))
