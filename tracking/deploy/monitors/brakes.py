"""Comparing the drone's braking with its vehicle's."""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np

from tracking.deploy.events import Event, Report
from tracking.deploy.moment import Moment
from tracking.deploy.monitors.pose import LONGEST_STEP
from tracking.deploy.sensing.history import INSTANT
from tracking.deploy.sensing.model import STOP, Model, Velocity
from unreal_blocks.vehicle import ARDUCOPTER

MOVING = 0.5  # m/s, from which braking is measured
HARD = 1.2  # m/s^2 of expected braking, from which the drone's own is compared with it
EVIDENCE, MEMORY = 1.5, 4.0  # m/s of expected braking that it needs, and over which it averages
WEAK = 0.6  # the share of that braking, below which the drone is not the vehicle described
LATENCY = 0.25  # s that a command may take to arrive
OBEYING = 0.4  # m/s^2: a drone that brakes less than this is being flown by someone else
SLOWER, SLOWEST = 0.7, 2.0  # the share of its top speed that a weak drone keeps, and the least m/s
RECOVERED = 1.6  # times the braking that it was slowed for, at which the finding was wrong


class Brakes:
    """While the drone brakes more slowly than its vehicle says, it keeps `limits` lower."""

    def __init__(self, limits: np.void) -> None:
        self._limits, self._described = limits, limits.copy()
        self._model = Model(self._described)
        self._sent: deque[tuple[float, Velocity]] = deque()  # until when each was the command
        self._expected = self._real = 0.0  # m/s of braking lately
        self._peak = 0.0  # m/s^2: the drone's best
        self._lowered_at = 0.0  # m/s^2: its best when the limits were lowered; 0 if they are not

    def watch(self, moment: Moment) -> Iterator[Report]:
        now = moment.clock.now
        self._sent.append((now, moment.command))
        while self._sent[0][0] < now - LATENCY - 2 * LONGEST_STEP:
            self._sent.popleft()
        for before, after in moment.poses.position.steps:
            seconds = after.time - before.time
            if moment.sighting is None or seconds > LONGEST_STEP or not moment.clock.is_sound:
                self._model.thrust[:] = 0  # It is not known what the drone was told.
            else:
                self._compare(before.rate[:2], after.rate[:2], before.time, seconds)
        if self._lowered_at:
            yield Report(
                Event.NOTICE,
                "the drone brakes more slowly than its vehicle says. Correct `vehicle`.",
                f"It brakes at {self._lowered_at:.1f} m/s^2, and is slowed to "
                f"{self._limits['max_speed']:.1f} m/s.",
            )

    def _compare(self, before: np.ndarray, after: np.ndarray, start: float, seconds: float) -> None:
        """The velocity (2,) went from `before` to `after` in the `seconds` from `start`."""
        speed = math.hypot(*before)
        north, east = (before / max(speed, 1e-6)).tolist()
        # A late command is no weak brake, so the model gets the mildest that may be in force.
        in_force = [it for until, it in self._sent if until > start - LATENCY + INSTANT] or [STOP]
        self._model.velocity[:2] = before
        self._model.fly(max(in_force, key=lambda it: it.north * north + it.east * east), seconds)
        expected = speed - self._model.velocity[0] * north - self._model.velocity[1] * east
        real = speed - after[0] * north - after[1] * east
        if speed < MOVING or expected < HARD * seconds or real < OBEYING * seconds:
            return
        kept = math.exp(-expected / MEMORY)
        self._expected, self._real = kept * self._expected + expected, kept * self._real + real
        self._peak = max(self._peak, real / seconds)
        if self._expected > EVIDENCE and self._real < WEAK * self._expected:
            self._lower()
        elif self._lowered_at and self._peak > RECOVERED * self._lowered_at:
            self._limits["max_speed"] = self._described["max_speed"]
            self._limits["vehicle"], self._lowered_at = self._model.vehicle, 0.0

    def _lower(self) -> None:
        usual, vehicle = self._described["max_speed"], self._model.vehicle
        self._limits["max_speed"] = min(usual, max(SLOWER * usual, SLOWEST))
        braking, jerk = min(self._peak, vehicle.acceleration), min(ARDUCOPTER.jerk, vehicle.jerk)
        self._limits["vehicle"] = vehicle._replace(acceleration=braking, jerk=jerk)
        self._lowered_at = self._peak
