"""AirSim's methods for the level's objects."""

import math
import re

import numpy as np

from unreal_blocks.airsim import wire
from unreal_blocks.bodies import size_of
from unreal_blocks.server.drone import StandInDrone
from unreal_blocks.server.level import ASSETS, GROUND, Level, matching, resize
from unreal_blocks.server.transport import UncheckedPose, check_finite

NOWHERE = wire.Pose(wire.Vector(*[math.nan] * 3), wire.Quaternion(*[math.nan] * 4))


class ObjectsApi:
    """Objects' poses count from the player start [NedTransform.cpp:43].

    That is `ground_level` m above the ground. These calls act even while the world is paused.
    """

    def __init__(self, level: Level, drone: StandInDrone, ground_level: float) -> None:
        self._level, self._drone = level, drone
        self._origin = np.array([0, 0, -ground_level])

    def simListAssets(self) -> list[str]:
        return list(ASSETS)

    def simListSceneObjects(self, pattern: str) -> list[str]:
        return matching(pattern, sorted([*self._level.ids, self._drone.name]))

    def simSpawnObject(
        self,
        name: str,
        asset: str,
        pose: wire.Pose,
        scale: wire.Vector,
        physics: bool,
        blueprint: bool,
    ) -> str:
        name = self._level.spawn(name, asset)
        self.simSetObjectPose(name, pose, True)
        self.simSetObjectScale(name, scale)
        return name

    def simDestroyObject(self, name: str) -> bool:
        return self._level.destroy(name)

    def simGetObjectPose(self, name: str) -> wire.Pose:
        """An unknown name is no error. [WorldSimApi.cpp:359]"""
        if name == self._drone.name:
            position, rotation = self._drone.drawn
        elif name == GROUND:
            position, rotation = np.zeros(3), np.eye(3)
        elif self._level.body(name) is not None:
            position, rotation = self._level.pose_of(name)
        else:
            return NOWHERE
        return wire.Pose.of(position - self._origin, rotation)

    def simSetObjectPose(self, name: str, pose: UncheckedPose, teleport: bool) -> bool:
        """An unknown name answers false, whatever the pose. [WorldSimApi.cpp:393]"""
        if found := self._level.body(name) is not None:
            check_finite(pose)
            self._level.place(name, pose.position.array() + self._origin, pose.orientation.matrix())
        return found

    def simGetObjectScale(self, name: str) -> wire.Vector:
        body = self._level.body(name)
        return wire.Vector() if body is None else wire.Vector.of(size_of(body))

    def simSetObjectScale(self, name: str, scale: wire.Vector) -> bool:
        if (body := self._level.body(name)) is not None:
            resize(body, scale.array())
        return body is not None

    def simSetSegmentationObjectID(self, name: str, segment: int, is_regex: bool) -> bool:
        """A pattern ignores case, and a negative id removes the id. [AirBlueprintLib.h:226,236]"""
        ids = self._level.ids
        names = matching(name, list(ids), re.IGNORECASE) if is_regex else {name} & {*ids}
        ids.update(dict.fromkeys(names, segment % 256 if segment >= 0 else -1))
        return bool(names)

    def simGetSegmentationObjectID(self, name: str) -> int:
        """It finds a name only in lower case. [AirBlueprintLib.cpp:405]"""
        ids = self._level.ids.items()
        return next((max(segment, 0) for known, segment in ids if known.lower() == name), -1)
