"""People who are in the way: where the nearest are, and where they are going.

One depth frame cannot tell a walker from a post, so each person gets a track of their own.
"""

import math

import numba
import numpy as np

from tracking.perception.observation import LIMIT, METRES, closeness, put_pair
from tracking.perception.people.detection import find_people
from tracking.perception.people.track import GATE, coast, miss, start_track, take
from unreal_blocks.kernels import batch_kernel, kernel
from unreal_blocks.kernels.rays import view_of
from unreal_blocks.world import Frames

TRACKED, TOLD = 6, 2  # people
FEATURES = 5  # of each: closeness, position (forward, right) and velocity (forward, right)
FORGOTTEN_AFTER = 3.0  # s for which someone out of sight is thought to walk on


def track_bystanders(
    tracks: np.ndarray, frames: Frames, first: np.ndarray, seconds: float
) -> np.ndarray:
    """Update `tracks` (B, TRACKED), and describe the nearest as (B, TOLD * FEATURES) float32."""
    tracks["detections"][first] = 0
    out, drone = np.zeros((len(first), TOLD, FEATURES), np.float32), frames.drone
    camera = frames.position, frames.rotation, frames.camera.focal
    _observe(tracks, *camera, frames.depth, frames.people, drone.position, drone.yaw, seconds, out)
    return out.reshape(len(first), -1).clip(-LIMIT, LIMIT)


@kernel
def _update(tracks: np.ndarray, detections: np.ndarray, seconds: float) -> None:
    """A track with no `detections` is free."""
    taken = np.zeros(len(detections), np.bool_)
    for track in tracks:
        if not track.detections:
            continue
        coast(track, seconds)
        gaps = np.hypot(detections["x"] - track.x, detections["y"] - track.y) + GATE * taken
        if len(gaps) and gaps.min() < GATE:
            taken[gaps.argmin()] = True
            take(track, detections[gaps.argmin()])
        else:
            miss(track, seconds)
        track.detections *= track.unseen < FORGOTTEN_AFTER
    for index in np.flatnonzero(~taken):
        for track in tracks:
            if not track.detections:
                start_track(track, 0.0, 0.0)
                take(track, detections[index])
                break


@batch_kernel
def _observe(
    tracks: np.ndarray,
    camera_position: np.ndarray,
    camera_rotation: np.ndarray,
    focal: float,
    depth: np.ndarray,
    mask: np.ndarray,
    position: np.ndarray,
    yaw: np.ndarray,
    seconds: float,
    out: np.ndarray,
) -> None:
    for i in numba.prange(len(out)):
        view = view_of(camera_position[i], camera_rotation[i], focal, depth[i])
        _update(tracks[i], find_people(view, depth[i], mask[i])[0], seconds)
        _describe(out[i], tracks[i], position[i], yaw[i])


@kernel
def _describe(out: np.ndarray, tracks: np.ndarray, position: np.ndarray, yaw: float) -> None:
    gaps = np.full(len(tracks), np.inf)
    for index, track in enumerate(tracks):
        if track.detections:
            gaps[index] = math.hypot(track.x - position[0], track.y - position[1])
    cos, sin = math.cos(yaw), math.sin(yaw)
    for rank in range(len(out)):
        nearest = gaps.argmin()
        if gaps[nearest] < np.inf:
            told, person = out[rank], tracks[nearest]
            north, east = person.x - position[0], person.y - position[1]
            told[0], gaps[nearest] = closeness(gaps[nearest]), np.inf
            put_pair(told, 1, north / METRES, east / METRES, cos, sin)
            put_pair(told, 3, person.vx, person.vy, cos, sin)
