"""One update of every part of perception, for each member of a batch in turn.

A member's frame stays in the processor's cache while all the parts read it.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

from tracking.perception.drone import Drone, move_drone, start_drone
from tracking.perception.images.footing import footing_of
from tracking.perception.images.sky import with_sky, without_specks
from tracking.perception.limits import Limits
from tracking.perception.map.clearance import clearance_of
from tracking.perception.map.fusion.carving import carve
from tracking.perception.map.fusion.hits import find_hits, occupy
from tracking.perception.map.fusion.trust import trust_blind_zone, trust_sphere
from tracking.perception.map.grid import (
    CELL,
    VOXEL_RADIUS,
    Band,
    Grid,
    layers_in,
    roll_grid,
    start_grid,
)
from tracking.perception.map.ground import Ground, start_ground, update_ground
from tracking.perception.map.headroom import (
    FLOOR,
    PAD,
    find_ceiling,
    find_roof_and_floor,
    find_way,
)
from tracking.perception.map.surroundings import (
    FRONTIER_RANGE,
    find_frontier,
    find_obstacles,
    find_pillars,
)
from tracking.perception.movers.outline import find_outline
from tracking.perception.movers.people import (
    HEIGHT,
    add_people,
    is_a_person,
    is_anyone_beneath,
    without_people,
)
from tracking.perception.movers.things import INTERVAL, coast_things, find_things, remember_frame
from tracking.perception.observation import describe_motion, describe_obstacles, describe_unknown
from tracking.perception.people.everyone import track_everyone
from tracking.perception.people.finding.boxes import find_in_boxes
from tracking.perception.people.finding.detection import DETECTION, MAX_PEOPLE, Images
from tracking.perception.people.finding.segments import find_in_mask
from tracking.perception.people.search import guess_again, may_step_out, note_pace
from tracking.perception.people.target import follow_target, start_target
from tracking.perception.people.trail import extend_trail
from unreal_blocks.bodies import PERSON_SIZE
from unreal_blocks.kernels import batch_kernel, inline_kernel, kernel
from unreal_blocks.kernels.claims import claim, no_claims
from unreal_blocks.kernels.rays import View, view_of
from unreal_blocks.vehicle import Vehicle, vehicle_of

# m over and under a drone within which things are in its way:
HELD_PADS = 0.5, 0.2  # if it holds a height, from which it strays
FREE_PADS = 0.1, 0.1  # in a task whose pilot sets the height
STRAYING = 0.7  # m from a held height, beyond which the drone is not there yet
BRAKING_PADS = 1.2, 0.4  # m more that the safety filter needs mapped, as braking lifts a drone
SHORT_OF_REACH = 2 * CELL  # m by which free space ends before obstacles do


class Parts(NamedTuple):
    """Each part's state, as an array over the batch."""

    drones: np.ndarray  # DRONE
    tracks: np.ndarray  # TRACK: of the target, or the goal
    crowds: np.ndarray  # CROWD
    people: np.ndarray  # (B, KEPT) PERSON
    grounds: np.ndarray  # GROUND
    grids: np.ndarray  # GRID
    surroundings: np.ndarray  # SURROUNDINGS
    headrooms: np.ndarray  # HEADROOM
    motions: np.ndarray  # SCENE_MOTION
    movers: np.ndarray  # (B, CAPACITY) MOVER


class Options(NamedTuple):
    """What is to be worked out, for all members alike."""

    tracks_people: bool
    follows: bool  # whether one of them is a target
    searches: bool  # whether to guess at a hidden target's turns
    maps_heights: bool  # whether to map every layer, and not only those in the drone's way
    is_free: bool  # whether the pilot may leave the limits' heights
    is_filtered: bool  # whether the safety filter flies by the map and the movers
    margin: float  # m: the filter's
    min_range: float  # m: the depth camera's
    reach: float  # m
    step_seconds: float  # between updates in training


