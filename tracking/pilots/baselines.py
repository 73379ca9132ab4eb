"""Scripted pilots to measure policies against. They see the same observation."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from tracking.control import action_shape
from tracking.perception import observation as features
from tracking.pilots.oracle import Oracle
from tracking.pilots.pilot import Pilot, Reflex
from tracking.settings import Config
from unreal_blocks.inputs import InputError

SCRIPTED = {"agent": "ppo", "actions": "continuous", "observation": "vector"}  # what they fly with

RANGE_GAIN = 1.2  # m/s per m of distance error
RANGE_DAMPING = 1.0  # m/s per m/s at which the error grows
TURN_GAIN = 3.0  # rad/s per rad of bearing
TURN_DAMPING = 0.3  # rad/s per rad/s at which the bearing grows


class RandomPilot:
    def __init__(self, config: Config) -> None:
        self._shape = action_shape(config)

    def reset(self, seeds: Sequence[int]) -> None:
        self._generators = [np.random.default_rng(seed) for seed in seeds]

    def act(self, observation: np.ndarray) -> np.ndarray:
        return np.array([generator.uniform(-1, 1, self._shape) for generator in self._generators])


def pid(observation: np.ndarray, config: Config) -> np.ndarray:
    """Hold the distance and the bearing, blind to obstacles.

    The target's velocity is fed forward, which removes the lag that an integral term would.
    """

    def pair(start: int) -> np.ndarray:  # forward + i * right
        return observation[:, start] + 1j * observation[:, start + 1]

    direction = pair(features.DIRECTION)
    distance = observation[:, features.DISTANCE] * features.METRES
    # From here on, the real part is along the line of sight and the imaginary part across it.
    target = pair(features.TARGET_VELOCITY) * features.METRES_PER_SECOND * direction.conj()
    relative = target - pair(features.VELOCITY) * features.METRES_PER_SECOND * direction.conj()

    error = distance - config.follow.standoff
    speed = target.real + RANGE_GAIN * error + RANGE_DAMPING * relative.real
    move = speed * direction / config.control.max_speed
    sweep = relative.imag / np.maximum(distance, 1)
    slip = sweep - observation[:, features.YAW_RATE]
    turn = sweep + TURN_GAIN * np.angle(direction) + TURN_DAMPING * slip
    return np.column_stack([move.real, move.imag, turn / math.radians(config.control.max_yaw_rate)])


def blind(observation: np.ndarray, config: Config) -> np.ndarray:
    """Straight at the goal, at full speed."""
    forward, right = observation[:, features.DIRECTION : features.DIRECTION + 2].T
    if config.task == "escape":
        return np.column_stack([forward, right])
    turn = np.arctan2(right, forward) / math.radians(config.control.max_yaw_rate)
    return np.column_stack([turn, observation[:, features.RING + config.perception.sectors]])


def hover(observation: np.ndarray, config: Config) -> np.ndarray:
    return np.zeros((len(observation), *action_shape(config)))


MakePilot = Callable[[Config], Pilot]


def _reflex(rule: Callable[..., np.ndarray]) -> MakePilot:
    return lambda config: Reflex(functools.partial(rule, config=config))


BASELINES: dict[str, tuple[MakePilot, tuple[str, ...]]] = {  # and the tasks that each can fly
    "hover": (_reflex(hover), ("follow", "escape")),
    "random": (RandomPilot, ("follow", "escape", "reach")),
    "pid": (_reflex(pid), ("follow",)),
    "blind": (_reflex(blind), ("escape", "reach")),
    "oracle": (Oracle, ("escape", "reach")),
}


def baselines_for(config: Config) -> list[str]:
    names = [name for name, (_, tasks) in BASELINES.items() if config.task in tasks]
    return [name for name in names if name != "oracle" or not config.airsim.addresses]


def find_baseline(name: str, config: Config) -> MakePilot:
    make, tasks = BASELINES[name]
    if config.task not in tasks:
        raise InputError(
            f"{name}: does not fly {config.task}. Add --task {' or --task '.join(tasks)}."
        )
    if name not in baselines_for(config):
        raise InputError(f"{name}: plans in the built-in world's physics. Leave --airsim out.")
    return make
