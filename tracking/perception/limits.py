"""What each drone is own: its limits and its vehicle. They may differ from one to the next."""

import math

import numpy as np

from tracking.common.records import Record, array, dtype_of
from tracking.perception.observation import DISTANCE, METRES, METRES_PER_SECOND, TARGET_VELOCITY
from unreal_blocks.kernels import kernel
from unreal_blocks.vehicle import AIRSIM, Vehicle, vehicle_of


class Limits(Record):
    max_speed: float  # m/s
    low: float  # m above the ground: the band of heights, which may be a single one
    high: float
    standoff: float  # m
    vehicle: np.ndarray = array(len(Vehicle._fields))  # `vehicle_of` reads it


LIMITS = dtype_of(Limits)
MIRROR = 1, 1, 1, 1, 1, 1, 1, -1  # of `describe_limits`
TRAITS = 7  # that `describe_vehicles` gives


@kernel
def describe_limits(limits: np.ndarray, heights: np.ndarray, features: np.ndarray) -> np.ndarray:
    """(B, 8) float32. The last three are in shares of the top speed, as the sticks are."""
    out = np.empty((len(limits), len(MIRROR)), np.float32)
    for i, own in enumerate(limits):
        error = features[i, DISTANCE] * METRES - own.standoff
        out[i, 0] = own.max_speed / 2 - 2
        out[i, 1] = own.standoff / 2 - 2
        out[i, 2] = min(heights[i] - own.low, 2.0)
        out[i, 3] = min(own.high - heights[i], 2.0)
        out[i, 4] = min(heights[i], 4.5) - 3
        out[i, 5] = 2 * error / own.max_speed
        for axis in range(2):
            velocity = features[i, TARGET_VELOCITY + axis] * METRES_PER_SECOND
            out[i, 6 + axis] = 2 * velocity / own.max_speed
    return out


@kernel
def describe_vehicles(limits: np.ndarray) -> np.ndarray:
    """(B, TRAITS) float32: 0 for AirSim's drone, and about 1 for ArduCopter's defaults."""
    out = np.empty((len(limits), TRAITS), np.float32)
    for i, own in enumerate(limits):
        it = vehicle_of(own.vehicle)
        out[i, 0] = it.gain - AIRSIM.gain
        # Stored policies learned AirSim's drone as 0, and any other limit by its inverse.
        out[i, 1] = 0.0 if it.acceleration == AIRSIM.acceleration else 2.5 / it.acceleration
        out[i, 2] = 5 / it.jerk
        out[i, 3] = 1 / it.climb_acceleration
        out[i, 4] = 1 - it.climb_coupling / AIRSIM.climb_coupling
        out[i, 5] = 10 * (AIRSIM.yaw_lag - it.yaw_lag)
        out[i, 6] = 3 * max(1 - it.yaw_rate / (math.pi / 2), 0.0)
    return out
