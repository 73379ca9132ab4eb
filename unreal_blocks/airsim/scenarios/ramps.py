"""A ramp made of cubes, since Unreal's basic shapes have no wedge."""

import math
from typing import NamedTuple

TOLERANCE = 0.05  # m by which the cubes may stick out of the ramp's front
MAX_TIERS = 20  # enough for a slope of 60 degrees


class Piece(NamedTuple):
    """A part of a body, placed from the centre of that body's bounding box."""

    size: tuple[float, float, float]  # m: length, width and height
    ahead: float = 0.0  # m
    up: float = 0.0  # m
    pitch: float = 0.0  # rad, front end up


def ramp_pieces(length: float, width: float, height: float) -> tuple[list[Piece], bool]:
    """Cubes that fill the ramp, and whether they keep within `TOLERANCE` of its front.

    A tilted cube gives the slope, as far as it can without passing the front. An upright one
    stands before it, and on that is left a smaller ramp, which is filled in the same way.
    The first cube reaches below the ramp's underside, where the floor usually hides it.
    """
    pitch = math.atan2(height, length)
    cos, sin = math.cos(pitch), math.sin(pitch)
    pieces: list[Piece] = []
    ahead, up, run = -length / 2, -height / 2, length  # the foot and length of what is left
    for tier in range(1, MAX_TIERS + 1):
        thickness, next_run = run * sin, run * sin**2
        is_last = next_run < TOLERANCE or tier == MAX_TIERS
        slope = run / cos if is_last else run * cos  # The last goes on to the top.
        middle_ahead = ahead + (slope * cos + thickness * sin) / 2
        middle_up = up + (slope * sin - thickness * cos) / 2
        pieces.append(Piece((slope, width, thickness), middle_ahead, middle_up, pitch))
        if is_last:
            break
        rise = slope * sin
        pieces.append(Piece((next_run, width, rise), (length - next_run) / 2, up + rise / 2))
        ahead, up, run = length / 2 - next_run, up + rise, next_run
    return pieces, next_run < TOLERANCE