class Inputs(NamedTuple):
    """Of one update of a batch. Most are as in `Frames`."""

    camera_position: np.ndarray
    camera_rotation: np.ndarray
    focal: float
    depth: np.ndarray
    depth_range: float
    pooled: np.ndarray  # the depth, with `pooling` pixels each way made one
    pooling: int
    mask: np.ndarray
    instances: np.ndarray  # empty if there are none, like the next two
    boxes: np.ndarray
    colour: np.ndarray
    coloured: np.ndarray  # (B,) bool: the member's part of `colour` is filled in
    age: np.ndarray
    position: np.ndarray
    velocity: np.ndarray
    yaw: np.ndarray
    yaw_rate: np.ndarray
    first: np.ndarray  # (B,) bool: the member starts anew
    first_box: np.ndarray  # (B, 4) pixels; or empty, if there is no target
    seconds: float  # since the last update
    limits: np.ndarray  # (B,) LIMITS
    headings: np.ndarray  # (2, sectors)
    earlier_depth: np.ndarray  # like `pooled`; it is kept here for the movers, and changed


@inline_kernel
def band_of(z: float, ground: float, limits: Limits, radius: float, options: Options) -> Band:
    """Of what is in a drone's way. If it is not where its limits want it, also on its way there."""
    lowest_z, highest_z = ground - limits.low, ground - limits.high
    if options.maps_heights:
        top = min(z, lowest_z) - PAD
        bottom = min(max(z, highest_z) + PAD, ground - FLOOR - radius)
    elif options.is_free:
        top, bottom = z - FREE_PADS[0], z + FREE_PADS[1]
    else:
        away = z - lowest_z if abs(z - lowest_z) > STRAYING else 0.0
        top, bottom = lowest_z - HELD_PADS[0] + min(away, 0.0), lowest_z + HELD_PADS[1]
        bottom = max(bottom, min(bottom + away, ground - FLOOR - radius))
    if options.is_filtered:  # A pilot must be shown all that the filter would stop it for.
        top = min(top, z - VOXEL_RADIUS - options.margin)
        bottom = max(bottom, min(z + VOXEL_RADIUS + options.margin, ground - FLOOR - radius))
    return top - radius, bottom + radius


@inline_kernel
def _above(view: View, ground: float) -> View:
    """The same view, in axes in which this ground is at 0."""
    position = view.position[0], view.position[1], view.position[2] - ground
    return View(position, view.axes, view.focal, view.width, view.height)


@kernel
def _see_footing(
    ground: Ground, view: View, depth: np.ndarray, box: np.ndarray, far: float
) -> None:
    x, y, z = footing_of(view, depth, box, far)
    ground.footing[2] = z
    if not math.isnan(x):
        ground.footing[0], ground.footing[1] = x, y


@kernel
def _start(parts: Parts, given: Inputs, options: Options, i: int, radius: float) -> None:
    position = given.position[i]
    start_drone(
        parts.drones[i], position, given.velocity[i], given.camera_position[i], given.age[i]
    )
    parts.drones[i].min_range = options.min_range
    start_ground(parts.grounds[i], position)
    start_grid(parts.grids[i], position)
    trust_sphere(parts.grids[i], position, _room_needed(parts.drones[i], radius, options))
    crowd, motion = parts.crowds[i], parts.motions[i]
    crowd.person_count = 0
    crowd.leader = -1
    crowd.pace = 0.0
    motion.thing_count = motion.mover_count = motion.suspect_count = motion.outline_count = 0
    motion.since = math.inf


@inline_kernel
def _room_needed(drone: Drone, radius: float, options: Options) -> float:
    """m round the drone that must be free for the filter to let it move, and a little more."""
    return clearance_of(drone, radius, options.margin) + VOXEL_RADIUS + CELL / 2


