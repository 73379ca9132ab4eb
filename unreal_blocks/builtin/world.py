"""The built-in `World`: the arrays of a batch, and the kernels that work on them."""

from collections.abc import Sequence

import numpy as np

from unreal_blocks.bodies import BODY, ground_at, layout_of
from unreal_blocks.builtin.flight import DRONE, at_rest, fly, state_of
from unreal_blocks.builtin.frames import render, shade
from unreal_blocks.builtin.paints import Wardrobe, choose_paints
from unreal_blocks.builtin.solids import PAINTS
from unreal_blocks.camera import Camera
from unreal_blocks.kernels import kernel
from unreal_blocks.kernels.rays import camera_pose
from unreal_blocks.kernels.tables import store
from unreal_blocks.scene import Scene
from unreal_blocks.vehicle import AIRSIM, Vehicle, lean, vehicle_of
from unreal_blocks.world import Capabilities, Command, Frames, Truth


class BuiltinWorld:
    """See `World`. The colour image has `colour_scale` times the camera's width and height."""

    backend = "builtin"
    capabilities = Capabilities()
    step_time = 0.0

    def __init__(
        self,
        batch_size: int,
        camera: Camera,
        step_seconds: float,
        colour_scale: int = 1,
        vehicle: Vehicle = AIRSIM,
        wardrobe: Wardrobe = "bright",
    ) -> None:
        self.batch_size = batch_size
        self.notes: list[str] = []
        self._camera, self._vehicle, self._wardrobe = camera, vehicle, wardrobe
        self._step_seconds = float(step_seconds)
        self._colour_scale = colour_scale
        self._drones = np.zeros(batch_size, DRONE)
        self._vehicles = np.tile(vehicle, (batch_size, 1))
        self._bodies = np.zeros((batch_size, 1), BODY)
        self._routes = np.zeros((batch_size, 1, 4))
        self._body_counts = np.zeros(batch_size, np.int64)
        self._uneven_counts = np.zeros(batch_size, np.int64)  # The same, but 0 on flat ground.
        self._people_counts = np.zeros(batch_size, np.int64)
        self._has_target = [False] * batch_size
        self._paints = np.zeros((batch_size, 1, PAINTS, 3))
        # Members' seeds and stated clothes. Many episodes never need colour.
        self._unpainted: dict[int, tuple[int, np.ndarray]] = {}

    def reset(
        self, members: Sequence[int], scenes: Sequence[Scene | None], seeds: Sequence[int]
    ) -> None:
        for member, scene, seed in zip(members, scenes, seeds, strict=True):
            assert scene is not None, "the built-in world has no level of its own"
            layout = layout_of(scene)
            self._bodies = store(self._bodies, member, layout.bodies)
            self._routes = store(self._routes, member, layout.routes)
            self._body_counts[member] = len(layout.bodies)
            self._uneven_counts[member] = 0 if layout.is_flat else len(layout.bodies)
            self._people_counts[member] = layout.people
            self._has_target[member] = layout.has_target
            self._unpainted[member] = seed, layout.clothes
            self._drones[member], self._vehicles[member] = at_rest(scene), self._vehicle

    def step(self, command: Command) -> None:
        velocity = np.ascontiguousarray(command.velocity, float).reshape(self.batch_size, 3)
        yaw_rate = np.ascontiguousarray(command.yaw_rate, float).reshape(self.batch_size)
        fly(
            self._drones,
            self._vehicles,
            velocity,
            yaw_rate,
            self._step_seconds,
            self._bodies,
            self._body_counts,
            self._routes,
        )

    def refit(self, members: Sequence[int], vehicles: np.ndarray) -> None:
        self._vehicles[list(members)] = vehicles

    def scale_lags(self, members: Sequence[int], factors: Sequence[float]) -> None:
        self._drones["extra_lag"][list(members)] = np.subtract(factors, 1)

    def sense(
        self, colour: bool = False, clothes: np.ndarray | None = None
    ) -> tuple[Frames, Truth]:
        camera, drones = self._camera, self._drones
        drone = state_of(drones)
        tilt = _tilts(drones, self._vehicles)
        mount = camera.pitch, camera.offset, tilt if camera.bolted else None
        pose = camera_pose(drone.position, drone.yaw, *mount)
        shape = self.batch_size, camera.height, camera.width
        depth, people = np.empty(shape, np.float32), np.empty(shape, bool)
        pixels, box = np.empty(self.batch_size, np.int64), np.empty((self.batch_size, 4), np.int64)
        dressed = np.full(self.batch_size, False if colour or clothes is None else clothes, bool)
        image = np.empty((*shape, 3) if dressed.any() else (self.batch_size, 0, 0, 3), np.uint8)
        scenery = *pose, camera.focal, self._bodies, self._body_counts, self._painted(dressed)
        render(*scenery, dressed, depth, people, image, pixels, box)

        colours = self._shade(pose) if colour else image if image.size else None
        frames = Frames(camera, *pose, drone, depth, people, colours)
        if False in self._has_target:
            untargeted = np.logical_not(self._has_target)
            pixels[untargeted] = box[untargeted] = 0
        places, footings = _people(self._bodies, self._people_counts)
        ground = _grounds(self._bodies, self._uneven_counts, drone.position)
        collided = drones["collided"].copy()
        return frames, Truth(collided, places, pixels, box, ground, footings, tilt)

    def close(self) -> None:
        pass

    def _painted(self, members: np.ndarray) -> np.ndarray:
        """Every member's paints, of which those marked in `members` (B,) are up to date."""
        for member in self._unpainted.keys() & members.nonzero()[0].tolist():
            seed, stated = self._unpainted.pop(member)
            bodies = self._bodies[member, : self._body_counts[member]]
            paints = choose_paints(seed, stated, bodies, self._wardrobe)
            self._paints = store(self._paints, member, paints)
        return self._paints

    def _shade(self, pose: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        camera, scale = self._camera, self._colour_scale
        paints = self._painted(np.ones(self.batch_size, bool))
        size = camera.height * scale, camera.width * scale
        image = np.empty((self.batch_size, *size, 3), np.uint8)
        shade(*pose, camera.focal * scale, self._bodies, self._body_counts, paints, image)
        return image


@kernel
def _people(bodies: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`Truth.people` and `Truth.people_ground`."""
    shape = len(counts), max(max(counts), 1)
    places, grounds = np.full((*shape, 2), np.nan), np.full(shape, np.nan)
    for i, count in enumerate(counts):
        for index in range(count):
            person = bodies[i, index]
            if person.z < 0:
                places[i, index, 0], places[i, index, 1] = person.x, person.y
                grounds[i, index] = abs(person.z) - person.half_height
    return places, grounds


@kernel
def _grounds(bodies: np.ndarray, counts: np.ndarray, position: np.ndarray) -> np.ndarray:
    grounds = np.empty(len(counts))
    for i, count in enumerate(counts):
        grounds[i] = ground_at(bodies[i, :count], position[i, 0], position[i, 1])
    return grounds


@kernel
def _tilts(drones: np.ndarray, vehicles: np.ndarray) -> np.ndarray:
    tilts = np.empty((len(drones), 2))
    for i, drone in enumerate(drones):
        tilts[i, 0], tilts[i, 1] = lean(vehicle_of(vehicles[i]), drone)
    return tilts
