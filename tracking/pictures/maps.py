"""Bodies as seen from above, for clips and plots."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from unreal_blocks.bodies import BOX, PERSON
from unreal_blocks.scene import DRONE_RADIUS

INK, STONE, LOW_STONE = (40, 44, 52), (160, 167, 178), (214, 218, 222)  # RGB
GOAL_COLOUR = 150, 215, 160

_SQUARE = np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j])
_CIRCLE = np.exp(1j * np.linspace(0, math.tau, 24, endpoint=False))

Outline = tuple[np.ndarray, tuple[int, int, int]]  # (N, 2) m, world, and its colour


def outlines(bodies: np.ndarray, height: float) -> Iterator[Outline]:
    """For a drone at `height` (m): what it passes under is left out, and over is pale."""
    for body in np.sort(bodies, order="z")[::-1]:
        bottom, top = -body["z"] - body["half_height"], -body["z"] + body["half_height"]
        if bottom >= height + DRONE_RADIUS or top <= 0:
            continue
        unit = _SQUARE if body["kind"] == BOX else _CIRCLE
        points = unit.real * body["half_length"] + 1j * unit.imag * body["half_width"]
        points = complex(body["x"], body["y"]) + points * complex(body["cos"], body["sin"])
        stone = LOW_STONE if top < height - 0.25 else STONE
        yield (
            np.column_stack([points.real, points.imag]),
            (INK if body["kind"] == PERSON else stone),
        )


def draw_bodies(axes: Any, bodies: np.ndarray, height: float) -> None:
    """On Matplotlib's axes, with north up."""
    for points, colour in outlines(bodies, height):
        axes.fill(points[:, 1], points[:, 0], color=np.divide(colour, 255), lw=0)
