"""The PID pilot."""

import math

import numpy as np

from tracking.config.schema import Config
from tracking.perception import observation as features

RANGE_GAIN = 1.2  # m/s per m of distance error
RANGE_DAMPING = 1.0  # m/s per m/s at which the error grows
TURN_GAIN = 3.0  # rad/s per rad of bearing
TURN_DAMPING = 0.3  # rad/s per rad/s at which the bearing grows


def pid(observation: np.ndarray, config: Config) -> np.ndarray:
    """Hold the distance and the bearing, blind to obstacles.

    The target's velocity is fed forward, which removes the lag that an integral term would.
    """

    def pair(start: int) -> np.ndarray:  # forward + i * right
        return observation[:, start] + 1j * observation[:, start + 1]

    direction = pair(features.DIRECTION)
    distance = observation[:, features.DISTANCE] * features.METRES
    # From here on, the real part is along the line of sight and the imaginary part across it.
    target = pair(features.TARGET_VELOCITY) * features.METRES_PER_SECOND * direction.conj()
    relative = target - pair(features.VELOCITY) * features.METRES_PER_SECOND * direction.conj()

    error = distance - config.follow.standoff
    speed = target.real + RANGE_GAIN * error + RANGE_DAMPING * relative.real
    move = speed * direction / config.control.max_speed
    sweep = relative.imag / np.maximum(distance, 1)
    slip = sweep - observation[:, features.YAW_RATE]
    turn = sweep + TURN_GAIN * np.angle(direction) + TURN_DAMPING * slip
    return np.column_stack([move.real, move.imag, turn / math.radians(config.control.max_yaw_rate)])
