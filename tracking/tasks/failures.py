"""The geometry of a failure, from a flight's rows of steps.csv. See docs/evaluation.md."""

import numpy as np

from tracking.control.settings import StackConfig
from unreal_blocks.bodies import PERSON, Body, distance_to, layout_of
from unreal_blocks.kernels.rays import camera_pose
from unreal_blocks.scene import Scene

RECENT = 2.0  # s before a collision in which the camera may have seen the place


def collision_cause(flight: np.ndarray, scene: Scene | None, config: StackConfig) -> str:
    recent = flight[-1 - round(RECENT / config.control.step_seconds) :]
    contact, body = _contact(flight, scene, config)
    if body is not None and body["kind"] == PERSON:
        return "hit_person"
    return "hit_in_view" if in_view(contact, recent, config).any() else "hit_out_of_view"


def _positions(rows: np.ndarray) -> np.ndarray:
    return np.column_stack([rows["x"], rows["y"], -rows["height"]])


def _contact(
    flight: np.ndarray, scene: Scene | None, config: StackConfig
) -> tuple[np.ndarray, Body]:
    """Where the drone touched, (3,) m, world, and what. Without a scene, the way that it flew."""
    before, here = _positions(flight[[max(len(flight) - 2, 0), -1]])
    toward, nearest = here - before, None
    if scene is not None:
        bodies = layout_of(scene).bodies_at(len(flight) * config.control.step_seconds)
        nearest = min(bodies, key=lambda body: distance_to(body, tuple(here)), default=None)
        if nearest is None or distance_to(nearest, tuple(here)) > -here[2]:
            return here * (1, 1, 0), None  # the ground
        probes = here + 0.01 * np.vstack([-np.eye(3), np.eye(3)])
        toward = np.subtract(*np.reshape([distance_to(nearest, tuple(p)) for p in probes], (2, 3)))
    return here + config.vehicle.radius * toward / max(float(np.linalg.norm(toward)), 1e-9), nearest


def in_view(point: np.ndarray, rows: np.ndarray, config: StackConfig) -> np.ndarray:
    """For each row, whether the camera pointed at it, hidden or not."""
    camera = config.camera
    mount = float(camera.pitch), float(camera.offset)
    eyes, axes = camera_pose(_positions(rows), np.radians(rows["heading"]), *mount)
    ahead, right, down = np.einsum("ni,nij->jn", point - eyes, axes)
    half = ahead / camera.focal / 2
    return (abs(right) < half * camera.width) & (abs(down) < half * camera.height)
