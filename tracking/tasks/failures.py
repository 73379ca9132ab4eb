"""Why episodes failed. docs/evaluation.md defines the causes."""

from collections.abc import Sequence

import numpy as np

from tracking.config.schema import Config
from tracking.perception.people.search import CHEST
from tracking.tasks.scores import CAUSES
from tracking.tasks.task import COLLISION, LOST, SUCCESS
from unreal_blocks.bodies import distance_to
from unreal_blocks.kernels.rays import camera_pose
from unreal_blocks.scene import DRONE_RADIUS, Scene

RECENT = 2.0  # s before a collision in which the camera may have seen the place
SILHOUETTE = 0.35  # m^2: of a person seen from the side


def causes_for(task: str) -> list[str]:
    if task == "follow":
        return [cause for cause in CAUSES if cause != "timeout"]
    return ["hit_in_view", "hit_out_of_view", "timeout"]


def identity_switches(flight: np.ndarray) -> int:
    """How often the track went from the target to someone else."""
    on_other = flight["tracked"][flight["tracked"] >= 0] > 0
    return int((np.diff(on_other.astype(int), prepend=0) > 0).sum())


def cause_of(flight: np.ndarray, scene: Scene | None, config: Config) -> str | None:
    """Of a flight's rows of steps.csv. None for a success."""
    if (end := flight["end"][-1]) == SUCCESS:
        return None
    if config.task == "follow":
        tracked = flight["tracked"][flight["tracked"] >= 0]
        if len(tracked) and tracked[-1] > 0:
            return "switched_person"
    if end == COLLISION:
        recent = flight[-1 - round(RECENT / config.control.step_seconds) :]
        seen = _in_view(_contact(flight, scene, config), recent, config).any()
        return "hit_in_view" if seen else "hit_out_of_view"
    if end == LOST:
        first = flight[-config.follow.lost_steps :][:1]  # step without the target
        target = np.array([*first["target_x"], *first["target_y"], -CHEST])
        if not _in_view(target, first, config)[0]:
            return "lost_out_of_view"
        pixels = SILHOUETTE * (config.camera.focal / first["distance"][0]) ** 2
        return "lost_far_away" if pixels < config.follow.visible_pixels else "lost_behind_obstacle"
    return "timeout"


def _positions(rows: np.ndarray) -> np.ndarray:
    return np.column_stack([rows["x"], rows["y"], -rows["height"]])


def _contact(flight: np.ndarray, scene: Scene | None, config: Config) -> np.ndarray:
    """(3,) m, world: where the drone touched. Without a scene, the way that it was flying."""
    before, here = _positions(flight[[max(len(flight) - 2, 0), -1]])
    toward = here - before
    if scene is not None:
        bodies = scene.layout.bodies_at(len(flight) * config.control.step_seconds)
        nearest = min(bodies, key=lambda body: distance_to(body, tuple(here)), default=None)
        if nearest is None or distance_to(nearest, tuple(here)) > -here[2]:
            return here * (1, 1, 0)  # the ground
        probes = here + 0.01 * np.vstack([-np.eye(3), np.eye(3)])
        toward = np.subtract(*np.reshape([distance_to(nearest, tuple(p)) for p in probes], (2, 3)))
    return here + DRONE_RADIUS * toward / max(float(np.linalg.norm(toward)), 1e-9)


def _in_view(point: np.ndarray, rows: np.ndarray, config: Config) -> np.ndarray:
    """For each row, whether the camera pointed at it, hidden or not."""
    camera = config.camera
    mount = float(camera.pitch), float(camera.offset)
    eyes, axes = camera_pose(_positions(rows), np.radians(rows["heading"]), *mount)
    ahead, right, down = np.einsum("ni,nij->jn", point - eyes, axes)
    half = ahead / camera.focal / 2
    return (abs(right) < half * camera.width) & (abs(down) < half * camera.height)


def count_causes(causes: Sequence[str | None], task: str) -> dict[str, int]:
    return {cause: causes.count(cause) for cause in causes_for(task)}
