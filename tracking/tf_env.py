"""The Follow task as a TF-Agents `PyEnvironment`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from agents.framework import tf
from tracking.config import Config, ConfigSource, configure
from tracking.control import DISCRETE_ACTIONS
from tracking.perception.observation import LIMIT
from tracking.perception.pipeline import observation_size
from tracking.scenes import at_random, training_scenes
from tracking.tasks.follow import SUCCESS, Follow, Step
from tracking.worlds import open_world

# isort: split
from tf_agents.environments import PyEnvironment
from tf_agents.specs import BoundedArraySpec
from tf_agents.trajectories import StepType, TimeStep


def specs(config: Config) -> tuple[BoundedArraySpec, BoundedArraySpec]:
    """Of one observation and of one action."""
    shape = (observation_size(config),)
    observation = BoundedArraySpec(shape, np.float32, -LIMIT, LIMIT, "observation")
    if config.discrete:
        return observation, BoundedArraySpec((), np.int32, 0, len(DISCRETE_ACTIONS) - 1, "action")
    return observation, BoundedArraySpec((3,), np.float32, -1, 1, "action")


class FollowEnv(PyEnvironment):
    """SPEC"""

    def __init__(self, task: Follow, batched: bool = True) -> None:
        super().__init__()
        self.task = task
        self._batched = batched
        self._observation_spec, self._action_spec = specs(task.config)
        self._info: dict[str, np.ndarray] = {}

    @property
    def batched(self) -> bool:
        return self._batched

    @property
    def batch_size(self) -> int | None:
        return self.task.world.batch_size if self._batched else None

    def observation_spec(self) -> BoundedArraySpec:
        return self._observation_spec

    def action_spec(self) -> BoundedArraySpec:
        return self._action_spec

    def get_info(self) -> dict[str, np.ndarray]:
        return self._shaped_for_caller(self._info)

    def render(self, mode: str = "rgb_array") -> np.ndarray:
        if mode != "rgb_array":
            raise ValueError(f"The only mode is 'rgb_array', not {mode!r}.")
        self.current_time_step()  # It raises if there was no reset yet.
        return self._shaped_for_caller(self.task.world.sense(colour=True)[0].colour)

    def close(self) -> None:
        self.task.world.close()

    def _reset(self) -> TimeStep:
        return self._time_step(self.task.reset())

    def _step(self, action: np.ndarray) -> TimeStep:
        return self._time_step(self.task.step(action if self._batched else np.array([action])))

    def _time_step(self, step: Step) -> TimeStep:
        self._info = {
            "unshaped_reward": step.reward,
            "success": (step.end == SUCCESS) & ~step.cut_short,
            "cut_short": step.cut_short,
        }
        step_type = np.where(step.end, StepType.LAST, StepType.MID)
        step_type[step.first] = StepType.FIRST
        discount = (step.end <= SUCCESS).astype(np.float32)
        reward = step.shaped_reward.astype(np.float32)
        return self._shaped_for_caller(TimeStep(step_type, reward, discount, step.observation))

    def _shaped_for_caller(self, batch: Any) -> Any:
        return batch if self._batched else tf.nest.map_structure(lambda x: x[0, ...], batch)


def make_env(
    task: str | None = None,
    config: ConfigSource = None,
    *,
    level: str | Sequence[str] | None = None,
    scenes: str | Path | None = None,
    batch_size: int | None = None,
    actions: str | None = None,
    seed: int | None = None,
) -> FollowEnv:
    """An environment on training scenes: a batch of `batch_size`, or else a single one.

    `actions` is "continuous", the default, or "discrete". See `FollowEnv` for the rest.
    """
    settings = configure(
        config,
        task=task,
        level=level,
        scenes=scenes,
        batch_size=1 if batch_size is None else batch_size,
        actions=actions,
        seed=seed,
    )
    next_scene = at_random(training_scenes(settings), settings.seed)
    world = open_world(settings, settings.training.batch_size)
    return FollowEnv(Follow(settings, world, next_scene), batched=batch_size is not None)
