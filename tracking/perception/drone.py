"""What perception knows of the drone itself."""

import math

import numpy as np

from tracking.common.records import Record, array, dtype_of
from unreal_blocks.kernels import kernel
from unreal_blocks.kernels.vectors import along, dot, minus, vector
from unreal_blocks.vehicle import MAX_SUBSTEP, Vehicle, accelerate

SETTLED = 5  # lags, after which the thrust no longer depends on what it was


class Drone(Record):
    position: np.ndarray = array(3)  # m, world
    velocity: np.ndarray = array(3)  # m/s, world
    acceleration: np.ndarray = array(3)  # m/s^2, world: the mean over the last step
    thrust: np.ndarray = array(2)  # m/s^2, world: the horizontal acceleration at this instant
    command: np.ndarray = array(2)  # m/s, world: what it is being told to fly
    yaw: float  # rad
    yaw_rate: float  # rad/s
    age: float  # s by which the last frame, and so all that was seen, is behind the drone
    camera_offset: float  # m from the drone's centre
    min_range: float  # m from the camera, within which it is blind
    is_held: bool  # whether the safety filter has just kept it from setting off forward


DRONE = dtype_of(Drone)


@kernel
def start_drone(
    drone: Drone, position: np.ndarray, velocity: np.ndarray, eye: np.ndarray, age: float
) -> None:
    """The camera was at `eye` (m, world), `age` seconds ago."""
    offset = minus(along(vector(eye), vector(velocity), age), vector(position))
    drone.camera_offset = math.sqrt(dot(offset, offset))
    for axis in range(3):
        drone.position[axis] = position[axis]
        drone.velocity[axis] = velocity[axis]
    drone.acceleration[:] = 0.0
    drone.thrust[:] = 0.0
    drone.command[:] = 0.0
    drone.is_held = False


@kernel
def move_drone(
    drone: Drone,
    vehicle: Vehicle,
    position: np.ndarray,
    velocity: np.ndarray,
    seconds: float,  # since the last update
    step_seconds: float,  # between updates in training
) -> None:
    _predict_thrust(drone, vehicle, min(seconds, SETTLED * vehicle.lag))
    for axis in range(3):
        # Quicker updates are smoothed, or they would only see noise.
        expected = drone.velocity[axis] + drone.acceleration[axis] * seconds
        drone.acceleration[axis] += (velocity[axis] - expected) / max(seconds, step_seconds)
        drone.position[axis] = position[axis]
        drone.velocity[axis] = velocity[axis]


@kernel
def _predict_thrust(drone: Drone, vehicle: Vehicle, seconds: float) -> None:
    """No sensor gives it, and it changes too quickly to be read from two velocities."""
    command = drone.command[0], drone.command[1]
    velocity = drone.velocity[0], drone.velocity[1]
    thrust = drone.thrust[0], drone.thrust[1]
    speed = math.sqrt(velocity[0] ** 2 + velocity[1] ** 2)
    substeps = math.ceil(seconds / MAX_SUBSTEP)
    for _ in range(substeps):
        velocity, thrust = accelerate(vehicle, command, velocity, thrust, speed, seconds / substeps)
    drone.thrust[0], drone.thrust[1] = thrust
