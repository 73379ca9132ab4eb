"""Staging a scene on a floor of our own, high above the user's level."""

import functools
import itertools
import math
import secrets
from typing import get_args

import numpy as np

from unreal_blocks.airsim import wire
from unreal_blocks.airsim.camera import AirSimCamera, Picture
from unreal_blocks.airsim.dialect import Dialect
from unreal_blocks.airsim.rpc import Rpc
from unreal_blocks.airsim.scenarios.ramps import Piece, ramp_pieces
from unreal_blocks.airsim.scenarios.scenario import Start
from unreal_blocks.airsim.scenarios.segmentation import BYSTANDER, TARGET, Segmentation
from unreal_blocks.airsim.settings import AirSimError
from unreal_blocks.bodies import (
    BODY,
    BOX,
    CONE,
    CYLINDER,
    PERSON,
    RAMP,
    SPHERE,
    WALKABLE,
    Body,
    distance_to,
    ground_at,
    layout_of,
    move_all,
    size_of,
    start_of,
    underside_of,
)
from unreal_blocks.inputs import InputError
from unreal_blocks.scene import Drone, Obstacle, Scene, Shape

PREFIX = "TrackingDrone_"  # of all that we spawn
CHAMFERED = "1M_Cube_Chamfer"
ASSETS = {  # Unreal's basic shapes and Blocks' own, best first. Each should be 1 m each way.
    BOX: ("1M_Cube", "Cube", CHAMFERED),
    CYLINDER: ("Cylinder",),
    CONE: ("Cone",),
    SPHERE: ("Sphere",),
}
WALKER_SIZE = (0.45, 0.45, 1.75)  # m
RAISED = 0.01  # m above the floor, from which the underside of a ramp can show
HEIGHTS = 250.0, 500.0, 1000.0  # m above the drone's home, to try for the floor
FLOOR_MARGIN = 500.0  # m of floor round a scene
CLEAR_RADIUS = 100.0  # m round the floor's centre, in which none of the level may show above it
STRAY_PIXELS = 0.002  # the share that may be off the floor, as depth is not always clean
PROBE_SIZE, PROBE_TOLERANCE = 3.0, 0.15  # m: an asset is tried at this size, and may be so far off


def clear(rpc: Rpc) -> None:
    """Remove all that we spawned, also in a run that was killed."""
    for name in rpc.call("simListSceneObjects", f"{PREFIX}.*", returns=list[str]):
        rpc.call("simDestroyObject", name)


