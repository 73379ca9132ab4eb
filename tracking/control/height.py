"""The height law: the climb that brings a drone to a height, or keeps it within a band."""

from tracking.perception.limits import Limits
from unreal_blocks.kernels import inline_kernel
from unreal_blocks.vehicle import AIRSIM, Vehicle, unasked_climb

GAIN = 3.0  # 1/s, for AirSim's drone
DAMPING = 0.4
MAX_CLIMB = 2.0  # m/s
LIFT = 0.7  # the share of its full effect that a change of speed has on the climb within a step


@inline_kernel
def climb_to(vehicle: Vehicle, rise: float, climb_rate: float) -> float:
    """m/s, to go up by `rise` (m). A slower vehicle is asked for less, and levels off sooner."""
    rise -= climb_rate * abs(climb_rate) / (2 * vehicle.climb_acceleration)
    gain = GAIN * min(AIRSIM.climb_lag / vehicle.climb_lag, 1.0) ** 1.5
    return min(max(gain * rise - DAMPING * climb_rate, -MAX_CLIMB), MAX_CLIMB)


@inline_kernel
def lift(vehicle: Vehicle, change: float) -> float:
    """m/s by which the drone climbs unasked, when it is told to change its velocity by so much."""
    thrust = min(vehicle.gain * change, vehicle.acceleration)
    return LIFT * unasked_climb(vehicle, (change, 0.0), (thrust, 0.0))


@inline_kernel
def climb_within(
    limits: Limits, vehicle: Vehicle, wanted: float, height: float, climb_rate: float, change: float
) -> float:
    """m/s: the `wanted` climb, cut so that the drone stays within its band of heights.

    `change` (m/s) is the change of velocity that it is told to make at the same time.
    """
    most = climb_to(vehicle, limits.high - height, climb_rate) - lift(vehicle, change)
    least = climb_to(vehicle, limits.low - height, climb_rate)
    return max(min(wanted, most), least)
