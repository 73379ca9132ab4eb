"""Staging a scene in the user's level: free ground, the level's assets, and a stand-in walker."""

import itertools
import math
import secrets
from typing import get_args

import numpy as np

from unreal_blocks.airsim import wire
from unreal_blocks.airsim.capture import BACKGROUND, BYSTANDER, DOWN, TARGET, Eye
from unreal_blocks.airsim.casting import Start
from unreal_blocks.airsim.rpc import Rpc
from unreal_blocks.airsim.settings import AirSimError
from unreal_blocks.bodies import BOX, CONE, CYLINDER, PERSON, SPHERE, Body, move_all
from unreal_blocks.scene import Scene, Shape

PREFIX = "TrackingDrone_"  # of all that we spawn
ASSETS = {  # Unreal's basic shapes and Blocks' own, best first. Each should be 1 m each way.
    BOX: ("1M_Cube", "Cube", "1M_Cube_Chamfer"),
    CYLINDER: ("Cylinder",),
    CONE: ("Cone",),
    SPHERE: ("Sphere",),
}
WALKER_SIZE = (0.45, 0.45, 1.75)  # m
MARGIN = 7.0  # m of free ground round a scene, for the drone
LEVEL_REACH = 32.0  # m from a drawn scene's centre to the edge of its free ground, at most
SURVEY_HEIGHT = 50.0  # m, at least
SEARCH = 8  # rings of places round the spawn point
FLAT = 0.2  # m


def clear(rpc: Rpc) -> None:
    """Remove all that we spawned, also in a run that was killed."""
    for name in rpc.call("simListSceneObjects", f"{PREFIX}.*", returns=list[str]):
        rpc.call("simDestroyObject", name)


