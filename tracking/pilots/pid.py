"""The PID pilot."""

import math
from collections.abc import Sequence

import numpy as np

from tracking.config.schema import Config
from tracking.perception.observation import METRES, METRES_PER_SECOND
from tracking.perception.observer import columns_of
from tracking.perception.pipeline import Perception
from tracking.pilots.pilot import MapPilot
from unreal_blocks.scene import Placement

RANGE_GAIN = 1.2  # m/s per m of distance error
RANGE_DAMPING = 1.0  # m/s per m/s at which the error grows
HEIGHT_GAIN = 1.5  # m/s per m of height error
TURN_GAIN = 3.0  # rad/s per rad of bearing
TURN_DAMPING = 0.3  # rad/s per rad/s at which the bearing grows


def pid(observation: np.ndarray, config: Config, limits: np.ndarray | None = None) -> np.ndarray:
    """Hold the distance and the bearing, blind to obstacles.

    The target's velocity is fed forward, which removes the lag that an integral term would.
    `limits` (B,) are each drone's own, if they are not the configuration's.
    """

    def term(name: str) -> np.ndarray:  # A pair becomes forward + i * right.
        values = observation[:, columns[name]].T
        return values[0] if len(values) == 1 else values[0] + 1j * values[1]

    columns = columns_of(config)
    if limits is None:
        limits = config.limits(1)
    direction, distance = term("direction"), term("distance") * METRES
    # From here on, the real part is along the line of sight and the imaginary part across it.
    target = term("target_velocity") * METRES_PER_SECOND * direction.conj()
    relative = target - term("velocity") * METRES_PER_SECOND * direction.conj()

    error = distance - limits["standoff"].astype(distance.dtype)
    speed = target.real + RANGE_GAIN * error + RANGE_DAMPING * relative.real
    move = speed * direction / limits["max_speed"].astype(speed.dtype)
    sweep = relative.imag / np.maximum(distance, 1)
    slip = sweep - term("yaw_rate")
    turn = sweep + TURN_GAIN * np.angle(direction) + TURN_DAMPING * slip
    sticks = [move.real, move.imag, turn / math.radians(config.control.max_yaw_rate)]
    if config.control.climbs:  # It stays at the usual height.
        low, high = limits["low"], limits["high"]
        error = np.clip(Placement().height, low, high) - (low + high) / 2 - term("height")
        sticks.append(HEIGHT_GAIN * error / config.control.max_climb)
    return np.column_stack(sticks)


class Pid(MapPilot):
    """`pid`, within each attached drone's own limits, or else the configuration's."""

    def __init__(self, config: Config) -> None:
        self._config, self._limits = config, config.limits(1)

    def reset(self, seeds: Sequence[int]) -> None:
        """It remembers nothing."""

    def attach(self, perception: Perception) -> None:
        self._limits = perception.limits

    def act(self, observation: np.ndarray) -> np.ndarray:
        own = len(self._limits) == len(observation)  # If not, these are other drones.
        return pid(observation, self._config, self._limits if own else None)
