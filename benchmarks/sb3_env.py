"""Our Gymnasium vector environment as the `VecEnv` that Stable-Baselines3 takes."""

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from tracking.envs.gym_env import TaskVectorEnv


class BatchEnv(VecEnv):
    """A member restarts on the step after its end, which adds one idle step to each episode."""

    def __init__(self, config, reward_scale: float) -> None:
        self._env, self._scale = TaskVectorEnv(config.training.batch_size, config), reward_scale
        spaces = self._env.single_observation_space, self._env.single_action_space
        super().__init__(self._env.num_envs, *spaces)

    def reset(self):
        return self._env.reset()[0]

    def step_async(self, actions) -> None:
        self._actions = actions

    def step_wait(self):
        seen, reward, failed, out_of_time, _ = self._env.step(self._actions)
        infos = [{}] * self.num_envs
        for i in np.flatnonzero(failed | out_of_time):
            infos[i] = {"terminal_observation": seen[i], "TimeLimit.truncated": out_of_time[i]}
        return seen, reward * self._scale, failed | out_of_time, infos

    def get_attr(self, *_):
        return [None] * self.num_envs

    def close(self, *_) -> None:
        self._env.close()

    set_attr = env_method = env_is_wrapped = get_attr
