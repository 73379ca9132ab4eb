"""How AirSim's simple_flight answers a velocity command, and what the drone runs into."""

import math
from typing import Any

import numba
import numpy as np

from unreal_blocks.bodies import distance_to, move, move_all
from unreal_blocks.kernels import batch_kernel, kernel
from unreal_blocks.kernels.vectors import Vector, vector
from unreal_blocks.scene import DRONE_RADIUS, Drone
from unreal_blocks.world import DroneState

# Fitted to recordings of AirSim 1.8.1's own controller and physics.
SPEED_GAIN = 1.14  # 1/s: thrust acceleration per m/s of speed error
THRUST_LAG = 0.18  # s
CLIMB_LAG = 0.17  # s
YAW_LAG = 0.28  # s
DRAG = 0.011  # 1/m
CLIMB_COUPLING = 0.9 / 9.81  # s^2/m: speeding up or braking makes the drone climb
MAX_SUBSTEP = 0.025  # s

DRONE = np.dtype(
    [
        ("position", float, 3),  # m, world
        ("velocity", float, 3),  # m/s, world
        ("thrust", float, 2),  # m/s^2, world: the horizontal acceleration from tilting
        ("yaw", float),  # rad
        ("yaw_rate", float),  # rad/s
        ("time", float),  # s since its reset
        ("extra_lag", float),  # the share by which its time constants exceed those above
        ("collided", bool),  # during the last step
    ],
    align=True,
)
DroneRecord = Any  # one record of DRONE


def at_rest(start: Drone) -> tuple[Any, ...]:
    """The values of a DRONE record."""
    yaw = math.remainder(math.radians(start.heading), math.tau)
    return (*start.position, -start.height), 0, 0, yaw, 0, 0, 0, False


def state_of(drones: np.ndarray) -> DroneState:
    return DroneState(*(drones[it].copy() for it in ("position", "velocity", "yaw", "yaw_rate")))


@kernel
def _respond(drone: DroneRecord, velocity: Vector, yaw_rate: float, seconds: float) -> None:
    drag = DRAG * math.sqrt(drone.velocity[0] ** 2 + drone.velocity[1] ** 2)
    quickness, effort = 1 / (1 + drone.extra_lag), 0.0
    gain, settling = SPEED_GAIN * quickness, seconds * quickness
    for axis in range(2):
        error = velocity[axis] - drone.velocity[axis]
        drone.thrust[axis] += settling * (gain * error - drone.thrust[axis]) / THRUST_LAG
        drone.velocity[axis] += seconds * (drone.thrust[axis] - drag * drone.velocity[axis])
        effort += error * drone.thrust[axis]
    sink = velocity[2] - CLIMB_COUPLING * effort
    drone.velocity[2] += settling * (sink - drone.velocity[2]) / CLIMB_LAG
    drone.yaw_rate += settling * (yaw_rate - drone.yaw_rate) / YAW_LAG
    drone.yaw += seconds * drone.yaw_rate


@kernel
def _clearance(point: Vector, bodies: np.ndarray, nearby: np.ndarray) -> float:
    nearest = -point[2]
    for index in nearby:
        nearest = min(nearest, distance_to(bodies[index], point))
    return nearest


@kernel
def fly_one(
    drone: DroneRecord,
    velocity: Vector,
    yaw_rate: float,
    seconds: float,
    bodies: np.ndarray,
    routes: np.ndarray,
) -> None:
    fastest = 0.0  # m/s: a generous bound on the drone's speed during this step
    for axis in range(3):
        fastest += abs(velocity[axis]) + abs(drone.velocity[axis]) + 1
    nearby, count = np.empty(len(bodies), np.int64), 0
    for index, body in enumerate(bodies):
        reach = DRONE_RADIUS + body.radius + (fastest + body.speed) * seconds
        if (body.x - drone.position[0]) ** 2 + (body.y - drone.position[1]) ** 2 < reach**2:
            nearby[count] = index
            count += 1
    nearby = nearby[:count]

    substeps = max(math.ceil(seconds / MAX_SUBSTEP - 1e-9), 1)
    substep = seconds / substeps
    drone.collided = False
    for _ in range(substeps):
        drone.time += substep
        for near in nearby:
            move(bodies[near], routes, drone.time)
        _respond(drone, velocity, yaw_rate, substep)
        before = vector(drone.position)
        for axis in range(3):
            drone.position[axis] += substep * drone.velocity[axis]

        clearance = _clearance(vector(drone.position), bodies, nearby)
        if clearance <= DRONE_RADIUS:
            drone.collided = True
            if clearance < _clearance(before, bodies, nearby) <= DRONE_RADIUS:
                for axis in range(3):  # Already touching: it may leave, but go no deeper.
                    drone.position[axis], drone.velocity[axis] = before[axis], 0.0
    drone.yaw = (drone.yaw + math.pi) % (2 * math.pi) - math.pi
    move_all(bodies, routes, drone.time)


@batch_kernel
def fly(
    drones: np.ndarray,  # (B,) DRONE
    velocity: np.ndarray,  # (B, 3) m/s, world
    yaw_rate: np.ndarray,  # (B,) rad/s
    seconds: float,
    bodies: np.ndarray,  # (B, N) BODY
    body_counts: np.ndarray,  # (B,)
    routes: np.ndarray,  # (B, R, 3)
) -> None:
    """Advance every drone, and the bodies around it, by `seconds`."""
    for i in numba.prange(len(drones)):
        present = bodies[i, : body_counts[i]]
        fly_one(drones[i], vector(velocity[i]), yaw_rate[i], seconds, present, routes[i])
