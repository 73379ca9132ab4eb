"""What perception keeps of each member from one frame to the next, and one update of it."""

import math
from typing import Any, NamedTuple

import numba
import numpy as np

from tracking.perception.maps.headroom import HEADROOM, SOON, find_headroom
from tracking.perception.maps.movers import MOVERS, add_people, coast_things, find_things
from tracking.perception.maps.obstacles import CAPACITY, Band, nearest_in_columns, remember
from tracking.perception.maps.occupancy import (
    CELLS,
    EDGE_CAPACITY,
    EDGE_RANGE,
    SIGHT,
    TIERS,
    find_edge,
    free_the_nose,
    mark_drone,
    mark_free,
    move_map,
    seen_up_to,
    tiers_below,
)
from tracking.perception.maps.space import layer_height, remember_space, slice_space
from tracking.perception.observation import describe_motion, describe_obstacles, describe_unknown
from tracking.perception.people.detection import Images, find_people
from tracking.perception.people.everyone import track_everyone
from tracking.perception.people.search import SEARCH, guess_again
from tracking.perception.people.target import IDENTITY, choose_target, follow_target
from tracking.perception.people.track import Track
from tracking.perception.people.trail import TRAIL, extend_trail
from unreal_blocks.kernels import batch_kernel, inline_kernel, kernel
from unreal_blocks.kernels.claims import claim, no_claims
from unreal_blocks.kernels.rays import View, view_of
from unreal_blocks.vehicle import vehicle_of

STUCK = 0.4  # m/s

MEMORY = np.dtype(
    [
        ("position", float, 3),  # m, world: the drone's, at the last update
        ("velocity", float, 3),  # m/s, world
        ("acceleration", float, 3),  # m/s^2, world, since the update before
        ("yaw", float),  # rad
        ("age", float),  # s by which the last frame, and so the track, is behind the drone
        ("step_seconds", float),  # s for which a command may last
        ("points", float, (3, CAPACITY)),  # m, world: see `obstacles.py`
        ("point_count", np.int64),
        ("edge", float, (2, EDGE_CAPACITY)),  # m, world: see `occupancy.py`
        ("edge_count", np.int64),
        ("cells", np.int64, CELLS),
        ("tiers", np.int64, (len(TIERS), CELLS)),
        ("pillar_count", np.int64),  # see `space.py`
        ("since", float),  # s since the frame that motion is judged against; NaN if there is none
        *HEADROOM,
        *MOVERS,
        *TRAIL,
        *IDENTITY,
        *SEARCH,
    ],
    align=True,
)
Memory = Any  # one record of MEMORY


class Inputs(NamedTuple):
    """Of one update of a batch. The first thirteen are as in `Frames`."""

    camera_position: np.ndarray
    camera_rotation: np.ndarray
    focal: float
    depth: np.ndarray
    mask: np.ndarray
    instances: np.ndarray  # empty if there are none, like the next two
    boxes: np.ndarray
    colour: np.ndarray
    age: np.ndarray
    position: np.ndarray
    velocity: np.ndarray
    yaw: np.ndarray
    yaw_rate: np.ndarray
    first: np.ndarray  # (B,) bool: the member starts anew
    first_box: np.ndarray  # (B, 4) pixels; or empty, if there is no target
    coloured: np.ndarray  # (B,) bool: the member's part of `colour` is filled in
    tracking: bool  # whether to track people
    seconds: float  # since the last update
    usual_seconds: float  # between updates in training
    limits: np.ndarray  # (B,) LIMITS
    bands: np.ndarray  # (B, 2): see `Band`
    reach: float  # m
    mapping: bool  # whether to keep the map of free places
    searching: bool  # whether to guess at a hidden target's turns
    headings: np.ndarray  # (2, sectors)
    pillars: np.ndarray  # (B, N) PILLAR; N is 0 for a map of one height
    movers: np.ndarray  # (B, N) MOVER; N is 0 if nobody asks what moves
    comparing: np.ndarray  # (B,) bool: the frame is to be compared with an earlier one, as follows
    earlier_position: np.ndarray
    earlier_rotation: np.ndarray
    earlier_depth: np.ndarray


