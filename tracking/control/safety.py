"""The safety filter: a command changed just enough that the drone could still stop in time."""

import math

import numba
import numpy as np

from tracking.config.schema import Config
from tracking.perception.memory import Memory
from unreal_blocks.builtin.flight import SPEED_GAIN, THRUST_LAG
from unreal_blocks.kernels import batch_kernel, kernel
from unreal_blocks.scene import DRONE_RADIUS

MARGIN = 0.25  # m to keep from obstacles, and from places never seen
HOLD = 0.5  # s for which the command is taken to last, before braking
BRAKING = 1.0  # m/s of opposite command per m/s of speed
TIMES = 0.4, 0.7, 1.0, 1.5  # s at which the path is checked
PASSES = 3  # over the path
GENTLEST = 0.1  # s: keeps a hazard that is too near to avoid from throwing the drone about
SQUEEZE = 0.1  # m of the margins that it may give up to get through a gap
HARD_BRAKING = 2.0  # like BRAKING, when no command is safe


def _responses() -> np.ndarray:
    """(TIMES, 3): metres flown per unit of present velocity, acceleration and command."""
    tick, (velocity, thrust, command) = 0.01, np.eye(3)
    flown, path = np.zeros(3), []
    for time in np.arange(0, TIMES[-1] + tick, tick):
        wanted = command if time < HOLD else -BRAKING * velocity
        thrust = thrust + tick * (SPEED_GAIN * (wanted - velocity) - thrust) / THRUST_LAG
        velocity = velocity + tick * thrust
        path.append(flown := flown + tick * velocity)
    return np.array([path[round(time / tick) - 1] for time in TIMES])


_RESPONSES = _responses()


def filter_sticks(sticks: np.ndarray, memories: np.ndarray, config: Config) -> np.ndarray:
    """`sticks` (B, 4) after the filter, if that is on. `memories` are perception's."""
    if not config.control.safety_filter:
        return sticks
    _filter(safe := sticks.copy(), memories, config.control.max_speed)
    return safe


@kernel
def _way_out(points: np.ndarray, start: complex, end: complex, radius: float) -> complex:
    """The shortest move of `end` that takes it `radius` from the nearest point, on `start`'s side.

    Vectors are north + i * east.
    """
    nearest, least = 0j, radius**2
    for index in range(points.shape[1]):
        squared = (points[0, index] - end.real) ** 2 + (points[1, index] - end.imag) ** 2
        if squared < least:
            nearest, least = complex(points[0, index], points[1, index]), squared
    if least == radius**2:
        return 0j
    away, back = end - nearest, start - nearest
    if (away * back.conjugate()).real <= 0:  # It has gone past the point.
        away = back
    return nearest + away * (radius / max(abs(away), 1e-6)) - end


@kernel
def _mend(command: complex, memory: Memory, max_speed: float, mend: bool) -> tuple[complex, float]:
    """The command, pushed out of each hazard along its path in turn; and the deepest (m) it met."""
    here = complex(memory.position[0], memory.position[1])
    velocity = complex(memory.velocity[0], memory.velocity[1])
    acceleration = complex(memory.acceleration[0], memory.acceleration[1])
    hazards = memory.edge[:, : memory.edge_count], memory.points[:2, : memory.point_count]
    start, deepest = here, 0.0
    for time in range(len(_RESPONSES)):
        by_velocity, by_acceleration, by_command = _RESPONSES[time]
        coasting = here + by_velocity * velocity + by_acceleration * acceleration
        for points in hazards:
            push = _way_out(points, start, coasting + by_command * command, DRONE_RADIUS + MARGIN)
            deepest = max(deepest, abs(push))
            if mend:
                command += push / max(by_command, GENTLEST)
                command /= max(abs(command) / max_speed, 1.0)
        start = coasting + by_command * command
    return command, deepest


@kernel
def _safe_command(command: complex, memory: Memory, max_speed: float) -> complex:
    for _ in range(PASSES):
        command, deepest = _mend(command, memory, max_speed, True)
        if deepest < 0.01:
            return command
    # Between two hazards, each push undoes the last.
    brake = -HARD_BRAKING * complex(memory.velocity[0], memory.velocity[1])
    brake /= max(abs(brake) / max_speed, 1.0)
    left = _mend(command, memory, max_speed, False)[1]
    return brake if left > max(SQUEEZE, _mend(brake, memory, max_speed, False)[1]) else command


@batch_kernel
def _filter(sticks: np.ndarray, memories: np.ndarray, max_speed: float) -> None:
    for i in numba.prange(len(sticks)):
        to_world = max_speed * complex(math.cos(memories[i].yaw), math.sin(memories[i].yaw))
        wanted = complex(sticks[i, 0], sticks[i, 1]) * to_world
        safe = _safe_command(wanted, memories[i], max_speed) / to_world
        sticks[i, 0], sticks[i, 1] = safe.real, safe.imag
