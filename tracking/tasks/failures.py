"""The geometry of a failure, from a flight's rows of steps.csv. See docs/evaluation.md."""

import math
from typing import Any

import numpy as np

from tracking.control.settings import StackConfig
from tracking.tasks.step import COLLISION
from unreal_blocks.bodies import distance_to, layout_of
from unreal_blocks.kernels.rays import camera_pose
from unreal_blocks.scene import Scene

RECENT = 2.0  # s before a collision in which the camera may have seen the place
STALL, HEADWAY = 2.0, 1.0  # s, and the m that a drone makes in them if nothing holds it up
LEFT_BEHIND = 1.5  # m beyond the standoff
BESIDE = 0.8  # m from the drone's side, within which an obstacle can be what holds it up


def collision_cause(flight: np.ndarray, scene: Scene | None, config: StackConfig) -> str:
    recent = flight[-1 - round(RECENT / config.control.step_seconds) :]
    contact, index = _contact(flight, scene, config)
    if scene is not None and index is not None and index < len(scene.people):
        return "hit_person"
    return "hit_in_view" if in_view(contact, recent, config).any() else "hit_out_of_view"


def held_up_by(flight: np.ndarray, scene: Scene, config: Any) -> int | None:
    """The obstacle at which the drone was stuck just before or after its target vanished."""
    seconds, vanished = config.control.step_seconds, len(flight) - config.rules.lost_steps
    stall, people = round(STALL / seconds), len(scene.people)
    for end in vanished, min(vanished + stall, len(flight) - 1):
        start, here = _positions(flight[[max(end - stall, 0), end]])
        behind = flight["distance"][end] - config.standoff
        if math.dist(start, here) < HEADWAY and behind > LEFT_BEHIND:
            obstacles = layout_of(scene).bodies_at((end + 1) * seconds)[people:]
            gap, index = _nearest(obstacles, here)
            if gap < config.vehicle.radius + BESIDE:
                return people + index
    return None


def culprit(flight: np.ndarray, scene: Scene, config: StackConfig, cause: str) -> int | None:
    """The body that the drone hit or was stuck at, as an index into the scene's layout."""
    if flight["end"][-1] == COLLISION:
        return _contact(flight, scene, config)[1]
    return held_up_by(flight, scene, config) if cause == "held_up" else None


def _nearest(bodies: np.ndarray, point: np.ndarray) -> tuple[float, int]:
    """The gap (m) to the nearest body, and its index. The gap is infinite if there is none."""
    gaps = ((distance_to(body, tuple(point)), index) for index, body in enumerate(bodies))
    return min(gaps, default=(math.inf, -1))


def _positions(rows: np.ndarray) -> np.ndarray:
    return np.column_stack([rows["x"], rows["y"], -rows["ground"] - rows["height"]])


def _contact(
    flight: np.ndarray, scene: Scene | None, config: StackConfig
) -> tuple[np.ndarray, int | None]:
    """Where the drone touched, (3,) m, world, and which body. Without a scene, the way it flew."""
    before, here = _positions(flight[[max(len(flight) - 2, 0), -1]])
    toward, index = here - before, None
    if scene is not None:
        bodies = layout_of(scene).bodies_at(len(flight) * config.control.step_seconds)
        gap, index = _nearest(bodies, here)
        if gap > -here[2]:
            return here * (1, 1, 0), None  # the ground
        nearest = bodies[index]
        probes = here + 0.01 * np.vstack([-np.eye(3), np.eye(3)])
        toward = np.subtract(*np.reshape([distance_to(nearest, tuple(p)) for p in probes], (2, 3)))
    return here + config.vehicle.radius * toward / max(float(np.linalg.norm(toward)), 1e-9), index


def in_view(point: np.ndarray, rows: np.ndarray, config: StackConfig) -> np.ndarray:
    """For each row, whether the camera pointed at it, hidden or not."""
    camera = config.camera
    tilt = np.radians(np.column_stack([rows["roll"], rows["pitch"]]))
    mount = camera.pitch, camera.offset, tilt if camera.bolted else None
    eyes, axes = camera_pose(_positions(rows), np.radians(rows["heading"]), *mount)
    ahead, right, down = np.einsum("ni,nij->jn", point - eyes, axes)
    half = ahead / camera.focal / 2
    return (abs(right) < half * camera.width) & (abs(down) < half * camera.height)
