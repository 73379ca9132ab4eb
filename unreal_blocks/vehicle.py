"""A vehicle as data, and how it answers a velocity command.

The simulator, the safety filter and the planner all predict its motion with `accelerate`.
"""

import math
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.vectors import Pair, Vector, shortened
from unreal_blocks.scene import DRONE_RADIUS

GRAVITY = 9.81  # m/s^2
MAX_SUBSTEP = 0.025  # s that `respond` may advance at once

MOTION = [  # fields of a record
    ("position", float, 3),  # m, world
    ("velocity", float, 3),  # m/s, world
    ("thrust", float, 2),  # m/s^2, world: the horizontal acceleration from tilting
    ("yaw", float),  # rad
    ("yaw_rate", float),  # rad/s
]
Motion = Any  # a record with those fields

Preset = Literal["airsim", "px4", "arducopter"]
Lag = Annotated[float, Meta(ge=0.1, le=2, description="seconds")]
Limit = Annotated[float, Meta(ge=0, le=1000)]  # 0 for none
LIMIT_FIELDS = "acceleration", "jerk", "climb_acceleration", "yaw_rate", "tilt", "climb_saturation"


class Vehicle(NamedTuple):
    """As kernels take it. A limit that it does not have is infinite."""

    radius: float  # m
    gain: float  # 1/s: acceleration for each m/s of speed error
    lag: float  # s: the time constant of that acceleration
    acceleration: float  # m/s^2 at most
    jerk: float  # m/s^3 at most
    climb_lag: float  # s
    climb_acceleration: float  # m/s^2 at most
    climb_coupling: float  # s^2/m: how much speeding up or braking makes it climb
    yaw_lag: float  # s
    yaw_rate: float  # rad/s at most
    drag: float  # 1/m: it slows the drone by this times its speed squared
    rotor_drag: float  # 1/s: drag in proportion to the speed, which it cancels by leaning
    tilt: float  # m/s^2: the horizontal push at which it leans no farther, g * tan(the angle)
    climb_saturation: float  # m/s of speed error, beyond which `climb_coupling` lifts it no more


class VehicleSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The defaults are fitted to recordings of AirSim 1.8.1's own controller and physics."""

    preset: Preset = "airsim"
    radius: Annotated[float, Meta(ge=0.05, le=1.5, description="metres")] = DRONE_RADIUS
    gain: Annotated[float, Meta(ge=0.2, le=5)] = 1.14
    lag: Lag = 0.18
    acceleration: Limit = 7.6  # fitted to its stops from 4.9 and 5.8 m/s
    jerk: Limit = 0.0
    climb_lag: Lag = 0.17
    climb_acceleration: Limit = 0.0
    climb_coupling: Annotated[float, Meta(ge=0, le=2)] = 0.9  # as a share of gravity
    yaw_lag: Lag = 0.28
    yaw_rate: Limit = 0.0  # degrees/s
    drag: Annotated[float, Meta(ge=0, le=0.2)] = 0.011
    rotor_drag: Annotated[float, Meta(ge=0, le=2)] = 0.0
    tilt: Annotated[float, Meta(ge=0, le=80, description="degrees")] = 32.7  # 0 for no limit
    climb_saturation: Limit = 5.0

    @property
    def model(self) -> Vehicle:
        values = {name: float(getattr(self, name)) for name in Vehicle._fields}
        values["climb_coupling"] /= GRAVITY
        values["yaw_rate"] = math.radians(self.yaw_rate)
        values["tilt"] = GRAVITY * math.tan(math.radians(self.tilt))
        return Vehicle(**values | {name: values[name] or math.inf for name in LIMIT_FIELDS})


# The gains and limits are the autopilots' default parameters. The lags are guesses.
# Their controllers cancel drag. The lean that this takes is a real PX4's, at 4 to 11.5 m/s.
_AUTOPILOT = {
    "lag": 0.2,
    "yaw_lag": 0.2,
    "climb_coupling": 0.0,
    "climb_saturation": 0.0,
    "drag": 0.0,
    "rotor_drag": 0.35,
    "tilt": 0.0,
}
PRESETS: dict[str, dict[str, Any]] = {
    "airsim": {},
    "px4": _AUTOPILOT | {"gain": 1.8, "acceleration": 9.8, "climb_lag": 0.28},
    "arducopter": _AUTOPILOT
    | {"gain": 2.0, "acceleration": 2.5, "jerk": 5.0, "yaw_rate": 60.0}
    | {"climb_lag": 0.3, "climb_acceleration": 1.0},
}
AIRSIM = VehicleSettings().model
ARDUCOPTER = VehicleSettings(**PRESETS["arducopter"]).model


