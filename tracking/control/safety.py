"""The safety filter: a command changed just enough that the drone could still stop in time.

Horizontal vectors are north + i * east.
"""

import cmath
import math

import numba
import numpy as np

from tracking.control.actions import CLIMB, FORWARD, RIGHT
from tracking.control.height import climb_to, lift
from tracking.perception.limits import Limits
from tracking.perception.maps.occupancy import SIGHT
from tracking.perception.memory import Memory
from unreal_blocks.kernels import batch_kernel, inline_kernel, kernel
from unreal_blocks.kernels.vectors import capped, passing
from unreal_blocks.vehicle import accelerate, slowed, vehicle_of

MARGIN = 0.25  # m to keep from obstacles, and from places never seen
SLUGGISH = 1.2  # times as slowly as its vehicle says, the drone may answer
TICK = 0.05  # s, of a path
# A path holds the command and then brakes. A fast drone cannot afford as much caution.
SLOW, FAST = 2.0, 3.5  # m/s
HOLD = 0.5, 0.3  # s, at those speeds; never less than a step
BRAKING = 1.0, 1.5  # m/s of opposite command per m/s of speed
CHECKS = 8, 14, 20, 30  # ticks at which a path is checked. A slow vehicle's path goes on longer.
LONGEST = 160  # ticks
STRIDE = 0.7  # m of a path after which it is checked in any case
PASSES = 3  # over the path
GENTLEST = 0.1  # s: keeps a hazard that is too near to avoid from throwing the drone about
SQUEEZE = 0.1  # m of the margins that it may give up to get through a gap
HARD_BRAKING = 2.0  # like BRAKING, when no command is safe
WAITING = 1.5  # s after its path for which the drone must not stand in a moving thing's way
DODGES = 12  # directions in which it tries to get out of the way
RELUCTANCE = 0.005  # m of safety that a change of 1 m/s must gain
WALLS = 3.0  # what a metre into an obstacle counts for, beside `_danger`
DARING = 0.3  # the share of that for unseen space, which is better than a certain collision
STRAYING = 0.2  # m above its band of heights to which a change of speed may lift it
LEAST_CHANGE = 2.0  # m/s of velocity that it may always ask for, however low the ceiling

UNSEEN, OBSTACLE, BEYOND_SIGHT = range(3)  # hazards; the third counts at a path's end alone


@kernel
def _path(command: complex, memory: Memory, limits: Limits, from_rest: bool) -> np.ndarray:
    """The metres flown by each tick, until the drone has stopped. Drag would only shorten it."""
    vehicle = slowed(vehicle_of(limits.vehicle), SLUGGISH)
    speed = abs(complex(memory.velocity[0], memory.velocity[1]))
    haste = min(max((speed - SLOW) / (FAST - SLOW), 0.0), 1.0)
    hold = round(max(HOLD[0] + haste * (HOLD[1] - HOLD[0]), memory.step_seconds) / TICK)
    braking = BRAKING[0] + haste * (BRAKING[1] - BRAKING[0])
    longer = speed / vehicle.acceleration + 2.5 / vehicle.jerk  # s
    path, flown = np.empty(min(CHECKS[-1] + int(longer / TICK), LONGEST), np.complex128), 0j
    velocity, thrust = (0.0, 0.0), (0.0, 0.0)
    if not from_rest:
        velocity = memory.velocity[0], memory.velocity[1]
        thrust = memory.acceleration[0], memory.acceleration[1]
    for tick in range(len(path)):
        before = complex(*velocity)
        told = capped(command if tick < hold else -braking * before, limits.max_speed)
        velocity, thrust = accelerate(vehicle, (told.real, told.imag), velocity, thrust, 0.0, TICK)
        path[tick] = flown = flown + TICK * (0.75 * before + 0.25 * complex(*velocity))
    return path


@kernel
def _way_out(points: np.ndarray, start: complex, end: complex, radius: float) -> complex:
    """The least move that takes `end` to `radius` from the nearest point, on `start`'s side."""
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


@inline_kernel
def _push(hazard: int, memory: Memory, start: complex, end: complex, clearance: float) -> complex:
    """The least move that takes `end` out of one kind of hazard."""
    if hazard == UNSEEN:
        return _way_out(memory.edge[:, : memory.edge_count], start, end, clearance)
    if hazard == OBSTACLE:
        return _way_out(memory.points[:2, : memory.point_count], start, end, clearance)
    flown = end - complex(memory.position[0], memory.position[1])
    return capped(flown, SIGHT - clearance) - flown if abs(flown) > SIGHT - clearance else 0j


@kernel
def _mend(
    given: complex, memory: Memory, limits: Limits, mend: bool, unseen: float = 1.0
) -> tuple[complex, float]:
    """The command, pushed out of each hazard along its path in turn; and the deepest (m) it met.

    A metre into unseen space counts as `unseen` metres.
    """
    here, clearance = complex(memory.position[0], memory.position[1]), limits.vehicle[0] + MARGIN
    path = _path(given, memory, limits, False)
    response = path[:0]  # m flown for each m/s of command, once that is needed
    command, start, checked, deepest = given, here, 0j, 0.0
    for tick, flown in enumerate(path):
        since, last = flown - checked, tick + 1 == len(path)
        if not (last or tick + 1 in CHECKS or since.real**2 + since.imag**2 > STRIDE**2):
            continue
        checked, end = flown, here + flown
        for hazard in range(BEYOND_SIGHT + last):
            if len(response):
                end = here + flown + response[min(tick, CHECKS[-1] - 1)].real * (command - given)
            push = _push(hazard, memory, start, end, clearance)
            deepest = (
                max(deepest, abs(push) * (unseen if hazard == UNSEEN else 1)) if push else deepest
            )
            if push and mend:
                response = response if len(response) else _path(1 + 0j, memory, limits, True)
                command += push / max(response[min(tick, CHECKS[-1] - 1)].real, GENTLEST)
                command = capped(command, limits.max_speed)
        start = end + push * mend
    return command, deepest


