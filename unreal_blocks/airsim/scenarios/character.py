"""Following a character who is already in the user's level."""

import difflib
import functools
import math
import statistics

import numpy as np

from unreal_blocks.airsim import wire
from unreal_blocks.airsim.camera import AirSimCamera
from unreal_blocks.airsim.scenarios.scenario import Start
from unreal_blocks.airsim.scenarios.segmentation import TARGET, Segmentation
from unreal_blocks.airsim.settings import AirSimError
from unreal_blocks.airsim.vehicle import Vehicle
from unreal_blocks.inputs import InputError
from unreal_blocks.scene import Placement, Scene
from unreal_blocks.world import MAX_DEPTH

DOWN = wire.rotation_of(0, -math.pi / 2)
SHARES = 0.775, 1.225  # of the usual distance; the character may move while the drone is placed
CLEARANCE = 1.0  # m
PLACES = 60  # to try, for each start
# m by which the ground at a start may lie below and above the character's. From higher, a camera
# can miss them, so the first half of the places keep to the field levels' rule.
USUAL_RISE, ANY_RISE = (-1.0, 0.15), (-2.0, 2.0)
HEADROOM = 2.0  # m above their feet: over the ground nearby, and under any roof
BESIDE = 0.6 * np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])  # m, just clear of them
UNDERSIDE = 0.25  # m below the drone's centre, from where none of it shows
PATCH = math.tan(math.radians(15))  # half the width of the ground that is measured, per m above it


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
        self._pivots: list[float] = []  # m from their pose down to their feet, as at each start
        self._origin, self._ground = np.zeros(3), 0.0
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

    def _surface_below(self, eye: np.ndarray) -> float:
        """The z (m, level) of what lies beneath `eye`, other than the character; NaN if nothing.

        The median of a patch is its middle's on any slope, and ignores a post or a branch.
        """
        picture = self._camera.look_from(eye, DOWN)
        (height, width), reach = picture.depth.shape, PATCH * picture.camera.focal
        rows, columns = (abs(np.arange(n) + 0.5 - n / 2) < reach for n in (height, width))
        patch = np.outer(rows, columns) & ~self._segmentation.mask(picture, TARGET)
        depths = picture.depth[patch & (picture.depth > 0) & (picture.depth < MAX_DEPTH)]
        return eye[2] + float(np.median(depths)) if len(depths) else math.nan

    def _measure_pivot(self, person: np.ndarray) -> None:
        """Their pose is somewhere from feet to head, so 1 m above it is over the ground."""
        grounds = [self._surface_below(person + side - (0, 0, 1)) for side in BESIDE]
        if found := [it for it in grounds if -HEADROOM / 2 < it - person[2] < HEADROOM + 0.5]:
            self._pivots.append(statistics.median(found) - person[2])
        if not self._pivots:
            raise AirSimError(
                f"there is no ground within {HEADROOM + 0.5:g} m beneath the pose of {self._name}. "
                "Name the actor that has the mesh, and stand it on the ground."
            )
        # One start beside a bench or a drop is outvoted by the others.
        self._pivot = statistics.median(self._pivots)

    def begin(self, scene: Scene | None, seed: int) -> Start:
        random, person, open_places = np.random.default_rng(seed), self._position(), 0
        self._measure_pivot(person)
        feet = person[2] + self._pivot
        for attempt in range(PLACES):
            distance = self._distance * random.uniform(*SHARES)
            yaw = random.uniform(-math.pi, math.pi)
            facing = wire.rotation_of(yaw)
            place = person - distance * facing[:, 0]
            ground = self._surface_below(np.append(place[:2], feet - HEADROOM))
            place[2] = ground - self._height
            lowest, highest = USUAL_RISE if attempt < PLACES / 2 else ANY_RISE
            if not lowest < feet - ground < highest:
                continue
            if not self._is_clear(person, place, yaw, distance):
                continue
            open_places += 1
            view = wire.rotation_of(yaw, math.atan2(place[2] - person[2], distance))
            look = functools.partial(self._camera.look_from, place, view)
            if self._segmentation.learn_colour(self._meshes, TARGET, look):
                self._origin, self._ground = np.array([0, 0, ground]), 0.0
                return Start(self._origin, place - self._origin, yaw)
        if open_places:
            raise AirSimError(
                f"{self._name} is missing from the mask, from {open_places} open places round its "
                f"pose. {self._vehicle.dialect.unmarked_remedy}"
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
        return self._position()[None] + np.array([0, 0, self._pivot]) - self._origin

    def ground(self, drone: np.ndarray) -> float:
        """A level does not say what is walkable, so this is whatever a look downward shows."""
        surface = self._surface_below(self._origin + drone + (0, 0, UNDERSIDE))
        if not math.isnan(surface):  # Over a void, the last ground holds.
            self._ground = self._origin[2] - surface
        return self._ground

    def check_contact(self, name: str) -> None:
        pass
