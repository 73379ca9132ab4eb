"""AirSim's structs. On the wire they are maps, and missing keys take these defaults.

Fields are in the order that AirSim sends them. Frames are north, east, down.
"""

import math
from typing import Annotated, Any

import msgspec
import numpy as np
from scipy.spatial.transform import Rotation

PACKED_FLOAT = np.dtype([("tag", "u1"), ("value", ">f4")])  # one element of a float image
FLOAT32_TAG = 0xCA


class Vector(msgspec.Struct, frozen=True):
    x_val: float = 0.0
    y_val: float = 0.0
    z_val: float = 0.0

    @classmethod
    def of(cls, array: Any) -> "Vector":
        return cls(*map(float, array))

    def array(self) -> np.ndarray:
        return np.array([self.x_val, self.y_val, self.z_val])


class Quaternion(msgspec.Struct, frozen=True):
    w_val: float = 1.0
    x_val: float = 0.0
    y_val: float = 0.0
    z_val: float = 0.0

    @classmethod
    def of(cls, rotation: np.ndarray) -> "Quaternion":
        x, y, z, w = Rotation.from_matrix(rotation).as_quat().tolist()
        return cls(w, x, y, z)

    def matrix(self) -> np.ndarray:
        """All NaN if it is no rotation, as in the pose of an unknown object."""
        parts = self.x_val, self.y_val, self.z_val, self.w_val
        if not 0 < math.hypot(*parts) < math.inf:
            return np.full((3, 3), math.nan)
        return Rotation.from_quat(parts).as_matrix()


def rotation_of(yaw: float, pitch: float = 0.0, roll: float = 0.0) -> np.ndarray:
    """Body to world, from radians. Nose up and right side down are positive."""
    return Rotation.from_euler("ZYX", (yaw, pitch, roll)).as_matrix()


def yaw_of(rotation: np.ndarray) -> float:
    return math.atan2(rotation[1, 0], rotation[0, 0])


class Pose(msgspec.Struct, frozen=True):
    position: Vector = Vector()
    orientation: Quaternion = Quaternion()

    @classmethod
    def of(cls, position: Any, rotation: np.ndarray | None = None) -> "Pose":
        return cls(
            Vector.of(position), Quaternion() if rotation is None else Quaternion.of(rotation)
        )


class Kinematics(Pose, frozen=True):
    linear_velocity: Vector = Vector()  # m/s, world
    angular_velocity: Vector = Vector()  # rad/s, body
    linear_acceleration: Vector = Vector()
    angular_acceleration: Vector = Vector()


class YawMode(msgspec.Struct, frozen=True):
    is_rate: bool = True
    yaw_or_rate: float = 0.0  # degrees, or degrees/s


class Collision(msgspec.Struct, frozen=True):
    has_collided: bool = False
    penetration_depth: float = 0.0
    time_stamp: int = 0  # ns of simulated time
    normal: Vector = Vector()
    impact_point: Vector = Vector()
    position: Vector = Vector()
    object_name: str = ""
    object_id: int = -1


class State(msgspec.Struct, frozen=True):
    """The part of getMultirotorState's reply that we read."""

    kinematics_estimated: Kinematics
    timestamp: int  # ns of simulated time


class Projection(msgspec.Struct, frozen=True):
    matrix: list[list[float]]  # (4, 4)


class CameraInfo(msgspec.Struct, frozen=True):
    pose: Pose
    fov: float  # degrees: the main view's, which is not the images'
    proj_mat: Projection  # the scene image's

    def scene_fov(self) -> float:
        """Degrees across the scene image's longer side."""
        matrix = self.proj_mat.matrix
        return math.degrees(2 * math.atan2(1, min(abs(matrix[0][1]), abs(matrix[1][2]))))


class ImageRequest(msgspec.Struct, frozen=True):
    camera_name: str = ""
    image_type: int = 0
    pixels_as_float: bool = False
    compress: bool = True


ImageRequests = Annotated[list[ImageRequest], msgspec.Meta(max_length=32)]


class Image(msgspec.Struct, frozen=True):
    image_data_uint8: bytes
    image_data_float: msgspec.Raw  # left packed, so that no pixel becomes a Python object
    camera_position: Vector
    camera_orientation: Quaternion
    width: int
    height: int

    def floats(self) -> np.ndarray | None:
        """(H, W) float32, or None if the capture failed."""
        packed, count = memoryview(self.image_data_float), self.width * self.height
        header = len(packed) - count * PACKED_FLOAT.itemsize
        if count < 2 or header not in (1, 3, 5):
            return None
        values = np.frombuffer(packed, PACKED_FLOAT, offset=header)["value"]
        return values.astype(np.float32).reshape(self.height, self.width)

    def rgb(self, bgr: bool = True) -> np.ndarray | None:
        """(H, W, 3) uint8, or None if the capture failed. AirSim sends BGR; old builds RGBA."""
        count = self.width * self.height
        if count < 2 or len(self.image_data_uint8) not in (3 * count, 4 * count):
            return None
        image = np.frombuffer(self.image_data_uint8, np.uint8).reshape(self.height, self.width, -1)
        return image[..., ::-1] if bgr and image.shape[2] == 3 else image[..., :3]
