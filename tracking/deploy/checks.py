"""Finding a frame's input that contradicts itself."""

import math

import numpy as np

from tracking.deploy.inputs import Fault
from unreal_blocks.camera import Camera
from unreal_blocks.world import MAX_DEPTH, DroneState

MOST_ROLL = 30.0  # degrees
MOST_PAN = 30.0  # degrees between the camera's heading and the drone's
MOST_OFFSET = 1.5  # m between the camera and the drone


def check_pose(eye: np.ndarray, axes: np.ndarray, drone: DroneState, age: float) -> None:
    """`eye` (3,) and `axes` (3, 3) are the camera's pose of `age` seconds ago."""
    if abs(axes.T @ axes - np.eye(3)).max() > 0.05:
        raise Fault("camera_rotation is no rotation matrix.")
    (north, right_north, _), (east, right_east, _), (_, right_down, upright) = axes.tolist()
    handed = north * right_east - east * right_north
    if abs(right_down) > math.sin(math.radians(MOST_ROLL)) or upright < 0 or handed < 0:
        raise Fault(
            "camera_rotation is rolled or mirrored. Its columns must be the camera's forward, "
            "right and down, in north, east and down."
        )
    turned = float(drone.yaw_rate[0]) * age
    pan = math.remainder(math.atan2(-right_north, right_east) + turned - drone.yaw[0], math.tau)
    if abs(pan) > math.radians(MOST_PAN) + abs(turned) + age:
        raise Fault(
            "yaw and camera_rotation disagree. Give yaw in radians from north toward east.",
            f"They are {math.degrees(abs(pan)):.0f} degrees apart.",
        )
    flown = math.hypot(*drone.velocity[0]) * age
    if (offset := math.dist(eye, drone.position[0])) > MOST_OFFSET + 2 * flown:
        raise Fault(
            "camera_position is far from position. Give both in metres, in the same axes.",
            f"They are {offset:.1f} m apart.",
        )


def check_horizon(camera: Camera, axes: np.ndarray) -> None:
    if abs(axes[2, 0]) >= math.sin(math.radians(camera.half_height)):
        raise ValueError(
            "This policy's safety filter needs a camera that sees the horizon. "
            f"Pitch it less than {camera.half_height:.0f} degrees from level, or widen its view."
        )


def sample_of(image: np.ndarray) -> np.ndarray:
    """A few thousand of its pixels."""
    return np.ascontiguousarray(image[:: len(image) // 48 + 1, :: image.shape[1] // 64 + 1])


def check_depth(sample: np.ndarray, depth_range: float) -> None:
    lowest = sample[len(sample) * 3 // 4 :]
    if not sample.any():
        raise Fault("depth has no return at all. Check the camera.")
    if lowest.any() and lowest[lowest > 0].min() > min(MAX_DEPTH / 10, 2 * depth_range):
        raise Fault("depth is all far away. Give metres, or millimetres as uint16.")


def sees_no_horizon(sample: np.ndarray, camera: Camera, axes: np.ndarray) -> bool:
    """Whether most of the picture has no return at the camera's own height."""
    share = (
        0.5 - camera.focal * axes[2, 0] / math.hypot(axes[0, 0], axes[1, 0], 1e-9) / camera.height
    )
    return 0 <= share < 1 and np.mean(sample[int(share * len(sample))] == 0) > 0.75
