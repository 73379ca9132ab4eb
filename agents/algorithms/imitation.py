"""Imitation on the student's own flights (DAgger; Ross et al., 2011), which hands over to PPO.

While the actor learns the teacher's actions, the critic learns what the student's flights are
worth. PPO then starts with both.
"""

from typing import Any

import numpy as np

from agents.algorithms.ppo import PPO, BootstrappingAgent
from agents.framework import tf

# isort: split
from tf_agents.trajectories import TimeStep


class TaughtAgent(BootstrappingAgent):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.imitating = tf.Variable(True, trainable=False)

    def policy_gradient_loss(self, time_steps: TimeStep, *given: Any, **options: Any) -> tf.Tensor:
        *_, distribution, weights = given
        surprise = -distribution.log_prob(time_steps.observation.sight.teacher)
        own = super().policy_gradient_loss(time_steps, *given, **options)
        return tf.where(self.imitating, tf.reduce_mean(surprise * weights), own)


class Imitation(PPO):
    agent_class = TaughtAgent

    def _update(self, minibatches: Any, progress: float, *shared: Any) -> list[np.ndarray]:
        self.agent.imitating.assign(progress < self._settings.imitation)
        return super()._update(minibatches, progress, *shared)