@inline_kernel
def _band(given: Inputs, i: int) -> Band:
    return given.bands[i, 0], given.bands[i, 1]


@kernel
def _tiers(memory: Memory, given: Inputs, i: int) -> np.ndarray:
    return memory.tiers[: len(TIERS) * (given.limits[i].low < given.limits[i].high)]


@kernel
def _map_the_unseen(memory: Memory, view: View, ranges: np.ndarray, given: Inputs, i: int) -> None:
    here, velocity, vehicle = memory.position, memory.velocity, vehicle_of(given.limits[i].vehicle)
    tiers, speed = _tiers(memory, given, i), math.sqrt(velocity[0] ** 2 + velocity[1] ** 2)
    reached = min(tiers_below(given.bands[i, 0]), len(tiers))
    mark_free(memory.cells, tiers, view, given.depth[i], ranges, reached, given.reach)
    if speed < STUCK and len(given.movers[i]):  # Only the safety filter holds it back.
        edge = memory.edge[:, : memory.edge_count * (not given.first[i])]
        for tier in range(reached):
            free_the_nose(tiers[tier], edge, here, memory.yaw, vehicle.radius)
        free_the_nose(memory.cells, edge, here, memory.yaw, vehicle.radius)
    stopping = 2 * vehicle.radius + speed * (1 + speed / (2 * vehicle.acceleration))
    points, near = memory.points[:, : memory.point_count], min(max(stopping, EDGE_RANGE), SIGHT - 1)
    level = tiers[reached - 1] if reached else memory.cells[:]
    memory.edge_count = find_edge(memory.edge, memory.cells[:], level, points, here, near)
    if len(tiers):  # It may stay as high as it is, but not climb into what it has never seen.
        x, y = here[0] + SOON / 3 * velocity[0], here[1] + SOON / 3 * velocity[1]
        unseen = seen_up_to(tiers, x, y, vehicle.radius)
        memory.ceiling = min(memory.ceiling, max(unseen - 0.15, 0.05 - given.bands[i, 0]))


@kernel
def _map_surroundings(
    memory: Memory,
    track: Track,
    people: np.ndarray,
    view: View,
    nearest: tuple[np.ndarray, np.ndarray],  # from `nearest_in_columns`
    given: Inputs,
    i: int,
) -> None:
    band, depth, reach = _band(given, i), given.depth[i], given.reach
    rows, ranges = nearest
    vehicle, pillars, here = (
        vehicle_of(given.limits[i].vehicle),
        given.pillars[i],
        given.position[i],
    )
    if len(pillars):
        layer, seen = layer_height(given.limits[i].high), (view, depth, given.mask[i], people)
        memory.pillar_count = remember_space(
            pillars, memory.pillar_count, *seen, band, layer, reach
        )
        pillars = pillars[: memory.pillar_count]
        memory.point_count = slice_space(memory.points, pillars, here, band, layer)
        find_headroom(memory, pillars, people, track, band, layer, vehicle.radius)
    else:
        memory.point_count = remember(
            memory.points, memory.point_count, view, depth, rows, band, reach
        )
    if given.mapping:
        _map_the_unseen(memory, view, ranges, given, i)
    movers = given.movers[i]
    if len(movers):
        if given.comparing[i]:
            earlier = given.earlier_depth[i]
            pose = view_of(
                given.earlier_position[i], given.earlier_rotation[i], given.focal, earlier
            )
            frames = (view, depth), (pose, earlier)
            find_things(memory, movers, *frames, memory.since, rows, people, band, reach)
            memory.since = 0.0
        add_people(memory, movers, people, band)


