"""What is wrong with a path: where it leaves free space, and how far it runs into what moves."""

import math
from typing import NamedTuple

import numpy as np

from tracking.control.paths import Flight, place_on
from tracking.perception.map.clearance import clearance_of, nearest_hazard
from tracking.perception.map.grid import CELL, LAYER, VOXEL_RADIUS, Grid
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.vectors import Vector, along, dot, minus, passing, times

STRIDE, RISE = 2 * CELL, LAYER / 4  # m of a path that are checked as one straight move, at most
STRAIGHT = 4  # of its points, likewise
RECOVERY = 0.3  # m/s at which a drone that is too near to something must draw away
NEGLIGIBLE = 0.005  # m
WAITING = 1.5  # s after its stop for which the drone must not stand in a mover's way
SPAN = 5  # points of a path between two checks against movers


class Intrusion(NamedTuple):
    """Of a path into the clearance that it must keep."""

    depth: float  # m; 0 if there is none
    away: Vector  # the unit vector, in the world, along which the path should move
    seconds: float  # from now until it is deepest


NONE = Intrusion(0.0, (0.0, 0.0, 0.0), 0.0)


@inline_kernel
def needed_clearance(flight: Flight) -> float:
    return clearance_of(flight.drone, flight.vehicle.radius, flight.rules.margin)


@kernel
def first_intrusion(flight: Flight, grid: Grid, path: np.ndarray, shuns_unknown: bool) -> Intrusion:
    """Check the whole swept path, one straight move after another.

    A drone may be too near already, as when something has just come into view. Its path must then
    get no nearer, and win the clearance back.
    """
    clearance, here = needed_clearance(flight), place_on(path, 0)
    present = nearest_hazard(grid, here, here, clearance, shuns_unknown)[0]
    found, first = NONE, 0
    while first < len(path) - 1:
        last = _end_of_move(path, first)
        start, end = place_on(path, first), place_on(path, last)
        needed = min(clearance, present + RECOVERY * path[first, 0])
        distance, voxel = nearest_hazard(grid, start, end, needed, shuns_unknown)
        if distance <= max(needed - CELL, 0.0) and distance < present - NEGLIGIBLE:
            return _collision(path, first, voxel, clearance)
        if needed - distance > max(found.depth, NEGLIGIBLE):
            found = Intrusion(needed - distance, _away(voxel, start, end), path[last, 0])
        first = last
    return found


@inline_kernel
def _end_of_move(path: np.ndarray, first: int) -> int:
    start, last = place_on(path, first), first + 1
    while last < min(first + STRAIGHT, len(path) - 1):
        north, east, down = minus(place_on(path, last + 1), start)
        if north**2 + east**2 > STRIDE**2 or abs(down) > RISE:
            break
        last += 1
    return last


@inline_kernel
def _away(voxel: Vector, start: Vector, end: Vector) -> Vector:
    """The unit vector from a voxel to the nearest point of a move."""
    move = minus(end, start)
    share = min(max(dot(minus(voxel, start), move) / (dot(move, move) + 1e-12), 0.0), 1.0)
    away = minus(along(start, move, share), voxel)
    return times(away, 1 / math.sqrt(dot(away, away) + 1e-12))


@inline_kernel
def _collision(path: np.ndarray, first: int, voxel: Vector, clearance: float) -> Intrusion:
    """The path runs deep into the voxel's clearance. At a wall, all the rest must stay out."""
    start = place_on(path, first)
    away = _away(voxel, start, start)
    depth, seconds = 0.0, 0.0
    for index in range(first, len(path)):
        beyond = clearance + VOXEL_RADIUS - dot(minus(place_on(path, index), voxel), away)
        if beyond > depth:
            depth, seconds = beyond, path[index, 0]
    return Intrusion(depth, away, seconds)


@kernel
def danger_of(flight: Flight, movers: np.ndarray, path: np.ndarray, margin: float) -> float:
    """How deep (m) a path runs into the movers, summed along it. Sooner counts for more."""
    span = SPAN * path[1, 0]  # s
    start, danger = complex(path[0, 1], path[0, 2]), 0.0
    for check in range(math.ceil((path[-1, 0] + WAITING) / span)):
        index = min((check + 1) * SPAN, len(path) - 1)
        end, deepest = complex(path[index, 1], path[index, 2]), 0.0
        for mover in movers:
            apart = mover.place + mover.velocity * (flight.drone.age + check * span) - start
            closing = end - start - mover.velocity * span
            gap = math.sqrt(passing(apart.real, apart.imag, closing.real, closing.imag)[1])
            deepest = max(deepest, flight.vehicle.radius + margin + mover.radius - gap)
        danger += deepest / (1 + (check + 1) * span)
        start = end
    return danger
