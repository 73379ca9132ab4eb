"""A user's camera and detector, as the `Frames` that perception takes."""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np

from tracking.deploy import checks, inputs
from tracking.deploy.ground import Ground, height_above_ground
from tracking.deploy.history import Shutter
from tracking.deploy.inputs import Fault, numbers
from unreal_blocks.camera import Camera
from unreal_blocks.world import DroneState, Frames

MAX_AGE = 1.0  # s: with frames older than this, it stops
MAX_REPEAT = 0.45  # s for which a camera may give the same image


class Shot(NamedTuple):
    """The arguments of `Follower.step` that come from the camera, unchecked."""

    depth: Any
    people: Any
    boxes: Any
    colour: Any
    position: Any
    rotation: Any
    age: Any


class UserCamera:
    """With `needs_horizon`, a first frame that does not show the horizon raises ValueError."""

    def __init__(
        self, fov: float, depth_range: float, person_class: int, needs_horizon: bool
    ) -> None:
        if not 5 < fov < 180:
            raise ValueError(f"fov is in degrees, between 5 and 180, not {fov}.")
        if not (2 <= depth_range <= 1000 or depth_range == math.inf):
            raise ValueError(f"depth_range is in metres, from 2 to 1,000, not {depth_range}.")
        self._fov, self._depth_range = fov, float(depth_range)
        self._person_class, self._needs_horizon = person_class, needs_horizon
        self._ground = Ground()
        self.reset()

    def reset(self) -> None:
        self._ground, self.shutter = Ground(self._ground.level), Shutter()
        self._last: float | None = None  # s: when the last good frame came
        self.is_blind = False  # whether that had no return ahead, and no range to explain it

    def frames(self, shot: Shot, drone: DroneState, now: float) -> Frames:
        """Checked, converted, and with the ground at 0. Bad input raises a `Fault`."""
        eye = numbers("camera_position", shot.position, 3)
        axes = numbers("camera_rotation", shot.rotation, 3, 3)
        if not 0 <= (age := float(numbers("age", shot.age))) <= MAX_AGE:
            raise Fault(f"age must be from 0 to {MAX_AGE:g} s.", f"It is {age:g}.")
        depth, images = self._images(shot)
        camera, sample = Camera(depth.shape[1], len(depth), self._fov), checks.sample_of(depth)
        checks.check_pose(eye, axes, drone, age)
        if self._last is None and self._needs_horizon:
            checks.check_horizon(camera, axes)
        checks.check_depth(sample, self._depth_range)
        eye, axes, taken = self.shutter.take(sample, eye, axes, drone, now - age)
        if (repeated := now - age - taken) > MAX_REPEAT:
            raise Fault("the camera repeats one image while the drone moves. Restart the camera.")
        height = height_above_ground(depth, axes, camera.focal)
        self._ground.update(height, eye[2], now - (self._last or 0.0))
        self._last, ground = now, np.array([0, 0, self._ground.level])
        self.is_blind = self._depth_range == math.inf and checks.sees_no_horizon(
            sample, camera, axes
        )
        return Frames(
            camera,
            (eye - ground)[None],
            axes[None],
            dataclasses.replace(drone, position=drone.position - ground),
            depth[None],
            age=np.array([age + repeated]),
            depth_range=self._depth_range,
            **{name: it[None] for name, it in images.items() if it is not None},
        )

    def _images(self, shot: Shot) -> tuple[np.ndarray, dict[str, np.ndarray | None]]:
        """The depth, and the others by their names in `Frames`."""
        depth, boxes, instances = inputs.depth_of(shot.depth), None, None
        if shot.boxes is None:
            mask, instances = inputs.mask_of(shot.people, depth.shape)
        else:
            boxes = inputs.boxes_of(shot.boxes, depth.shape, self._person_class)
            mask = np.zeros(depth.shape, bool)
        colour = None if shot.colour is None else inputs.colour_of(shot.colour)
        return depth, {"people": mask, "boxes": boxes, "instances": instances, "colour": colour}
