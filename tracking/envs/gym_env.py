"""The tasks for Gymnasium, single and vector, without TensorFlow.

Each class in `tracking.tasks` has its spec sheet. Running out of time truncates an episode, and any
other ending terminates it.
"""

from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from agents.parts import Observation, map_parts
from tracking.config.merge import ConfigSource
from tracking.control.actions import action_shape, action_table
from tracking.envs.factory import training_task
from tracking.envs.scenes import at_random
from tracking.perception.observer import Part, observation_space
from tracking.tasks.task import FLYING, SUCCESS, Step

METADATA = {"render_modes": ["rgb_array"], "render_fps": 4}


class TaskVectorEnv(VectorEnv):
    """`config` and `options` are `tracking.make_env`'s."""

    metadata: ClassVar[dict[str, Any]] = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}  # type: ignore[misc]

    def __init__(
        self,
        num_envs: int = 1,
        config: ConfigSource = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.task, self._scenes = training_task(config, batch_size=num_envs, **options)
        settings, self.num_envs, self.render_mode = self.task.config, num_envs, render_mode
        boxes = map_parts(_box, observation_space(settings))
        self.single_observation_space = spaces.Dict(boxes) if isinstance(boxes, dict) else boxes
        choices = len(action_table(settings))
        self.single_action_space = (
            spaces.Discrete(choices)
            if settings.discrete
            else spaces.Box(-1.0, 1.0, action_shape(settings))
        )
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self.task.next_scene = at_random(self._scenes, seed)
        step = self.task.reset()
        return step.observation, _info(step)

    def step(self, actions: np.ndarray) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        step = self.task.step(actions)
        ends = step.terminal, (step.end != FLYING) & ~step.terminal
        return step.observation, step.shaped_reward, *ends, _info(step)

    def render(self) -> Any:
        return tuple(self.task.picture()) if self.render_mode else None

    def close_extras(self, **_: Any) -> None:
        self.task.world.close()


def _box(part: Part) -> spaces.Box:
    low, high = part.bounds
    return spaces.Box(low, high, part.shape, np.dtype(part.dtype).type)


def _info(step: Step) -> dict[str, np.ndarray]:
    return {"unshaped_reward": step.reward, "is_success": step.end == SUCCESS}


def _only(batch: Observation) -> Observation:
    return map_parts(lambda part: part[0], batch)


class TaskGymEnv(gymnasium.Env):
    """`config` and `options` are `tracking.make_env`'s."""

    metadata = METADATA

    def __init__(
        self, config: ConfigSource = None, render_mode: str | None = None, **options: Any
    ) -> None:
        self._batch = TaskVectorEnv(1, config, render_mode, **options)
        self.render_mode = render_mode
        self.observation_space = self._batch.single_observation_space
        self.action_space = self._batch.single_action_space

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        observation, info = self._batch.reset(seed=seed)
        return _only(observation), {name: values.item() for name, values in info.items()}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        observation, reward, ended, cut_short, info = self._batch.step(np.array([action]))
        details = {name: values.item() for name, values in info.items()}
        return _only(observation), reward.item(), ended.item(), cut_short.item(), details

    def render(self) -> Any:
        return self._batch.render()[0] if self.render_mode else None

    def close(self) -> None:
        self._batch.close()
