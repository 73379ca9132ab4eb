"""A drone's pose, and where its camera sits on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tracking.deploy.sensing.inputs import BadInput, numbers
from unreal_blocks.inputs import InputError
from unreal_blocks.kernels.rays import aircraft_axes

MOST_PAN = 30.0  # degrees between the camera's heading and the drone's
MOST_OFFSET = 1.5  # m between the camera and the drone's centre


class Pose(NamedTuple):
    """A drone at one instant, in north, east and down."""

    position: np.ndarray  # (3,) m
    velocity: np.ndarray  # (3,) m/s
    yaw: float  # rad
    yaw_rate: float  # rad/s
    tilt: np.ndarray | None = None  # (2,) rad: roll and pitch, if they were given


class CameraPose(NamedTuple):
    eye: np.ndarray  # (3,) m, world
    axes: np.ndarray  # (3, 3): its columns are forward, right and down, in the world

    def carried(self, before: Pose, after: Pose) -> "CameraPose":
        """Where it is once the drone has moved and turned from one pose to another."""
        turn = rotation(0.0, 0.0, after.yaw - before.yaw)
        return CameraPose(after.position + turn @ (self.eye - before.position), turn @ self.axes)


def rotation(roll: float, pitch: float, yaw: float) -> np.ndarray:
    """(3, 3) from forward, right and down to the world, for aircraft angles in radians."""
    return np.transpose(aircraft_axes(float(roll), float(pitch), float(yaw)))


@dataclass(frozen=True, kw_only=True)
class Mount:
    """Where the camera sits on the drone. It is bolted to the frame, unless it is `level`."""

    position: Sequence[float] = (0.0, 0.0, 0.0)  # m forward, right and down from the centre
    pitch: float = 0.0  # degrees up, so a camera that looks down has a negative one
    roll: float = 0.0  # degrees, right side down
    yaw: float = 0.0  # degrees to the right
    level: bool = False  # whether a gimbal takes out the drone's roll and pitch

    def __post_init__(self) -> None:
        try:
            offset = math.hypot(*numbers("position", self.position, 3))
            for name, most in ("pitch", 90), ("roll", MOST_PAN), ("yaw", MOST_PAN):
                numbers(name, getattr(self, name), most=most)
        except BadInput as error:
            raise InputError(f"mount: {error} Give metres and degrees.") from None
        if offset > MOST_OFFSET:
            raise InputError(f"mount: position is over {MOST_OFFSET:g} m away. Give metres.")

    def on(self, drone: Pose) -> CameraPose:
        if self.level:
            body = rotation(0.0, 0.0, drone.yaw)
        elif drone.tilt is None:
            raise BadInput("a bolted camera needs the drone's attitude. Give it to add_pose.")
        else:
            body = rotation(drone.tilt[0], drone.tilt[1], drone.yaw)
        own = rotation(*np.radians(np.array([self.roll, self.pitch, self.yaw], float)))
        return CameraPose(drone.position + body @ np.array(self.position, float), body @ own)
