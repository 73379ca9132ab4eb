"""Stopping: a drone that is told no velocity coasts for metres, so it is told the opposite one."""

import math

import numpy as np

from unreal_blocks.vehicle import Vehicle, accelerate

GAIN = 2.0  # m/s of opposite command per m/s of speed
BRISK = 0.3  # s between commands, beyond which that gain must fall, or the drone would swing
FORESIGHT = 0.15  # s by which that speed is anticipated, so that it does not overshoot
STILL, RESTLESS = 0.1, 0.5  # m/s at which it stops braking, and starts again
TICK = 0.025  # s


class Brake:
    """It runs the commands through the vehicle's model, in case no velocity can be trusted."""

    def __init__(self, vehicle: Vehicle, max_speed: float) -> None:
        self._vehicle, self._max_speed = vehicle, max_speed
        self.commanded = self.velocity = self._thrust = 0j  # north + i * east
        self._gain = GAIN

    def advance(self, seconds: float) -> None:
        ticks, self._gain = math.ceil(seconds / TICK), GAIN * min(BRISK / seconds, 1.0)
        for _ in range(ticks):
            state = self.commanded, self.velocity, self._thrust, 0.0, seconds / ticks
            self.velocity, self._thrust = accelerate(self._vehicle, *state)

    def command(self, measured: np.ndarray | None) -> complex:
        """m/s. `measured` (3,) is the drone's velocity, if that can be trusted."""
        velocity = self.velocity if measured is None else complex(*measured[:2])
        if abs(velocity) < (STILL if self.commanded else RESTLESS):
            return 0j
        command = -self._gain * (velocity + FORESIGHT * self._thrust)
        return command / max(abs(command) / self._max_speed, 1.0)