@kernel
def _track_people(
    parts: Parts,
    given: Inputs,
    options: Options,
    i: int,
    views: tuple[View, View],  # of the whole picture, and of `depth`
    depth: np.ndarray,
    seconds: float,
) -> None:
    """The tracker takes the ground for flat, and as high as it is under the target."""
    crowd, track, people = parts.crowds[i], parts.tracks[i], parts.people[i]
    ground = parts.grounds[i].underfoot
    whole, view = _above(views[0], ground), _above(views[1], ground)
    colour = given.colour[i]
    if not given.coloured[i]:  # Its image is black, which would be taken for black clothes.
        colour = colour[:0]
    images = Images(
        depth=given.depth[i],
        depth_range=given.depth_range,
        mask=given.mask[i],
        instances=given.instances[i],
        boxes=given.boxes[i],
        colour=colour,
    )
    detections = np.empty(MAX_PEOPLE, DETECTION)
    if len(images.boxes):  # A detector that finds nobody still gives an empty box.
        detections = detections[: find_in_boxes(detections, whole, images)]
    else:
        detections = detections[: find_in_mask(detections, whole, images)]
    if options.follows and given.first[i]:
        start_target(track, crowd, people, detections, whole, images, given.first_box[i])
    crowd.person_count = track_everyone(
        people, crowd.person_count, detections, view, depth, seconds
    )
    if not options.follows:
        return
    follow_target(track, crowd, people[: crowd.person_count], detections, seconds)
    note_pace(track, crowd, seconds)
    if options.searches:
        around = parts.surroundings[i]
        walls = around.obstacles[:, : around.obstacle_count]
        guess_again(track, crowd, view, depth, walls, seconds)
    extend_trail(crowd, track, given.position[i], given.first[i], seconds)


