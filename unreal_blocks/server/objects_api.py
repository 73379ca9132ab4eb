"""AirSim's methods for the level's objects, under their own names."""

import math
import re

import numpy as np

from unreal_blocks.airsim import wire
from unreal_blocks.server.drone import StandInDrone
from unreal_blocks.server.level import ASSETS, GROUND, Level, place, resize

NOWHERE = wire.Pose(wire.Vector(*[math.nan] * 3), wire.Quaternion(*[math.nan] * 4))


class ObjectsApi:
    """Objects' poses count from the player start, which is `ground_level` m above the ground."""

    def __init__(self, level: Level, drone: StandInDrone, ground_level: float) -> None:
        self._level, self._drone = level, drone
        self._origin = np.array([0, 0, -ground_level])

    def simListAssets(self) -> list[str]:
        return list(ASSETS)

    def simListSceneObjects(self, pattern: str) -> list[str]:
        return self._level.matching(pattern, sorted([*self._level.ids, self._drone.name]))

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
        if name == self._drone.name:
            position, rotation = self._drone.drawn
        elif name == GROUND:
            position, rotation = np.zeros(3), np.eye(3)
        elif (body := self._level.body(name)) is not None:
            position = np.array([body["x"], body["y"], body["z"]])
            rotation = wire.rotation_of(math.atan2(body["sin"], body["cos"]))
        else:
            return NOWHERE
        return wire.Pose.of(position - self._origin, rotation)

    def simSetObjectPose(self, name: str, pose: wire.Pose, teleport: bool) -> bool:
        if (body := self._level.body(name)) is not None:
            place(body, pose.position.array() + self._origin, pose.orientation)
        return body is not None

    def simGetObjectScale(self, name: str) -> wire.Vector:
        if (body := self._level.body(name)) is None:
            return wire.Vector()
        return wire.Vector.of([2 * body[f"half_{side}"] for side in ("length", "width", "height")])

    def simSetObjectScale(self, name: str, scale: wire.Vector) -> bool:
        if (body := self._level.body(name)) is not None:
            resize(body, scale.array())
        return body is not None

    def simSetSegmentationObjectID(self, name: str, segment: int, is_regex: bool) -> bool:
        ids = self._level.ids
        names = (
            self._level.matching(name, list(ids), re.IGNORECASE) if is_regex else {name} & {*ids}
        )
        ids.update(dict.fromkeys(names, segment % 256))
        return bool(names)

    def simGetSegmentationObjectID(self, name: str) -> int:
        """It finds a name only in lower case."""
        return next((n for known, n in self._level.ids.items() if known.lower() == name), -1)