@inline_kernel
def vehicle_of(row: np.ndarray) -> Vehicle:
    return Vehicle(
        row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7], row[8], row[9], row[10],
        row[11], row[12], row[13],
    )  # fmt: skip


@inline_kernel
def slowed(vehicle: Vehicle, factor: float) -> Vehicle:
    """The same vehicle, with time constants that are `factor` times as long."""
    return Vehicle(
        radius=vehicle.radius,
        gain=vehicle.gain / factor,
        lag=vehicle.lag * factor,
        acceleration=vehicle.acceleration,
        jerk=vehicle.jerk,
        climb_lag=vehicle.climb_lag * factor,
        climb_acceleration=vehicle.climb_acceleration,
        climb_coupling=vehicle.climb_coupling,
        yaw_lag=vehicle.yaw_lag * factor,
        yaw_rate=vehicle.yaw_rate,
        drag=vehicle.drag,
        rotor_drag=vehicle.rotor_drag,
        tilt=vehicle.tilt,
        climb_saturation=vehicle.climb_saturation,
    )


@inline_kernel
def accelerate(
    vehicle: Vehicle, command: Pair, velocity: Pair, thrust: Pair, speed: float, seconds: float
) -> tuple[Pair, Pair]:
    """The horizontal velocity (m/s) and the thrust (m/s^2), `seconds` later.

    Drag grows with the horizontal `speed`; 0 leaves it out.
    """
    north, east = command[0] - velocity[0], command[1] - velocity[1]
    north, east = shortened(vehicle.gain * north, vehicle.gain * east, vehicle.acceleration)
    rate = 1 / vehicle.lag
    north, east = shortened((north - thrust[0]) * rate, (east - thrust[1]) * rate, vehicle.jerk)
    north, east = thrust[0] + seconds * north, thrust[1] + seconds * east
    kept = 1 - seconds * vehicle.drag * speed
    moving = kept * velocity[0] + seconds * north, kept * velocity[1] + seconds * east
    return moving, (north, east)


@inline_kernel
def unasked_climb(vehicle: Vehicle, error: Pair, thrust: Pair) -> float:
    """m/s upward. A leaning drone takes part of its speed `error` (m/s) for a vertical one."""
    north, east = shortened(error[0], error[1], vehicle.climb_saturation)
    push = shortened(thrust[0], thrust[1], vehicle.tilt)
    return vehicle.climb_coupling * (north * push[0] + east * push[1])


@kernel
def respond(
    drone: Motion, vehicle: Vehicle, command: Vector, yaw_rate: float, seconds: float
) -> None:
    """Advance everything but the position, which may run into something."""
    velocity, thrust = drone.velocity, drone.thrust
    error = command[0] - velocity[0], command[1] - velocity[1]
    level, speed = (velocity[0], velocity[1]), math.sqrt(velocity[0] ** 2 + velocity[1] ** 2)
    level, pushed = accelerate(vehicle, command[:2], level, (thrust[0], thrust[1]), speed, seconds)
    (velocity[0], velocity[1]), (thrust[0], thrust[1]) = level, pushed
    sink = command[2] - unasked_climb(vehicle, error, pushed)
    most = vehicle.climb_acceleration
    velocity[2] += seconds * min(max((sink - velocity[2]) / vehicle.climb_lag, -most), most)
    yaw_rate = min(max(yaw_rate, -vehicle.yaw_rate), vehicle.yaw_rate)
    drone.yaw_rate += seconds * (yaw_rate - drone.yaw_rate) / vehicle.yaw_lag
    drone.yaw += seconds * drone.yaw_rate


@inline_kernel
def lean(vehicle: Vehicle, drone: Motion) -> tuple[float, float]:
    """The roll (right side down) and the pitch (nose up) in radians, applied after the yaw.

    They tilt the rotors' axis toward the horizontal push `w` by atan(|w| / g), up to its limit.
    """
    north = drone.thrust[0] + vehicle.rotor_drag * drone.velocity[0]
    east = drone.thrust[1] + vehicle.rotor_drag * drone.velocity[1]
    north, east = shortened(north, east, vehicle.tilt)
    cos, sin = math.cos(drone.yaw), math.sin(drone.yaw)
    forward, right = cos * north + sin * east, cos * east - sin * north
    return math.atan2(right, math.hypot(forward, GRAVITY)), math.atan2(-forward, GRAVITY)
