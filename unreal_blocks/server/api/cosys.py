"""The methods that Cosys-AirSim has changed. Brackets cite its source, of January 2026.

Spawned objects are segmented as in version 3.5. [its pull request 153]
"""

import itertools
import re
from typing import Any

from unreal_blocks.airsim import wire
from unreal_blocks.server.api.cameras import CamerasApi, Degrees
from unreal_blocks.server.api.detection import DetectionApi
from unreal_blocks.server.api.objects import ObjectsApi
from unreal_blocks.server.cameras import CameraRig
from unreal_blocks.server.level import GROUND, Level, matching
from unreal_blocks.server.transport import Crash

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
        self._actors: dict[str, str] = {}  # by mesh
        self._numbers = itertools.count()
        for number, actor in enumerate([*level.names, GROUND]):
            self._register(actor, "" if number < level.people else actor.partition("_")[0])

    def _register(self, actor: str, asset: str) -> None:
        """Each mesh gets an id of its own, and a name that holds its actor's.

        [ObjectAnnotator.cpp:510,107,129]
        """
        number = self._level.ids[actor] = next(self._numbers)
        self._actors[f"{asset}_0_{actor}_{number}" if asset else f"{actor}_{number}"] = actor

    def simSpawnObject(
        self,
        name: str,
        asset: str,
        pose: wire.Pose,
        scale: wire.Vector,
        physics: bool,
        blueprint: bool,
    ) -> str:
        name = self._objects.simSpawnObject(name, asset, pose, scale, physics, blueprint)
        self._register(name, asset)
        return name

    def getServerVersion(self) -> int:
        return VERSION

    def getMinRequiredClientVersion(self) -> int:
        return VERSION

    def simListInstanceSegmentationObjects(self) -> list[str]:
        return list(self._actors)

    def simSetSegmentationObjectID(self, mesh: str, segment: int, is_regex: bool) -> bool:
        """It knows meshes, not actors. [SimModeBase.cpp:820]

        It goes on listing a destroyed one [WorldSimApi.cpp:62], and then uses its stale pointer.
        [ObjectAnnotator.cpp:1139]
        """
        known = list(self._actors)
        meshes = matching(mesh, known, re.IGNORECASE) if is_regex else {mesh} & {*known}
        if any(self._actors[name] not in self._level.ids for name in meshes):
            raise Crash(f"{mesh} names the mesh of a destroyed object")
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
