"""All that differs between AirSim and Cosys-AirSim. Brackets cite Cosys-AirSim's source."""

import random
from typing import Any

from unreal_blocks.airsim import wire
from unreal_blocks.airsim.rpc import SUPPORTED, Refusal, Rpc
from unreal_blocks.airsim.settings import AirSimError


class Dialect:
    """AirSim 1.8.1's, which Colosseum kept up to its version 2.2."""

    name = "AirSim 1.8.1"
    bgr = True  # the order of a raw image's channels
    marks_everything = True  # whether every object, spawned ones too, can have a segmentation id

    def __init__(self, rpc: Rpc) -> None:
        self.rpc = rpc

    def camera_call(self, method: str, *arguments: Any, returns: Any = Any) -> Any:
        return self.rpc.call(method, *arguments, False, returns=returns)  # no external camera

    def object_pose(self, name: str) -> wire.Pose:
        return self.rpc.call("simGetObjectPose", name, returns=wire.Pose)

    def meshes_of(self, actor: str) -> list[str]:
        """The names under which segmentation knows an actor."""
        return [actor]

    def reserve_ids(self) -> range:
        """Three segmentation ids: one for the background, then two that nothing has."""
        self.rpc.call("simSetSegmentationObjectID", ".*", 0, True)
        return range(3)

    def restore_ids(self) -> None:
        """AirSim's first ids are arbitrary, so they stay as we set them."""


class Cosys(Dialect):
    name = "Cosys-AirSim"
    bgr = False  # [RenderRequest.cpp:118]
    marks_everything = False  # [WorldSimApi.cpp:91, docs/instance_segmentation.md]

    def __init__(self, rpc: Rpc) -> None:
        super().__init__(rpc)
        self._first_ids: dict[str, int] = {}  # by mesh

    def camera_call(self, method: str, *arguments: Any, returns: Any = Any) -> Any:
        return self.rpc.call(method, *arguments, returns=returns)

    def object_pose(self, name: str) -> wire.Pose:
        return self.rpc.call("simGetObjectPose", name, True, returns=wire.Pose)  # in AirSim's frame

    def meshes_of(self, actor: str) -> list[str]:
        """A mesh's name ends in its actor's and, after version 3.3, a number.

        [ObjectAnnotator.cpp:70]
        """
        actors = set(self.rpc.call("simListSceneObjects", ".*", returns=list[str]))
        meshes = self.rpc.call("simListInstanceSegmentationObjects", returns=list[str])
        if not meshes:  # [SimModeBase.cpp:237]
            raise AirSimError(
                'it segments nothing. Remove "InitialInstanceSegmentation" from settings.json.'
            )

        def owner(name: str) -> str:
            while name and name not in actors:
                name = name.partition("_")[2]
            return name

        readings = [owner(it) for it in meshes], [owner(it.rpartition("_")[0]) for it in meshes]
        owners = min(readings, key=lambda reading: reading.count(""))
        own = [mesh for mesh, name in zip(meshes, owners, strict=True) if name == actor]
        for mesh in own:
            self._first_ids[mesh] = self.rpc.call("simGetSegmentationObjectID", mesh, returns=int)
        return own

    def reserve_ids(self) -> range:
        """Its meshes count up from 0, of 2.7 million. A killed run may have left any of ours."""
        first = random.SystemRandom().randrange(1_000_000, 2_000_000)
        return range(first, first + 300_000, 100_000)

    def restore_ids(self) -> None:
        for mesh, segment in self._first_ids.items():
            self.rpc.call("simSetSegmentationObjectID", mesh, segment, False)


def find_dialect(rpc: Rpc) -> Dialect:
    version = rpc.call("getServerVersion", returns=int)
    if version not in (dialects := {1: Dialect, 4: Cosys}):
        raise AirSimError(f"it has server version {version}, which we do not know. {SUPPORTED}")
    try:
        if isinstance(rpc.call("simGetVehiclePose", ""), list):
            raise AirSimError(f"this is Colosseum 2.3 or later, which we cannot read. {SUPPORTED}")
    except Refusal:
        pass  # There is no default vehicle, which the next check explains.
    return dialects[version](rpc)
