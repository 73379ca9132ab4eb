"""Scripted pilots to measure policies against. All but `oracle` have the same perception."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from tracking.config.merge import Defaults
from tracking.config.schema import Config
from tracking.control.actions import action_shape
from tracking.perception import observation as features
from tracking.pilots.pid import pid
from tracking.pilots.pilot import Pilot, StatelessPilot
from tracking.pilots.planning.oracle import Oracle
from tracking.pilots.planning.planner import Planner
from unreal_blocks.inputs import InputError

SCRIPTED = {"agent": "ppo", "actions": "continuous", "observation": "vector"}  # what they fly with
OWN_SETTINGS = {"planner": Defaults(control={"safety_filter": True})}


class RandomPilot:
    def __init__(self, config: Config) -> None:
        self._shape = action_shape(config)

    def reset(self, seeds: Sequence[int]) -> None:
        self._generators = [np.random.default_rng(seed) for seed in seeds]

    def act(self, observation: np.ndarray) -> np.ndarray:
        return np.array([generator.uniform(-1, 1, self._shape) for generator in self._generators])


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


def _stateless(rule: Callable[..., np.ndarray]) -> MakePilot:
    return lambda config: StatelessPilot(functools.partial(rule, config=config))


BASELINES: dict[str, tuple[MakePilot, tuple[str, ...]]] = {  # and the tasks that each can fly
    "hover": (_stateless(hover), ("follow", "escape")),
    "random": (RandomPilot, ("follow", "escape", "reach")),
    "pid": (_stateless(pid), ("follow",)),
    "planner": (Planner, ("follow",)),
    "blind": (_stateless(blind), ("escape", "reach")),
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
