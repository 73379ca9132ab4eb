"""The features that describe the target, the drone's motion and its surroundings."""

import itertools
import math
from typing import Any

import numpy as np

from tracking.perception.drone import Drone
from tracking.perception.map.headroom import OFFSETS
from tracking.perception.map.surroundings import FRONTIER_RANGE, Surroundings
from tracking.perception.people.track import Track
from tracking.perception.people.trail import CRUMBS
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.lanes import WIDTH, load, store, where
from unreal_blocks.scene import DRONE_RADIUS
from unreal_blocks.vehicle import vehicle_of

METRES, METRES_PER_SECOND, SECONDS = 4.0, 2.0, 5.0  # what reads as 1
LIMIT = 5.0  # Every feature is clipped to this.
CLOSE = 3.0  # m: the gap at which closeness has fallen to a quarter
CLOSENESS = f"closeness: ({CLOSE:g} m / ({CLOSE:g} m + gap))^2"
PROBES = 16  # directions in which it tells of unseen places
TRAIL_PLACES, TRAIL_STRIDE = 3, 1.5  # of the target's trail that are told, and m between them
_PROBE_RANGE = FRONTIER_RANGE - DRONE_RADIUS

_METRES, _SPEED = f"{METRES:g} m", f"{METRES_PER_SECOND:g} m/s"
# In order: each one's size, its meaning, and what a value of 1 stands for. Pairs are in the drone's
# level frame. A goal counts as a target that stands still and is never seen.
FEATURES = {
    "seen": (1, "target seen in this frame", "yes"),
    "hidden_for": (1, "time since the target was seen", f"{SECONDS:g} s"),
    "distance": (1, "horizontal distance to the target", _METRES),
    "direction": (2, "direction of the target (forward, right)", "unit vector"),
    "target": (2, "position of the target (forward, right)", _METRES),
    "target_velocity": (2, "velocity of the target (forward, right)", _SPEED),
    "velocity": (2, "velocity of the drone (forward, right)", _SPEED),
    "acceleration": (2, "acceleration of the drone (forward, right)", f"{_SPEED}^2"),
    "yaw_rate": (1, "rate of turn to the right", "1 rad/s"),
    "height": (1, "height above the one it holds, or the middle of its band", "1 m"),
    "nearest": (3, "nearest obstacle: closeness, then that times (forward, right)", CLOSENESS),
    "unseen": (
        PROBES,
        "places never seen along straight paths, clockwise from ahead",
        f"1 - gap / {_PROBE_RANGE:g} m, or 0",
    ),
    # Its size is `perception.sectors`, so it comes last.
    "obstacles": (0, "obstacles along straight paths, clockwise from ahead", CLOSENESS),
}
_SIZES = [size for size, _, _ in FEATURES.values()]
STARTS = dict(zip(FEATURES, itertools.accumulate(_SIZES, initial=0), strict=False))
SEEN, HIDDEN_FOR, DISTANCE, DIRECTION, TARGET, TARGET_VELOCITY, *_REST = STARTS.values()
VELOCITY, ACCELERATION, YAW_RATE, HEIGHT, NEAREST, UNKNOWN, RING = _REST


def directions(count: int) -> np.ndarray:
    """(2, count): forward and right, clockwise from ahead."""
    angles = np.linspace(0, math.tau, count, endpoint=False)
    return np.array([np.cos(angles), np.sin(angles)], np.float32)


_PROBES = directions(PROBES)


def feature_table(sectors: int) -> list[dict[str, Any]]:
    """The features in order, each with its place and what a value of 1 stands for."""
    return [
        {"start": STARTS[name], "size": size or sectors, "meaning": meaning, "unit": unit}
        for name, (size, meaning, unit) in FEATURES.items()
    ]


def blind_speed(features: np.ndarray) -> np.ndarray:
    """(B,) (m/s)^2: the drone's squared speed toward places never seen, the nearer the more."""
    toward = features[:, VELOCITY : VELOCITY + 2] @ _PROBES * METRES_PER_SECOND
    return np.square(np.maximum(toward, 0) * features[:, UNKNOWN:RING]).sum(axis=1)


@inline_kernel
def put_pair(out: np.ndarray, at: int, north: float, east: float, cos: float, sin: float) -> None:
    out[at], out[at + 1] = north * cos + east * sin, east * cos - north * sin


@inline_kernel
def closeness(gap: float) -> float:
    """1 at contact, falling to 0."""
    return (CLOSE / (CLOSE + max(gap, 0.0))) ** 2