@kernel
def _clear_of_obstacles(command: complex, memory: Memory, limits: Limits) -> complex:
    for _ in range(PASSES):
        command, deepest = _mend(command, memory, limits, True)
        if deepest < 0.01:
            return command
    # Between two hazards, each push undoes the last.
    velocity = complex(memory.velocity[0], memory.velocity[1])
    brake = capped(-HARD_BRAKING * velocity, limits.max_speed)
    left = _mend(command, memory, limits, False)[1]
    return brake if left > max(SQUEEZE, _mend(brake, memory, limits, False)[1]) else command


@kernel
def _danger(command: complex, memory: Memory, movers: np.ndarray, limits: Limits) -> float:
    """How deep (m) its path runs into what moves, summed along it. Sooner counts for more."""
    path = _path(command, memory, limits, False)
    here = complex(memory.position[0], memory.position[1])
    start, danger, span = here, 0.0, 5
    for tick in range(span, len(path) + int(WAITING / TICK) + 1, span):
        end, deepest = here + path[min(tick, len(path)) - 1], 0.0
        for it in movers:
            apart = it.place + it.velocity * (memory.age + TICK * (tick - span)) - start
            closing = end - start - it.velocity * TICK * span
            gap = math.sqrt(passing(apart.real, apart.imag, closing.real, closing.imag)[1])
            deepest = max(deepest, limits.vehicle[0] + MARGIN + it.radius - gap)
        start, danger = end, danger + deepest / (1 + TICK * tick)
    return danger


@kernel
def _clear_of_movers(
    wanted: complex, memory: Memory, movers: np.ndarray, limits: Limits
) -> complex:
    """Pushing would only back it away along their path, so it tries commands all round."""
    best, least = wanted, _danger(wanted, memory, movers, limits)
    if not least:
        return wanted
    least += WALLS * _mend(wanted, memory, limits, False, DARING)[1]
    for change in 0.7, 1.5, 3.0, 6.0:
        for dodge in range(DODGES):
            command = wanted + cmath.rect(change, memory.yaw + math.tau * dodge / DODGES)
            command = capped(command, limits.max_speed)
            cost = RELUCTANCE * abs(command - wanted) + _danger(command, memory, movers, limits)
            if cost < least:
                cost += WALLS * _mend(command, memory, limits, False, DARING)[1]
            if cost < least:
                best, least = command, cost
        if least <= RELUCTANCE * change + 1e-9:
            break
    return best


@kernel
def _between_floor_and_ceiling(
    command: complex, climb: float, memory: Memory, limits: Limits, evading: bool
) -> tuple[complex, float]:
    """A drone that climbs as it changes speed must do that gently where the ceiling is low."""
    vehicle, velocity = vehicle_of(limits.vehicle), complex(memory.velocity[0], memory.velocity[1])
    height, rate, clearance = -memory.position[2], -memory.velocity[2], vehicle.radius + MARGIN
    ceiling, floor = memory.ceiling - clearance, memory.floor + clearance
    if limits.low < limits.high and not evading:
        ceiling = min(ceiling, limits.high + STRAYING)
    if floor > limits.low:
        climb = max(climb, climb_to(vehicle, floor - height, rate))
    if ceiling > max(limits.high, height) + 1:
        return command, climb
    most = climb_to(vehicle, ceiling - height, rate)
    spare = most + 0.5 - climb_to(vehicle, limits.low - height, rate)
    change = abs(command - velocity)
    if change > LEAST_CHANGE and lift(vehicle, change) > max(spare, 0.0):
        allowed = max(math.sqrt(max(spare, 0.0) / lift(vehicle, 1.0)), LEAST_CHANGE)
        command, change = velocity + (command - velocity) * allowed / change, allowed
        if abs(command) > limits.max_speed:  # The drone is flying faster than it may.
            command = capped(command, limits.max_speed)
            change = abs(command - velocity)
    return command, min(climb, most - lift(vehicle, change))


@batch_kernel
def make_safe(
    sticks: np.ndarray,  # (B, 4), changed in place
    memories: np.ndarray,
    movers: np.ndarray,
    limits: np.ndarray,
    max_climb: float,  # m/s; 0 unless perception maps what is over and under the drone
) -> None:
    for i in numba.prange(len(sticks)):
        memory, to_world = memories[i], cmath.rect(limits[i].max_speed, memories[i].yaw)
        given = complex(sticks[i, FORWARD], sticks[i, RIGHT]) * to_world
        command = _clear_of_obstacles(given, memory, limits[i])
        if memory.mover_count:
            command = _clear_of_movers(command, memory, movers[i, : memory.mover_count], limits[i])
        if max_climb:
            wanted, evading = max_climb * sticks[i, CLIMB], command != given
            command, climb = _between_floor_and_ceiling(command, wanted, memory, limits[i], evading)
            if limits[i].low < limits[i].high:
                sticks[i, CLIMB] = min(max(climb / max_climb, -1.0), 1.0)
        command /= to_world
        sticks[i, FORWARD], sticks[i, RIGHT] = command.real, command.imag
