"""From the arguments of one call to a `Moment`. Each part is converted whatever befell the rest."""

import contextlib
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tracking.deploy.events import Report, Spoils, fault
from tracking.deploy.moment import Moment
from tracking.deploy.sensing.camera import Shot, UserCamera
from tracking.deploy.sensing.clock import Clock
from tracking.deploy.sensing.inputs import BadInput, numbers, seconds_of
from tracking.deploy.sensing.model import Reckoning, Velocity
from tracking.deploy.sensing.pose import PoseHistory

PARTS = "time", "position", "attitude", "pose", "frame"  # Each needs those before it.
MAX_LEAD = 0.25  # s by which a pose may be dated after the call that takes it in
JITTER = 0.05  # s by which a frame may be, because the camera has a clock of its own


class Call(NamedTuple):
    """The arguments of `Follower.step`, unchecked."""

    shot: Shot
    time: Any
    taken: Any
    age: Any
    position: Any
    velocity: Any
    yaw: Any
    yaw_rate: Any


class Reading(NamedTuple):
    """The arguments of `Follower.add_pose`, unchecked."""

    time: Any
    position: Any
    velocity: Any
    attitude: Any

    @classmethod
    def of(cls, *given: Any) -> "Reading":
        """Copies arrays and lists, which the caller may fill again before the next step."""
        return cls(*(it.copy() if isinstance(it, np.ndarray | list) else it for it in given))

    @property
    def has_position(self) -> bool:
        return self.position is not None or self.velocity is not None


class Intake:
    """It takes the `readings` from their queue at each call."""

    def __init__(
        self, clock: Clock, camera: UserCamera, reckoning: Reckoning, readings: deque[Reading]
    ) -> None:
        self.clock, self.reckoning = clock, reckoning
        self._camera, self._readings = camera, readings
        self._poses = PoseHistory(reckoning)
        self._newest: dict[str, Reading] = {}  # of the position, and of the attitude
        self._faults: dict[str, Report | None] = dict.fromkeys(PARTS)

    def inherit(self, earlier: "Intake") -> None:
        """After a reset, the newest readings serve until others come. Older ones may be void."""
        earlier._drain()
        self._newest = earlier._newest
        self._poses.inherit(earlier._poses)

    def take(self, call: Call, command: Velocity) -> tuple[Moment, list[Report]]:
        """`command` has been flown since the last call. The reports are of what is malformed."""
        clock, poses, readings = self.clock, self._poses, self._drain()
        with self._converting("time", Spoils.NOTHING):
            clock.tick(self._time_of(call))
        self.reckoning.advance(command, clock.seconds, clock.now)
        moment = Moment(clock, poses, command)

        poses.position.steps.clear()
        poses.yaw.steps.clear()
        for reading in readings:
            self._add(reading)
        if call.position is not None or call.velocity is not None:
            with self._converting("position", Spoils.BOTH):
                poses.add_position(clock.now, call.position, call.velocity, clock.now)
        if call.yaw is not None or call.yaw_rate is not None:
            with self._converting("attitude", Spoils.BOTH):
                poses.add_yaw(clock.now, call.yaw, call.yaw_rate)
        with self._converting("pose", Spoils.BOTH):
            moment.drone = poses.at(clock.now)
        with self._converting("frame", Spoils.FRAME):
            moment.frame = self._camera.frame(call.shot, self._taken(call), poses, clock.now)
        return moment, [it for it in self._faults.values() if it]

    @contextlib.contextmanager
    def _converting(self, part: str, spoils: Spoils) -> Iterator[None]:
        """A part's fault stands until that part comes again, and is good."""
        try:
            yield
            self._faults[part] = None
        except BadInput as bad:
            self._faults[part] = fault(bad.cause, bad.figures, spoils)

    def _drain(self) -> list[Reading]:
        readings = [self._readings.popleft() for _ in range(len(self._readings))]
        for reading in readings:
            if reading.has_position:
                self._newest["position"] = reading._replace(attitude=None)
            if reading.attitude is not None:
                self._newest["attitude"] = Reading(reading.time, None, None, reading.attitude)
        # These count only where nothing has come since a reset.
        signals = {"position": self._poses.position, "attitude": self._poses.yaw}
        return readings + [it for name, it in self._newest.items() if signals[name].last is None]

    def _time_of(self, call: Call) -> Any:
        """Without `time`, the present is the newest time that it has been given."""
        if call.time is not None or call.taken is None:
            return call.time
        times = []
        for time in call.taken, *(it.time for it in self._newest.values()):
            with contextlib.suppress(BadInput):  # That is reported where the time is used.
                times.append(seconds_of("time", time))
        return max(times, default=None)

    def _add(self, reading: Reading) -> None:
        if reading.has_position:
            with self._converting("position", Spoils.BOTH):
                time, now = self._date(reading), self.clock.now
                self._poses.add_position(time, reading.position, reading.velocity, now)
        if reading.attitude is not None:
            with self._converting("attitude", Spoils.BOTH):
                self._poses.add_attitude(self._date(reading), reading.attitude)

    def _date(self, reading: Reading) -> float:
        time = self.clock.own("add_pose's time", reading.time)
        if time > self.clock.now + MAX_LEAD:
            raise BadInput("add_pose's time is in the future. Give all times on one clock.")
        return time

    def _taken(self, call: Call) -> float:
        now = self.clock.now
        if call.taken is None:
            taken = now - float(numbers("age", call.age))
        else:
            taken = self.clock.own("taken", call.taken)
        return now if now < taken <= now + JITTER else taken