@kernel
def describe_motion(out: np.ndarray, track: Track, drone: Drone, usual_z: float) -> None:
    """The features before NEAREST. The track is as it was when the frame was taken."""
    cos, sin = math.cos(drone.yaw), math.sin(drone.yaw)
    north = track.x + track.vx * drone.age - drone.position[0]
    east = track.y + track.vy * drone.age - drone.position[1]
    distance = max(math.hypot(north, east), 1e-6)
    out[SEEN] = track.box[2] > 0
    out[HIDDEN_FOR] = track.unseen / SECONDS
    out[DISTANCE] = distance / METRES
    put_pair(out, DIRECTION, north / distance, east / distance, cos, sin)
    put_pair(out, TARGET, north / METRES, east / METRES, cos, sin)
    cos, sin = cos / METRES_PER_SECOND, sin / METRES_PER_SECOND
    put_pair(out, TARGET_VELOCITY, track.vx, track.vy, cos, sin)
    put_pair(out, VELOCITY, drone.velocity[0], drone.velocity[1], cos, sin)
    put_pair(out, ACCELERATION, drone.acceleration[0], drone.acceleration[1], cos, sin)
    out[YAW_RATE] = drone.yaw_rate
    out[HEIGHT] = usual_z - drone.position[2]
    for index in range(NEAREST):
        out[index] = min(max(out[index], -LIMIT), LIMIT)


@kernel
def _free_travel(
    points: np.ndarray, position: np.ndarray, yaw: float, radius: float, headings: np.ndarray
) -> np.ndarray:
    """How far (m) the drone slides in each of these `directions` before it meets a point."""
    cos, sin, sectors = math.cos(yaw), math.sin(yaw), headings.shape[1]
    free = np.full(sectors, np.inf, np.float32)
    for index in range(points.shape[1]):
        north, east = points[0, index] - position[0], points[1, index] - position[1]
        forward, right = north * cos + east * sin, east * cos - north * sin
        for sector in range(0, sectors, WIDTH):
            ahead = forward * load(headings, sector) + right * load(headings, sectors + sector)
            overlap = ahead * ahead - (north**2 + east**2 - radius**2)
            travel = where((overlap > 0) & (ahead > 0), ahead - math.sqrt(max(overlap, 0)), np.inf)
            store(free, sector, min(travel, load(free, sector)))
    return free


@kernel
def describe_obstacles(
    out: np.ndarray, around: Surroundings, drone: Drone, radius: float, headings: np.ndarray
) -> None:
    """NEAREST and RING."""
    points, position, yaw = around.obstacles[:, : around.obstacle_count], drone.position, drone.yaw
    nearest, towards_north, towards_east = np.inf, 0.0, 0.0
    for index in range(points.shape[1]):
        north, east = points[0, index] - position[0], points[1, index] - position[1]
        if north**2 + east**2 < nearest:
            nearest, towards_north, towards_east = north**2 + east**2, north, east
    distance = max(math.sqrt(nearest), 1e-6)
    out[NEAREST] = near = closeness(distance - radius)
    north, east = towards_north * near / distance, towards_east * near / distance
    put_pair(out, NEAREST + 1, north, east, math.cos(yaw), math.sin(yaw))
    for sector, travel in enumerate(_free_travel(points, position, yaw, radius, headings)):
        out[RING + sector] = closeness(travel)


@kernel
def describe_unknown(out: np.ndarray, around: Surroundings, drone: Drone, radius: float) -> None:
    """UNKNOWN."""
    points = around.frontier[:, : around.frontier_count]
    for probe, travel in enumerate(
        _free_travel(points, drone.position, drone.yaw, radius, _PROBES)
    ):
        out[UNKNOWN + probe] = min(max(1 - travel / _PROBE_RANGE, 0.0), 1.0)


@kernel
def describe_trails(crowds: np.ndarray, drones: np.ndarray) -> np.ndarray:
    """(B, 2 * TRAIL_PLACES + 2) float32: places where the target was seen, then their course."""
    out = np.empty((len(drones), 2 * TRAIL_PLACES + 2), np.float32)
    for i, drone in enumerate(drones):
        north, east = crowds[i].trail[0], crowds[i].trail[1]
        cos, sin = math.cos(drone.yaw) / METRES, math.sin(drone.yaw) / METRES
        crumb, back = CRUMBS - 1, 0.0
        for place in range(TRAIL_PLACES):
            while crumb and back < place * TRAIL_STRIDE:
                back += math.hypot(north[crumb] - north[crumb - 1], east[crumb] - east[crumb - 1])
                crumb -= 1
            away = north[crumb] - drone.position[0], east[crumb] - drone.position[1]
            put_pair(out[i], 2 * place, away[0], away[1], cos, sin)
        course = crowds[i].course * METRES / METRES_PER_SECOND
        put_pair(out[i], 2 * TRAIL_PLACES, course.real, course.imag, cos, sin)
    return out


@kernel
def describe_headroom(rooms: np.ndarray, drones: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """(B, 3 + len(OFFSETS)) float32: the ceiling, the floor and the overhang, then the ways."""
    out = np.empty((len(rooms), 3 + len(OFFSETS)), np.float32)
    for i, room in enumerate(rooms):
        z = drones[i].position[2]
        radius = vehicle_of(limits[i].vehicle).radius
        for index, gap in enumerate((z - room.ceiling, room.floor - z, z - room.overhang)):
            out[i, index] = max(1 - (gap - radius) / 2, 0.0)
        for index, free in enumerate(room.way):
            out[i, 3 + index] = closeness(free - radius)
    return out
