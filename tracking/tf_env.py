"""The Follow task as a TF-Agents `PyEnvironment`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from agents.framework import tf
from agents.parts import named_parts
from tracking.config import AirSims, ConfigSource
from tracking.control import DISCRETE_ACTIONS
from tracking.environments import training_task
from tracking.settings import Config
from tracking.spaces import observation_space
from tracking.tasks.follow import SUCCESS, Follow, Step

# isort: split
from tf_agents.environments import PyEnvironment
from tf_agents.specs import BoundedArraySpec
from tf_agents.trajectories import StepType, TimeStep


@np.errstate(invalid="ignore")  # TF-Agents casts infinity to bytes, and then does not use it.
def specs(config: Config) -> tuple[Any, BoundedArraySpec]:
    """Of one observation and of one action."""
    space = observation_space(config)
    parts = {
        name: BoundedArraySpec(it.shape, np.dtype(it.dtype), *it.bounds, name=name)
        for name, it in named_parts(space).items()
    }
    observation = parts if isinstance(space, dict) else parts["observation"]
    if config.discrete:
        return observation, BoundedArraySpec((), np.int32, 0, len(DISCRETE_ACTIONS) - 1, "action")
    return observation, BoundedArraySpec((3,), np.float32, -1.0, 1.0, "action")


class FollowEnv(PyEnvironment):
    """Follow a walking person with a camera drone, 4 m behind, without hitting anything.

    The numbers below are the defaults; docs/configuration.md lists their keys. A step is 0.25 s.

    ## Actions

    Continuous: float32 (3,) in [-1, 1]: forward and right speed in shares of 3 m/s (together
    at most that), and the rate of turn to the right in shares of 90 degrees/s. More is clipped.

    Discrete: int32 9 * f + 3 * r + t, where f, r and t are 0, 1 or 2 for back, none or forward;
    left, none or right; and turning left, not at all or right at 45 degrees/s. 13 hovers.

    The drone holds its height of 3 m by itself. NaN or infinity raises ValueError.

    ## Observation

    float32 (66,) in [-5, 5], made from the frames and the drone's own motion alone. A pair is
    (forward, right). Closeness is (3 m / (3 m + gap))^2: 1 at contact, 0 with nothing there.

    | Index | Feature                                                      | 1 stands for |
    |-------|--------------------------------------------------------------|--------------|
    | 0     | whether the target is seen in this frame                     | yes          |
    | 1     | time since it was last seen                                  | 5 s          |
    | 2     | its horizontal distance, estimated like all about it         | 4 m          |
    | 3-4   | its direction                                                | unit vector  |
    | 5-6   | its position                                                 | 4 m          |
    | 7-8   | its velocity over the ground                                 | 2 m/s        |
    | 9-10  | the drone's velocity                                         | 2 m/s        |
    | 11-12 | the drone's acceleration over the last step                  | 2 m/s^2      |
    | 13    | its rate of turn                                             | 1 rad/s      |
    | 14    | its height above the one it holds                            | 1 m          |
    | 15    | closeness of the nearest remembered obstacle                 | contact      |
    | 16-17 | that obstacle's direction, times its closeness               | contact      |
    | 18-25 | 8 places 1.5 m away, clockwise from ahead                    | never seen   |
    | 26-33 | the same, 3 m away                                           | never seen   |
    | 34-65 | closeness along 32 straight paths, clockwise from ahead      | contact      |

    ## Reward

    With d the true horizontal distance to the target and b its angle off the heading:

        unshaped = visible * max(0, 1 - (b / 45 deg)^2) * max(0, 1 - ((d - 4 m) / 4 m)^2)

    Visible means 4 pixels or more, and a collision earns 0. The time step holds the shaped reward:

        unshaped - 1 - 0.05 * |change of the continuous action|^2 - 60 if the episode failed

    `get_info()` has `unshaped_reward`, `success` and `partial` (see `Follow`).

    ## Start and end

    An episode starts at rest, in a scene picked at random, with the target's first box given.
    It fails, with discount 0, on a collision or after 20 steps in a row without a visible target.
    It succeeds after 500 steps; that is a time limit, so its discount stays 1. A member that has
    ended restarts on its next step, which ignores its action.
    """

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

    def observation_spec(self) -> Any:
        return self._observation_spec

    def action_spec(self) -> BoundedArraySpec:
        return self._action_spec

    def get_info(self) -> dict[str, np.ndarray]:
        return self._shaped_for_caller(self._info)

    def render(self, mode: str = "rgb_array") -> np.ndarray:
        if mode != "rgb_array":
            raise ValueError(f"The only mode is 'rgb_array', not {mode!r}.")
        self.current_time_step()  # It raises if there was no reset yet.
        return self._shaped_for_caller(self.task.picture())

    def close(self) -> None:
        self.task.world.close()

    def _reset(self) -> TimeStep:
        return self._time_step(self.task.reset())

    def _step(self, action: np.ndarray) -> TimeStep:
        return self._time_step(self.task.step(action if self._batched else np.array([action])))

    def _time_step(self, step: Step) -> TimeStep:
        self._info = {
            "unshaped_reward": step.reward,
            "success": step.end == SUCCESS,
            "partial": step.partial,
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
    observation: str | None = None,
    actions: str | None = None,
    seed: int | None = None,
    airsim: AirSims = None,
    target: str | None = None,
) -> FollowEnv:
    """An environment on training scenes: a batch of `batch_size`, or else a single one.

    `actions` is "continuous", the default, or "discrete". See `FollowEnv` for the rest.
    """
    follow, _ = training_task(
        config,
        task=task,
        level=level,
        scenes=scenes,
        batch_size=1 if batch_size is None else batch_size,
        observation=observation,
        actions=actions,
        seed=seed,
        airsim=airsim,
        target=target,
    )
    return FollowEnv(follow, batched=batch_size is not None)
