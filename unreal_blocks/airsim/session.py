"""One simulator, from the checks at the start to the cleaning up."""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from unreal_blocks.airsim import stage
from unreal_blocks.airsim.capture import BYSTANDER, TARGET, Eye, Picture
from unreal_blocks.airsim.casting import Casting
from unreal_blocks.airsim.character import Character
from unreal_blocks.airsim.rpc import Connection, OfficialClient, Rpc
from unreal_blocks.airsim.settings import AirSimError, AirSimSettings
from unreal_blocks.airsim.vehicle import Vehicle, check_version
from unreal_blocks.camera import Camera
from unreal_blocks.scene import Scene
from unreal_blocks.world import DroneState, Frames, Truth

MAX_DISAGREEMENT = 1.0  # m between the target's pose and where the images show it
PATIENCE = 4  # steps in a row for which the two may disagree
CLEAN_UP_TIMEOUT = 5.0  # s


class Session:
    def __init__(self, endpoint: Any, settings: AirSimSettings, camera: Camera, height: float):
        """`endpoint` is HOST:PORT or an `airsim.MultirotorClient`. `prepare` comes next."""
        self.name = endpoint if isinstance(endpoint, str) else "the given client"
        self._endpoint, self._settings = endpoint, settings
        self._camera, self._height = camera, height
        self._undo: list[Callable[[], None]] = []
        self._rpc: Rpc | None = None

    def prepare(self) -> Iterator[tuple[str, str]]:
        """Set up all that a flight depends on, checking each part. Yields what has passed."""
        settings, endpoint = self._settings, self._endpoint
        transport = Connection if isinstance(endpoint, str) else OfficialClient
        self._rpc = rpc = transport(endpoint, settings.timeout)
        rpc.call("ping")
        yield "Connection", self.name
        check_version(rpc)
        yield "Protocol", "AirSim 1.8.1's"

        self._vehicle = vehicle = Vehicle(rpc, settings.vehicle)
        self.backend = "airsim-stand-in" if vehicle.settings.stand_in else "airsim"
        yield "Vehicle", f"{vehicle.name}, backend {self.backend}"
        self._undo += [vehicle.release, lambda: stage.clear(rpc)]
        stage.clear(rpc)
        vehicle.take_over()
        vehicle.park()
        if settings.target and vehicle.clock_speed != 1:
            raise AirSimError(
                f"ClockSpeed is {vehicle.clock_speed:g}, which puts the drone and the character on "
                'different clocks. Set "ClockSpeed": 1 in settings.json.'
            )
        yield "Clock", f"steps while paused, at ClockSpeed {vehicle.clock_speed:g}"
        vehicle.check_response()
        yield "Flight", "moves and turns as told"

        self._eye = eye = Eye(vehicle, settings.camera, self._camera)
        self._undo.append(eye.restore)
        camera = eye.look_ahead().camera
        yield "Camera", f"{camera.width} x {camera.height}, {camera.fov:g} degrees, stays level"
        eye.learn_colours(vehicle.origin - (0, 0, 2))
        yield "Segmentation", "ids have colours of their own"

        self.casting: Casting
        if settings.target:
            self.casting = Character(rpc, eye, settings.target, self._height)
            self.casting.begin(None, seed=0)
            yield "Target", f"{settings.target} has a pose, shows in the mask, and has room"
            return
        self.casting = staged = stage.Stage(rpc, eye, vehicle.origin)
        staged.find_ground()
        yield "Ground", "free and flat round x = {:.0f}, y = {:.0f}".format(*staged.site)
        staged.try_assets()
        yield "Assets", ", ".join(staged.assets.values())

    def reset(self, scene: Scene | None, seed: int) -> None:
        self._vehicle.park()
        start = self.casting.begin(scene, seed)
        self._vehicle.start_at(start.origin + start.position, start.yaw)
        self._origin, self._seconds, self._collided, self._doubts = start.origin, 0.0, False, 0
        self._has_target = scene is None or scene.target is not None

    def step(self, velocity: np.ndarray, yaw_rate: float, seconds: float) -> None:
        self._vehicle.command(velocity, yaw_rate)
        self._vehicle.advance(seconds)
        self._seconds += seconds
        self.casting.advance(self._seconds)
        contact = self._vehicle.contact()
        self._collided = contact is not None
        if contact is not None:
            self.casting.check_contact(contact)

    def sense(self, colour: bool) -> tuple[Frames, Truth]:
        """Of a batch of one."""
        picture, people = self._eye.look_ahead(colour), self.casting.people()
        target = self._eye.mask(picture, TARGET)
        if self._has_target:
            self._cross_check(picture, target, self._origin + np.append(people[0], -1.1))
        rows, columns = np.flatnonzero(target.any(axis=1)), np.flatnonzero(target.any(axis=0))
        box = (columns[0], rows[0], columns[-1] + 1, rows[-1] + 1) if len(rows) else (0, 0, 0, 0)

        position, *rest = self._vehicle.motion()
        frames = Frames(
            picture.camera,
            (picture.position - self._origin)[None],
            picture.rotation[None],
            DroneState(*(np.array([value]) for value in (position - self._origin, *rest))),
            picture.depth[None],
            (target | self._eye.mask(picture, BYSTANDER))[None],
            None if picture.colour is None else picture.colour[None],
        )
        pixels = np.array([np.count_nonzero(target)])
        return frames, Truth(np.array([self._collided]), people[None], pixels, np.array([box]))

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
            raise AirSimError(doubt)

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