@kernel
def _fuse(
    grid: Grid,
    ground: Ground,
    view: View,
    depth: np.ndarray,
    band: Band,
    options: Options,
    people: np.ndarray,
    mask: np.ndarray,
    pooling: int,
) -> None:
    if options.maps_heights:
        top, bottom = -math.inf, math.inf
    elif options.is_filtered:
        top, bottom = (
            band[0] - BRAKING_PADS[0] - options.margin,
            band[1] + BRAKING_PADS[1] + options.margin,
        )
    else:
        top, bottom = band
    top = max(top, view.position[2] - options.reach)
    carve(grid, view, depth, (top, min(bottom, ground.lowest)), options.reach - SHORT_OF_REACH)

    # The ground is never seen past, so it is never free. It needs no marks.
    hits = find_hits(grid, view, depth, (top, min(bottom, ground.lowest - FLOOR)), options.reach)
    level = layers_in(grid, band)
    for hit in hits:
        if options.maps_heights:  # People are tracked, and would only leave ghosts here.
            if mask[hit.row * pooling + pooling // 2, hit.column * pooling + pooling // 2]:
                continue
            if hit.z > ground.underfoot - HEIGHT and is_a_person(people, hit.x, hit.y):
                continue
        occupy(grid, hit.x, hit.y, hit.z, level)


@kernel
def _survey(
    parts: Parts, options: Options, i: int, vehicle: Vehicle, band: Band, people: np.ndarray
) -> None:
    """Ask the map what pilots and the filter want to know."""
    drone, grid, ground = parts.drones[i], parts.grids[i], parts.grounds[i]
    around, room, track = parts.surroundings[i], parts.headrooms[i], parts.tracks[i]
    pillars = find_pillars(grid, drone.position, options.reach)
    find_obstacles(around, pillars, layers_in(grid, band), drone.position, options.reach)
    find_frontier(around, grid, band, drone.position, _frontier_range(drone, vehicle, options))
    if not options.maps_heights:
        return
    find_roof_and_floor(room, grid, pillars, drone, band, vehicle.radius, ground.beneath)
    find_ceiling(room, grid, drone, band, vehicle.radius)
    if is_anyone_beneath(people, drone, vehicle.radius) or may_step_out(track, parts.crowds[i]):
        room.floor = min(room.floor, ground.beneath - PERSON_SIZE[2])
    target = complex(track.x, track.y)
    find_way(room, grid, pillars, drone.position, target, vehicle.radius, ground.underfoot)


@inline_kernel
def _frontier_range(drone: Drone, vehicle: Vehicle, options: Options) -> float:
    """m: beyond where it would stop, after a second's thought. Observations need only the least."""
    if not options.is_filtered:
        return FRONTIER_RANGE
    speed = math.sqrt(drone.velocity[0] ** 2 + drone.velocity[1] ** 2)
    stopping = 2 * vehicle.radius + speed + speed**2 / (2 * vehicle.acceleration)
    return min(max(stopping, FRONTIER_RANGE), 2 * FRONTIER_RANGE)


@kernel
def _track_movers(
    parts: Parts,
    given: Inputs,
    options: Options,
    i: int,
    view: View,
    depth: np.ndarray,
    band: Band,
    seconds: float,
) -> None:
    motion, movers = parts.motions[i], parts.movers[i]
    people = parts.people[i, : parts.crowds[i].person_count]
    if band[1] < parts.grounds[i].underfoot - PERSON_SIZE[2] - PAD / 2:  # It passes over them.
        people = people[:0]
    coast_things(motion, movers, view, depth, seconds)
    if motion.since >= INTERVAL:
        outline = without_people(find_outline(view, depth, band, options.reach), people)
        find_things(motion, movers, outline, given.earlier_depth[i], view.focal)
        remember_frame(motion, given.earlier_depth[i], view, depth, outline)
    add_people(motion, movers, people)


@kernel
def _update(parts: Parts, given: Inputs, options: Options, i: int, out: np.ndarray) -> None:
    drone, grid, ground = parts.drones[i], parts.grids[i], parts.grounds[i]
    limits, track = given.limits[i], parts.tracks[i]
    vehicle = vehicle_of(limits.vehicle)
    eye, rotation = given.camera_position[i], given.camera_rotation[i]
    depth = without_specks(given.pooled[i])
    whole = view_of(eye, rotation, given.focal, given.depth[i])
    view = view_of(eye, rotation, given.focal / given.pooling, depth)
    farthest = 2 * options.reach  # m from which depth still tells where the ground is

    if given.first[i]:
        seconds = 0.0  # between the frames
        _start(parts, given, options, i, vehicle.radius)
        if options.follows:
            _see_footing(ground, whole, given.depth[i], given.first_box[i], farthest)
    else:
        seconds = max(given.seconds + drone.age - given.age[i], 0.0)
        position, velocity = given.position[i], given.velocity[i]
        move_drone(drone, vehicle, position, velocity, given.seconds, options.step_seconds)
    drone.yaw = given.yaw[i]
    drone.yaw_rate = given.yaw_rate[i]
    drone.age = given.age[i]

    roll_grid(grid, drone.position)
    update_ground(ground, grid, view, depth, drone.position, farthest)
    if given.depth_range < math.inf:
        depth = with_sky(view, depth, given.depth_range, ground.lowest)
    if options.tracks_people:
        _track_people(parts, given, options, i, (whole, view), depth, seconds)
    if options.follows:
        _see_footing(ground, whole, given.depth[i], track.box, farthest)
    people = parts.people[i, : parts.crowds[i].person_count]

    band = band_of(drone.position[2], ground.beneath, limits, vehicle.radius, options)
    _fuse(grid, ground, view, depth, band, options, people, given.mask[i], given.pooling)
    trust_sphere(grid, drone.position, vehicle.radius)
    if given.first[i] or drone.is_held:
        room = _room_needed(drone, vehicle.radius, options)
        trust_blind_zone(grid, view, depth, drone.position, room, options.reach)
    _survey(parts, options, i, vehicle, band, people)
    if options.is_filtered:
        _track_movers(parts, given, options, i, view, depth, band, seconds)

    around = parts.surroundings[i]
    describe_motion(out, track, drone, ground.beneath - (limits.low + limits.high) / 2)
    describe_obstacles(out, around, drone, vehicle.radius, given.headings)
    describe_unknown(out, around, drone, vehicle.radius)


@kernel
def _work(
    claims: np.ndarray, start: int, parts: Parts, given: Inputs, options: Options, out: np.ndarray
) -> None:
    i = claim(claims, start)
    while i >= 0:
        _update(parts, given, options, i, out[i])
        i = claim(claims, i)


@batch_kernel
def update(out: np.ndarray, parts: Parts, given: Inputs, options: Options) -> None:
    """It also fills `out` (B, features) with `observation.FEATURES`."""
    claims = no_claims(len(out))
    for start in numba.prange(len(out)):
        _work(claims, start, parts, given, options, out)
