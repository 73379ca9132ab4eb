"""The path that a drone would fly, if it held a command for a step and then braked to a stop.

A wish is a command as a pilot gives it: north, east and up, in m/s. The height law still applies.
"""

import math
from typing import NamedTuple

import numpy as np

from tracking.control.height import climb_to, climb_within, lift
from tracking.perception.drone import Drone
from tracking.perception.limits import Limits
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.vectors import Vector, shortened
from unreal_blocks.vehicle import MAX_SUBSTEP, Motion, Vehicle, respond

SHORTEST_STEP = 0.25  # s for which a command is taken to last. The next may be late.
TICK = 2 * MAX_SUBSTEP  # s between the points of a path, at most
LONGEST = 8.0  # s of a path
GAIN = 2.0  # m/s of opposite command per m/s of speed, at steps of SHORTEST_STEP
FORESIGHT = 0.15  # s by which braking anticipates the speed, so that it does not overshoot
STILL = 0.2  # m/s at which it has stopped
GENTLE_LIFT = 0.7  # m/s at which gentle braking may lift a drone


class Rules(NamedTuple):
    """The safety filter's settings. See `ControlSettings`."""

    margin: float  # m
    lag_margin: float
    step_seconds: float
    max_climb: float  # m/s; 0 if the pilot has no climb


class Flight(NamedTuple):
    """One drone, as the filter flies it in thought."""

    drone: Drone
    ground: float  # m: the z beneath it
    limits: Limits
    vehicle: Vehicle
    sluggish: Vehicle  # the same, as slow to answer as the rules allow for
    rules: Rules
    # Where a path is flown. A kernel's own array would be freed while its record was in use.
    scratch: Motion


@inline_kernel
def hold_seconds(flight: Flight) -> float:
    return max(flight.rules.step_seconds, SHORTEST_STEP)


@inline_kernel
def within_limits(flight: Flight, wish: Vector) -> Vector:
    north, east = shortened(wish[0], wish[1], flight.limits.max_speed)
    return north, east, min(max(wish[2], -flight.rules.max_climb), flight.rules.max_climb)


@inline_kernel
def braking(flight: Flight, state: Motion, is_gentle: bool) -> Vector:
    """The wish that stops a drone in this `state`, and holds its height.

    Braking lifts AirSim's drone, so under a ceiling it may have to be gentle.
    """
    vehicle, velocity, thrust = flight.vehicle, state.velocity, state.thrust
    push = math.sqrt(thrust[0] ** 2 + thrust[1] ** 2)
    ahead = FORESIGHT + push / (2 * vehicle.jerk)  # A vehicle may let go slowly.
    gain = GAIN * SHORTEST_STEP / hold_seconds(flight)
    north = -gain * (velocity[0] + ahead * thrust[0]) - velocity[0]
    east = -gain * (velocity[1] + ahead * thrust[1]) - velocity[1]
    most = vehicle.acceleration / vehicle.gain  # More than this brakes no harder.
    if is_gentle:
        most = min(most, math.sqrt(GENTLE_LIFT / lift(vehicle, 1.0)))
    north, east = shortened(north, east, most)
    climb = climb_to(vehicle, 0.0, -velocity[2]) - lift(vehicle, math.sqrt(north**2 + east**2))
    return within_limits(flight, (velocity[0] + north, velocity[1] + east, climb))


@kernel
def stopping_path(flight: Flight, wish: Vector, is_gentle: bool, held_steps: int) -> np.ndarray:
    """(N, 4): seconds from now, and the place then (m, world). The last is where it rests."""
    state = flight.scratch
    _copy_motion(state, flight.drone)
    hold = hold_seconds(flight)
    ticks, steps = math.ceil(hold / TICK - 1e-9), math.ceil(LONGEST / hold)
    tick = hold / ticks
    path, count = np.empty((ticks * steps + 2, 4)), 1
    _note(path, 0, 0.0, state)
    for step in range(steps):
        if step >= held_steps:
            if _is_still(state, flight.vehicle):
                break
            wish = braking(flight, state, is_gentle)
        command = _command(flight, state, wish)
        for _ in range(ticks):
            _fly(state, flight.sluggish, command, tick)
            _note(path, count, count * tick, state)
            count += 1
    for axis in range(2):  # It coasts the rest of the way.
        state.position[axis] += state.velocity[axis] / flight.vehicle.gain
    _note(path, count, count * tick, state)
    return path[: count + 1]


@inline_kernel
def _copy_motion(state: Motion, drone: Drone) -> None:
    for axis in range(3):
        state.position[axis] = drone.position[axis]
        state.velocity[axis] = drone.velocity[axis]
    state.thrust[0], state.thrust[1] = drone.thrust[0], drone.thrust[1]
    state.yaw = state.yaw_rate = 0.0


@inline_kernel
def _command(flight: Flight, state: Motion, wish: Vector) -> Vector:
    """m/s, world: what `Actions.to_command` would make of a wish."""
    change = math.sqrt((wish[0] - state.velocity[0]) ** 2 + (wish[1] - state.velocity[1]) ** 2)
    height, climb_rate = flight.ground - state.position[2], -state.velocity[2]
    climb = climb_within(flight.limits, flight.vehicle, wish[2], height, climb_rate, change)
    return wish[0], wish[1], -climb


@inline_kernel
def _fly(state: Motion, vehicle: Vehicle, command: Vector, seconds: float) -> None:
    """For one tick, in the simulator's own substeps."""
    for _ in range(2):
        respond(state, vehicle, command, 0.0, seconds / 2)
        for axis in range(3):
            state.position[axis] += seconds / 2 * state.velocity[axis]


@inline_kernel
def _is_still(state: Motion, vehicle: Vehicle) -> bool:
    """Whether it is slow, and its thrust will not speed it up again."""
    speed = math.sqrt(state.velocity[0] ** 2 + state.velocity[1] ** 2 + state.velocity[2] ** 2)
    return speed + vehicle.lag * math.sqrt(state.thrust[0] ** 2 + state.thrust[1] ** 2) < STILL


@inline_kernel
def _note(path: np.ndarray, index: int, seconds: float, state: Motion) -> None:
    path[index, 0] = seconds
    for axis in range(3):
        path[index, 1 + axis] = state.position[axis]


@inline_kernel
def place_on(path: np.ndarray, index: int) -> Vector:
    return path[index, 1], path[index, 2], path[index, 3]
