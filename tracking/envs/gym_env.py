"""The tasks for Gymnasium, single and vector, without TensorFlow.

Each class in `tracking.tasks` has its spec sheet. Running out of time truncates an episode, and any
other ending terminates it.
"""

import contextlib
import functools
import numbers
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from agents.parts import Observation, map_parts
from tracking.common.compiling import announce_compiling
from tracking.config.sources import ConfigSource
from tracking.envs.factory import training_loop
from tracking.perception.observer import Part, observation_space
from tracking.tasks.step import FLYING, SUCCESS, Step

METADATA = {"render_modes": ["rgb_array"], "render_fps": 4}


class TaskVectorEnv(VectorEnv):
    """`config` and `options` are `tracking.make_env`'s.

    With `frames` or `truth`, `info` has a dict of that record's arrays under the same name.
    """

    metadata: ClassVar[dict[str, Any]] = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}  # type: ignore[misc]

    def __init__(
        self,
        num_envs: int = 1,
        config: ConfigSource = None,
        render_mode: str | None = None,
        *,
        frames: bool = False,
        truth: bool = False,
        **options: Any,
    ) -> None:
        self._shown = ["frames"] * frames + ["truth"] * truth
        self.loop, self._scenes = training_loop(config, batch_size=num_envs, **options)
        self.task = self.loop.task
        settings, actions = self.loop.config, self.loop.stack.actions
        self.num_envs, self.render_mode = num_envs, render_mode
        self.metadata = self.metadata | {"render_fps": 1 / settings.control.step_seconds}  # type: ignore[misc]
        boxes = map_parts(_box, observation_space(settings))
        self.single_observation_space = spaces.Dict(boxes) if isinstance(boxes, dict) else boxes
        self.single_action_space = (
            spaces.Discrete(len(actions.table))
            if actions.discrete
            else spaces.Box(-1.0, 1.0, actions.shape)
        )
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._last: Observation = None

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Observation, dict[str, Any]]:
        """As in Gymnasium's own: member i gets `seed` + i, or the ith of a list of seeds.

        With `options={"reset_mask": mask}`, only the members marked in that boolean array restart.
        """
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool or not mask.any():
            raise ValueError(
                f"reset_mask is {self.num_envs} booleans, of which one at least is true."
            )
        if self._last is None and not mask.all():
            raise gymnasium.error.ResetNeeded("Reset every member before you use reset_mask.")
        if isinstance(seed, numbers.Integral):
            super().reset(seed=int(seed))
            seed = range(int(seed), int(seed) + self.num_envs)
        if len(seeds := [None] * self.num_envs if seed is None else seed) != self.num_envs:
            raise ValueError(f"Give one seed, or {self.num_envs} of them, not {len(seeds)}.")
        for member in np.flatnonzero(mask).tolist():
            if seeds[member] is not None:
                self._scenes.reseed(member, seeds[member])

        with announce_compiling() if self._last is None else contextlib.nullcontext():
            step = self.loop.reset(mask)
        if not mask.all():
            map_parts(functools.partial(_keep_rows, ~mask), step.observation, self._last)
        self._last = step.observation
        return step.observation, _info(step, mask, self._shown)

    def step(self, actions: np.ndarray) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        step = self.loop.step(actions)
        ends, self._last = (step.terminal, (step.end != FLYING) & ~step.terminal), step.observation
        return (
            step.observation,
            step.shaped_reward,
            *ends,
            _info(step, np.ones(self.num_envs, bool), self._shown),
        )

    def render(self) -> Any:
        return tuple(self.loop.picture()) if self.render_mode else None

    def close_extras(self, **_: Any) -> None:
        self.loop.world.close()


def _box(part: Part) -> spaces.Box:
    low, high = part.bounds
    return spaces.Box(low, high, part.shape, np.dtype(part.dtype).type)


def _keep_rows(rows: np.ndarray, new: np.ndarray, old: np.ndarray) -> None:
    new[rows] = old[rows]


def _info(step: Step, members: np.ndarray, shown: list[str]) -> dict[str, Any]:
    info = {"unshaped_reward": step.reward * members, "is_success": (step.end == SUCCESS) & members}
    if "frames" in shown:
        info["frames"] = _marked(step.frames.arrays(), members)
    if "truth" in shown:
        info["truth"] = _marked(vars(step.truth), members)
    return _marked(info, members)


def _marked(info: dict[str, Any], members: np.ndarray) -> dict[str, Any]:
    """Gymnasium marks the members that have a value under the key with a leading underscore."""
    return info | {f"_{key}": members.copy() for key in info}


def _only(batch: Observation) -> Observation:
    return map_parts(lambda part: part[0], batch)


def _only_info(info: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _only_info(it) if isinstance(it, dict) else it[0] if it.ndim > 1 else it.item()
        for key, it in info.items()
        if not key.startswith("_")
    }


class TaskGymEnv(gymnasium.Env):
    """It takes `TaskVectorEnv`'s options."""

    metadata = METADATA

    def __init__(
        self, config: ConfigSource = None, render_mode: str | None = None, **options: Any
    ) -> None:
        self._batch = TaskVectorEnv(1, config, render_mode, **options)
        self.loop = self._batch.loop
        self.task = self._batch.task
        self.render_mode = render_mode
        self.metadata = METADATA | {"render_fps": self._batch.metadata["render_fps"]}
        self.observation_space = self._batch.single_observation_space
        self.action_space = self._batch.single_action_space

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        observation, info = self._batch.reset(seed=seed)
        return _only(observation), _only_info(info)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        observation, reward, ended, cut_short, info = self._batch.step(np.array([action]))
        return _only(observation), reward.item(), ended.item(), cut_short.item(), _only_info(info)

    def render(self) -> Any:
        return self._batch.render()[0] if self.render_mode else None

    def close(self) -> None:
        self._batch.close()
