"""DQN (Mnih et al., 2015) on TF-Agents' agents, with n-step returns."""

from typing import Any

import numpy as np

from agents.framework import tf
from agents.learner import Learner, Variables, numbered
from agents.networks import MakeLayer, QNetwork, Spec, action_count, is_discrete
from agents.replay import Replay
from agents.run import Arrays
from agents.settings import DQNSettings

# isort: split
from tf_agents.agents.dqn.dqn_agent import DdqnAgent, DqnAgent
from tf_agents.agents.tf_agent import LossInfo
from tf_agents.trajectories import TimeStep
from tf_agents.utils import common

UPDATES_AT_ONCE = 8  # Each call into TensorFlow costs about as much as one update.


class DQN(Learner):
    loss_names = ("td_loss",)

    def __init__(
        self,
        settings: DQNSettings,
        observation_spec: Spec,
        action_spec: Spec,
        seed: int,
        body: MakeLayer | None = None,
        history: int = 1,
    ) -> None:
        super().__init__(settings, observation_spec, action_spec, seed, body)
        if not is_discrete(self.action_spec):
            raise ValueError("DQN needs discrete actions.")
        self._settings = settings
        self._actions = action_count(self.action_spec)
        online, target = (
            QNetwork(self._blueprint, self._actions, settings.dueling) for _ in range(2)
        )
        self.networks = {"q": online}
        self.agent = (DdqnAgent if settings.double else DqnAgent)(
            self._time_step_spec,
            self.action_spec,
            online,
            self._optimizer,
            target_q_network=target,
            target_update_tau=settings.target_tau,
            target_update_period=settings.target_period,
            # The stock Huber loss heads for the median, and so overlooks rare large penalties.
            td_errors_loss_fn=common.element_wise_squared_loss,
            gamma=settings.discount,
            reward_scale_factor=settings.reward_scale,
            train_step_counter=tf.Variable(0, dtype=tf.int64),
        )
        self.agent.initialize()
        self.acting_network, self.policy, self._target = online, self.agent.policy, target
        self._replay = Replay(self.observation_spec, settings, history)
        self._samples_due = 0.0

    def explore(self, observation: Any, progress: float) -> np.ndarray:
        settings = self._settings
        epsilon = np.interp(
            progress, (0, settings.exploration), (settings.epsilon, settings.final_epsilon)
        )
        best = self.act(observation)
        guess = self._random.integers(self._actions, size=len(best), dtype=best.dtype)
        return np.where(self._random.random(len(best)) < epsilon, guess, best)

    def learn(
        self, time_step: TimeStep, action: np.ndarray, next_time_step: TimeStep, progress: float
    ) -> list[np.ndarray]:
        settings = self._settings
        self._replay.add(time_step, action)
        if self._replay.added < settings.warm_up or not self._replay.ready:
            return []
        self._samples_due += settings.replay_ratio * len(action)
        rounds, self._samples_due = divmod(self._samples_due, UPDATES_AT_ONCE * settings.minibatch)
        losses = []
        for _ in range(int(rounds)):
            minibatches = self._replay.sample((UPDATES_AT_ONCE, settings.minibatch), self._random)
            losses += self._update(minibatches, progress)
        return losses

    def state(self) -> Arrays:
        return super().state() | self._replay.state() | {"samples_due": np.array(self._samples_due)}

    def set_state(self, state: Arrays) -> None:
        super().set_state(state)
        self._replay.set_state(state)
        self._samples_due = float(state["samples_due"])

    def _variables(self) -> Variables:
        lagging = {"target": self._target.variables, "copies": self.agent._update_target.variables}
        return super()._variables() | numbered(lagging)

    def _losses(self, info: LossInfo) -> list[tf.Tensor]:
        return [info.loss]
