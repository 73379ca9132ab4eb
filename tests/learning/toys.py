"""Tasks with no drone in them."""

import numpy as np

from agents.framework import tf  # noqa: F401
from agents.settings import DQNSettings, PPOSettings, SACSettings

# isort: split
from tf_agents.environments import BatchedPyEnvironment, PyEnvironment
from tf_agents.specs import ArraySpec, BoundedArraySpec
from tf_agents.trajectories import time_step as ts

OBSERVATION = ArraySpec((2,), np.float32)
DISCRETE = BoundedArraySpec((), np.int32, 0, 1)
CONTINUOUS = BoundedArraySpec((1,), np.float32, 2.0, 6.0)

QUICK_PPO = PPOSettings(layers=(32,), learning_rate=0.01, minibatch=128, reward_scale=1.0)
QUICK_DQN = DQNSettings(layers=(32,), learning_rate=0.01, minibatch=32, warm_up=100, n_step=1)
QUICK_SAC = SACSettings(
    layers=(32, 32),
    learning_rate=0.01,
    minibatch=32,
    warm_up=100,
    n_step=1,
    replay_ratio=4,
    reward_scale=1.0,
)


class Echo(PyEnvironment):
    """Five times, see a bit and answer it: with the bit, or with 3 or 5. Each earns up to 1."""

    def __init__(self, action_spec, seed=0):
        super().__init__(handle_auto_reset=True)
        self._spec, self._random = action_spec, np.random.default_rng(seed)

    def observation_spec(self):
        return OBSERVATION

    def action_spec(self):
        return self._spec

    def _show(self):
        self._bit = self._random.integers(2)
        return np.eye(2, dtype=np.float32)[self._bit]

    def _reset(self):
        self._left = 5
        return ts.restart(self._show())

    def _step(self, action):
        assert self._spec.minimum <= action <= self._spec.maximum
        right = self._bit if self._spec is DISCRETE else 3 + 2 * self._bit
        reward = 1 - abs(action.item() - right)
        self._left -= 1
        return (ts.transition if self._left else ts.termination)(self._show(), reward)


def echoes(action_spec, count=8):
    return BatchedPyEnvironment([Echo(action_spec, i) for i in range(count)], multithreading=False)


def rows(kinds, rewards, discounts, observations=None):
    """One member's time steps along the first axis. `kinds` is spelt with F, M and L."""
    if observations is None:
        observations = [[index, 0] for index in range(len(kinds))]
    step_types = np.array(["FML".index(kind) for kind in kinds], np.int32)
    return ts.TimeStep(step_types, *map(np.float32, (rewards, discounts, observations)))


def act(learner, observations):
    return learner.policy.step(observations, learner.policy.blank_state(len(observations)))[0]
