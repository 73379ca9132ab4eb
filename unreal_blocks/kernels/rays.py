"""Between pixels and the world, inside kernels. `camera.py` states the conventions."""

import math
from typing import NamedTuple

import numpy as np

from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.lanes import read_ahead
from unreal_blocks.kernels.vectors import (
    Axes,
    Vector,
    along,
    columns,
    into,
    minus,
    out_of,
    times,
    vector,
)


class View(NamedTuple):
    """One camera at one pose."""

    position: Vector  # m, world
    axes: Axes  # forward, right, down, in the world frame
    focal: float  # pixels
    width: int
    height: int


@inline_kernel
def aircraft_axes(roll: float, pitch: float, yaw: float) -> Axes:
    """Forward, right and down in the world, after turning by these angles (rad), yaw first."""
    north, east = math.cos(yaw), math.sin(yaw)
    level, rise = math.cos(pitch), math.sin(pitch)
    right, down = (-east, north, 0.0), (north * rise, east * rise, level)
    cos, sin = math.cos(roll), math.sin(roll)
    return (
        (north * level, east * level, -rise),
        along(times(right, cos), down, sin),
        along(times(down, cos), right, -sin),
    )


def camera_pose(
    position: np.ndarray,
    yaw: np.ndarray,
    pitch: float,
    offset: float,
    tilt: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The camera of drones at `position` (B, 3) m and `yaw` (B,) rad. See `Camera`.

    It is level, unless it is bolted to drones with the roll and pitch `tilt` (B, 2) rad.
    Returns its position (B, 3) m, world, and its rotation (B, 3, 3), camera to world.
    """
    tilt = np.zeros((len(yaw), 2)) if tilt is None else tilt
    return _camera_pose(position, yaw, tilt, math.radians(pitch), float(offset))


@kernel
def _camera_pose(
    position: np.ndarray, yaw: np.ndarray, tilt: np.ndarray, pitch: float, offset: float
) -> tuple[np.ndarray, np.ndarray]:
    eye, rotation = position.copy(), np.empty((len(yaw), 3, 3))
    mount = aircraft_axes(0.0, pitch, 0.0)
    for i in range(len(yaw)):
        body = aircraft_axes(tilt[i, 0], tilt[i, 1], yaw[i])
        for column in range(3):
            eye[i, column] += offset * body[0][column]
            rotation[i, 0, column], rotation[i, 1, column], rotation[i, 2, column] = out_of(
                body, mount[column]
            )
    return eye, rotation


@inline_kernel
def view_of(position: np.ndarray, rotation: np.ndarray, focal: float, image: np.ndarray) -> View:
    return View(vector(position), columns(rotation), focal, image.shape[1], image.shape[0])


@inline_kernel
def pixel_ray(view: View, row: float, column: float) -> Vector:
    """The world direction through a pixel's centre, scaled to one metre of depth."""
    right, down = column + 0.5 - view.width / 2, row + 0.5 - view.height / 2
    return out_of(view.axes, (1.0, right / view.focal, down / view.focal))


@inline_kernel
def pixel_steps(view: View) -> tuple[Vector, Vector]:
    """What `pixel_ray` gains from one row to the next, and from one column to the next."""
    return times(view.axes[2], 1 / view.focal), times(view.axes[1], 1 / view.focal)


@inline_kernel
def look_at(view: View, depth: np.ndarray, point: Vector) -> tuple[float, float]:
    """What `depth` reads toward a world point, or 0 out of view; and that point's own depth (m)."""
    ahead, right, down = into(view.axes, minus(point, view.position))
    scale = view.focal / ahead
    row, column = view.height / 2 + down * scale, view.width / 2 + right * scale
    in_view = ahead > 0 and 0 <= row < view.height and 0 <= column < view.width
    return depth[int(row), int(column)] if in_view else 0.0, ahead


@inline_kernel
def sees_past(view: View, depth: np.ndarray, point: Vector, margin: float) -> bool:
    """Whether a point is in view, and the frame shows something over `margin` (m) beyond it."""
    seen, ahead = look_at(view, depth, point)
    return seen > max(ahead + margin, 0.0)


@kernel
def marked_pixels(mask: np.ndarray) -> np.ndarray:
    """Like np.flatnonzero, but it skips eight empty pixels at a time."""
    flat = mask.reshape(-1)
    words = flat[: len(flat) // 8 * 8].view(np.uint64)
    pixels, count = np.empty(len(flat), np.int32), 0
    for word in range(len(words)):
        read_ahead(words, word)
        if words[word]:
            for pixel in range(8 * word, 8 * word + 8):
                pixels[count] = pixel
                count += flat[pixel]
    for pixel in range(8 * len(words), len(flat)):
        pixels[count] = pixel
        count += flat[pixel]
    return pixels[:count]
