"""Large depth images made small, so that mapping costs the same for any camera."""

import numpy as np

from tracking.perception.images.sky import BLOCKED
from unreal_blocks.kernels import kernel
from unreal_blocks.world import Frames

ENOUGH = 72  # pixels along the shorter side


def pooled_depth(frames: Frames) -> tuple[np.ndarray, int]:
    """(B, H', W') m: the nearest return in each square of pixels, and the side of those squares.

    Taking the nearest keeps thin things. The squares are centred on the picture.
    """
    depth, side = frames.depth, max(min(frames.depth.shape[1:]) // ENOUGH, 1)
    if frames.blocked is not None:
        depth = np.where(frames.blocked, np.float32(BLOCKED), depth)
    return (depth if side == 1 else _nearest_in_squares(depth, side)), side


@kernel
def _nearest_in_squares(depth: np.ndarray, side: int) -> np.ndarray:
    batch, height, width = depth.shape
    pooled = np.empty((batch, height // side, width // side), np.float32)
    top, left = height % side // 2, width % side // 2
    nearest, least = np.empty(width, np.float32), np.empty(width, np.float32)
    none = np.float32(np.inf)
    for i in range(batch):
        for row in range(height // side):
            nearest[:] = none
            least[:] = 0
            for y in range(top + row * side, top + (row + 1) * side):
                line = depth[i, y]
                for x in range(width):
                    nearest[x] = line[x] if 0 < line[x] < nearest[x] else nearest[x]
                    least[x] = line[x] if line[x] < least[x] else least[x]
            for column in range(width // side):
                metres, no_return = none, np.float32(0)
                for x in range(left + column * side, left + (column + 1) * side):
                    metres, no_return = min(metres, nearest[x]), min(no_return, least[x])
                pooled[i, row, column] = metres if metres < none else no_return
    return pooled
