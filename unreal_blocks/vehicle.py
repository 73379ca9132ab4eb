"""A vehicle as data, and how it answers a velocity command.

The simulator, the safety filter and the planner all predict its motion with `accelerate`.
"""

from typing import Any, NamedTuple

from unreal_blocks.kernels import inline_kernel
from unreal_blocks.scene import DRONE_RADIUS


class Vehicle(NamedTuple):
    radius: float  # m
    gain: float  # 1/s: acceleration for each m/s of speed error
    lag: float  # s: the time constant of that acceleration
    drag: float  # 1/m
    climb_lag: float  # s
    climb_coupling: float  # s^2/m: how much speeding up or braking makes it climb
    yaw_lag: float  # s


# Fitted to recordings of AirSim 1.8.1's own controller and physics.
AIRSIM = Vehicle(
    radius=DRONE_RADIUS,
    gain=1.14,
    lag=0.18,
    drag=0.011,
    climb_lag=0.17,
    climb_coupling=0.9 / 9.81,
    yaw_lag=0.28,
)


@inline_kernel
def slowed(vehicle: Vehicle, factor: float) -> Vehicle:
    """The same vehicle, with time constants that are `factor` times as long."""
    radius, gain, lag, drag, climb_lag, coupling, yaw_lag = vehicle
    return Vehicle(
        radius, gain / factor, lag * factor, drag, climb_lag * factor, coupling, yaw_lag * factor
    )


@inline_kernel
def accelerate(
    vehicle: Vehicle, command: Any, velocity: Any, thrust: Any, speed: float, seconds: float
) -> tuple[Any, Any]:
    """The velocity (m/s) and the thrust (m/s^2) along one horizontal axis, `seconds` later.

    Drag grows with the horizontal `speed`; 0 leaves it out. The values may be floats or lanes.
    """
    thrust = thrust + seconds / vehicle.lag * (vehicle.gain * (command - velocity) - thrust)
    return velocity + seconds * (thrust - vehicle.drag * speed * velocity), thrust
