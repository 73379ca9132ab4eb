"""Flying a drone for one step, and finding what it runs into."""

import math
from typing import Any

import numba
import numpy as np

from unreal_blocks.bodies import PERSON_SIZE, distance_to, move, move_all, stand, start_of
from unreal_blocks.kernels import batch_kernel, inline_kernel, kernel
from unreal_blocks.kernels.vectors import Vector, vector
from unreal_blocks.scene import Scene
from unreal_blocks.vehicle import MAX_SUBSTEP, MOTION, Vehicle, respond, slowed, vehicle_of
from unreal_blocks.world import DroneState

DRONE = np.dtype(
    [
        *MOTION,
        ("time", float),  # s since its reset
        ("extra_lag", float),  # the share by which its time constants exceed the vehicle's
        ("collided", bool),  # during the last step
    ],
    align=True,
)
DroneRecord = Any  # one record of DRONE


def at_rest(scene: Scene) -> tuple[Any, ...]:
    """The values of a DRONE record, at the scene's start."""
    yaw = math.remainder(math.radians(scene.drone.heading), math.tau)
    return start_of(scene), 0, 0, yaw, 0, 0, 0, False


def state_of(drones: np.ndarray) -> DroneState:
    return DroneState(*(drones[it].copy() for it in ("position", "velocity", "yaw", "yaw_rate")))


@inline_kernel
def _clearance(point: Vector, bodies: np.ndarray, nearby: np.ndarray) -> float:
    nearest = -point[2]
    for near in range(len(nearby)):
        nearest = min(nearest, distance_to(bodies[nearby[near]], point))
    return nearest


@kernel
def fly_one(
    drone: DroneRecord,
    vehicle: Vehicle,
    velocity: Vector,
    yaw_rate: float,
    seconds: float,
    bodies: np.ndarray,
    routes: np.ndarray,
) -> None:
    vehicle = slowed(vehicle, 1 + drone.extra_lag)
    fastest = 0.0  # m/s: a generous bound on the drone's speed during this step
    for axis in range(3):
        fastest += abs(velocity[axis]) + abs(drone.velocity[axis]) + 1
    nearby, count = np.empty(len(bodies), np.int64), 0
    for index, body in enumerate(bodies):
        reach = vehicle.radius + body.radius + (fastest + body.speed) * seconds
        if (body.x - drone.position[0]) ** 2 + (body.y - drone.position[1]) ** 2 < reach**2:
            nearby[count] = index
            count += 1
    nearby = nearby[:count]

    substeps = max(math.ceil(seconds / MAX_SUBSTEP - 1e-9), 1)
    substep = seconds / substeps
    touch = vehicle.radius + PERSON_SIZE[0] + fastest * substep  # m
    drone.collided = False
    for _ in range(substeps):
        drone.time += substep
        for near in range(count):
            body = bodies[nearby[near]]
            move(body, routes, drone.time)
            # Finding the ground takes a search, which only someone within touch is worth.
            if (body.x - drone.position[0]) ** 2 + (body.y - drone.position[1]) ** 2 < touch**2:
                stand(body, bodies)
        respond(drone, vehicle, velocity, yaw_rate, substep)
        before = vector(drone.position)
        for axis in range(3):
            drone.position[axis] += substep * drone.velocity[axis]

        clearance = _clearance(vector(drone.position), bodies, nearby)
        if clearance <= vehicle.radius:
            drone.collided = True
            if clearance < _clearance(before, bodies, nearby) <= vehicle.radius:
                for axis in range(3):  # Already touching: it may leave, but go no deeper.
                    drone.position[axis], drone.velocity[axis] = before[axis], 0.0
    drone.yaw = (drone.yaw + math.pi) % (2 * math.pi) - math.pi
    move_all(bodies, routes, drone.time)


@batch_kernel
def fly(
    drones: np.ndarray,  # (B,) DRONE
    vehicles: np.ndarray,  # (B, fields of `Vehicle`)
    velocity: np.ndarray,  # (B, 3) m/s, world
    yaw_rate: np.ndarray,  # (B,) rad/s
    seconds: float,
    bodies: np.ndarray,  # (B, N) BODY
    body_counts: np.ndarray,  # (B,)
    routes: np.ndarray,  # (B, R, 3)
) -> None:
    """Advance every drone, and the bodies around it, by `seconds`."""
    for i in numba.prange(len(drones)):
        present, vehicle = bodies[i, : body_counts[i]], vehicle_of(vehicles[i])
        fly_one(drones[i], vehicle, vector(velocity[i]), yaw_rate[i], seconds, present, routes[i])
