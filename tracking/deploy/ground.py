"""Finding the ground in a depth image, as an autopilot's altitude drifts."""

import math

import numpy as np

from tracking.deploy.inputs import Fault
from unreal_blocks.kernels import kernel
from unreal_blocks.kernels.rays import pixel_ray, view_of

ROWS, COLUMNS = 24, 24  # of samples
FARTHEST = 3.0  # times the camera's height, at which ground still counts
STEEPEST = 0.3  # rise over run, of a surface that counts as level
ENOUGH = 12  # samples
AGREEMENT = 2.5  # m by which the first altitude may be off; less, near the ground
TOLERANCE = 0.1  # m of error that is left alone
ROOF = 0.7  # m above the ground from which a level surface is probably something else
LEAP, PATIENCE = 1.5, 0.4  # m by which the ground cannot fall away; s for which it may seem to
CLOSING, CREEPING = 0.5, 0.05  # m/s at which an error is removed; and if it may be a roof


@kernel
def height_above_ground(depth: np.ndarray, rotation: np.ndarray, focal: float) -> float:
    """The camera's (m) above the lowest level surface in view, or NaN if there is none."""
    view = view_of(np.zeros(3), rotation, focal, depth)
    drops, count = np.empty(ROWS * COLUMNS), 0
    for across in range(COLUMNS):
        column, last_drop, last_run = int((across + 0.5) / COLUMNS * view.width), np.nan, np.nan
        for down in range(ROWS):
            row = int((down + 0.5) / ROWS * view.height)
            north, east, sink = pixel_ray(view, row, column)
            drop, run = sink * depth[row, column], math.hypot(north, east) * depth[row, column]
            if 0 < run < FARTHEST * drop:
                if abs(drop - last_drop) < STEEPEST * (last_run - run):
                    drops[count], count = drop, count + 1
                last_drop, last_run = drop, run
    if count < ENOUGH:
        return np.nan
    drops = np.sort(drops[:count])
    low = drops[count - max(count // 8, ENOUGH // 2)]
    first = np.searchsorted(drops, 0.88 * low)
    return drops[(first + count) // 2]


class Ground:
    """`level` is the ground's z (m) in the autopilot's frame."""

    def __init__(self, level: float = 0.0) -> None:
        self.level, self._found = level, False
        self._doubted = 0.0  # s

    def update(self, height: float, camera_z: float, seconds: float) -> None:
        """`height` (m) is the camera's above the ground in the latest frame, or NaN."""
        if math.isnan(height):
            return
        error = camera_z + height - self.level
        if not self._found:
            if not self.level or abs(error) > ROOF:  # An earlier flight may have found it already.
                _check_first(height, -camera_z)
            self._found, seconds = True, math.inf
        elif error > LEAP or height < 0.15 * (self.level - camera_z):
            self._doubted += seconds
            if self._doubted > PATIENCE:
                figures = f"It is {height:.1f} m below the camera, not {height - error:.1f} m."
                raise Fault("the ground has moved. Check the units of depth.", figures)
            return
        self._doubted = 0.0
        if abs(error) > TOLERANCE:
            most = seconds * (CREEPING if error < -ROOF else CLOSING)
            self.level += min(max(error * min(seconds, 1.0), -most), most)


def _check_first(seen: float, stated: float) -> None:
    if abs(seen - stated) < min(AGREEMENT, 0.3 + 0.7 * seen):
        return
    figures = f"Depth shows it {seen:.1f} m below the camera, and the pose {stated:.1f} m."
    if abs(seen + stated) < 0.3 * seen:
        raise Fault("the height has the wrong sign. Give north, east and down.", figures)
    raise Fault(
        "the ground is not at 0. Check depth, fov and the altitude, or start off roofs.", figures
    )