class Stage:
    """See `Casting`."""

    def __init__(self, rpc: Rpc, eye: Eye, home: np.ndarray) -> None:
        self.notes: set[str] = set()
        self.assets: dict[int, str] = {}  # by shape
        self.site, self._reach = home, 0.0  # m, level: the middle of the free ground
        self._rpc, self._eye, self._home = rpc, eye, home
        # Unreal refuses a name that it has seen, even once that object is gone.
        run = secrets.token_hex(3)
        self._names = (f"{PREFIX}{run}_{number}_" for number in itertools.count())

    def find_ground(self, reach: float = LEVEL_REACH) -> None:
        """Look down on ever farther places for a flat square, `reach` metres to each side."""
        camera = self._eye.look_from(self._home, DOWN).camera
        height = max(1.05 * reach * camera.focal / (camera.height / 2), SURVEY_HEIGHT)
        places = itertools.product(range(-SEARCH, SEARCH + 1), repeat=2)
        for north, east in sorted(places, key=lambda place: math.hypot(*place)):
            centre = self._home + np.array([north * reach, east * reach, 0])
            points = self._eye.look_from(centre - (0, 0, height), DOWN).points()
            heights = points[abs(points - centre)[:, :2].max(axis=1) < reach, 2]
            if len(heights) > 100 and np.ptp(heights) < FLAT + height / 1000:
                # Depth is coarse from up there.
                close = self._eye.look_from(np.append(centre[:2], heights.min() - 3), DOWN)
                self.site, self._reach = (
                    np.append(centre[:2], np.median(close.points()[:, 2])),
                    reach,
                )
                return
        raise AirSimError(
            f"depth shows no free, flat ground of {2 * reach:.0f} x {2 * reach:.0f} m within "
            f"{SEARCH * reach:.0f} m of the drone. Use an open level such as Blocks, or --target."
        )

    def try_assets(self) -> None:
        """Keep for each shape the first asset that, spawned, looks the right size."""
        listed = self._rpc.call("simListAssets", returns=list[str])  # An unlisted name crashes it.
        for shape, names in ASSETS.items():
            if asset := next((it for it in names if it in listed and self._fits(it)), None):
                self.assets[shape] = asset
        if BOX not in self.assets:
            raise AirSimError(
                f"no cube of 1 m can be spawned and seen (tried {', '.join(ASSETS[BOX])}). Add one "
                "to the Unreal project, or follow a character of the level with --target."
            )

    def _fits(self, asset: str) -> bool:
        """It also proves that depth and mask agree, with the fields of view that we assume."""
        centre = self.site - (0, 0, 3)
        name = self._spawn(asset, wire.Pose(wire.Vector.of(centre)), (3.0, 3.0, 3.0))
        self._eye.label(name, TARGET)
        picture = self._eye.look_from(centre - (5, 0, 0), np.eye(3))
        self._rpc.call("simDestroyObject", name)
        points = picture.points(self._eye.mask(picture, TARGET)) - centre
        if len(points) < 20:
            return False
        low, high = np.percentile(points[:, 1:], (10, 90), axis=0)
        reaches = abs(points[abs(points).max(axis=1) < 2]).max(axis=0, initial=0)
        return bool((low > -1.5).all() and (high < 1.5).all() and (abs(reaches - 1.5) < 0.25).all())

    def _spawn(self, asset: str, pose: wire.Pose, size: tuple[float, ...]) -> str:
        arguments = next(self._names), asset, pose, wire.Vector.of(size), False, False
        return self._rpc.call("simSpawnObject", *arguments, returns=str)

    def begin(self, scene: Scene | None, seed: int) -> Start:
        assert scene is not None
        clear(self._rpc)
        self._layout, self._bodies = scene.layout, scene.layout.bodies.copy()
        low, high = _bounds(scene)
        if (reach := (high - low).max() / 2 + MARGIN) > self._reach:
            self.find_ground(1.2 * reach)
        self._origin = self.site - np.append((low + high) / 2, 0)

        self._actors = [self._add(body) for body in self._bodies]
        self._eye.label(f"{PREFIX}.*", BACKGROUND)  # A spawned object has no id at all.
        for index, name in enumerate(self._actors[: self._layout.people]):
            is_target = index == 0 and self._layout.has_target
            if not self._eye.label(name, TARGET if is_target else BYSTANDER):
                raise AirSimError("a spawned walker takes no segmentation id. Restart it.")
        drone = scene.drone
        position = np.array([*drone.position, -drone.height])
        return Start(self._origin, position, math.radians(drone.heading))

    def _add(self, body: Body) -> str:
        shape = body["kind"]
        size = tuple(2 * body[f"half_{side}"] for side in ("length", "width", "height"))
        if shape == PERSON:
            shape, size = CYLINDER, WALKER_SIZE
        elif shape not in self.assets:
            name = get_args(Shape)[shape]
            self.notes.add(f"Each {name} was staged as its bounding box, for want of an asset.")
        return self._spawn(self.assets.get(shape, self.assets[BOX]), self._pose(body), size)

    def _pose(self, body: Body) -> wire.Pose:
        position = self._origin + np.array([body["x"], body["y"], body["z"]])
        return wire.Pose.of(position, wire.rotation_of(math.atan2(body["sin"], body["cos"])))

    def advance(self, seconds: float) -> None:
        move_all(self._bodies, self._layout.routes, seconds)
        calls = [
            self._rpc.send("simSetObjectPose", self._actors[i], self._pose(self._bodies[i]), True)
            for i in self._bodies["speed"].nonzero()[0]
        ]
        for call in calls:
            self._rpc.wait(call)

    def people(self) -> np.ndarray:
        people = self._bodies[: self._layout.people]
        return np.column_stack([people["x"], people["y"]])

    def check_contact(self, name: str) -> None:
        if name and not name.startswith(PREFIX) and "ground" not in name.lower():
            raise AirSimError(
                f"the drone hit {name}, which is the level's and not the scene's. "
                "Start the drone on more open ground."
            )


def _bounds(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """The south-west and north-east corners of all that is in the scene."""
    bodies, routes = scene.layout.bodies, scene.layout.routes
    centres = np.column_stack([bodies["x"], bodies["y"]])
    radii = np.hypot(bodies["half_length"], bodies["half_width"])[:, None]
    points = np.vstack([centres - radii, centres + radii, routes[:, :2], scene.drone.position])
    return points.min(axis=0), points.max(axis=0)
