"""AirSim's methods for cameras, under their own names. Cameras tilt with the body."""

from typing import Annotated, Any

import cv2
import numpy as np
from msgspec import Meta

from unreal_blocks.airsim import settings as kinds
from unreal_blocks.airsim import wire
from unreal_blocks.airsim.settings import SettingsFile, canonical_camera
from unreal_blocks.camera import Camera
from unreal_blocks.rays import View
from unreal_blocks.server.drone import StandInDrone
from unreal_blocks.server.level import SKY_DEPTH, Level
from unreal_blocks.server.transport import Thrown

MOUNTINGS = {  # m on the body, and yaw and pitch in degrees. Only the first is known to be exact.
    "front_center": ((0.46, 0, 0), 0, 0),
    "front_right": ((0.46, 0.125, 0), 0, 0),
    "front_left": ((0.46, -0.125, 0), 0, 0),
    "bottom_center": ((0, 0, 0.1), 0, -90),
    "back_center": ((-0.46, 0, 0), 180, 0),
}
DEPTH_VIS_RANGE = 100.0  # m


class CamerasApi:
    def __init__(self, level: Level, drone: StandInDrone, settings: SettingsFile) -> None:
        self._level, self._drone, self._settings = level, drone, settings
        self._mountings = {
            name: wire.Pose.of(position, wire.rotation_of(*np.radians(angles)))
            for name, (position, *angles) in MOUNTINGS.items()
        }
        for name, it in settings.cameras(drone.name).items():
            rotation = wire.rotation_of(*np.radians([it.yaw, it.pitch, it.roll]))
            self._mountings.setdefault(name, wire.Pose.of((it.x, it.y, it.z), rotation))
        self._fovs: dict[str, float] = {}  # those that simSetCameraFov has set

    def _known(self, camera: str, vehicle: str, external: bool) -> str:
        self._drone.simulated(vehicle)
        if external or canonical_camera(camera) not in self._mountings:
            raise Thrown("map::at")
        return canonical_camera(camera)

    def _lens(self, camera: str, image_type: int) -> Camera:
        capture = self._settings.capture(self._drone.name, camera, image_type)
        return Camera(max(capture.width, 8), capture.height, self._fovs.get(camera, capture.fov))

    def _pose(self, camera: str) -> tuple[np.ndarray, np.ndarray]:
        (centre, body), mounting = self._drone.drawn, self._mountings[camera]
        return centre + body @ mounting.position.array(), body @ mounting.orientation.matrix()

    def simSetCameraPose(self, camera: str, pose: wire.Pose, vehicle: str, external: bool) -> None:
        self._mountings[self._known(camera, vehicle, external)] = pose

    def simSetCameraFov(
        self,
        camera: str,
        degrees: Annotated[float, Meta(ge=1, le=179)],
        vehicle: str,
        external: bool,
    ) -> None:
        self._fovs[self._known(camera, vehicle, external)] = degrees

    def simGetCameraInfo(self, camera: str, vehicle: str, external: bool) -> dict[str, Any]:
        camera = self._known(camera, vehicle, external)
        (position, rotation), lens = self._pose(camera), self._lens(camera, kinds.SCENE)
        across, up = 2 * lens.focal / lens.width, 2 * lens.focal / lens.height
        matrix = [[0, across, 0, 0], [0, 0, -up, 0], [0, 0, 0, 10], [-1, 0, 0, 0]]
        return {
            "pose": wire.Pose.of(position - self._drone.home, rotation),
            "fov": self._lens(camera, kinds.MAIN_VIEW).fov,
            "proj_mat": {"matrix": np.array(matrix, float).tolist()},
        }

    def simGetImages(
        self,
        requests: Annotated[list[wire.ImageRequest], Meta(max_length=32)],
        vehicle: str,
        external: bool,
    ) -> list[dict[str, Any]]:
        return [self._image(request, vehicle, external) for request in requests]

    def simGetImage(self, camera: str, image_type: int, vehicle: str, external: bool) -> bytes:
        request = wire.ImageRequest(camera, image_type, pixels_as_float=False, compress=True)
        return self._image(request, vehicle, external)["image_data_uint8"]

    def _image(self, request: wire.ImageRequest, vehicle: str, external: bool) -> dict[str, Any]:
        camera = self._known(request.camera_name, vehicle, external)
        (position, rotation), lens = self._pose(camera), self._lens(camera, request.image_type)
        axes: Any = tuple(map(tuple, rotation.T.tolist()))
        view = View(tuple(position.tolist()), axes, lens.focal, lens.width, lens.height)
        pixels = self._render(view, request.image_type)

        data, floats = b"", np.zeros(0)
        if request.pixels_as_float:  # The first channel, in half precision.
            floats = (pixels if pixels.ndim == 2 else pixels[..., 0] / 255).astype(np.float16)
        else:
            if pixels.ndim == 2:
                pixels = cv2.cvtColor(
                    (255 * pixels.clip(0, 1)).astype(np.uint8), cv2.COLOR_GRAY2RGB
                )
            if request.compress:
                data = cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGRA))[1].tobytes()
            else:
                data = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR).tobytes()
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
            "width": lens.width,
            "height": lens.height,
            "image_type": request.image_type,
        }

    def _render(self, view: View, image_type: int) -> np.ndarray:
        """(H, W, 3) uint8 RGB, or (H, W) floats."""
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