@kernel
def _move_drone(memory: Memory, given: Inputs, i: int) -> None:
    first, here = given.first[i], given.position[i]
    if first:
        memory.point_count = memory.pillar_count = memory.thing_count = 0
        memory.since, memory.pace = np.nan, 0.0
    tiers, reached = _tiers(memory, given, i), tiers_below(given.bands[i, 0])
    for tier in range(-1, len(tiers)):
        cells = tiers[tier] if tier >= 0 else memory.cells[:]
        if first:
            cells[:] = 0
        else:
            move_map(cells, memory.position, here)
        if tier < reached:
            mark_drone(cells, here, given.yaw[i], given.limits[i].vehicle[0], first)
    for axis in range(3):
        change = given.velocity[i, axis] - memory.velocity[axis]
        # Quicker updates are smoothed, or they would only see noise.
        change -= memory.acceleration[axis] * given.seconds
        memory.acceleration[axis] += change / max(given.seconds, given.usual_seconds)
        memory.acceleration[axis] *= not first
        memory.position[axis], memory.velocity[axis] = here[axis], given.velocity[i, axis]
    memory.yaw, memory.age, memory.step_seconds = given.yaw[i], given.age[i], given.usual_seconds


@kernel
def _track_people(
    memory: Memory,
    track: Track,
    people: np.ndarray,
    view: View,
    seconds: float,
    given: Inputs,
    i: int,
) -> None:
    first, depth = given.first[i], given.depth[i]
    colour = given.colour[i]
    if not given.coloured[i]:  # Its image is black, which would be taken for black clothes.
        colour = colour[:0]
    images = Images(depth, given.mask[i], given.instances[i], given.boxes[i], colour)
    detections, count = find_people(view, images), 0 if first else memory.person_count
    memory.person_count, left = track_everyone(people, count, detections, view, depth, seconds)
    if not given.first_box.size:
        return
    memory.elsewhere += left
    if first:
        choose_target(track, memory, people, detections, view, given.first_box[i])
    follow_target(track, memory, people[: memory.person_count], detections, seconds)
    if given.searching:
        guess_again(track, memory, view, depth, memory.points[:, : memory.point_count], seconds)
    extend_trail(memory, track, given.position[i], first, seconds)


@kernel
def _update(
    memory: Memory, track: Track, people: np.ndarray, given: Inputs, i: int, out: np.ndarray
) -> None:
    view = view_of(given.camera_position[i], given.camera_rotation[i], given.focal, given.depth[i])
    first, age, here, yaw = given.first[i], given.age[i], given.position[i], given.yaw[i]
    seconds = 0.0 if first else max(given.seconds + memory.age - age, 0.0)  # between the frames
    _move_drone(memory, given, i)
    # This comes first because it reads the whole image in order, which caches it fastest.
    nearest = nearest_in_columns(view, given.depth[i], _band(given, i), given.reach)
    if given.tracking:
        _track_people(memory, track, people, view, seconds, given, i)
    memory.since += seconds
    coast_things(memory, given.movers[i], view, given.depth[i], seconds)
    _map_surroundings(memory, track, people[: memory.person_count], view, nearest, given, i)

    velocity, acceleration, turn = memory.velocity, memory.acceleration, given.yaw_rate[i]
    middle, radius = (given.limits[i].low + given.limits[i].high) / 2, given.limits[i].vehicle[0]
    describe_motion(out, track, age, here, velocity, acceleration, yaw, turn, middle)
    points = memory.points[:, : memory.point_count]
    describe_obstacles(out, points, here, yaw, radius, given.headings)
    describe_unknown(out, memory.edge[:, : memory.edge_count], here, yaw, radius)


@kernel
def _work(
    claims: np.ndarray,
    start: int,
    memories: np.ndarray,
    tracks: np.ndarray,
    people: np.ndarray,
    given: Inputs,
    out: np.ndarray,
) -> None:
    i = claim(claims, start)
    while i >= 0:
        _update(memories[i], tracks[i], people[i], given, i, out[i])
        i = claim(claims, i)


@batch_kernel
def update(
    memories: np.ndarray, tracks: np.ndarray, people: np.ndarray, given: Inputs, out: np.ndarray
) -> None:
    """Also fills `out` (B, features) with `observation.FEATURES`."""
    claims = no_claims(len(out))
    for start in numba.prange(len(out)):
        _work(claims, start, memories, tracks, people, given, out)
