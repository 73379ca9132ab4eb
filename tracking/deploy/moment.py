"""One call of `Follower.step`, as its monitors see it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from tracking.deploy.events import Report
from tracking.deploy.sensing.camera import Frame
from tracking.deploy.sensing.clock import Clock
from tracking.deploy.sensing.model import Velocity
from tracking.deploy.sensing.mount import Pose
from tracking.deploy.sensing.pose import PoseHistory


class Sighting(NamedTuple):
    """What perception and the policy made of the last frame that they were given."""

    found: bool  # whether the target has been seen at all
    unseen: float  # s since then
    in_doubt: bool
    box: np.ndarray  # (4,) pixels; all 0 while hidden
    has_depth: bool  # whether the target was placed by depth, and not by their box alone
    distance: float  # m over the ground
    had_colour: bool
    has_ground: bool  # whether the map has found any
    ground: float  # m: its z beneath the drone, in the autopilot's axes
    lowest_ground: float  # the same for the lowest in view
    command: Velocity | None  # the policy's, after the safety filter; None if it gave NaN


@dataclass
class Moment:
    """What could not be converted is None. A fault has then been reported for it."""

    clock: Clock
    poses: PoseHistory
    command: Velocity  # that the drone has been flying since the call before
    ground: float = 0.0  # m: its z in the autopilot's axes
    drone: Pose | None = None  # now
    frame: Frame | None = None
    sighting: Sighting | None = None  # None until perception has had a frame
    is_observed: bool = False  # whether `sighting` is of `frame`


class Monitor(Protocol):
    def watch(self, moment: Moment) -> Iterable[Report]: ...


class Lasting:
    """Tells for how long something has been so, without a break."""

    def __init__(self) -> None:
        self._since: float | None = None

    def seconds(self, is_so: bool, now: float) -> float:
        if not is_so:
            self._since = None
        elif self._since is None:
            self._since = now
        return 0.0 if self._since is None else now - self._since
