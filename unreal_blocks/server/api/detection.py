"""AirSim's methods for detection: boxes round the objects whose names were asked for."""

import collections
import fnmatch
import itertools
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from unreal_blocks.airsim import wire
from unreal_blocks.bodies import size_of
from unreal_blocks.kernels.rays import View
from unreal_blocks.server.api.sensors import geo_point
from unreal_blocks.server.cameras import CameraRig, MountedCamera
from unreal_blocks.server.drone import StandInDrone
from unreal_blocks.server.level import Level

CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))


@dataclass
class Filter:
    patterns: set[str] = field(default_factory=set)
    radius: float = 200.0  # m [DetectionComponent.cpp:18]


class DetectionApi:
    def __init__(self, level: Level, drone: StandInDrone, rig: CameraRig) -> None:
        self._level, self._drone, self._rig = level, drone, rig
        # Each image type of each camera has its own. [PIPCamera.cpp:85]
        self._filters: dict[tuple[MountedCamera, int], Filter] = collections.defaultdict(Filter)

    def _filter(self, name: str, image_type: int, vehicle: str, external: bool) -> Filter:
        return self._filters[self._rig.find(name, vehicle, external), image_type]

    def simAddDetectionFilterMeshName(
        self, name: str, image_type: int, pattern: str, vehicle: str, external: bool
    ) -> None:
        """The pattern has wildcards, and is no regular expression. [ObjectFilter.cpp:27]"""
        self._filter(name, image_type, vehicle, external).patterns.add(pattern.lower())

    def simSetDetectionFilterRadius(
        self, name: str, image_type: int, centimetres: float, vehicle: str, external: bool
    ) -> None:
        self._filter(name, image_type, vehicle, external).radius = centimetres / 100

    def simClearDetectionMeshNames(
        self, name: str, image_type: int, vehicle: str, external: bool
    ) -> None:
        self._filter(name, image_type, vehicle, external).patterns.clear()

    def simGetDetections(
        self, name: str, image_type: int, vehicle: str, external: bool
    ) -> list[dict[str, Any]]:
        """The objects that match, are within the radius, and show. [DetectionComponent.cpp:42]"""
        wanted = self._filter(name, image_type, vehicle, external)
        view = self._rig.view_of(self._rig.find(name, vehicle, external), image_type)
        return [
            self._detection(seen, view)
            for seen in self._level.visible(view)
            if any(fnmatch.fnmatchcase(seen.lower(), pattern) for pattern in wanted.patterns)
            and math.dist(self._level.pose_of(seen)[0], view.position) <= wanted.radius
        ]

    def _detection(self, name: str, view: View) -> dict[str, Any]:
        """The box holds the corners of its bounds in world axes. [DetectionComponent.cpp:91]"""
        body, to_camera = self._level.body(name), np.array(view.axes)
        centre, rotation = self._level.pose_of(name)
        corners = (centre + CORNERS * (abs(rotation) @ size_of(body)) - view.position) @ to_camera.T
        size = np.array([view.width, view.height])
        pixels = size / 2 + view.focal * corners[:, 1:] / corners[:, :1].clip(min=0.01)
        low, high = (
            dict(zip(("x_val", "y_val"), edge.clip(0, size).tolist(), strict=True))
            for edge in (pixels.min(axis=0), pixels.max(axis=0))
        )
        return {
            "name": name,
            "geo_point": geo_point(centre - self._drone.home),
            "box2D": {"min": low, "max": high},
            # Unreal's z is up, so its lowest corner has the largest z here.
            "box3D": {"min": wire.Vector.of(corners[1]), "max": wire.Vector.of(corners[6])},
            "relative_pose": wire.Pose.of(
                to_camera @ (centre - view.position), to_camera @ rotation
            ),
        }
