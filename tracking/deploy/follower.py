"""An exported policy beside a drone: frames in, a velocity command out."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tracking.control.stack import Stack
from tracking.pilots.exported import Export, export_folder
from tracking.tasks.follow import Follow
from unreal_blocks.camera import Camera
from unreal_blocks.inputs import InputError
from unreal_blocks.world import DroneState, Frames

BODY_DEPTH = 0.4  # m: a box's pixels farther than this from its middle's depth are background
MAX_AGE = 1.0  # s: with frames older than this, it stops


class Velocity(NamedTuple):
    north: float  # m/s
    east: float
    down: float
    yaw_rate: float  # rad/s, positive toward east


STOP = Velocity(0.0, 0.0, 0.0, 0.0)


class Follower:
    """Follows one person, with training's own perception and control. It needs no TensorFlow.

    `export` is a folder, or "pretrained".
    `first_box` is the target's (left, top, right, bottom) in the first frame, in pixel edges.
    `fov` is the camera's horizontal field of view in degrees, if it is not the policy's.
    `allow_code` lets it import an export's own task or observation terms.
    """

    def __init__(
        self,
        export: str | Path,
        first_box: Sequence[float],
        fov: float | None = None,
        *,
        allow_code: bool = False,
    ) -> None:
        opened = Export(export_folder(export))
        self.config = opened.config(allow_code=allow_code)
        if not issubclass(self.config.task_class, Follow):
            raise InputError(f"{export}: is a policy for {self.config.task}. Fly it with evaluate.")
        self._policy = opened.policy(self.config)
        self._patience = self.config.rules.lost_steps * self.step_seconds  # s, until it stops
        self._fov = self.config.camera.fov if fov is None else fov
        if not 0 < self._fov < 180:
            raise ValueError(f"fov is in degrees, between 0 and 180, not {fov}.")
        # A first step compiles the kernels, which must not happen in flight.
        self.reset((0, 0, 1, 1))
        still, blank = np.zeros(3), np.ones((8, 8))
        self.step(
            blank,
            blank,
            position=still,
            velocity=still,
            yaw=0,
            yaw_rate=0,
            camera_position=still,
            camera_rotation=np.eye(3),
        )
        self.reset(first_box)

    @property
    def step_seconds(self) -> float:
        """How often to call `step`."""
        return self.config.control.step_seconds

    @property
    def box(self) -> tuple[int, ...] | None:
        """The target's in the last good frame, if that showed it."""
        box = self._stack.perception.tracks["box"][0]
        return tuple(box.tolist()) if box.any() else None

    def reset(self, first_box: Sequence[float]) -> None:
        """Forget everything, and follow whoever is in this box in the next frame."""
        box = _finite(first_box, (4,))
        if box is None or box[0] >= box[2] or box[1] >= box[3]:
            raise ValueError(f"A box is (left, top, right, bottom) in pixels, not {first_box}.")
        self._first_box = np.append(np.floor(box[:2]), np.ceil(box[2:])).astype(np.int64)[None]
        self._stack = Stack(
            self.config, self.config.task_class.controls, follows=True, batch_size=1
        )
        self._started, self._steps = False, 0
        self._lost = self._warned = False

    def step(
        self,
        depth: Any,  # (H, W) m along the optical axis; 0 where there is no return
        people: Any = None,  # (H, W), true on every person
        *,
        boxes: Any = None,  # (N, 4) from your own detector, in place of `people`
        colour: Any = None,  # (H', W', 3) uint8 RGB; the same view; it tells people apart
        position: Any,  # (3,) m: north, east, down, with the ground at 0
        velocity: Any,  # (3,) m/s, in the same axes
        yaw: Any,  # rad from north toward east
        yaw_rate: Any,  # rad/s
        camera_position: Any,  # (3,) m
        camera_rotation: Any,  # (3, 3): its columns are the camera's forward, right and down
        age: Any = 0.0,  # s since the images and the camera's pose were taken
    ) -> Velocity:
        """The command for the next step, within the policy's limits.

        It is STOP if an input is missing, stale or not finite, and while the target is lost.
        Without `colour` a lost target cannot be recognised, so that lasts until `reset`.
        """
        self._steps += 1
        motion = (
            _finite(position, (3,)),
            _finite(velocity, (3,)),
            _finite(yaw, ()),
            _finite(yaw_rate, ()),
        )
        eye, axes = _finite(camera_position, (3,)), _finite(camera_rotation, (3, 3))
        depth, age = _finite(depth, None, np.float32), _finite(age, ())
        if age is None or not 0 <= age <= MAX_AGE:
            return STOP
        if depth is None or not self._fits(depth, people if boxes is None else None):
            return STOP
        mask = _finite(people, depth.shape, np.float32) if boxes is None else _mask(boxes, depth)
        if mask is None or eye is None or axes is None or any(part is None for part in motion):
            return STOP

        drone = DroneState(*(np.array([part]) for part in motion))
        camera = Camera(depth.shape[1], depth.shape[0], self._fov)
        if not self._started and self.config.control.safety_filter:
            _check_horizon(camera, axes)
        images = depth[None], mask[None] != 0, None if colour is None else _rgb(colour)[None]
        frames = Frames(camera, eye[None], axes[None], drone, *images, age[None])
        first = np.array([not self._started])
        observation = self._stack.observe(frames, first, self._first_box, self._steps)
        self._started, self._steps = True, 0

        track = self._stack.perception.tracks[0]
        lost = track["unseen"] >= self._patience
        self._lost = lost or (self._lost and colour is None)
        action = self._policy(observation)
        if self._lost or not track["detections"] or not np.isfinite(action).all():
            return STOP
        command = self._stack.decide(action).command
        north, east, down = command.velocity[0].tolist()
        return Velocity(north, east, down, float(command.yaw_rate[0]))

    def _fits(self, depth: np.ndarray, people: Any) -> bool:
        """One torn frame must not end a flight, but a wrong shape may well be for good."""
        mask = depth.shape if people is None else np.shape(people)
        fits = depth.ndim == 2 and min(depth.shape) >= 8 and mask == depth.shape
        if not fits and not self._warned:
            self._warned = True
            logging.getLogger(__name__).warning(
                f"Stopping: depth is {depth.shape} and people {mask}. "
                "Give both as (H, W), of one size and at least 8 each way."
            )
        return fits


