"""The Gazebo `World`: a server for each member. They all work at once."""

import dataclasses
import math
import os
import sys
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from unreal_blocks.batches import joined
from unreal_blocks.builtin.paints import Wardrobe
from unreal_blocks.camera import Camera
from unreal_blocks.gazebo.flight import Flight
from unreal_blocks.gazebo.sdf.stage import Stage
from unreal_blocks.gazebo.server import Server
from unreal_blocks.gazebo.settings import GazeboError, GazeboSettings
from unreal_blocks.inputs import InputError
from unreal_blocks.scene import Drone, Scene
from unreal_blocks.vehicle import AIRSIM, Vehicle
from unreal_blocks.world import Command, Frames, Truth

TIMED_STEPS = 4


def shared_out(cores: list[int], worlds: int) -> list[list[int]]:
    """Each world's own cores. If there are too few, the system moves all worlds among all."""
    return [cores[i::worlds] if worlds <= len(cores) else cores for i in range(worlds)]


class GazeboWorld:
    """See `World`. Opening it flies a few steps, so that a faulty Gazebo shows at once."""

    backend = "gazebo"

    def __init__(
        self,
        batch_size: int,
        settings: GazeboSettings,
        camera: Camera,
        step_seconds: float,
        colour_scale: int = 1,
        vehicle: Vehicle = AIRSIM,
        wardrobe: Wardrobe = "bright",
    ) -> None:
        if sys.platform != "linux":
            raise InputError("gazebo: it runs without a screen only on Linux. On Windows, use WSL.")
        if not math.isclose(step_seconds * 1e3, step := round(step_seconds * 1e3)):
            raise InputError(
                "control.step_seconds: in Gazebo, give a whole number of milliseconds."
            )
        self.batch_size = batch_size
        self.capabilities = settings.capabilities._replace(copies=batch_size)
        self._stage = Stage(camera, colour_scale, vehicle, wardrobe, step)
        self._flights: dict[int, Flight] = {}
        self._notes: set[str] = set()
        if vehicle.jerk < math.inf:
            self._notes.add(
                "The vehicle's jerk was not limited: Gazebo's controller cannot do that."
            )
        self._is_in_step = True  # whether every message has had its answer
        python = settings.interpreter()
        shares = shared_out(sorted(os.sched_getaffinity(0)), batch_size)
        self._servers = [Server(python, settings.timeout, cores) for cores in shares]
        try:
            self.step_time = self._time_a_step()
        except BaseException:
            self.close()
            raise

    def _time_a_step(self) -> float:
        size = self.batch_size
        self.reset(range(size), [Scene(Drone((0, 0)))] * size, [0] * size)
        began = time.perf_counter()
        for _ in range(TIMED_STEPS):
            self.step(Command(np.zeros((size, 3)), np.zeros(size)))
        return (time.perf_counter() - began) / TIMED_STEPS

    def __reduce__(self) -> tuple[Any, ...]:
        raise InputError(
            "An environment in Gazebo cannot be pickled or copied: its state is in the simulator. "
            "Make a new one where you need it."
        )

    @property
    def notes(self) -> list[str]:
        return sorted(self._notes)

    def _ask(self, messages: Mapping[int, Any]) -> dict[int, Any]:
        if not self._is_in_step:
            raise GazeboError("Gazebo was interrupted or closed. Make a new environment.")
        self._is_in_step = False
        for member, message in messages.items():
            self._servers[member].send(message)
        answers = {member: self._servers[member].receive() for member in messages}
        self._is_in_step = True
        return answers

    def _fly(self, messages: Mapping[int, Any]) -> None:
        for member, answer in self._ask(messages).items():
            self._flights[member].answer = answer

    def reset(
        self, members: Sequence[int], scenes: Sequence[Scene | None], seeds: Sequence[int]
    ) -> None:
        self._ask({member: None for member in members if member in self._flights})
        for member, scene, seed in zip(members, scenes, seeds, strict=True):
            assert scene is not None, "Gazebo has no level of its own"
            self._flights[member] = Flight(self._stage, scene, seed)
        self._fly({member: self._flights[member].start() for member in members})

    def step(self, command: Command) -> None:
        orders = zip(command.velocity, command.yaw_rate, strict=True)
        self._fly({i: self._flights[i].step(*order) for i, order in enumerate(orders)})

    def refit(self, members: Sequence[int], vehicles: np.ndarray) -> None:
        self._notes.add("The vehicle was not varied: Gazebo tunes its controller only once.")

    def scale_lags(self, members: Sequence[int], factors: Sequence[float]) -> None:
        self._notes.add("The drone's lags were not varied: Gazebo tunes its controller only once.")

    def sense(
        self, colour: bool = False, clothes: np.ndarray | None = None
    ) -> tuple[Frames, Truth]:
        frames, truth = joined([self._flights[i].sense() for i in range(self.batch_size)])
        if colour or (clothes is not None and np.any(clothes)):
            return frames, truth
        return dataclasses.replace(frames, colour=None), truth

    def close(self) -> None:
        self._is_in_step = False
        for server in self._servers:
            server.close()
