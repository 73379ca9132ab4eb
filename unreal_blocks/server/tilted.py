"""Boxes that are not upright, which the built-in kernels can neither draw nor hit."""

import math
from typing import NamedTuple

import numpy as np

from unreal_blocks.kernels.rays import View


class TiltedBox(NamedTuple):
    centre: np.ndarray  # (3,) m, world
    rotation: np.ndarray  # (3, 3), box to world
    half: np.ndarray  # (3,) m

    def distance_to(self, point: np.ndarray) -> float:
        """Metres; 0 inside it."""
        beyond = abs((point - self.centre) @ self.rotation) - self.half
        return math.hypot(*np.maximum(beyond, 0))

    def trace(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        """Two of (H, W): each pixel's nearness (1/m), and the axis of the face that it shows.

        Nearness is 0 for a miss, and from inside.
        """
        origin = (view.position - self.centre) @ self.rotation
        forward, right, down = np.array(view.axes) @ self.rotation
        rows = (np.arange(view.height)[:, None] + 0.5 - view.height / 2) / view.focal
        columns = (np.arange(view.width) + 0.5 - view.width / 2) / view.focal
        enters, leaves = np.zeros((view.height, view.width)), np.inf
        faces = np.zeros(enters.shape, np.int64)
        for axis in range(3):
            ray = forward[axis] + columns * right[axis] + rows * down[axis]
            with np.errstate(divide="ignore", invalid="ignore"):  # for rays along a face
                low, high = ((side * self.half[axis] - origin[axis]) / ray for side in (-1, 1))
            first = np.fmin(low, high)
            faces[first > enters] = axis
            enters, leaves = np.fmax(enters, first), np.fmin(leaves, np.fmax(low, high))
        hits = (enters > 0) & (enters < leaves)
        return np.divide(1, enters, out=np.zeros_like(enters), where=hits), faces
