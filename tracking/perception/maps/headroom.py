"""What lies over and under the drone's way: how high and how low it may fly."""

import math
from typing import Any

import numpy as np

from tracking.perception.maps.obstacles import PAD, Band
from tracking.perception.maps.space import layers_in, layers_of, topside, underside
from tracking.perception.people.everyone import is_around
from tracking.perception.people.search import WALKING
from tracking.perception.people.track import Track
from unreal_blocks.bodies import DOORWAY, PERSON_SIZE
from unreal_blocks.kernels import kernel
from unreal_blocks.kernels.vectors import passing

SOON = 0.9  # s of flight for which the ceiling and the floor hold
BERTH = 0.35  # m beside the drone within which things count as over or under it
PERSON_BERTH, PERSON_SOON = 1.0, 1.5  # the same for people: m, and s
MISSED = 0.3  # s unseen that may be no more than a missed mask
BEYOND = 2.5  # m past the target to which the way is looked at
OFFSETS = -2.0, -1.4, -0.8, -0.3, 0.3, 0.8, 1.4  # m up from the drone, at which the way is tried
BINS, BIN = 20, 0.5  # along the way, and their m
UNBOUNDED = 100.0  # m from the drone: a ceiling or a floor that is not there

HEADROOM = [  # fields of a record; heights are in m above the ground
    ("ceiling", float),  # the lowest thing over the drone, now or SOON
    ("floor", float),  # the highest thing or person under it
    ("overhang", float),  # the lowest thing that the target passes under, on the way to them
    ("way", np.float32, len(OFFSETS)),  # m for which that way is free at each of OFFSETS
]
Headroom = Any  # a record with those fields, the drone's `position` and `velocity`, and `pace`


@kernel
def find_headroom(
    room: Headroom,
    pillars: np.ndarray,
    people: np.ndarray,
    target: Track,
    band: Band,
    thickness: float,
    radius: float,
) -> None:
    x, y, z = room.position
    soon_north, soon_east = SOON * room.velocity[0], SOON * room.velocity[1]
    way = complex(target.x - x, target.y - y)
    length = min(abs(way) + BEYOND, BINS * BIN - 0.01)
    way *= length / max(abs(way), 1e-6)
    level, lower = layers_in(band, thickness), layers_in((z, 0.0), thickness)
    walking = layers_in((-DOORWAY, 0.0), thickness)
    beside, overhead, along = 0, 0, np.zeros(BINS, np.int64)
    for pillar in pillars:
        north, east, layers = pillar.x - x, pillar.y - y, layers_of(pillar)
        # What reaches into the band is flown round, unless the drone is over or under it already.
        if not layers & level or north**2 + east**2 < radius**2:
            beside |= layers * (
                passing(north, east, soon_north, soon_east)[1] < (radius + BERTH) ** 2
            )
        share, squared = passing(north, east, way.real, way.imag)
        overhead |= layers * (squared < (radius + 1) ** 2 and not layers & walking)
        if squared < (radius + PAD) ** 2:
            along[int(share * length / BIN)] |= layers

    room.ceiling = underside(beside & ~lower, thickness) if beside & ~lower else UNBOUNDED - z
    room.floor = topside(beside & lower, thickness) if beside & lower else -UNBOUNDED
    room.overhang = underside(overhead, thickness) if overhead else UNBOUNDED - z
    for person in people:
        closing = (
            PERSON_SOON * (room.velocity[0] - person.vx),
            PERSON_SOON * (room.velocity[1] - person.vy),
        )
        squared = passing(person.x - x, person.y - y, *closing)[1]
        if is_around(person) and squared < (radius + PERSON_BERTH) ** 2:
            room.floor = max(room.floor, PERSON_SIZE[2])
    if target.unseen > MISSED and room.pace > WALKING:  # A hidden runner may step out anywhere.
        room.floor = max(room.floor, PERSON_SIZE[2])
    for index, offset in enumerate(OFFSETS):
        tried = layers_in((z - offset - radius - PAD, z - offset + radius + PAD), thickness)
        free = math.inf
        for step in range(BINS):
            free = min(free, step * BIN) if along[step] & tried else free
        room.way[index] = free
