"""All that differs between AirSim and Cosys-AirSim. Brackets cite Cosys-AirSim's source."""

import random
from collections.abc import Sequence
from typing import Any

from unreal_blocks.airsim import wire
from unreal_blocks.airsim.rpc import SUPPORTED, Refusal, Rpc
from unreal_blocks.airsim.settings import AirSimError
from unreal_blocks.inputs import InputError


class Dialect:
    """AirSim 1.8.1's, which Colosseum kept up to its version 2.2."""

    name = "AirSim 1.8.1"
    bgr = True  # the order of a raw image's channels
    marks_everything = True  # whether every object can have a segmentation id
    unmarked_remedy = "Name the actor that has the mesh, and that moves with it."

    def __init__(self, rpc: Rpc) -> None:
        self.rpc = rpc

    def camera_call(self, method: str, *arguments: Any, returns: Any = Any) -> Any:
        return self.rpc.call(method, *arguments, False, returns=returns)  # no external camera

    def object_pose(self, name: str) -> wire.Pose:
        return self.rpc.call("simGetObjectPose", name, returns=wire.Pose)

    def meshes_of(self, actor: str) -> list[str]:
        """The names under which segmentation knows an actor."""
        return [actor]

    def spawned_meshes(self, actors: Sequence[str]) -> list[str]:
        """The same for actors that we have spawned, which have one each."""
        return list(actors)

    def make_opaque(self, prefix: str) -> None:
        """Give an id to the spawned actors named so. Without one they hide nobody in the mask."""
        self.rpc.call("simSetSegmentationObjectID", f"{prefix}.*", 0, True)

    def reserve_ids(self) -> range:
        """Three segmentation ids: one for the background, then two that nothing has."""
        self.rpc.call("simSetSegmentationObjectID", ".*", 0, True)
        return range(3)

    def restore_ids(self) -> None:
        """AirSim's first ids are arbitrary, so they stay as we set them."""


class Cosys(Dialect):
    name = "Cosys-AirSim"
    bgr = False  # [RenderRequest.cpp:118]
    marks_everything = False  # [docs/instance_segmentation.md]
    unmarked_remedy = (  # [AnnotationComponent.cpp:193; its issue 43]
        "Cosys-AirSim probably draws every skeletal mesh grey there, whatever its id. In the "
        'Unreal editor, tick "Used with Skeletal Mesh" on its AnnotationMaterial, and save that. '
        "Or follow a static mesh, or leave out --target to fly staged scenes."
    )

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
        meshes = self._meshes()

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

    def spawned_meshes(self, actors: Sequence[str]) -> list[str]:
        """Only this tells version 3.5 from older ones, which list none. [its pull request 153]"""
        meshes = self._meshes()
        found = [next((mesh for mesh in meshes if actor in mesh), "") for actor in actors]
        if not all(found):
            raise InputError(
                "target: this Cosys-AirSim leaves spawned objects out of its segmentation, so we "
                "cannot stage scenes in it. Use version 3.5 or later, or follow a character of "
                "your level with --target NAME."
            )
        return found

    def make_opaque(self, prefix: str) -> None:
        """Each has an id already. A pattern could also match destroyed ones, and crash it."""

    def _meshes(self) -> list[str]:
        meshes = self.rpc.call("simListInstanceSegmentationObjects", returns=list[str])
        if not meshes:  # [SimModeBase.cpp:237]
            raise AirSimError(
                'it segments nothing. Remove "InitialInstanceSegmentation" from settings.json.'
            )
        return meshes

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
