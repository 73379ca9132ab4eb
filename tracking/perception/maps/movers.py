"""Obstacles with a velocity: people, and things that are seen to move.

A thing has moved if part of it stands where an earlier frame saw empty space. Its velocity leads
from its earlier outline to the part that has come farthest.
"""

import math
from typing import Any

import numpy as np

from tracking.perception.maps.obstacles import Band
from tracking.perception.people.everyone import is_around, is_in_sight
from unreal_blocks.bodies import PERSON_SIZE
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.rays import View, look_at, pixel_ray
from unreal_blocks.kernels.vectors import Vector, along

INTERVAL = 0.2  # s between two frames that are compared, at least
OUTLINE, THINGS, CAPACITY = 96, 48, 80  # points
EMPTY = 0.3, 0.09  # m, and a share of the range: by so much a frame must have seen past a place
JOINED = 0.7  # m between neighbouring points of one thing, at most
NARROWEST = 0.5  # m. A pole may fall between the pixels of one frame, and seem to have moved.
FASTEST = 12.0  # m/s
SPACING = 0.4  # m between the points that are kept of a thing
COASTING = 3.0  # s for which a thing that is out of sight is thought to move on
PERSON_RADIUS, THING_RADIUS = 0.55, 0.9  # m, with room for errors and for what is hidden

MOVER = np.dtype(
    [
        ("place", complex),  # m, world: north + i * east
        ("velocity", complex),  # m/s, world
        ("radius", float),  # m
        ("z", float),  # m, world
        ("unseen", float),  # s
    ]
)
MOVERS = [  # fields of a record
    ("outline", complex, OUTLINE),  # m, world: what the earlier frame showed at the drone's heights
    ("outline_count", np.int64),
    ("thing_count", np.int64),  # the first of the member's movers
    ("mover_count", np.int64),  # with the people who follow them
]
Movers = Any  # a record with those fields


@inline_kernel
def _was_empty(point: Vector, view: View, depth: np.ndarray) -> bool:
    """Whether that frame saw past the point, and past the pixels round it."""
    seen, ahead = look_at(view, depth, point)
    past, blur = ahead * (1 + EMPTY[1]) + EMPTY[0], ahead / min(view.focal, 42.0)
    if not seen or seen < past:
        return False
    for right in -blur, 0.0, blur:
        for down in -blur, 0.0, blur:
            beside = along(along(point, view.axes[1], right), view.axes[2], down)
            if 0 < look_at(view, depth, beside)[0] < past:
                return False
    return True


@kernel
def _outline(
    view: View, depth: np.ndarray, rows: np.ndarray, people: np.ndarray, band: Band, reach: float
) -> np.ndarray:
    """(N, 3) m, world, from left to right: the nearest things at the drone's heights."""
    points, count = np.empty((OUTLINE, 3)), 0
    low = band[1] > -PERSON_SIZE[2] - 0.2
    for column in range(0, view.width, math.ceil(view.width / OUTLINE)):
        row = int(rows[column])
        if row < 0 or depth[row, column] > reach:
            continue
        x, y, z = along(view.position, pixel_ray(view, row, column), depth[row, column])
        points[count, 0], points[count, 1], points[count, 2] = x, y, z
        is_person = False
        for person in people[: len(people) * low]:
            near = (person.x - x) ** 2 + (person.y - y) ** 2 < JOINED**2
            is_person |= near and is_in_sight(person)
        count += not is_person
    return points[:count]


@inline_kernel
def _shortest_move(starts: np.ndarray, end: complex) -> complex:
    shortest, least = 0j, math.inf
    for index in range(len(starts)):
        move = end - starts[index]
        if move.real**2 + move.imag**2 < least:
            shortest, least = move, move.real**2 + move.imag**2
    return shortest


@kernel
def _shift(thing: np.ndarray, earlier: np.ndarray, view: View, depth: np.ndarray) -> complex:
    """m that a thing (N, 3) has moved since that frame and its outline. 0 if it stands."""
    shift = 0j
    if (
        len(thing) < 4
        or math.hypot(thing[-1, 0] - thing[0, 0], thing[-1, 1] - thing[0, 1]) < NARROWEST
    ):
        return shift
    for index in range(len(thing)):
        point = thing[index, 0], thing[index, 1], thing[index, 2]
        if len(earlier) and _was_empty(point, view, depth):
            nearest = _shortest_move(earlier, complex(point[0], point[1]))
            shift = nearest if abs(nearest) > abs(shift) else shift
    return shift


@kernel
def _keep(movers: np.ndarray, count: int, thing: np.ndarray, velocity: complex) -> int:
    """Put the thing's points in place of those that stood for it. Returns the new count."""
    last = complex(np.inf, 0)
    for index in range(len(thing)):
        place = complex(thing[index, 0], thing[index, 1])
        if abs(place - last) < SPACING and index < len(thing) - 1:
            continue
        at, last = count, place
        for old in range(count):
            at = old if movers[old].unseen and abs(movers[old].place - place) < 2 * SPACING else at
        if at < THINGS:
            movers[at].place, movers[at].velocity, movers[at].z = place, velocity, thing[index, 2]
            movers[at].radius, movers[at].unseen, count = THING_RADIUS, 0.0, max(count, at + 1)
    return count


@kernel
def coast_things(
    memory: Movers, movers: np.ndarray, view: View, depth: np.ndarray, seconds: float
) -> None:
    """Move them on, and forget those whose place is seen to be empty."""
    kept = 0
    for index in range(memory.thing_count):
        it = movers[index]
        it.place, it.unseen = it.place + it.velocity * seconds, it.unseen + seconds
        if it.unseen < COASTING and not _was_empty(
            (it.place.real, it.place.imag, it.z), view, depth
        ):
            movers[kept] = it
            kept += 1
    memory.thing_count = kept


@inline_kernel
def _is_gap(points: np.ndarray, end: int) -> bool:
    north, east = points[end, 0] - points[end - 1, 0], points[end, 1] - points[end - 1, 1]
    return north**2 + east**2 > JOINED**2


@kernel
def find_things(
    memory: Movers,
    movers: np.ndarray,
    now: tuple[View, np.ndarray],
    before: tuple[View, np.ndarray],
    seconds: float,  # between those two frames; 0 if there is no earlier one
    rows: np.ndarray,  # from `nearest_in_columns`
    people: np.ndarray,
    band: Band,
    reach: float,
) -> None:
    points, start = _outline(now[0], now[1], rows, people, band, reach), 0
    earlier = memory.outline[: memory.outline_count]
    for end in range(1, (len(points) + 1) * (seconds > INTERVAL / 2)):
        if end == len(points) or _is_gap(points, end):
            velocity = _shift(points[start:end], earlier, before[0], before[1]) / seconds
            if velocity and abs(velocity) < FASTEST:
                memory.thing_count = _keep(movers, memory.thing_count, points[start:end], velocity)
            start = end
    memory.outline_count = len(points)
    for index in range(len(points)):
        memory.outline[index] = complex(points[index, 0], points[index, 1])


@kernel
def add_people(memory: Movers, movers: np.ndarray, people: np.ndarray, band: Band) -> None:
    """After the things come the people, if the drone flies low enough to meet them."""
    count = memory.thing_count
    for person in people:
        if band[1] > -PERSON_SIZE[2] - 0.1 and is_around(person) and count < CAPACITY:
            it = movers[count]
            it.place, it.velocity = complex(person.x, person.y), complex(person.vx, person.vy)
            it.radius, count = PERSON_RADIUS, count + 1
    memory.mover_count = count
