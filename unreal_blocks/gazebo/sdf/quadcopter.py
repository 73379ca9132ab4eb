"""Our quadcopter, on Gazebo's motors and velocity controller.

The airframe is always the same. Its controller is tuned to answer as a `Vehicle` says.
"""

import math
from xml.etree.ElementTree import Element

import numpy as np

from unreal_blocks.gazebo.sdf.elements import system, tag
from unreal_blocks.vehicle import GRAVITY, Vehicle

MASS, ROTOR_MASS = 1.5, 0.005  # kg: of the whole, and of each rotor
INERTIA = np.array([0.02, 0.02, 0.035])  # kg m^2
ARM = 0.16  # m from the centre to each rotor, both forward and sideways
ROTORS = (1, -1, 1), (-1, 1, 1), (1, 1, -1), (-1, -1, -1)  # forward, left, anticlockwise
THRUST, TORQUE = 1e-5, 0.06  # N for each (rad/s)^2 of a rotor; and N m for each N
TOP_SPIN = 1200.0  # rad/s, at which the four lift nearly four times its weight
HOVER_SPIN = math.sqrt(MASS * GRAVITY / len(ROTORS) / THRUST)
MOTOR_LAG = 0.015  # s
DAMPING = 0.8  # of the attitude
STEEPEST, HARDEST_CLIMB = GRAVITY, GRAVITY / 2  # m/s^2 at most: level, and up or down
UNLIMITED = 1e3


def autopilot(vehicle: Vehicle) -> dict[str, float]:
    """The vehicle for `worker/episode.py`. This drone accelerates only as far as it may lean."""
    return vehicle._replace(acceleration=min(vehicle.acceleration, vehicle.tilt))._asdict()


def quadcopter(vehicle: Vehicle, pose: list[float], sensors: list[Element]) -> Element:
    """It collides as a smooth ball of the vehicle's radius, and its own camera does not see it."""
    slippery = {"friction": {"ode": {"mu": 0, "mu2": 0}}}
    ball = {"sphere": {"radius": vehicle.radius}}
    body = tag(
        "link",
        _inertial(MASS - len(ROTORS) * ROTOR_MASS, INERTIA),
        tag("collision", name="hull", geometry=ball, surface=slippery),
        tag(
            "sensor",
            name="hull",
            type="contact",
            contact={"collision": "hull", "topic": "contacts"},
        ),
        *sensors,
        name="body",
    )
    model = tag("model", body, name="drone", pose=pose)
    for number in range(len(ROTORS)):
        model.extend(_rotor(number, vehicle))
    model.append(_controller(vehicle))
    return model


def _inertial(mass: float, moments: np.ndarray) -> Element:
    return tag(
        "inertial", mass=mass, inertia=dict(zip(("ixx", "iyy", "izz"), moments, strict=True))
    )


def _rotor(number: int, vehicle: Vehicle) -> list[Element]:
    (forward, left, turn), link, joint = ROTORS[number], f"rotor{number}", f"motor{number}"
    place = forward * ARM, left * ARM, 0, 0, 0, 0
    axis = {"xyz": (0, 0, 1)}
    return [
        tag("link", _inertial(ROTOR_MASS, np.array([2e-5, 2e-5, 4e-5])), name=link, pose=place),
        tag("joint", name=joint, type="revolute", parent="body", child=link, axis=axis),
        system(
            "multicopter-motor-model",
            "MulticopterMotorModel",
            robotNamespace="drone",
            commandSubTopic="motors",
            jointName=joint,
            linkName=link,
            actuator_number=number,
            turningDirection="ccw" if turn > 0 else "cw",
            motorType="velocity",
            timeConstantUp=MOTOR_LAG,
            timeConstantDown=MOTOR_LAG,
            maxRotVelocity=TOP_SPIN,
            motorConstant=THRUST,
            momentConstant=TORQUE,
            rotorDragCoefficient=vehicle.rotor_drag * MASS / len(ROTORS) / HOVER_SPIN,
            rollingMomentCoefficient=0,
            rotorVelocitySlowdownSim=10,  # Otherwise a rotor turns too far in a tick.
        ),
    ]


def _controller(vehicle: Vehicle) -> Element:
    frequency = 2 * DAMPING / vehicle.lag  # rad/s at which the tilt trails its goal by that lag
    stiffness, damping = frequency**2, 2 * DAMPING * frequency
    climb = min(vehicle.climb_acceleration, HARDEST_CLIMB)
    rotors = (
        tag(
            "rotor",
            jointName=f"motor{number}",
            forceConstant=THRUST,
            momentConstant=TORQUE,
            direction=turn,
        )
        for number, (_, _, turn) in enumerate(ROTORS)
    )
    return system(
        "multicopter-control",
        "MulticopterVelocityControl",
        tag("rotorConfiguration", *rotors),
        robotNamespace="drone",
        commandSubTopic="twist",
        comLinkName="body",
        velocityGain=MASS * np.array([vehicle.gain, vehicle.gain, 1 / vehicle.climb_lag]),
        attitudeGain=INERTIA * (stiffness, stiffness, 0),
        angularRateGain=INERTIA * (damping, damping, 1 / vehicle.yaw_lag),
        maximumLinearAcceleration=(STEEPEST, STEEPEST, climb),
        maximumAngularVelocity=(0, 0, min(vehicle.yaw_rate, UNLIMITED)),
    )
