"""An exported policy beside a drone: frames in, a velocity command out."""

import math
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tracking.common.compiling import announce_compiling
from tracking.config.saved import told_ranges
from tracking.config.schema import Config
from tracking.config.sources import Changes
from tracking.deploy.flight import Flight
from tracking.deploy.intake import Call, Intake, Reading
from tracking.deploy.monitors.brakes import Brakes
from tracking.deploy.sensing.camera import Shot, UserCamera
from tracking.deploy.sensing.clock import Clock
from tracking.deploy.sensing.inputs import first_box_of
from tracking.deploy.sensing.model import Reckoning, Velocity
from tracking.deploy.sensing.mount import Mount, rotation
from tracking.pilots.exported import Export, export_folder
from tracking.tasks.follow import Follow
from unreal_blocks.inputs import InputError

USUAL_SPEED = 3.0  # m/s
MAX_READINGS = 4096  # that wait for the next step; the oldest go first


class Follower:
    """Follows one person, with training's own perception and control. It needs no TensorFlow.

    `export` is a folder, "pretrained" or "pretrained-pixels".
    `first_box` is the target's (left, top, right, bottom) in the first depth image, in pixel edges.
    Without it, the follower waits for `reset`.
    `fov` is the camera's horizontal field of view in degrees, if it is not the policy's.
    `mount` is where the camera sits on the drone. With it, `step` needs no camera pose.
    `depth_range` is the distance in metres beyond which the camera gives no return, if any.
    `min_range` is the distance within which it gives none.
    `person_class` is the class of a person, in boxes that have one.
    `vehicle` is "airsim", "px4" or "arducopter", or a dict of the keys in the table `[vehicle]`.
    `max_speed` (m/s), `heights` (m: one, or the lowest and highest) and `standoff` (m) are its
    limits. A policy that can be told them flies at 3 m/s and 3 m high unless it is.
    `allow_code` lets it import an export's own task or observation terms.
    """

    def __init__(
        self,
        export: str | Path,
        first_box: Sequence[float] | None = None,
        fov: float | None = None,
        *,
        mount: Mount | None = None,
        depth_range: float | None = None,
        min_range: float | None = None,
        person_class: int = 0,
        vehicle: str | Changes | None = None,
        max_speed: float | None = None,
        heights: float | Sequence[float] | None = None,
        standoff: float | None = None,
        allow_code: bool = False,
    ) -> None:
        box = None if first_box is None else first_box_of(first_box)
        opened = Export(export_folder(export))
        saved = opened.config(allow_code=allow_code)
        if not issubclass(saved.task_class, Follow):
            raise InputError(f"{export}: is a policy for {saved.task}. Fly it with evaluate.")
        given = {"vehicle": vehicle, "control.max_speed": max_speed, "control.height": heights}
        given |= {f"{saved.task_class.name}.standoff": standoff, "sensor.min_range": min_range}
        changes = _modest_limits(saved) | {key: it for key, it in given.items() if it is not None}
        self.config = config = opened.config(changes, allow_code)
        self._policy = opened.policy(config)
        # What is known of the drone itself outlasts a reset.
        self._limits = config.limits(1)
        self._brakes = Brakes(self._limits[0])
        self._clock = Clock(self.step_seconds)
        self._readings: deque[Reading] = deque(maxlen=MAX_READINGS)
        self._camera = UserCamera(
            config.camera.fov if fov is None else fov,
            math.inf if depth_range is None else depth_range,
            person_class,
            mount,
            config.vehicle.radius,
        )
        with announce_compiling():
            self._rehearse()
        self._start(box)

    @property
    def step_seconds(self) -> float:
        """How often to call `step`, unless you give it the time."""
        return self.config.control.step_seconds

    @property
    def status(self) -> str:
        """What it is doing, and why. It begins with following, searching, waiting or stopped."""
        return self._flight.machine.status

    @property
    def has_target(self) -> bool:
        """False until it is given a first box, and again if it finds nobody there in a second."""
        return self._flight.target.is_chosen

    @property
    def box(self) -> tuple[int, ...] | None:
        """The target's in the last good depth image, if that showed it."""
        sighting = self._flight.pursuit.sighting
        return tuple(sighting.box.tolist()) if sighting and sighting.box.any() else None

    def reset(self, first_box: Sequence[float]) -> None:
        """Forget the target and the map, and follow whoever is in this box in the next frame."""
        self._start(first_box_of(first_box), self._flight)

    def add_pose(
        self, time: Any, position: Any = None, velocity: Any = None, attitude: Any = None
    ) -> None:
        """Hand over what the autopilot measured at `time`, which is on the clock of `step`.

        `position` (m) and `velocity` (m/s) come together, in north, east and down. `attitude` is
        roll, pitch and yaw in radians, or a quaternion (w, x, y, z), and may come by itself.
        Each must come at 4 Hz or more. Any thread may call this, and the next `step` checks it.
        """
        self._readings.append(Reading.of(time, position, velocity, attitude))

    def step(
        self,
        depth: Any = None,  # (H, W) m along the optical axis, or uint16 mm; 0 or NaN for no return
        people: Any = None,  # (H, W): true, a score or an instance's number; or (N, H, W)
        *,
        boxes: Any = None,  # (N, 4 to 6) in the depth's pixels, in place of `people`
        colour: Any = None,  # (H', W', 3) uint8 RGB; the same view; it tells people apart
        time: Any = None,  # s now, on any clock; without it, calls are `step_seconds` apart
        taken: Any = None,  # s on that clock, when the images were taken
        age: Any = 0.0,  # s since then, in place of `taken`
        # In place of `add_pose`, the drone's pose now:
        position: Any = None,  # (3,) m: north, east, down, with the ground near 0 at the start
        velocity: Any = None,  # (3,) m/s, in the same axes
        yaw: Any = None,  # rad from north toward east
        yaw_rate: Any = None,  # rad/s
        # In place of `mount`, the camera's pose when the images were taken:
        camera_position: Any = None,  # (3,) m
        camera_rotation: Any = None,  # (3, 3): its columns are the camera's forward, right and down
    ) -> Velocity:
        """The command until the next call, within the limits. It never raises.

        It brakes and then holds still if the input is bad, or the target is lost or in doubt.
        Without `colour` a lost target cannot be recognised, so that lasts until `reset`.
        """
        shot = Shot(depth, people, boxes, colour, camera_position, camera_rotation)
        return self._flight.step(Call(shot, time, taken, age, position, velocity, yaw, yaw_rate))

    def _start(self, box: np.ndarray | None, earlier: Flight | None = None) -> None:
        self._clock.restart()
        self._camera.reset()
        reckoning = earlier.intake.reckoning if earlier else Reckoning(self._limits[0])
        intake = Intake(self._clock, self._camera, reckoning, self._readings)
        self._flight = Flight(
            self.config, self._policy, self._limits, intake, self._brakes, box, earlier
        )

    def _rehearse(self) -> None:
        """A first step loads the kernels, which must not happen in flight."""
        eye, depth = np.array([0.0, 0.0, -3.0]), np.full((8, 8), 4, np.float32)
        pose: dict[str, Any] = {"position": eye, "velocity": (1, 0, 0), "yaw": 0, "yaw_rate": 0}
        pose |= {"camera_position": eye, "camera_rotation": rotation(0, 0, 0)}
        for image in depth, (1000 * depth).astype(np.uint16):
            self._start(np.array([0, 0, 8, 8]))
            self.step(image, boxes=[], **pose)
            self._flight.raise_defect()


def _modest_limits(saved: Config) -> dict[str, Any]:
    """A policy that can be told its limits flies slowly and at one height, unless it is."""
    if not (ranges := told_ranges(saved)):
        return {}
    slow = float(np.clip(USUAL_SPEED, *ranges["control.max_speed"]))
    return {"control.max_speed": slow, "control.height": saved.control.usual_height}
