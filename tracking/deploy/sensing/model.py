"""The vehicle, flown in thought by the commands that the real one is given."""

import math
from typing import NamedTuple

import numpy as np

from tracking.deploy.sensing.history import History, Sample
from unreal_blocks.kernels import kernel
from unreal_blocks.kernels.vectors import Vector
from unreal_blocks.vehicle import MAX_SUBSTEP, MOTION, Vehicle, respond, vehicle_of


class Velocity(NamedTuple):
    north: float  # m/s
    east: float
    down: float
    yaw_rate: float  # rad/s, positive toward east


STOP = Velocity(0.0, 0.0, 0.0, 0.0)
CREDIBLE = 1.5  # times the top speed
_MOTION = np.dtype(MOTION)


@kernel
def _fly(
    drones: np.ndarray, vehicle: np.ndarray, velocity: Vector, yaw_rate: float, seconds: float
) -> None:
    drone, substeps = drones[0], math.ceil(seconds / MAX_SUBSTEP)
    for _ in range(substeps):
        respond(drone, vehicle_of(vehicle), velocity, yaw_rate, seconds / substeps)
        for axis in range(3):
            drone.position[axis] += seconds / substeps * drone.velocity[axis]


class Model:
    """It flies as the vehicle in `limits` does. Its arrays may be written to."""

    def __init__(self, limits: np.void) -> None:
        self._limits, self._drones = limits, np.zeros(1, _MOTION)
        self.position = self._drones["position"][0]  # (3,) m, from wherever it began
        self.velocity = self._drones["velocity"][0]  # (3,) m/s, world
        self.thrust = self._drones["thrust"][0]  # (2,) m/s^2, world

    @property
    def vehicle(self) -> Vehicle:
        return Vehicle(*self._limits["vehicle"].tolist())

    def fly(self, command: Velocity, seconds: float) -> None:
        _fly(self._drones, self._limits["vehicle"], command[:3], command.yaw_rate, seconds)


class Reckoning(Model):
    """Dead reckoning: how the commands should have moved the drone. No later reading sways it."""

    def __init__(self, limits: np.void) -> None:
        super().__init__(limits)
        self.positions, self.yaws = History(), History(angular=True)

    def advance(self, command: Velocity, seconds: float, now: float) -> None:
        self.fly(command, seconds)
        self._record(now)

    def start_at(self, velocity: np.ndarray, now: float) -> None:
        """What the drone was told before the flight is not known, but its velocity is.

        Nothing has confirmed that reading yet, so one far beyond the limits is left out.
        """
        if math.hypot(*velocity) < CREDIBLE * self._limits["max_speed"]:
            self.velocity[:] = velocity
        self.positions.samples.clear()
        self.yaws.samples.clear()
        self._record(now)

    def _record(self, now: float) -> None:
        self.positions.add(Sample(now, self.position.copy(), self.velocity.copy()))
        self.yaws.add(Sample(now, *self._drones.item()[-2:]))
