"""Monitors of the drone's pose: whether it still comes, and whether it agrees with itself."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from tracking.deploy.events import Event, Report, Spoils, fault
from tracking.deploy.moment import Moment
from tracking.deploy.sensing.history import History, Sample
from tracking.deploy.sensing.pose import MAX_POSE_AGE, size

OWED = 0.6  # m or rad that an unchanged pose should have moved, before it counts as frozen
FROZEN = "position or yaw stays the same while the drone is flown. Check the autopilot."
SILENT = (
    "position or yaw has stopped coming, or stays the same. Give both at 4 Hz or more, with times "
    "on the frames' clock."
)

# By so much one reading may differ from what the rates say, and by more for each s^2 of its wait.
JUMP, SURGE = 1.0, 1.5  # m
YAW_JUMP, YAW_SURGE = 0.5, 8.0  # rad
SLIP, SLIP_MEMORY = 1.5, 2.0  # m or rad of such differences, summed over about so many seconds
LONGEST_STEP = 0.75  # s between two readings, beyond which their rates say little
MISDATED = 0.5  # s by which a reading's time may be off, as when a clock is set
PACES = 0.5, 2.5  # how the true time between calls may differ from a counted one


class Freshness:
    """Finds a position or a yaw that has stopped coming, or stopped changing."""

    def __init__(self) -> None:
        self._frozen = [False, False]  # each of the two, until it changes again

    def watch(self, moment: Moment) -> Iterator[Report]:
        now = moment.clock.now
        for index, signal in enumerate((moment.poses.position, moment.poses.yaw)):
            if signal.last is None:
                continue
            seconds, owed = signal.unchanged(now)
            self._frozen[index] = seconds > MAX_POSE_AGE and (self._frozen[index] or owed > OWED)
            if now - signal.last.time > MAX_POSE_AGE:
                yield fault(SILENT, spoils=Spoils.BOTH)
            elif self._frozen[index]:  # A camera on a tripod does that, and its frames are good.
                yield fault(FROZEN, spoils=Spoils.POSE)


class Odometry:
    """Compares how the position and the yaw change with what their rates say."""

    def __init__(self) -> None:
        self._slip: Any = 0.0  # (3,) m
        self._yaw_slip = 0.0  # rad

    def watch(self, moment: Moment) -> Iterator[Report]:
        clock, position, yaw = moment.clock, moment.poses.position, moment.poses.yaw
        for before, after in position.steps:
            seconds = after.time - before.time
            error = _unexplained(position.history, before, after, clock.is_exact)
            # Without a sound clock, only a leap that no speed explains is sure to be one.
            doubt = 0.0 if clock.is_sound else LONGEST_STEP * size(before.rate + after.rate)
            if size(_off_course(error, after.rate)) > JUMP + SURGE * seconds**2 + doubt:
                cause = "position has jumped, so its map is void. Call reset."
                yield _void(cause, f"It was {size(error):.1f} m.")
            self._slip = _summed(self._slip, error * clock.is_sound, seconds)
            if size(_off_course(self._slip, after.rate)) > SLIP:
                yield _void(
                    "position does not change as velocity says. Give both in north, east and "
                    "down, in metres, and the time in seconds. Then call reset."
                )
        for before, after in yaw.steps:
            seconds = after.time - before.time
            turn = yaw.history.change(before, after) - before.rate * seconds
            if abs(turn) > YAW_JUMP + YAW_SURGE * seconds**2 and clock.is_sound:
                yield _void("yaw has jumped, so its map is void. Give it in radians. Call reset.")
            error = _unexplained(yaw.history, before, after, clock.is_exact)
            self._yaw_slip = _summed(self._yaw_slip, error * clock.is_sound, seconds)
        if abs(self._yaw_slip) > SLIP:
            yield _void(
                "yaw does not change as yaw_rate says. Give both in radians. Then call reset."
            )


def _void(cause: str, figures: str = "") -> Report:
    return Report(Event.VOID, cause, figures, Spoils.BOTH)


def _unexplained(history: History, before: Sample, after: Sample, is_timed: bool) -> Any:
    """The change from one reading to the next, less what their rates account for."""
    change = history.change(before, after)
    expected = (before.rate + after.rate) / 2 * (after.time - before.time)
    if not is_timed and size(expected) > 1e-9:
        along = np.dot(change, expected)
        expected = expected * min(max(along / size(expected) ** 2, PACES[0]), PACES[1])
    return change - expected


def _off_course(error: np.ndarray, velocity: np.ndarray) -> np.ndarray:
    """What is left of an `error` (3,) m, once a wrong time has explained all that it can."""
    seconds = error @ velocity / max(velocity @ velocity, 1e-9)
    return error - velocity * min(max(seconds, -MISDATED), MISDATED)


def _summed(slip: Any, error: Any, seconds: float) -> Any:
    return slip * math.exp(-seconds / SLIP_MEMORY) + error * (seconds < LONGEST_STEP)
