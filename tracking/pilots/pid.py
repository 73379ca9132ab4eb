"""The PID pilot."""

import math

import numpy as np

from tracking.config.schema import Config
from tracking.perception.observation import METRES, METRES_PER_SECOND
from tracking.perception.observer import columns_of

RANGE_GAIN = 1.2  # m/s per m of distance error
RANGE_DAMPING = 1.0  # m/s per m/s at which the error grows
HEIGHT_GAIN = 1.5  # m/s per m of height error
TURN_GAIN = 3.0  # rad/s per rad of bearing
TURN_DAMPING = 0.3  # rad/s per rad/s at which the bearing grows


def pid(observation: np.ndarray, config: Config) -> np.ndarray:
    """Hold the distance and the bearing, blind to obstacles.

    The target's velocity is fed forward, which removes the lag that an integral term would.
    """

    def term(name: str) -> np.ndarray:  # A pair becomes forward + i * right.
        values = observation[:, columns[name]].T
        return values[0] if len(values) == 1 else values[0] + 1j * values[1]

    columns = columns_of(config)
    direction, distance = term("direction"), term("distance") * METRES
    # From here on, the real part is along the line of sight and the imaginary part across it.
    target = term("target_velocity") * METRES_PER_SECOND * direction.conj()
    relative = target - term("velocity") * METRES_PER_SECOND * direction.conj()

    error = distance - config.rules.standoff
    speed = target.real + RANGE_GAIN * error + RANGE_DAMPING * relative.real
    move = speed * direction / config.control.max_speed
    sweep = relative.imag / np.maximum(distance, 1)
    slip = sweep - term("yaw_rate")
    turn = sweep + TURN_GAIN * np.angle(direction) + TURN_DAMPING * slip
    sticks = [move.real, move.imag, turn / math.radians(config.control.max_yaw_rate)]
    if config.control.climbs:  # It stays at the usual height.
        error = config.control.usual_height - np.mean(config.control.band) - term("height")
        sticks.append(HEIGHT_GAIN * error / config.control.max_climb)
    return np.column_stack(sticks)
