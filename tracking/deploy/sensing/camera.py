"""A user's camera and detector, converted to one dated and placed `Frame`."""

import math
import zlib
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from tracking.deploy.sensing import inputs
from tracking.deploy.sensing.history import INSTANT
from tracking.deploy.sensing.inputs import MAX_PLACE, BadInput, numbers
from tracking.deploy.sensing.mount import CameraPose, Mount, Pose
from tracking.deploy.sensing.pose import PoseHistory
from unreal_blocks.camera import Camera
from unreal_blocks.inputs import InputError
from unreal_blocks.kernels import kernel
from unreal_blocks.world import MAX_DEPTH, DroneState, Frames

MAX_AGE = 1.0  # s: with frames older than this, it stops
MOVED, TURNED = 0.05, 0.02  # m and rad after which no camera gives the same image
AIRFRAME = 0.3  # m from the camera within which even the smallest drone may see itself
TOO_NEAR = 0.15  # m beyond that, within which the safety filter would hold the drone back
FRINGE = 0.01  # share of the width by which depth is unsure round the airframe


class Shot(NamedTuple):
    """The arguments of `Follower.step` that come from the camera, unchecked."""

    depth: Any
    people: Any
    boxes: Any
    colour: Any
    position: Any
    rotation: Any


@dataclass(frozen=True)
class Frame:
    """One image with all that belongs to it, in the autopilot's axes."""

    camera: Camera
    pose: CameraPose  # that the image was taken from
    drone: Pose  # when `pose` was stated, for checking the two against each other
    stated: CameraPose  # as it came with this call
    age: float  # s since the image first came
    repeated: float  # s for which it has come again, although the drone moved
    depth_range: float  # m
    depth: np.ndarray  # (H, W) float32 m; 0 where `blocked`
    sample: np.ndarray  # a few thousand pixels of the depth, as it came
    blocked: np.ndarray | None  # (H, W) bool: pixels that tell nothing about the world
    is_obstructed: bool  # whether something else is right in front of the lens
    images: dict[str, np.ndarray]  # the others, by their names in `Frames`

    @property
    def farthest(self) -> float:
        """m beyond which a depth is not from anything near."""
        return min(MAX_DEPTH / 10, 2 * self.depth_range)

    @property
    def is_empty(self) -> bool:
        return not ((self.sample > 0) & (self.sample < self.farthest)).any()

    def for_perception(self, drone: Pose, origin: np.ndarray) -> Frames:
        """`drone` is of now. `origin` (3,) is a point of the ground, from which places count."""
        motion = drone.position - origin, drone.velocity, drone.yaw, drone.yaw_rate
        depth, blocked = self.depth, self.blocked
        if self.is_empty:  # A camera that has failed looks the same as open sky.
            depth, blocked = np.zeros_like(depth), np.ones(depth.shape, bool)
        return Frames(
            self.camera,
            (self.pose.eye - origin)[None],
            self.pose.axes[None],
            DroneState(*(np.array([it]) for it in motion)),
            depth[None],
            age=np.array([self.age]),
            depth_range=self.depth_range,
            blocked=None if blocked is None else blocked[None],
            **{name: it[None] for name, it in self.images.items()},
        )


class Exposure(NamedTuple):
    taken: float  # s
    pose: CameraPose


