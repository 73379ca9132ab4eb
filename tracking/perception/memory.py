"""What perception keeps of each member from one frame to the next, and one update of it."""

from typing import Any, NamedTuple

import numba
import numpy as np

from tracking.perception.maps.obstacles import CAPACITY, nearest_in_columns, remember
from tracking.perception.maps.occupancy import (
    CELLS,
    EDGE_CAPACITY,
    find_edge,
    mark_free,
    move_map,
    start_map,
)
from tracking.perception.observation import describe_motion, describe_obstacles, describe_unknown
from tracking.perception.people.detection import Images, find_people
from tracking.perception.people.everyone import track_everyone
from tracking.perception.people.search import SEARCH, guess_again
from tracking.perception.people.target import IDENTITY, choose_target, follow_target
from tracking.perception.people.track import Track
from unreal_blocks.kernels import batch_kernel, claim, kernel, new_counter
from unreal_blocks.kernels.rays import View, view_of

MEMORY = np.dtype(
    [
        ("position", float, 3),  # m, world: the drone's, at the last update
        ("velocity", float, 3),  # m/s, world
        ("acceleration", float, 3),  # m/s^2, world, since the update before
        ("yaw", float),  # rad
        ("age", float),  # s by which the last frame, and so the track, is behind the drone
        ("points", float, (3, CAPACITY)),  # m, world: see `obstacles.py`
        ("point_count", np.int64),
        ("edge", float, (2, EDGE_CAPACITY)),  # m, world: see `occupancy.py`
        ("edge_count", np.int64),
        ("cells", np.int64, CELLS),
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
    tracking: bool  # whether to track people
    seconds: float  # since the last update
    usual_seconds: float  # between updates in training
    height: float  # m that the drone holds
    bands: np.ndarray  # (B, 2): see `Band`
    reach: float  # m
    mapping: bool  # whether to keep the map of free places
    searching: bool  # whether to guess at a hidden target's turns
    headings: np.ndarray  # (2, sectors)


@kernel
def _map_surroundings(memory: Memory, view: View, given: Inputs, i: int) -> None:
    band, depth, reach = (given.bands[i, 0], given.bands[i, 1]), given.depth[i], given.reach
    rows, ranges = nearest_in_columns(view, depth, band, reach)
    kept = 0 if given.first[i] else memory.point_count
    memory.point_count = remember(memory.points, kept, view, depth, rows, band, reach)
    if given.mapping:
        if given.first[i]:
            start_map(memory.cells, given.position[i], given.yaw[i])
        else:
            move_map(memory.cells, memory.position, given.position[i])
        mark_free(memory.cells, view, depth, ranges, reach)
        points = memory.points[:, : memory.point_count]
        memory.edge_count = find_edge(memory.edge, memory.cells, points, given.position[i])


@kernel
def _track_people(
    memory: Memory, track: Track, people: np.ndarray, view: View, given: Inputs, i: int
) -> None:
    first, depth = given.first[i], given.depth[i]
    images = Images(depth, given.mask[i], given.instances[i], given.boxes[i], given.colour[i])
    detections, count = find_people(view, images), 0 if first else memory.person_count
    seconds = 0.0 if first else max(given.seconds + memory.age - given.age[i], 0.0)  # of frames
    memory.person_count, left = track_everyone(people, count, detections, view, depth, seconds)
    if not given.first_box.size:
        return
    memory.elsewhere += left
    if first:
        choose_target(track, memory, people, detections, view, given.first_box[i])
    follow_target(track, memory, people[: memory.person_count], detections, seconds)
    if given.searching:
        guess_again(track, memory, view, depth, memory.points[:, : memory.point_count], seconds)


@kernel
def _update(
    memory: Memory, track: Track, people: np.ndarray, given: Inputs, i: int, out: np.ndarray
) -> None:
    view = view_of(given.camera_position[i], given.camera_rotation[i], given.focal, given.depth[i])
    first, age, here, yaw = given.first[i], given.age[i], given.position[i], given.yaw[i]
    if given.tracking:
        _track_people(memory, track, people, view, given, i)
    _map_surroundings(memory, view, given, i)
    for axis in range(3):
        change = given.velocity[i, axis] - memory.velocity[axis]
        # Quicker updates are smoothed, or they would only see noise.
        change -= memory.acceleration[axis] * given.seconds
        memory.acceleration[axis] += change / max(given.seconds, given.usual_seconds)
        memory.acceleration[axis] *= not first
        memory.position[axis], memory.velocity[axis] = here[axis], given.velocity[i, axis]
    memory.yaw, memory.age = yaw, age

    velocity, acceleration, turn = memory.velocity, memory.acceleration, given.yaw_rate[i]
    describe_motion(out, track, age, here, velocity, acceleration, yaw, turn, given.height)
    describe_obstacles(out, memory.points[:, : memory.point_count], here, yaw, given.headings)
    describe_unknown(out, memory.edge[:, : memory.edge_count], here, yaw)


@kernel
def _work(
    claimed: np.ndarray,
    memories: np.ndarray,
    tracks: np.ndarray,
    people: np.ndarray,
    given: Inputs,
    out: np.ndarray,
) -> None:
    i = claim(claimed)
    while i < len(out):
        _update(memories[i], tracks[i], people[i], given, i, out[i])
        i = claim(claimed)


@batch_kernel
def update(
    memories: np.ndarray, tracks: np.ndarray, people: np.ndarray, given: Inputs, out: np.ndarray
) -> None:
    """Also fills `out` (B, features) with `observation.FEATURES`."""
    claimed = new_counter()
    for _ in numba.prange(len(out)):
        _work(claimed, memories, tracks, people, given, out)
