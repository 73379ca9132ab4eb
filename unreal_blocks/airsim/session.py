"""One simulator, from the checks at the start to the cleaning up."""

import contextlib
import io
import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from unreal_blocks.airsim.camera import AirSimCamera, Picture
from unreal_blocks.airsim.dialect import find_dialect
from unreal_blocks.airsim.rpc import Connection, OfficialClient, Rpc
from unreal_blocks.airsim.scenarios import staging
from unreal_blocks.airsim.scenarios.character import Character
from unreal_blocks.airsim.scenarios.scenario import Scenario
from unreal_blocks.airsim.scenarios.segmentation import BYSTANDER, TARGET, Segmentation
from unreal_blocks.airsim.settings import AirSimError, AirSimSettings
from unreal_blocks.airsim.vehicle import Vehicle
from unreal_blocks.camera import Camera
from unreal_blocks.scene import Placement, Scene
from unreal_blocks.world import DroneState, Frames, Truth

MAX_DISAGREEMENT = 1.0  # m between the target's pose and where the images show it
PATIENCE = 4  # steps in a row for which the two may disagree
CLEAN_UP_TIMEOUT = 5.0  # s
CHEST = 1.1  # m above the feet
TIMED_STEPS = 3
WARNING = "Warning"  # in place of a check's name
OPEN_PORT = (
    "With these settings, anyone on your network can control AirSim: its port has no password. "
    'Set "LocalHostIp": "127.0.0.1" in settings.json.'
)


