"""Finding sources that freeze, jump or disagree, from one call to the next."""

import math
import zlib

import numpy as np

from tracking.deploy.inputs import Fault
from unreal_blocks.world import DroneState

JUMP, SURGE = 1.0, 1.5  # m in one step that the velocity does not explain; and more per s^2
SLIP, SLIP_MEMORY = 1.5, 2.0  # m or rad of that, summed over about so many seconds
PACES = 0.5, 2.5  # how the true time between calls may differ from the usual, if it is not given
MOVED, TURNED = 0.05, 0.02  # m and rad after which no camera gives the same image
OWED = 0.6  # m or rad that the drone must have been told, before an unchanged pose is frozen


def _turn(before: DroneState, after: DroneState) -> float:
    return math.remainder(after.yaw[0] - before.yaw[0], math.tau)


class Odometry:
    """Compares how the position and the yaw change with what their rates say."""

    def __init__(self) -> None:
        self._last: tuple[DroneState, float] | None = None
        self._slip = np.zeros(4)  # m along each axis, and rad

    def check(self, drone: DroneState, now: float, timed: bool) -> None:
        (last, then), self._last = self._last or (drone, now), (drone, now)
        seconds = now - then
        changed = np.array([*(drone.position - last.position)[0], _turn(last, drone)])
        rates = [*(drone.velocity + last.velocity)[0], drone.yaw_rate[0] + last.yaw_rate[0]]
        expected = np.multiply(rates, seconds / 2)
        if not timed and (squared := expected @ expected):
            expected *= min(max(changed @ expected / squared, PACES[0]), PACES[1])
        error = changed - expected
        if (jump := math.hypot(*error[:3])) > JUMP + SURGE * seconds**2:
            raise Fault(
                "position has jumped, so its map is void. Call reset.", f"It was {jump:.1f} m."
            )
        self._slip = self._slip * math.exp(-seconds / SLIP_MEMORY) + error * (seconds < 0.75)
        if math.hypot(*self._slip[:3]) > SLIP:
            raise Fault(
                "position does not change as velocity says. Give both in north, east and down, in "
                "metres, and the time in seconds. Then call reset."
            )
        if abs(self._slip[3]) > SLIP:
            raise Fault(
                "yaw does not change as yaw_rate says. Give both in radians. Then call reset."
            )


class Pulse:
    """Finds a position or a yaw that stays the same to the last bit while the drone is flown."""

    def __init__(self) -> None:
        self._last: DroneState | None = None
        self._metres = self._radians = 0.0  # since each last changed

    def has_stopped(self, drone: DroneState, metres: float, radians: float) -> bool:
        """`metres` and `radians` are what the commands since the last call should have done."""
        last, self._last = self._last or drone, drone
        self._metres = (self._metres + metres) * np.array_equal(drone.position, last.position)
        self._radians = (self._radians + radians) * (drone.yaw[0] == last.yaw[0])
        return max(self._metres, abs(self._radians)) > OWED


class Shutter:
    """Knows a depth image that has come before, and the pose that it was really taken from."""

    def __init__(self) -> None:
        self.is_new = True
        self._digest: int | None = None
        self._drone: DroneState  # when the image first came
        self._first: tuple[np.ndarray, np.ndarray, float]

    def take(
        self, sample: np.ndarray, eye: np.ndarray, axes: np.ndarray, drone: DroneState, taken: float
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """The image's true pose and time, given those that it came with."""
        digest = zlib.crc32(sample.data)
        self.is_new, self._digest = digest != self._digest, digest
        if self.is_new or (sample == sample[:, :1]).all():  # Bare ground is the same everywhere.
            self._drone = drone
        elif (
            math.dist(drone.position[0], self._drone.position[0]) > MOVED
            or abs(_turn(self._drone, drone)) > TURNED
        ):
            return self._first
        self._first = eye, axes, taken
        return self._first
