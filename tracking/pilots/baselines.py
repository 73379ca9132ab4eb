"""Scripted pilots to measure policies against. All but `oracle` have the same perception."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tracking.config.merge import configure, merge
from tracking.config.schema import Config, in_effect
from tracking.config.sources import Changes, ConfigSource
from tracking.control.actions import CLIMB
from tracking.perception.observer import columns_of
from tracking.pilots.pid import Pid
from tracking.pilots.pilot import Pilot, StatelessPilot
from tracking.pilots.planning.oracle import Oracle
from tracking.pilots.planning.planner import Planner
from tracking.tasks import TASKS
from unreal_blocks.inputs import InputError


class RandomPilot:
    def __init__(self, config: Config) -> None:
        self._shape = config.action_space.shape

    def reset(self, seeds: Sequence[int]) -> None:
        self._generators = [np.random.default_rng(seed) for seed in seeds]

    def act(self, observation: np.ndarray) -> np.ndarray:
        return np.array([generator.uniform(-1, 1, self._shape) for generator in self._generators])


def blind(observation: np.ndarray, config: Config) -> np.ndarray:
    """Straight at the goal, at full speed."""
    columns = columns_of(config)
    forward, right = observation[:, columns["direction"]].T
    if CLIMB not in config.task_class.controls.sticks:
        return np.column_stack([forward, right])
    turn = np.arctan2(right, forward) / math.radians(config.control.max_yaw_rate)
    return np.column_stack([turn, observation[:, columns["goal_height"]]])


def hover(observation: np.ndarray, config: Config) -> np.ndarray:
    return np.zeros((len(observation), *config.action_space.shape))


class Baseline(NamedTuple):
    make: Callable[[Config], Pilot]
    defaults: Changes = {}  # noqa: RUF012 - never changed
    predicts: bool = False  # It needs a world that repeats its own simulation.


def _stateless(rule: Callable[..., np.ndarray]) -> Callable[[Config], Pilot]:
    return lambda config: StatelessPilot(functools.partial(rule, config=config))


BASELINES = {  # Each task lists those that can fly it.
    "hover": Baseline(_stateless(hover)),
    "random": Baseline(RandomPilot),
    "pid": Baseline(Pid),
    "planner": Baseline(Planner, {"control.safety_filter": True}),
    "blind": Baseline(_stateless(blind)),
    "oracle": Baseline(Oracle, predicts=True),
}


def baselines_for(config: Config) -> list[str]:
    repeatable = config.capabilities.repeatable
    return [it for it in config.task_class.baselines if repeatable or not BASELINES[it].predicts]


def scripted(config: Config) -> Config:
    """With continuous actions and the task's own vector, which scripted pilots fly by."""
    choices: dict[str, Any] = {"agent": "ppo", "observation": "vector"}
    terms: dict[str, Any] = {"terms": config.task_class.terms["vector"], "extra_terms": ()}
    for needs in choices, terms | {"actions": "continuous"}:
        now = in_effect(config)  # What is so already must not count as set.
        config = configure([config, {key: it for key, it in needs.items() if now[key] != it}])
    return config


def baseline_config(name: str, user: ConfigSource, allow_code: bool = False) -> Config:
    config = scripted(merge(defaults=BASELINES[name].defaults, user=user, allow_code=allow_code))
    if name not in config.task_class.baselines:
        tasks = " or ".join(f"--task {it.name}" for it in TASKS.values() if name in it.baselines)
        raise InputError(f"{name}: does not fly {config.task}. Add {tasks}.")
    if name not in baselines_for(config):
        raise InputError(
            f"{name}: plans in the built-in world's physics. Leave --{config.backend} out."
        )
    return config
