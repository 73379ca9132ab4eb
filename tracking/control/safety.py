"""The safety filter: a command changed just enough that the drone could still stop in time."""

import math
from typing import NamedTuple

import numba
import numpy as np

from tracking.perception.memory import Memory
from unreal_blocks.kernels import batch_kernel, kernel
from unreal_blocks.vehicle import Vehicle, accelerate

MARGIN = 0.25  # m to keep from obstacles, and from places never seen
HOLD = 0.5  # s for which the command is taken to last, before braking
BRAKING = 1.0  # m/s of opposite command per m/s of speed
TIMES = 0.4, 0.7, 1.0, 1.5  # s at which the path is checked
TICK = 0.01  # s, of that path
PASSES = 3  # over the path
GENTLEST = 0.1  # s: keeps a hazard that is too near to avoid from throwing the drone about
SQUEEZE = 0.1  # m of the margins that it may give up to get through a gap
HARD_BRAKING = 2.0  # like BRAKING, when no command is safe


class SafetyFilter:
    def __init__(self, vehicle: Vehicle, max_speed: float) -> None:
        # Without drag, which only helps to stop, a path is a sum of these three responses.
        responses = np.column_stack([_path(vehicle, *start) for start in np.eye(3)])
        self._model = Model(responses, vehicle.radius + MARGIN, max_speed)

    def __call__(self, sticks: np.ndarray, memories: np.ndarray) -> np.ndarray:
        """`sticks` (B, 4) after the filter. `memories` are perception's."""
        _filter(safe := sticks.copy(), memories, self._model)
        return safe


class Model(NamedTuple):
    responses: np.ndarray  # (TIMES, 3) m flown per unit of velocity, acceleration and command
    clearance: float  # m from the drone's centre to any hazard
    max_speed: float  # m/s


@kernel
def _path(vehicle: Vehicle, velocity: float, thrust: float, command: float) -> np.ndarray:
    """The metres flown along one axis at each of TIMES."""
    path, flown = np.empty(round(TIMES[-1] / TICK)), 0.0
    for tick in range(len(path)):
        wanted = command if tick * TICK < HOLD else -BRAKING * velocity
        velocity, thrust = accelerate(vehicle, wanted, velocity, thrust, 0.0, TICK)
        path[tick] = flown = flown + TICK * velocity
    return np.array([path[round(time / TICK) - 1] for time in TIMES])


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
def _mend(command: complex, memory: Memory, model: Model, mend: bool) -> tuple[complex, float]:
    """The command, pushed out of each hazard along its path in turn; and the deepest (m) it met."""
    here = complex(memory.position[0], memory.position[1])
    velocity = complex(memory.velocity[0], memory.velocity[1])
    acceleration = complex(memory.acceleration[0], memory.acceleration[1])
    hazards = memory.edge[:, : memory.edge_count], memory.points[:2, : memory.point_count]
    start, deepest = here, 0.0
    for time in range(len(model.responses)):
        by_velocity, by_acceleration, by_command = model.responses[time]
        coasting = here + by_velocity * velocity + by_acceleration * acceleration
        for points in hazards:
            push = _way_out(points, start, coasting + by_command * command, model.clearance)
            deepest = max(deepest, abs(push))
            if mend:
                command += push / max(by_command, GENTLEST)
                command /= max(abs(command) / model.max_speed, 1.0)
        start = coasting + by_command * command
    return command, deepest


@kernel
def _safe_command(command: complex, memory: Memory, model: Model) -> complex:
    for _ in range(PASSES):
        command, deepest = _mend(command, memory, model, True)
        if deepest < 0.01:
            return command
    # Between two hazards, each push undoes the last.
    brake = -HARD_BRAKING * complex(memory.velocity[0], memory.velocity[1])
    brake /= max(abs(brake) / model.max_speed, 1.0)
    left = _mend(command, memory, model, False)[1]
    return brake if left > max(SQUEEZE, _mend(brake, memory, model, False)[1]) else command


@batch_kernel
def _filter(sticks: np.ndarray, memories: np.ndarray, model: Model) -> None:
    for i in numba.prange(len(sticks)):
        to_world = model.max_speed * complex(math.cos(memories[i].yaw), math.sin(memories[i].yaw))
        wanted = complex(sticks[i, 0], sticks[i, 1]) * to_world
        safe = _safe_command(wanted, memories[i], model) / to_world
        sticks[i, 0], sticks[i, 1] = safe.real, safe.imag