class UserCamera:
    """`radius` (m) is the drone's. Bad input raises `BadInput`."""

    def __init__(
        self, fov: float, depth_range: float, person_class: int, mount: Mount | None, radius: float
    ) -> None:
        if not 5 < fov < 180:
            raise InputError(f"fov is in degrees, between 5 and 180, not {fov}.")
        if not (2 <= depth_range <= 1000 or depth_range == math.inf):
            raise InputError(f"depth_range is in metres, from 2 to 1,000, not {depth_range}.")
        if not isinstance(mount, Mount | None):
            raise InputError(f"mount must be a tracking.Mount, not {mount!r}.")
        self._fov, self._depth_range = fov, float(depth_range)
        self._person_class, self._mount = person_class, mount
        self._airframe = np.float32(max(radius, AIRFRAME))
        self.reset()

    def reset(self) -> None:
        self._stated: tuple[Exposure, Pose] | None = None  # a camera pose, when it first came
        self._image: tuple[int, Exposure] | None = None  # an image's digest, when it first came
        self._last: Exposure  # the last at which that image may still have been new

    def frame(self, shot: Shot, taken: float, poses: PoseHistory, now: float) -> Frame:
        """`taken` (s) is when the user says that the image was taken."""
        if not -INSTANT <= now - taken <= MAX_AGE + INSTANT:
            raise BadInput(
                f"age must be from 0 to {MAX_AGE:g} s. Give all times on one clock.",
                f"It is {now - taken:.3g}.",
            )
        depth = inputs.depth_of(shot.depth)
        images = self._images(shot, depth.shape)
        sample = depth[:: len(depth) // 48 + 1, :: depth.shape[1] // 64 + 1].copy()
        pose, stated, drone = self._place(shot, taken, poses)
        first = self._first_exposure(sample, Exposure(taken, pose))
        blocked, is_obstructed = self._block_airframe(depth)
        return Frame(
            camera=Camera(depth.shape[1], len(depth), self._fov),
            pose=first.pose,
            drone=drone,
            stated=stated,
            age=max(round(now - first.taken, 9), 0.0),
            repeated=taken - first.taken,
            depth_range=self._depth_range,
            depth=depth,
            sample=sample,
            blocked=blocked,
            is_obstructed=is_obstructed,
            images=images,
        )

    def _images(self, shot: Shot, shape: tuple[int, ...]) -> dict[str, np.ndarray]:
        images = {} if shot.colour is None else {"colour": inputs.colour_of(shot.colour)}
        if shot.boxes is not None:
            boxes = inputs.boxes_of(shot.boxes, shape, self._person_class)
            return images | {"people": np.zeros(shape, bool), "boxes": boxes}
        mask, instances = inputs.mask_of(shot.people, shape)
        return images | {"people": mask} | ({} if instances is None else {"instances": instances})

    def _place(
        self, shot: Shot, taken: float, poses: PoseHistory
    ) -> tuple[CameraPose, CameraPose, Pose]:
        """The camera's pose at `taken`; the one that was stated; and the drone's to go with that.

        A pose that comes again dates from its first appearance, and has moved on with the drone.
        """
        drone = poses.at(taken)
        if shot.position is None and shot.rotation is None:
            if self._mount is None:
                raise BadInput(
                    "the camera's pose is missing. Give Follower a mount, or give step "
                    "camera_position and camera_rotation."
                )
            pose = self._mount.on(drone)
            return pose, pose, drone
        eye = numbers("camera_position", shot.position, 3, most=MAX_PLACE)
        stated = CameraPose(eye, inputs.rotation_of(shot.rotation))
        if self._stated is None or not all(map(np.array_equal, stated, self._stated[0].pose)):
            self._stated = Exposure(taken, stated), drone
        first, then = self._stated
        if abs(taken - first.taken) < INSTANT:
            return stated, stated, drone
        return stated.carried(then, drone), stated, poses.at(max(first.taken, taken - MAX_AGE))

    def _first_exposure(self, sample: np.ndarray, given: Exposure) -> Exposure:
        """An image that comes again after the camera has moved keeps its earlier time and pose."""
        digest = zlib.crc32(sample.data)
        if self._image is None or digest != self._image[0]:
            self._image = digest, given
        elif _would_differ(sample, self._image[1].pose, given.pose):
            return self._last
        self._last = given
        return given

    def _block_airframe(self, depth: np.ndarray) -> tuple[np.ndarray | None, bool]:
        """Blank the drone's own propellers and legs, and tell if something else is that near.

        They show round the picture's rim. What is as near in its middle is an obstacle.
        """
        too_near = self._airframe + np.float32(TOO_NEAR)
        if not _count_nearer(depth, too_near):
            return None, False
        (height, width), near = depth.shape, (depth > 0) & (depth < self._airframe)
        if not near.any() or near[height // 3 : -height // 3, width // 3 : -width // 3].any():
            return None, True
        fringe = np.ones((2 * round(FRINGE * width) + 1,) * 2, np.uint8)
        blocked = cv2.dilate(near.view(np.uint8), fringe).view(bool)
        np.copyto(depth, 0, where=blocked)
        return blocked, _count_nearer(depth, too_near) > 0


def _would_differ(sample: np.ndarray, before: CameraPose, after: CameraPose) -> bool:
    """Whether a working camera would give another image from the second pose."""
    moved, turned = after.eye - before.eye, after.axes - before.axes
    if (sample == sample[:, :1]).all():  # Bare ground changes only with the height and the tilt.
        moved, turned = moved[2:], turned[2:]
    return math.hypot(*moved) > MOVED or abs(turned).max() > TURNED


@kernel
def _count_nearer(depth: np.ndarray, limit: np.float32) -> int:
    pixels, count = depth.reshape(-1), 0
    for pixel in range(len(pixels)):
        count += (pixels[pixel] > 0) & (pixels[pixel] < limit)
    return count
