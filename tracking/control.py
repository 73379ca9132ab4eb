"""From a pilot's action to a world's command: the action table, limits, axes and height."""

import itertools
import math

import numpy as np

from tracking.settings import ControlSettings
from unreal_blocks.kernels import kernel
from unreal_blocks.world import Command, DroneState

# Discrete action 9 * f + 3 * r + t has forward, right and turn of f - 1, r - 1 and t - 1.
DISCRETE_ACTIONS = np.array(list(itertools.product((-1.0, 0.0, 1.0), repeat=3)))

HEIGHT_GAIN = 3.0  # 1/s
HEIGHT_DAMPING = 0.4
MAX_CLIMB = 2.0  # m/s


def to_sticks(actions: np.ndarray, discrete: bool, settings: ControlSettings) -> np.ndarray:
    """(B, 3): forward, right and turn, as shares of their limits and within them."""
    if not np.isfinite(actions).all():
        members = np.unique(np.argwhere(~np.isfinite(actions))[:, 0]).tolist()
        raise ValueError(f"The actions of members {members} hold NaN or infinity; none was flown.")
    if discrete:
        if actions.dtype.kind not in "iu" or not 0 <= actions.min() <= actions.max() < 27:
            raise ValueError("A discrete action is an integer from 0 to 26.")
        return _limited(DISCRETE_ACTIONS[actions] * (1, 1, settings.discrete_turn))
    return _limited(actions.astype(float, order="C"))


def to_command(sticks: np.ndarray, drone: DroneState, settings: ControlSettings) -> Command:
    velocity = _velocity(
        sticks, drone.position, drone.velocity, drone.yaw, settings.max_speed, settings.height
    )
    return Command(velocity, math.radians(settings.max_yaw_rate) * sticks[:, 2])


@kernel
def _limited(sticks: np.ndarray) -> np.ndarray:
    for i in range(len(sticks)):
        excess = max(math.hypot(sticks[i, 0], sticks[i, 1]), 1.0)
        sticks[i, 0] /= excess
        sticks[i, 1] /= excess
        sticks[i, 2] = min(max(sticks[i, 2], -1.0), 1.0)
    return sticks


@kernel
def _velocity(
    sticks: np.ndarray,
    position: np.ndarray,
    velocity: np.ndarray,
    yaw: np.ndarray,
    max_speed: float,
    height: float,
) -> np.ndarray:
    """(B, 3) m/s, world: the move that the sticks ask for, and the climb that holds `height`."""
    wanted = np.empty((len(sticks), 3))
    for i in range(len(sticks)):
        forward, right = max_speed * sticks[i, 0], max_speed * sticks[i, 1]
        cos, sin = math.cos(yaw[i]), math.sin(yaw[i])
        climb = HEIGHT_GAIN * (height + position[i, 2]) + HEIGHT_DAMPING * velocity[i, 2]
        wanted[i, 0] = forward * cos - right * sin
        wanted[i, 1] = forward * sin + right * cos
        wanted[i, 2] = -min(max(climb, -MAX_CLIMB), MAX_CLIMB)
    return wanted
