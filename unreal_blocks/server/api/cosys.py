"""The methods that Cosys-AirSim has changed. Brackets cite its source, of January 2026."""

import re
from typing import Any

from unreal_blocks.airsim import wire
from unreal_blocks.server.api.cameras import CamerasApi, Degrees
from unreal_blocks.server.api.detection import DetectionApi
from unreal_blocks.server.api.objects import ObjectsApi
from unreal_blocks.server.cameras import CameraRig
from unreal_blocks.server.level import GROUND, Level, matching

VERSION = 4  # [RpcLibServerBase.cpp:96]
COLOURS = 2_744_000  # [docs/instance_segmentation.md]


class CosysApi:
    """Cameras are never external, and some calls name an annotation. [RpcLibServerBase.cpp]"""

    def __init__(
        self,
        level: Level,
        rig: CameraRig,
        cameras: CamerasApi,
        objects: ObjectsApi,
        detection: DetectionApi,
    ) -> None:
        self._level, self._rig, self._cameras = level, rig, cameras
        self._objects, self._detection = objects, detection
        # Each mesh gets an id of its own at the start [ObjectAnnotator.cpp:870], and a spawned
        # one never does [WorldSimApi.cpp:91]. A mesh's name holds its actor's [:107,129].
        self._actors: dict[str, str] = {}  # by mesh
        for number, actor in enumerate([*level.names, GROUND]):
            asset = "" if number < level.people else f"{actor.partition('_')[0]}_0_"
            self._actors[f"{asset}{actor}_{number}"], level.ids[actor] = actor, number

    def getServerVersion(self) -> int:
        return VERSION

    def getMinRequiredClientVersion(self) -> int:
        return VERSION

    def simListInstanceSegmentationObjects(self) -> list[str]:
        return list(self._actors)

    def simSetSegmentationObjectID(self, mesh: str, segment: int, is_regex: bool) -> bool:
        """It knows meshes, not actors. [SimModeBase.cpp:820]"""
        known = [name for name, actor in self._actors.items() if actor in self._level.ids]
        meshes = matching(mesh, known, re.IGNORECASE) if is_regex else {mesh} & {*known}
        self._level.ids.update({self._actors[name]: segment % COLOURS for name in meshes})
        return bool(meshes)

    def simGetSegmentationObjectID(self, mesh: str) -> int:
        return self._level.ids.get(self._actors.get(mesh, ""), -1)

    def simGetObjectPose(self, name: str, from_player_start: bool) -> wire.Pose:
        return self._objects.simGetObjectPose(name)

    def simGetImages(self, requests: wire.ImageRequests, vehicle: str) -> list[dict[str, Any]]:
        """Raw images are RGB. [RenderRequest.cpp:118]"""
        return [self._rig.image(request, vehicle, False, bgr=False) for request in requests]

    def simGetImage(self, name: str, image_type: int, vehicle: str, annotation: str) -> bytes:
        return self._cameras.simGetImage(name, image_type, vehicle, False)

    def simGetCameraInfo(self, name: str, vehicle: str) -> dict[str, Any]:
        return self._cameras.simGetCameraInfo(name, vehicle, False)

    def simSetCameraPose(self, name: str, pose: wire.Pose, vehicle: str) -> None:
        self._cameras.simSetCameraPose(name, pose, vehicle, False)

    def simSetCameraFov(self, name: str, fov: Degrees, vehicle: str) -> None:
        self._cameras.simSetCameraFov(name, fov, vehicle, False)

    def simAddDetectionFilterMeshName(
        self, name: str, image_type: int, pattern: str, vehicle: str, annotation: str
    ) -> None:
        self._detection.simAddDetectionFilterMeshName(name, image_type, pattern, vehicle, False)

    def simSetDetectionFilterRadius(
        self, name: str, image_type: int, centimetres: float, vehicle: str, annotation: str
    ) -> None:
        self._detection.simSetDetectionFilterRadius(name, image_type, centimetres, vehicle, False)

    def simClearDetectionMeshNames(
        self, name: str, image_type: int, vehicle: str, annotation: str
    ) -> None:
        self._detection.simClearDetectionMeshNames(name, image_type, vehicle, False)

    def simGetDetections(
        self, name: str, image_type: int, vehicle: str, annotation: str
    ) -> list[dict[str, Any]]:
        return self._detection.simGetDetections(name, image_type, vehicle, False)