class Session:
    def __init__(
        self,
        endpoint: Any,
        settings: AirSimSettings,
        camera: Camera,
        step_seconds: float,
        placement: Placement,
    ) -> None:
        """`endpoint` is HOST:PORT or an official `MultirotorClient`. `prepare` comes next."""
        self.name = endpoint if isinstance(endpoint, str) else "the given client"
        self._endpoint, self._settings, self._step_seconds = endpoint, settings, step_seconds
        self._wanted, self._placement = camera, placement
        self._undo: list[Callable[[], None]] = []
        self._rpc: Rpc | None = None
        self._origin = np.zeros(3)  # m, level: of the world frame

    @property
    def notes(self) -> set[str]:
        return self.scenario.notes | self._camera.notes

    def prepare(self) -> Iterator[tuple[str, str]]:
        """Set up all that a flight depends on. Yields each check that passes, and its finding."""
        yield from self._inspect()
        yield from self._take_over()
        yield from self._find_people()
        began = time.perf_counter()
        self._vehicle.command(np.zeros(3), 0.0)
        for _ in range(TIMED_STEPS):
            self._vehicle.advance(self._step_seconds)
            self.scenario.ground(self._vehicle.motion()[0] - self._origin)
            self._camera.look_ahead()
        self.step_time = (time.perf_counter() - began) / TIMED_STEPS  # s on the wall clock

    def _inspect(self) -> Iterator[tuple[str, str]]:
        """The checks that change nothing in the simulator."""
        settings, endpoint = self._settings, self._endpoint
        transport = Connection if isinstance(endpoint, str) else OfficialClient
        self._rpc = rpc = transport(endpoint, settings.timeout)
        rpc.call("ping")
        yield "Connection", self.name
        self._dialect = dialect = find_dialect(rpc)
        yield "Protocol", f"{dialect.name}'s"

        self._vehicle = vehicle = Vehicle(dialect, settings.vehicle)
        self.backend = "airsim-stand-in" if vehicle.settings.stand_in else "airsim"
        yield "Vehicle", f"{vehicle.name}, backend {self.backend}"
        naming = vehicle.settings.segmentation_settings.mesh_naming_method
        if dialect.marks_everything and naming.lower() == "staticmeshname":
            raise AirSimError(
                "its segmentation goes by mesh, and cannot tell one object from another. "
                'Remove "MeshNamingMethod" from settings.json.'
            )
        self._camera = AirSimCamera(vehicle, settings.camera, self._wanted)
        if not vehicle.settings.local_host_ip.startswith(("127.", "::1")):
            yield WARNING, OPEN_PORT

    def _take_over(self) -> Iterator[tuple[str, str]]:
        vehicle, camera = self._vehicle, self._camera
        self._undo += [vehicle.release, lambda: staging.clear(vehicle.rpc)]
        staging.clear(vehicle.rpc)
        vehicle.take_over()
        if self._settings.target and vehicle.clock_speed != 1:
            raise AirSimError(
                f"ClockSpeed is {vehicle.clock_speed:g}, which puts the drone and the character on "
                'different clocks. Set "ClockSpeed": 1 in settings.json.'
            )
        yield "Clock", f"steps while paused, at ClockSpeed {vehicle.clock_speed:g}"
        self._undo.append(camera.restore)
        camera.calibrate()
        camera.avoid_own_body()
        vehicle.check_response()
        yield "Flight", "moves and turns as told"
        model = camera.look_ahead().camera
        mount = "tilts with the drone" if model.bolted else "stays level"
        yield "Camera", f"{model.width} x {model.height}, {model.fov:g} degrees, {mount}"

    def _find_people(self) -> Iterator[tuple[str, str]]:
        vehicle, camera, target = self._vehicle, self._camera, self._settings.target
        self._undo.append(self._dialect.restore_ids)
        self._segmentation = segmentation = Segmentation(self._dialect)
        self.scenario: Scenario
        if target:
            self.scenario = Character(vehicle, camera, segmentation, target, self._placement)
            self._origin = self.scenario.begin(None, seed=0).origin
            yield "Target", f"{target} has a pose, shows in the mask, and has room"
            return
        self.scenario = stage = staging.Stage(self._dialect, camera, segmentation, vehicle.origin)
        stage.try_assets()
        yield "Assets", f"{', '.join(stage.assets.values())} show in depth and segmentation"
        stage.find_height()
        yield "Floor", f"our own, {stage.height:g} m above the level"

    def reset(self, scene: Scene | None, seed: int) -> None:
        self._vehicle.park()
        start = self.scenario.begin(scene, seed)
        self._vehicle.start_at(start.origin + start.position, start.yaw)
        self._origin, self._seconds, self._collided, self._doubts = start.origin, 0.0, False, 0
        self._has_target = scene is None or scene.target is not None

    def step(self, velocity: np.ndarray, yaw_rate: float) -> None:
        self._vehicle.command(velocity, yaw_rate)
        self._vehicle.advance(self._step_seconds)
        self._seconds += self._step_seconds
        self.scenario.advance(self._seconds)
        contact = self._vehicle.contact()
        self._collided = contact is not None
        if contact is not None:
            self.scenario.check_contact(contact)

    def sense(self, colour: bool) -> tuple[Frames, Truth]:
        """Of a batch of one."""
        position, *rest = self._vehicle.motion()
        ground = self.scenario.ground(position - self._origin)  # First, as it may turn the camera.
        picture, people = self._camera.look_ahead(colour), self.scenario.people()
        target = self._segmentation.mask(picture, TARGET)
        if self._has_target:
            chest = self._origin + people[0] - (0, 0, CHEST)
            if not self._dialect.marks_everything:  # The mask sees through foliage and terrain.
                ahead = (chest - picture.position) @ picture.rotation[:, 0]
                target &= picture.depth > ahead - MAX_DISAGREEMENT
            self._cross_check(picture, target, chest)
        rows, columns = np.flatnonzero(target.any(axis=1)), np.flatnonzero(target.any(axis=0))
        box = (columns[0], rows[0], columns[-1] + 1, rows[-1] + 1) if len(rows) else (0, 0, 0, 0)

        frames = Frames(
            picture.camera,
            (picture.position - self._origin)[None],
            picture.rotation[None],
            DroneState(*(np.array([value]) for value in (position - self._origin, *rest))),
            picture.depth[None],
            (target | self._segmentation.mask(picture, BYSTANDER))[None],
            None if picture.colour is None else picture.colour[None],
        )
        pixels = np.array([np.count_nonzero(target)])
        truth = Truth(
            collided=np.array([self._collided]),
            people=people[None, :, :2].copy(),
            target_pixels=pixels,
            target_box=np.array([box]),
            ground=np.array([ground]),
            people_ground=0 - people[None, :, 2],
            tilt=np.array([self._vehicle.tilt()]),
        )
        return frames, truth

    def _cross_check(self, picture: Picture, mask: np.ndarray, chest: np.ndarray) -> None:
        """Rewards rest on the pose and the mask, so stop when they tell different stories."""
        if len(points := picture.points(mask)):
            gap = math.dist(np.median(points[:, :2], axis=0), chest[:2])
            doubt = gap > MAX_DISAGREEMENT and (
                f"the target's pose is {gap:.1f} m from where the images show it. "
                "The pose must be that of the mesh, and move with it; images must be fresh."
            )
        else:  # Is a lone figure standing there in the depth image?
            aside = 0.8 * picture.rotation[:, 1]
            left, middle, right = (picture.depth_gap(chest + side * aside) for side in (-1, 0, 1))
            doubt = (-0.4 < middle < 0.1 and left > 0.5 and right > 0.5) and (
                "the target shows in depth but is missing from the mask. "
                "Stop whatever else sets segmentation ids."
            )
        self._doubts = self._doubts + 1 if doubt else 0
        if self._doubts >= PATIENCE:
            raise AirSimError(str(doubt))

    def evidence(self) -> dict[str, bytes]:
        """Files for a bug report: the last calls, the simulator's settings and the last images."""
        files = {"calls.txt": self._rpc.transcript().encode()} if self._rpc else {}
        if vehicle := getattr(self, "_vehicle", None):
            files["settings.json"] = vehicle.settings_text.encode()
        images = self._camera.last_images if hasattr(self, "_camera") else []
        for name, image in zip(("depth", "segmentation", "colour"), images, strict=False):
            np.save(content := io.BytesIO(), image)
            files[f"{name}.npy"] = content.getvalue()
        return files

    def close(self) -> None:
        """Undo what can be undone. The simulator may be gone, or the last call half made."""
        if (rpc := self._rpc) is None:
            return
        self._rpc, rpc.timeout = None, min(rpc.timeout, CLEAN_UP_TIMEOUT)
        with contextlib.closing(rpc), contextlib.suppress(AirSimError):
            if self._undo:
                rpc.renew()
            for undo in reversed(self._undo):
                with contextlib.suppress(AirSimError):
                    undo()
