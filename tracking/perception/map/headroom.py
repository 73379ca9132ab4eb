"""What lies over and under the drone's way: how high and how low it may fly."""

import math

import numpy as np

from tracking.common.records import Record, array, dtype_of
from tracking.perception.drone import Drone
from tracking.perception.map.grid import (
    LAYER,
    Band,
    Grid,
    cell_of,
    centre_of,
    free_layers,
    layers_above,
    layers_in,
    z_of,
)
from unreal_blocks.bodies import DOORWAY
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.bits import leading_zeros, trailing_zeros
from unreal_blocks.kernels.vectors import passing

SOON = 0.9  # s of flight for which the ceiling and the floor hold
BERTH = 0.35  # m beside the drone within which things count as over or under it
PAD = 0.2  # m over and under a drone that may climb, within which things are in its way
FLOOR = 0.4  # m above the ground, below which nothing counts as an obstacle
BEYOND = 2.5  # m past the target to which the way is looked at
WAY_WIDTH = 1.0  # m beside the drone within which something hangs over that way
OFFSETS = -2.0, -1.4, -0.8, -0.3, 0.3, 0.8, 1.4  # m up from the drone, at which the way is tried
BINS, BIN = 20, 0.5  # along the way, and their m


class Headroom(Record):
    """Each z is in m, world, and infinite if there is no such thing."""

    roof: float  # z of the lowest thing over the drone, now or SOON
    ceiling: float  # the same, or that of the lowest unseen place
    floor: float  # z of the highest thing or person under it
    overhang: float  # z of the lowest thing that the target passes under, on the way to them
    way: np.ndarray = array(len(OFFSETS))  # m for which that way is free at each of OFFSETS


HEADROOM = dtype_of(Headroom)


@inline_kernel
def _underside(grid: Grid, layers: int) -> float:
    return z_of(grid, 63 - leading_zeros(layers)) + LAYER / 2 if layers else -math.inf


@inline_kernel
def _topside(grid: Grid, layers: int) -> float:
    return z_of(grid, trailing_zeros(layers)) - LAYER / 2 if layers else math.inf


@kernel
def find_roof_and_floor(
    room: Headroom,
    grid: Grid,
    pillars: np.ndarray,
    drone: Drone,
    band: Band,  # of what is in the drone's way
    radius: float,
    ground: float,  # z
) -> None:
    x, y, z = drone.position[0], drone.position[1], drone.position[2]
    soon_north, soon_east = SOON * drone.velocity[0], SOON * drone.velocity[1]
    level, near = layers_in(grid, band), 0
    for pillar in pillars:
        north, east = pillar.x - x, pillar.y - y
        # What reaches into the band is flown round, unless the drone is over or under it already.
        if pillar.layers & level and north**2 + east**2 >= radius**2:
            continue
        if passing(north, east, soon_north, soon_east)[1] < (radius + BERTH) ** 2:
            near |= pillar.layers
    higher = layers_above(grid, z)
    room.roof = _underside(grid, near & higher)
    room.floor = _topside(grid, near & ~higher & layers_above(grid, ground - FLOOR))


@kernel
def find_ceiling(room: Headroom, grid: Grid, drone: Drone, band: Band, radius: float) -> None:
    """It may stay as high as it is, but not climb into what it has never seen."""
    x = drone.position[0] + SOON / 3 * drone.velocity[0]
    y = drone.position[1] + SOON / 3 * drone.velocity[1]
    unseen = 0
    for row in range(cell_of(x - radius), cell_of(x + radius) + 1):
        for column in range(cell_of(y - radius), cell_of(y + radius) + 1):
            if (centre_of(row) - x) ** 2 + (centre_of(column) - y) ** 2 < radius**2:
                unseen |= ~free_layers(grid, row, column)
    unseen &= layers_above(grid, band[0] - LAYER / 2)
    room.ceiling = max(room.roof, _underside(grid, unseen))


@kernel
def find_way(
    room: Headroom,
    grid: Grid,
    pillars: np.ndarray,
    position: np.ndarray,
    target: complex,  # m, world: north + i * east
    radius: float,
    ground: float,  # z under the target
) -> None:
    """The `overhang` and the `way`."""
    way = target - complex(position[0], position[1])
    length = min(abs(way) + BEYOND, (BINS - 0.01) * BIN)
    way *= length / max(abs(way), 1e-6)
    walking = layers_in(grid, (ground - DOORWAY, ground - FLOOR))
    overhead, bins = 0, np.zeros(BINS, np.int64)  # layers
    for pillar in pillars:
        share, squared = passing(pillar.x - position[0], pillar.y - position[1], way.real, way.imag)
        if squared < (radius + WAY_WIDTH) ** 2 and not pillar.layers & walking:
            overhead |= pillar.layers
        if squared < (radius + PAD) ** 2:
            bins[int(share * length / BIN)] |= pillar.layers
    room.overhang = _underside(grid, overhead & layers_above(grid, ground - DOORWAY))

    for index, offset in enumerate(OFFSETS):
        z = position[2] - offset
        tried = layers_in(grid, (z - radius - PAD, z + radius + PAD))
        room.way[index] = math.inf
        for step in range(BINS):
            if bins[step] & tried:
                room.way[index] = step * BIN
                break