class Stage:
    """See `Scenario`. `home` (3,) is where the drone spawned, in metres in the level's frame."""

    def __init__(
        self, dialect: Dialect, camera: AirSimCamera, segmentation: Segmentation, home: np.ndarray
    ) -> None:
        self.notes: set[str] = set()
        self.assets: dict[int, str] = {}  # by shape
        self.height = HEIGHTS[0]  # m: the floor's, above home
        self._dialect, self._rpc, self._home = dialect, dialect.rpc, home
        self._camera, self._segmentation = camera, segmentation
        self._bodies = np.zeros(0, BODY)
        # Unreal refuses a name that it has seen, even once that object is gone.
        run = secrets.token_hex(3)
        self._names = (f"{PREFIX}{run}_{number}_" for number in itertools.count())

    def try_assets(self) -> None:
        """Keep for each shape the first asset that, once spawned, looks like that shape."""
        listed = self._rpc.call("simListAssets", returns=list[str])  # An unlisted name crashes it.
        for shape, names in ASSETS.items():
            if asset := next((it for it in names if it in listed and self._fits(it, shape)), None):
                self.assets[shape] = asset
            elif shape == BOX:
                raise AirSimError(
                    f"no cube of 1 m can be spawned and seen in depth and segmentation (tried "
                    f"{', '.join(names)}). Add one to the Unreal project, or follow a character "
                    "of the level with --target."
                )
        if self.assets[BOX] == CHAMFERED:
            self.notes.add("Boxes were staged with bevelled edges, for want of a plain cube.")

    def _fits(self, asset: str, shape: int) -> bool:
        """It also learns the segmentation's colours, and proves the fields of view."""
        centre = self._home - (0, 0, HEIGHTS[-1])
        name = self._spawn(asset, wire.Pose(wire.Vector.of(centre)), (PROBE_SIZE,) * 3)
        facing = wire.rotation_of(math.radians(45), math.radians(-30))  # It shows three sides.
        look = functools.partial(self._camera.look_from, centre - 6 * facing[:, 0], facing)
        meshes = self._dialect.spawned_meshes([name])
        seen = all(self._segmentation.learn_colour(meshes, it, look) for it in (BYSTANDER, TARGET))
        picture = look()
        self._rpc.call("simDestroyObject", name)
        points = picture.points(self._segmentation.mask(picture, TARGET)) - centre
        return seen and _share_on_surface(points, shape) > 0.85

    def find_height(self) -> None:
        """Choose the lowest floor above which nothing of the level shows."""
        for self.height in HEIGHTS:
            floor, eye = self._spawn_floor(np.zeros(2)), self._centre - (0, 0, 3)
            views = (wire.rotation_of(turn * math.tau / 5) for turn in range(5))
            off = np.hstack([self._off_floor(self._camera.look_from(eye, it)) for it in views])
            self._rpc.call("simDestroyObject", floor)
            if off.sum() < STRAY_PIXELS * len(off):
                return
        raise AirSimError(
            f"depth shows no flat, empty floor where we spawn one, up to {HEIGHTS[-1]:g} m above "
            f"the drone: {off.sum():,} of {len(off):,} pixels are off it. If the level is that "
            "high, use another, such as Blocks. Otherwise use --target, and report this."
        )

    @property
    def _centre(self) -> np.ndarray:
        """(3,) m, level: the middle of the floor's top."""
        return self._home - (0, 0, self.height)

    def _off_floor(self, picture: Picture) -> np.ndarray:
        """(N,) bool: for each pixel near the floor's centre, whether it shows something else."""
        points = picture.points() - self._centre
        distances = np.linalg.norm(points, axis=1)
        return (abs(points[:, 2]) > 0.5 + 0.02 * distances)[distances < CLEAR_RADIUS]

    def _spawn_floor(self, extent: np.ndarray) -> str:
        size = *(extent + 2 * FLOOR_MARGIN), 1.0
        return self._spawn(self.assets[BOX], wire.Pose.of(self._centre - (0, 0, -0.5)), size)

    def _spawn(self, asset: str, pose: wire.Pose, size: tuple[float, ...]) -> str:
        arguments = next(self._names), asset, pose, wire.Vector.of(size), False, False
        return self._rpc.call("simSpawnObject", *arguments, returns=str)

    def begin(self, scene: Scene | None, seed: int) -> Start:
        assert scene is not None
        clear(self._rpc)
        self._layout, self._bodies = layout_of(scene), layout_of(scene).bodies.copy()
        low, high = _bounds(scene)
        self._origin = self._centre - np.append((low + high) / 2, 0)
        self._spawn_floor(high - low)
        self._actors = [self._add(body) for body in self._bodies]
        self._dialect.make_opaque(PREFIX)
        walkers = [name for actors in self._actors[: self._layout.people] for name in actors]
        for index, mesh in enumerate(self._dialect.spawned_meshes(walkers)):
            is_target = index == 0 and self._layout.has_target
            if not self._segmentation.mark([mesh], TARGET if is_target else BYSTANDER):
                raise AirSimError("a spawned walker takes no segmentation id. Restart it.")
        if not np.isnan(self._layout.clothes).all():
            self.notes.add("People were staged without their clothes: AirSim cannot paint them.")
        return Start(self._origin, np.array(start_of(scene)), math.radians(scene.drone.heading))

    def _add(self, body: Body) -> dict[str, Piece]:
        """Spawn it. Returns its pieces, by their actors' names."""
        shape, (length, width, height) = body["kind"], size_of(body).tolist()
        pieces = [Piece((length, width, height))]
        if shape == PERSON:
            shape, pieces = CYLINDER, [Piece(WALKER_SIZE)]
        elif shape == RAMP:
            shape, (pieces, fits) = BOX, ramp_pieces(length, width, height)
            if not fits or underside_of(body) > RAISED:
                self.notes.add("A raised or very steep ramp was staged larger than it is.")
        if shape not in self.assets:
            name = (*get_args(Shape), "walker")[body["kind"]]
            if body["footing"] == WALKABLE:  # Its bounding box would bury those who walk on it.
                raise InputError(
                    f"airsim: the scene has a walkable {name}, and this simulator has no usable "
                    f"asset {ASSETS[shape][0]}. Add Unreal's basic shapes to its project, or "
                    "choose a scene whose ground is boxes and ramps."
                )
            self.notes.add(f"Each {name} was staged as its bounding box, for want of an asset.")
        asset = self.assets.get(shape, self.assets[BOX])
        return {self._spawn(asset, self._pose(body, it), it.size): it for it in pieces}

    def _pose(self, body: Body, piece: Piece) -> wire.Pose:
        centre = self._origin + np.array([body["x"], body["y"], body["z"]])
        offset = piece.ahead * body["cos"], piece.ahead * body["sin"], -piece.up
        heading = math.atan2(body["sin"], body["cos"])
        return wire.Pose.of(centre + offset, wire.rotation_of(heading, piece.pitch))

    def advance(self, seconds: float) -> None:
        move_all(self._bodies, self._layout.routes, seconds)
        calls = [
            self._rpc.send("simSetObjectPose", name, self._pose(self._bodies[i], piece), True)
            for i in self._bodies["speed"].nonzero()[0]
            for name, piece in self._actors[i].items()
        ]
        for call in calls:
            self._rpc.wait(call)

    def people(self) -> np.ndarray:
        people = self._bodies[: self._layout.people]
        feet = np.column_stack([people["x"], people["y"], -underside_of(people)])
        return np.where(people["z"][:, None] < 0, feet, np.nan)

    def ground(self, drone: np.ndarray) -> float:
        return ground_at(self._bodies, float(drone[0]), float(drone[1]))

    def check_contact(self, name: str) -> None:
        if name and not name.startswith(PREFIX):
            raise AirSimError(
                f"the drone hit {name}, which is the level's and not the scene's. "
                "Use a lower level, such as Blocks."
            )


def _share_on_surface(points: np.ndarray, shape: int) -> float:
    """Of `points` (N, 3), the share that lies on the probe of this shape at the origin."""

    def gaps(size: float) -> np.ndarray:
        solid = Obstacle(get_args(Shape)[shape], (size,) * 3, (0, 0), elevation=-size / 2)
        body = layout_of(Scene(Drone((0, 0)), obstacles=(solid,))).bodies[0]
        return np.array([distance_to(body, tuple(point)) for point in sample])

    sample = points[:: len(points) // 500 + 1]
    near, too_deep = gaps(PROBE_SIZE) < PROBE_TOLERANCE, gaps(PROBE_SIZE - 3 * PROBE_TOLERANCE) == 0
    return (near & ~too_deep).sum() / max(len(sample), 1)


def _bounds(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """The south-west and north-east corners of all that is in the scene."""
    bodies, routes = layout_of(scene).bodies, layout_of(scene).routes
    centres = np.column_stack([bodies["x"], bodies["y"]])
    radii = np.hypot(bodies["half_length"], bodies["half_width"])[:, None]
    points = np.vstack([centres - radii, centres + radii, routes[:, :2], scene.drone.position])
    return points.min(axis=0), points.max(axis=0)
