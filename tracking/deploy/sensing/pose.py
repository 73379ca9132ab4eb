"""The drone's pose at any time, from readings that come when the autopilot likes."""

import math
from typing import Any

import numpy as np

from tracking.deploy.sensing.history import INSTANT, History, Sample
from tracking.deploy.sensing.inputs import MAX_PLACE, BadInput, attitude_of, numbers
from tracking.deploy.sensing.model import Reckoning
from tracking.deploy.sensing.mount import Pose

STILL = 0.02  # m/s or rad/s, below which a value may well stay the same
BASELINE = 0.1  # s over which a rate is worked out, if none is given
MAX_POSE_AGE = 0.6  # s: a pose at 4 Hz that is late, or of which one message was lost
MAX_SPEED = 200.0  # m/s along any axis


def size(value: Any) -> float:
    """The length of a vector, or of a number."""
    return math.hypot(*value) if isinstance(value, np.ndarray) else abs(value)


class Signal:
    """The position or the yaw. `expected` is how the commands should have changed it."""

    def __init__(self, expected: History, angular: bool = False) -> None:
        self.history, self._expected = History(angular), expected
        self.steps: list[tuple[Sample, Sample]] = []  # that have come since the last call
        # The newest reading that differed from the one before, and `expected` at its time.
        self._changed: Sample
        self._expected_at_change: Sample
        self._expected_at_last: Sample

    @property
    def last(self) -> Sample | None:
        return self.history.samples[-1] if self.history.samples else None

    def add(self, time: float, value: Any, rate: Any) -> None:
        """A value that comes again dates from its first appearance."""
        last = self.last
        if last and time < last.time + INSTANT:
            return
        sample, expected = Sample(time, value, rate), self._expected.at(time)
        if last is None or size(value - self._changed.value):
            self._changed, self._expected_at_change = sample, expected
        elif size(rate) > STILL:
            if not size(rate - last.rate):
                return
            # Only the rate is new, so the value has to follow from it.
            sample = sample._replace(value=last.value + (last.rate + rate) / 2 * (time - last.time))
        if last:
            self.steps.append((last, sample))
        self.history.add(sample)
        self._expected_at_last = expected

    def rate_for(self, time: float, value: Any) -> Any:
        """The rate that goes with a new value: the expected one, plus the recent difference."""
        expected = self._expected.at(time)
        if not self.history.samples:
            return expected.rate
        before = self.history.at(min(time - BASELINE, self.history.samples[-1].time))
        change = self.history.change(before, Sample(time, value, None))
        unexpected = change - self._expected.change(self._expected.at(before.time), expected)
        return expected.rate + unexpected / (time - before.time)

    def at(self, time: float) -> Sample:
        """Past the last reading, its rate changes as the commands since then should change it."""
        last, plain = self.history.samples[-1], self.history.at(time)
        if time < last.time + INSTANT:
            return plain
        then, now = self._expected_at_last, self._expected.at(time)
        bend = now.value - then.value - then.rate * (time - last.time)
        return Sample(time, plain.value + bend, last.rate + now.rate - then.rate)

    def unchanged(self, now: float) -> tuple[float, float]:
        """The seconds since the value last changed, and how far it should have moved in them."""
        commanded = self._expected.at(now).value - self._expected_at_change.value
        measured = self.history.samples[-1].value - self._changed.value
        return now - self._changed.time, max(size(commanded), size(measured))


class PoseHistory:
    """Bad readings raise `BadInput`, and are left out."""

    def __init__(self, reckoning: Reckoning) -> None:
        self._reckoning = reckoning
        self.position = Signal(reckoning.positions)
        self.yaw = Signal(reckoning.yaws, angular=True)
        self._tilts = History()
        self._before_reset: Sample | None = None  # the last position of an earlier flight

    def inherit(self, earlier: "PoseHistory") -> None:
        """A reading that was repeated before a reset is no newer for it."""
        self._before_reset = earlier.position.last or earlier._before_reset

    def add_position(self, time: float, position: Any, velocity: Any, now: float) -> None:
        position = numbers("position", position, 3, most=MAX_PLACE)
        velocity = numbers("velocity", velocity, 3, most=MAX_SPEED)
        if self.position.last is None:
            old = self._before_reset
            if old and size(velocity) > STILL and not size(position - old.value):
                time = old.time
            if now - time <= MAX_POSE_AGE:
                self._reckoning.start_at(velocity, now)
        self.position.add(time, position, velocity)

    def add_yaw(self, time: float, yaw: Any, yaw_rate: Any) -> None:
        yaw, yaw_rate = numbers("yaw", yaw), numbers("yaw_rate", yaw_rate, most=1000)
        self.yaw.add(time, float(yaw), float(yaw_rate))

    def add_attitude(self, time: float, attitude: Any) -> None:
        roll, pitch, yaw = attitude_of(attitude)
        self.yaw.add(time, yaw, self.yaw.rate_for(time, yaw))
        tilt, tilts = np.array([roll, pitch]), self._tilts
        if not tilts.samples:
            tilts.add(Sample(time, tilt, np.zeros(2)))
        elif time > tilts.samples[-1].time + INSTANT:
            before = tilts.at(min(time - BASELINE, tilts.samples[-1].time))
            tilts.add(Sample(time, tilt, (tilt - before.value) / (time - before.time)))

    def at(self, time: float) -> Pose:
        if self.position.last is None:
            raise BadInput("position and velocity have not come. Give them to step or add_pose.")
        if self.yaw.last is None:
            raise BadInput("the heading has not come. Give step `yaw`, or add_pose `attitude`.")
        _, position, velocity = self.position.at(time)
        _, yaw, yaw_rate = self.yaw.at(time)
        tilt = None
        if tilts := self._tilts.samples:  # A drone tilts briefly, so its rate soon says nothing.
            tilt = self._tilts.at(min(time, tilts[-1].time + BASELINE)).value
        return Pose(position, velocity, yaw, yaw_rate, tilt)
