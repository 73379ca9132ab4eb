"""Stopping: a drone that is told no velocity coasts for metres, so it is told the opposite one."""

import math
from collections import deque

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
LATENCY = 0.25  # s that a command may take to arrive
OBEYING = 0.4  # m/s^2: a drone that brakes less than this is being flown by someone else
SLOWER, SLOWEST = 0.7, 2.0  # the share of its top speed that a weak drone keeps, and the least m/s
JERK = 5.0  # m/s^3 that it is then taken to have, as ArduCopter's defaults do
RECOVERED = 1.6  # times the braking that it was slowed for, at which the finding was wrong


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
        gain = self._gain / (1 + JERK / self.vehicle.jerk)
        command = -gain * (velocity + (FORESIGHT + easing) * self.thrust)
        return command / max(abs(command) / self._limits["max_speed"], 1.0)


class BrakeTest(Model):
    """Compares the drone's braking with its vehicle's. While it falls short, `limits` are lower."""

    finding = ""  # what to tell the user meanwhile
    _lowered_at = 0.0  # m/s^2
    _expected = _real = _peak = 0.0  # m/s of braking lately; and the drone's best, in m/s^2

    def __init__(self, limits: Limits) -> None:
        super().__init__(limits.copy())
        self._lowered = limits
        self._sent: deque[tuple[float, complex]] = deque()  # s until it must have arrived, and it

    def watch(self, command: complex, measured: complex, seconds: float) -> None:
        """The drone has flown `command` for `seconds`, and now has the velocity `measured`."""
        before = self.velocity
        heading = before.conjugate() / max(abs(before), 1e-6)
        self._sent = deque((left - seconds, it) for left, it in self._sent if left > 1e-6)
        self._sent.append((LATENCY, command))
        # A late command is no weak brake, so the model gets the mildest that may be in force.
        self.fly(max((it for _, it in self._sent), key=lambda it: (it * heading).real), seconds)
        expected, real = (((before - it) * heading).real for it in (self.velocity, measured))
        self.velocity = measured
        if abs(before) < RESTLESS or expected < HARD * seconds or real < OBEYING * seconds:
            return
        kept = math.exp(-expected / MEMORY)
        self._expected, self._real = kept * self._expected + expected, kept * self._real + real
        self._peak = max(self._peak, real / seconds)
        if self._expected > EVIDENCE and self._real < WEAK * self._expected:
            self._lower()
        elif self.finding and self._peak > RECOVERED * self._lowered_at:
            self._lowered["max_speed"], self.finding = self._limits["max_speed"], ""
            self._lowered["vehicle"] = self.vehicle

    def _lower(self) -> None:
        usual, vehicle, self._lowered_at = self._limits["max_speed"], self.vehicle, self._peak
        self._lowered["max_speed"] = slower = min(usual, max(SLOWER * usual, SLOWEST))
        braking, jerk = min(self._peak, vehicle.acceleration), min(JERK, vehicle.jerk)
        self._lowered["vehicle"] = vehicle._replace(acceleration=braking, jerk=jerk)
        self.finding = (
            f"slowed to {slower:.1f} m/s, as the drone brakes at only {braking:.1f} m/s^2, "
            "more slowly than its vehicle says. Correct `vehicle`."
        )
