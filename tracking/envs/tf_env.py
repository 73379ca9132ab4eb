"""A task as a TF-Agents `PyEnvironment`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from agents.framework import tf
from agents.parts import Sight, named_parts
from agents.runs.episodes import TERM
from tracking.config.schema import Config
from tracking.config.sources import AirSims, ConfigSource
from tracking.control.actions import Actions
from tracking.envs.factory import training_loop
from tracking.envs.loop import TaskLoop
from tracking.perception.observer import observation_space
from tracking.perception.settings import PerceptionConfig
from tracking.tasks.privileged import privileged_terms
from tracking.tasks.step import SUCCESS, Step

# isort: split
from tf_agents.environments import PyEnvironment
from tf_agents.specs import ArraySpec, BoundedArraySpec
from tf_agents.trajectories import StepType, TimeStep


@np.errstate(invalid="ignore")  # TF-Agents casts infinity to bytes, and then does not use it.
def specs(config: PerceptionConfig, actions: Actions) -> tuple[Any, BoundedArraySpec]:
    """Of one observation and of one action."""
    space = observation_space(config)
    parts = {
        name: BoundedArraySpec(it.shape, np.dtype(it.dtype), *it.bounds, name=name)
        for name, it in named_parts(space).items()
    }
    observation = parts if isinstance(space, dict) else parts["observation"]
    if actions.discrete:
        return observation, BoundedArraySpec((), np.int32, 0, len(actions.table) - 1, "action")
    return observation, BoundedArraySpec(actions.shape, np.float32, -1.0, 1.0, "action")


class TaskEnv(PyEnvironment):
    """A task for TF-Agents. `help()` on an environment shows its task's spec sheet.

    A time step holds the shaped reward. `get_info()` has `unshaped_reward`, `success`, `partial`
    (see `TaskLoop`), and each part of the shaped reward as `term_NAME`.
    """

    def __init__(self, loop: TaskLoop, batched: bool = True) -> None:
        super().__init__()
        self.loop = loop
        self.task = loop.task
        self.__doc__ = loop.task.spec_sheet()
        self._batched = batched
        self._observation_spec, self._action_spec = specs(loop.config, loop.stack.actions)
        self._info: dict[str, np.ndarray] = {}

    @property
    def batched(self) -> bool:
        return self._batched

    @property
    def batch_size(self) -> int | None:
        return self.loop.world.batch_size if self._batched else None

    def observation_spec(self) -> Any:
        return self._observation_spec

    def action_spec(self) -> BoundedArraySpec:
        return self._action_spec

    def get_info(self) -> dict[str, np.ndarray]:
        return self._batch_or_single(self._info)

    def render(self, mode: str = "rgb_array") -> np.ndarray:
        if mode != "rgb_array":
            raise ValueError(f"The only mode is 'rgb_array', not {mode!r}.")
        self.current_time_step()  # It raises if there was no reset yet.
        return self._batch_or_single(self.loop.picture())

    def close(self) -> None:
        self.loop.world.close()

    def _reset(self) -> TimeStep:
        return self._time_step(self.loop.reset())

    def _step(self, action: np.ndarray) -> TimeStep:
        return self._time_step(self.loop.step(action if self._batched else np.array([action])))

    def _time_step(self, step: Step) -> TimeStep:
        self._info = {
            "unshaped_reward": step.reward,
            "success": step.end == SUCCESS,
            "partial": step.partial,
        }
        if not self.task.rules.reward:  # The user's own has no named parts.
            self._info |= {TERM + name: term for name, term in step.reward_terms.items()}
        step_type = np.where(step.end, StepType.LAST, StepType.MID)
        step_type[step.first] = StepType.FIRST
        discount = (~step.terminal).astype(np.float32)
        reward = step.shaped_reward.astype(np.float32)
        return self._batch_or_single(TimeStep(step_type, reward, discount, step.observation))

    def _batch_or_single(self, batch: Any) -> Any:
        return batch if self._batched else tf.nest.map_structure(lambda x: x[0, ...], batch)


def make_env(
    task: str | None = None,
    config: ConfigSource = None,
    *,
    level: str | Sequence[str] | None = None,
    scenes: str | Path | None = None,
    noisy: bool | None = None,
    batch_size: int | None = None,
    observation: str | None = None,
    actions: str | None = None,
    seed: int | None = None,
    airsim: AirSims = None,
    gazebo: str | Path | None = None,
    target: str | None = None,
) -> TaskEnv:
    """An environment on training scenes: a batch of `batch_size`, or else a single one.

    `actions` is "continuous", the default, or "discrete". `help()` on it tells the rest.
    """
    loop, _ = training_loop(
        config,
        task=task,
        level=level,
        scenes=scenes,
        noisy=noisy,
        batch_size=1 if batch_size is None else batch_size,
        observation=observation,
        actions=actions,
        seed=seed,
        airsim=airsim,
        gazebo=gazebo,
        target=target,
    )
    return TaskEnv(loop, batched=batch_size is not None)


def sight_spec(config: Config, taught: bool) -> Sight:
    """Of what a learner gets."""
    observation, action = specs(config, config.action_space)
    size = sum(term.shape_in(config)[0] for term in privileged_terms(config))
    privileged = ArraySpec((size,), np.float32) if size else ()
    return Sight(observation, privileged, ArraySpec(action.shape, action.dtype) if taught else ())


class TrainingEnv(TaskEnv):
    """Its observation is a `Sight`. Once `advise` is set to None, the teacher's actions are 0."""

    def __init__(
        self, loop: TaskLoop, spec: Sight, advise: Callable[[Step], np.ndarray] | None
    ) -> None:
        super().__init__(loop)
        self._observation_spec, self.advise = spec, advise

    def _time_step(self, step: Step) -> TimeStep:
        _, privileged, teacher = self._observation_spec
        if self.advise:
            teacher = self.advise(step)
        elif teacher != ():
            teacher = np.zeros((len(step.first), *teacher.shape), teacher.dtype)
        sight = Sight(step.observation, step.privileged if privileged else (), teacher)
        return super()._time_step(step)._replace(observation=sight)