def _check_horizon(camera: Camera, axes: np.ndarray) -> None:
    if abs(axes[2, 0]) >= math.sin(math.radians(camera.half_height)):
        raise ValueError(
            "This policy's safety filter needs a camera that sees the horizon. "
            f"Pitch it less than {camera.half_height:.0f} degrees from level, or widen its view."
        )


def _finite(value: Any, shape: tuple[int, ...] | None, dtype: type = float) -> np.ndarray | None:
    """A fresh array, or None if the value is missing, of another shape, or not finite."""
    array: np.ndarray = np.array(math.nan if value is None else value, dtype, order="C")
    return array if shape in (None, array.shape) and np.isfinite(array).all() else None


def _rgb(colour: Any) -> np.ndarray:
    image = np.array(colour, order="C")
    if image.dtype != np.uint8 or image.shape[2:] != (3,):
        raise ValueError(f"colour is (H, W, 3) uint8 RGB, not {image.shape} {image.dtype}.")
    return image


def _mask(boxes: Any, depth: np.ndarray) -> np.ndarray | None:
    """In each box, the pixels at about the depth of its middle."""
    mask, boxes = np.zeros(depth.shape, bool), np.asarray(boxes, float)
    if boxes.size and (boxes.shape[-1:] != (4,) or not np.isfinite(boxes).all()):
        return None
    for left, top, right, bottom in boxes.reshape(-1, 4).clip(0, 1e6).round().astype(int).tolist():
        inside = depth[top:bottom, left:right]
        height, width = inside.shape
        chest = inside[height // 5 : height // 2 + 1, width // 3 : width - width // 3]
        if (known := chest[chest > 0]).size:
            near = np.sort(known)[len(known) // 4]
            mask[top:bottom, left:right] |= abs(inside - near) < BODY_DEPTH
    return mask
