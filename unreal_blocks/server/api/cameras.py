"""AirSim's methods for cameras."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from unreal_blocks.airsim import wire
from unreal_blocks.airsim.settings import MAIN_VIEW, SCENE
from unreal_blocks.server.cameras import CameraRig
from unreal_blocks.server.drone import StandInDrone

MAIN_VIEW_FOV = 89.9036  # degrees: a lens of 11.9 mm [PIPCamera.cpp:93]

Degrees = Annotated[float, Meta(ge=1, le=179)]


class CamerasApi:
    def __init__(self, drone: StandInDrone, rig: CameraRig) -> None:
        self._drone, self._rig = drone, rig

    def simSetCameraPose(self, name: str, pose: wire.Pose, vehicle: str, external: bool) -> None:
        """The pose counts from the camera's mount. [PIPCamera.cpp:306,315]"""
        self._rig.find(name, vehicle, external).pose = pose

    def simSetCameraFov(self, name: str, fov: Degrees, vehicle: str, external: bool) -> None:
        """It sets every image type's, and the main view's. [PIPCamera.cpp:319]"""
        self._rig.find(name, vehicle, external).fov = fov

    def simGetCameraInfo(self, name: str, vehicle: str, external: bool) -> dict[str, Any]:
        """`fov` is the main view's, and `proj_mat` the scene image's. [PIPCamera.cpp:335]"""
        camera = self._rig.find(name, vehicle, external)
        position, rotation = self._rig.pose_of(camera)
        view = self._rig.view_of(camera, SCENE)
        across, up = 2 * view.focal / view.width, 2 * view.focal / view.height
        matrix = [[0, across, 0, 0], [0, 0, -up, 0], [0, 0, 0, 10], [-1, 0, 0, 0]]
        stated = {it.image_type: it.fov for it in camera.section.capture_settings}
        return {
            "pose": wire.Pose.of(position - self._drone.home, rotation),
            "fov": camera.fov or stated.get(MAIN_VIEW, MAIN_VIEW_FOV),
            "proj_mat": {"matrix": np.array(matrix, float).tolist()},
        }

    def simGetImages(
        self, requests: wire.ImageRequests, vehicle: str, external: bool
    ) -> list[dict[str, Any]]:
        return [self._rig.image(request, vehicle, external) for request in requests]

    def simGetImage(self, name: str, image_type: int, vehicle: str, external: bool) -> bytes:
        request = wire.ImageRequest(name, image_type, pixels_as_float=False, compress=True)
        return self._rig.image(request, vehicle, external)["image_data_uint8"]
