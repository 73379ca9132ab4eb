"""Following a character who is already in the user's level."""

import difflib
import functools
import math

import numpy as np

from unreal_blocks.airsim import wire
from unreal_blocks.airsim.camera import AirSimCamera
from unreal_blocks.airsim.scenarios.scenario import Start
from unreal_blocks.airsim.scenarios.segmentation import TARGET, Segmentation
from unreal_blocks.airsim.settings import AirSimError
from unreal_blocks.airsim.vehicle import Vehicle
from unreal_blocks.inputs import InputError
from unreal_blocks.scene import Placement, Scene

DOWN = wire.rotation_of(0, -math.pi / 2)
SHARES = 0.775, 1.225  # of the usual distance; the character may move while the drone is placed
CLEARANCE = 1.0  # m
PLACES = 60  # to try, for each start


class Character:
    """See `Scenario`. The world frame is the level's, lowered to the ground under the start."""

    def __init__(
        self,
        vehicle: Vehicle,
        camera: AirSimCamera,
        segmentation: Segmentation,
        name: str,
        placement: Placement,
    ) -> None:
        self.notes: set[str] = set()
        self._vehicle, self._camera, self._segmentation = vehicle, camera, segmentation
        self._name, (self._height, self._distance) = name, placement[:2]
        names = vehicle.rpc.call("simListSceneObjects", ".*", returns=list[str])
        if name not in names:
            close = difflib.get_close_matches(name, names, n=10, cutoff=0)
            raise InputError(
                f"airsim.target: the level has no object {name!r}. Give its object name, not its "
                f"tag or label. Of its {len(names):,}, the nearest are: {', '.join(close)}."
            )
        self._position()
        self._meshes = vehicle.dialect.meshes_of(name)
        if not (self._meshes and segmentation.mark(self._meshes, TARGET)):
            raise AirSimError(f"{name} takes no segmentation id. Name the actor that has the mesh.")

    def _position(self) -> np.ndarray:
        if (position := self._vehicle.object_position(self._name)) is None:
            raise AirSimError(
                f"the pose of {self._name} is NaN. It must be in the level from start to end."
            )
        return position

    def begin(self, scene: Scene | None, seed: int) -> Start:
        random, person, open_places = np.random.default_rng(seed), self._position(), 0
        for _ in range(PLACES):
            distance = self._distance * random.uniform(*SHARES)
            yaw = random.uniform(-math.pi, math.pi)
            facing = wire.rotation_of(yaw)
            place = person - distance * facing[:, 0]
            # Their pose is somewhere from feet to head, so this is above the ground and no roof.
            below = self._camera.look_from(place - (0, 0, 1), DOWN)
            ground = place[2] - 1 + float(np.median(below.depth))
            place[2] = ground - self._height
            if abs(ground - person[2]) > 2.5 or not self._is_clear(person, place, yaw, distance):
                continue
            open_places += 1
            view = wire.rotation_of(yaw, math.atan2(place[2] - person[2], distance))
            look = functools.partial(self._camera.look_from, place, view)
            if self._segmentation.learn_colour(self._meshes, TARGET, look):
                return Start(np.array([0, 0, ground]), place - (0, 0, ground), yaw)
        if open_places:
            raise AirSimError(
                f"{self._name} is missing from the mask, from {open_places} open places round its "
                "pose. Name the actor that has the mesh, and that moves with it."
            )
        raise AirSimError(
            f"no place about {self._distance:g} m from {self._name} has {CLEARANCE:g} m "
            f"clear at a height of {self._height:g} m. Let the character walk on more open ground."
        )

    def _is_clear(self, person: np.ndarray, place: np.ndarray, yaw: float, distance: float) -> bool:
        # Seen from the person's side, since from inside a solid nothing of it shows.
        above, outward = np.append(person[:2], place[2]), wire.rotation_of(yaw + math.pi)
        along, right, down = ((self._camera.look_from(above, outward).points() - above) @ outward).T
        near_the_line = np.maximum(abs(right), abs(down)) < CLEARANCE
        return not (near_the_line & (along < distance + CLEARANCE)).any()

    def advance(self, seconds: float) -> None:
        pass

    def people(self) -> np.ndarray:
        return self._position()[None, :2]

    def check_contact(self, name: str) -> None:
        pass
