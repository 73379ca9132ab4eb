"""Stopping: a drone that is told no velocity coasts for metres, so it is told the opposite one."""

import math

import numpy as np

from tracking.perception.limits import Limits
from unreal_blocks.vehicle import Vehicle, accelerate

GAIN = 2.0  # m/s of opposite command per m/s of speed
BRISK = 0.3  # s between commands, beyond which that gain must fall, or the drone would swing
FORESIGHT = 0.15  # s by which that speed is anticipated, so that it does not overshoot
STILL, RESTLESS = 0.1, 0.5  # m/s at which it stops braking, and starts again
TICK = 0.025  # s

HARD = 1.2  # m/s^2 of expected braking, from which the drone's own is compared with it
EVIDENCE, MEMORY = 1.5, 4.0  # m/s of expected braking that it needs, and over which it averages
WEAK = 0.6  # the share of that braking, below which the drone is not the vehicle described
SLOWEST = 2.0  # m/s to which a weak drone is slowed, at most


class Model:
    """The vehicle, flown in thought. Vectors are north + i * east."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self.velocity = self.thrust = 0j

    @property
    def vehicle(self) -> Vehicle:
        return Vehicle(*self._limits["vehicle"].tolist())

    def fly(self, command: complex, seconds: float) -> None:
        ticks, vehicle = math.ceil(seconds / TICK), self.vehicle
        told, *state = ((it.real, it.imag) for it in (command, self.velocity, self.thrust))
        for _ in range(ticks):
            state[:] = accelerate(vehicle, told, state[0], state[1], 0.0, seconds / ticks)
        self.velocity, self.thrust = (complex(*it) for it in state)


class Brake(Model):
    """It runs the commands through the vehicle's model, in case no velocity can be trusted."""

    commanded, _gain = 0j, GAIN

    def advance(self, seconds: float) -> None:
        self._gain = GAIN * min(BRISK / seconds, 1.0)
        self.fly(self.commanded, seconds)

    def command(self, measured: np.ndarray | None) -> complex:
        """m/s. `measured` (3,) is the drone's velocity, if that can be trusted."""
        velocity = self.velocity if measured is None else complex(*measured[:2])
        if abs(velocity) < (STILL if self.commanded else RESTLESS):
            return 0j
        easing = abs(self.thrust) / (2 * self.vehicle.jerk)  # s more, if it lets go slowly
        gain = self._gain / (1 + 5 / self.vehicle.jerk)
        command = -gain * (velocity + (FORESIGHT + easing) * self.thrust)
        return command / max(abs(command) / self._limits["max_speed"], 1.0)


class BrakeTest(Model):
    """Compares the drone's braking with its vehicle's, and lowers the limits if it falls short."""

    finding = ""  # what to tell the user, once it has
    _expected = _real = _seconds = 0.0  # m/s of braking lately, and the time that it took

    def watch(self, command: complex, measured: complex, seconds: float) -> None:
        """The drone has flown `command` for `seconds`, and now has the velocity `measured`."""
        before = self.velocity
        self.fly(command, seconds)
        heading = before.conjugate() / max(abs(before), 1e-6)
        expected, real = (((before - it) * heading).real for it in (self.velocity, measured))
        self.velocity = measured
        if abs(before) < RESTLESS or expected < HARD * seconds:
            return
        kept = math.exp(-expected / MEMORY)
        self._expected, self._real = kept * self._expected + expected, kept * self._real + real
        self._seconds = kept * self._seconds + seconds
        if self._expected > EVIDENCE and self._real < WEAK * self._expected:
            self._derate(max(self._real / self._seconds, 0.5))
            self._expected = self._real = self._seconds = 0.0

    def _derate(self, braking: float) -> None:
        limits, vehicle = self._limits, self.vehicle
        slower = min(limits["max_speed"], max(0.7 * limits["max_speed"], SLOWEST))
        limits["max_speed"] = slower
        limits["vehicle"] = vehicle._replace(
            acceleration=min(1.5 * braking, vehicle.acceleration), jerk=min(5.0, vehicle.jerk)
        )
        self.finding = (
            f"slowed to {slower:.1f} m/s, as the drone brakes at only {braking:.1f} m/s^2, "
            "more slowly than its vehicle says. Correct `vehicle`."
        )
