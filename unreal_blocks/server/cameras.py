"""The stand-in's cameras: where they sit, and the images that they take.

Brackets cite AirSim's source, as in `unreal_blocks.server.api`.
"""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from unreal_blocks.airsim import settings as kinds
from unreal_blocks.airsim import wire
from unreal_blocks.airsim.settings import BUILT_IN_CAMERAS, CameraSection, SettingsFile
from unreal_blocks.kernels.rays import View
from unreal_blocks.server.drone import StandInDrone
from unreal_blocks.server.level import SKY_DEPTH, Level
from unreal_blocks.server.transport import Crash, Thrown

MOUNTS = {  # m on the body, then yaw and pitch in degrees [BP_FlyingPawn.uasset]
    "front_center": (0.46, 0, 0, 0, 0),
    "front_right": (0.46, 0.125, 0, 0, 0),
    "front_left": (0.46, -0.125, 0, 0, 0),
    "bottom_center": (0, 0, 0.12, 0, -90),
    "back_center": (-0.46, 0, 0, 180, 0),
}
DEPTH_VIS_RANGE = 100.0  # m
MAX_SIDE = 8192  # pixels


@dataclass(eq=False)
class MountedCamera:
    section: CameraSection
    mount: wire.Pose  # on the body
    pose: wire.Pose  # on the mount
    fov: float | None = None  # degrees, once simSetCameraFov has set it


def _pose_from(*values: float) -> wire.Pose:
    """x, y and z in metres, then angles in degrees. What the settings leave out counts as 0."""
    x, y, z, *angles = np.nan_to_num(values)
    return wire.Pose.of((x, y, z), wire.rotation_of(*np.radians(angles)))


class CameraRig:
    def __init__(self, level: Level, drone: StandInDrone, settings: SettingsFile) -> None:
        self._level, self._drone = level, drone
        # The built-in cameras sit on mounts of their own. [FlyingPawn.cpp:21]
        built_in = {
            name: MountedCamera(settings.camera_defaults, _pose_from(*mount), wire.Pose())
            for name, mount in MOUNTS.items()
        }
        self.cameras = {name: built_in[camera] for name, camera in BUILT_IN_CAMERAS.items()}
        # A declared camera's mount is the body, and it takes over one name. [PawnSimApi.cpp:139]
        for name in settings.vehicle(drone.name).cameras:
            section = settings.camera(drone.name, name)
            self.cameras[name] = MountedCamera(section, wire.Pose(), _pose_from(*section.pose))

    def find(self, name: str, vehicle: str, external: bool) -> MountedCamera:
        """An unknown name gives a null pointer, which is then used. [WorldSimApi.cpp:841]"""
        self._drone.simulated(vehicle)
        if external or name not in self.cameras:
            raise Crash(f"there is no camera {name}")
        return self.cameras[name]

    def pose_of(self, camera: MountedCamera) -> tuple[np.ndarray, np.ndarray]:
        """It tilts with the body, as that was last drawn."""
        position, rotation = self._drone.drawn
        for link in camera.mount, camera.pose:
            position = position + rotation @ link.position.array()
            rotation = rotation @ link.orientation.matrix()
        return position, rotation

    def view_of(self, camera: MountedCamera, image_type: int) -> View:
        """The field of view spans the image's longer side. [PIPCamera.cpp:139]"""
        capture, (position, rotation) = camera.section.capture(image_type), self.pose_of(camera)
        width, height, fov = int(capture.width), int(capture.height), camera.fov or capture.fov
        if not (8 <= width <= MAX_SIDE and 1 <= height <= MAX_SIDE and 0 < fov < 180):
            raise Thrown(f"the stand-in cannot draw {width} x {height} at {fov:g} degrees")
        focal = max(width, height) / 2 / math.tan(math.radians(fov) / 2)
        axes: Any = tuple(map(tuple, rotation.T.tolist()))
        return View(tuple(position.tolist()), axes, focal, width, height)

    def image(
        self, request: wire.ImageRequest, vehicle: str, external: bool, bgr: bool = True
    ) -> dict[str, Any]:
        """Raw images are BGR, and floats have half precision. [RenderRequest.cpp:112,122]"""
        try:
            camera = self.find(request.camera_name, vehicle, external)
        except Crash:  # Only here is an unknown name an error. [UnrealImageCapture.cpp:40]
            raise Thrown("map::at") from None
        (position, rotation), view = self.pose_of(camera), self.view_of(camera, request.image_type)
        pixels = self._render(view, request.image_type)

        data, floats = b"", np.zeros(0)
        if request.pixels_as_float:
            floats = (pixels if pixels.ndim == 2 else pixels[..., 0] / 255).astype(np.float16)
        else:
            if pixels.ndim == 2:
                pixels = cv2.cvtColor(
                    (255 * pixels.clip(0, 1)).astype(np.uint8), cv2.COLOR_GRAY2RGB
                )
            if request.compress:
                data = cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGRA))[1].tobytes()
            else:
                data = (cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if bgr else pixels).tobytes()
        return {
            "image_data_uint8": data,
            "image_data_float": floats,
            "camera_position": wire.Vector.of(position - self._drone.home),
            "camera_name": request.camera_name,
            "camera_orientation": wire.Quaternion.of(rotation),
            "time_stamp": self._drone.timestamp,
            "message": "",
            "pixels_as_float": request.pixels_as_float,
            "compress": request.compress,
            "width": view.width,
            "height": view.height,
            "image_type": request.image_type,
        }

    def _render(self, view: View, image_type: int) -> np.ndarray:
        """(H, W, 3) uint8 RGB, or (H, W) floats. [docs/image_apis.md]"""
        if image_type == kinds.SCENE:
            return self._level.colour(view)
        if image_type == kinds.SEGMENTATION:
            return self._level.segmentation(view)
        if image_type == kinds.DEPTH_PLANAR:
            return self._level.depth(view)
        if image_type == kinds.DEPTH_VIS:
            return np.minimum(self._level.depth(view) / DEPTH_VIS_RANGE, 1)
        if image_type == kinds.DEPTH_PERSPECTIVE:
            down, right = (np.arange(n) - (n - 1) / 2 for n in (view.height, view.width))
            stretch = np.hypot(np.hypot(down[:, None], right) / view.focal, 1)
            return np.minimum(self._level.depth(view) * stretch, SKY_DEPTH)
        raise Thrown(f"the stand-in draws image types 0, 1, 2, 3 and 5, not {image_type}")
