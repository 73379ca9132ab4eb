"""Soft actor-critic (Haarnoja et al., 2018) on TF-Agents' agent, with n-step returns."""

import math
from typing import Any

import numpy as np

from agents.algorithms.learner import Setup, Variables, numbered
from agents.algorithms.off_policy import OffPolicyLearner, update_seed
from agents.errors import RunError
from agents.framework import compiled, tf
from agents.networks.encoders import Spec
from agents.networks.heads import CriticNetwork, SquashedActorNetwork, is_discrete
from agents.parts import Sight
from agents.settings import SACSettings

# isort: split
from tf_agents.agents.sac.sac_agent import SacAgent
from tf_agents.policies.greedy_policy import GreedyPolicy
from tf_agents.trajectories import TimeStep, Transition


class RepeatableAgent(SacAgent):
    """The stock agent samples from TensorFlow's global generator, and copies its optimisers."""

    seed: int

    def _convert_optimizer_to_legacy(self, optimizer: Any) -> Any:
        return optimizer

    def _actions_and_log_probs(
        self, time_steps: TimeStep, training: bool = False
    ) -> tuple[tf.Tensor, tf.Tensor]:
        seed = update_seed(2 * self.seed + training, self.train_step_counter)
        return self._actor_network.sample(time_steps.observation, seed)


class SAC(OffPolicyLearner):
    loss_names = ("critic_loss", "actor_loss", "temperature")

    def __init__(
        self,
        settings: SACSettings,
        observation_spec: Spec,
        action_spec: Spec,
        seed: int,
        setup: Setup = Setup(),
    ) -> None:
        super().__init__(settings, observation_spec, action_spec, seed, setup)
        if is_discrete(self.action_spec) or self.action_spec.shape.rank != 1:
            raise ValueError("SAC needs a vector of continuous actions.")
        actor = SquashedActorNetwork(self._layers, self.action_spec)
        if actor.state_size:
            raise RunError("network: it is recurrent, and SAC has no memory. Use PPO or DQN.")
        first, second, *targets = (CriticNetwork(self._layers, self.action_spec) for _ in range(4))
        self.networks = {"actor": actor, "critic": first, "second_critic": second}
        self.agent = RepeatableAgent(
            self._time_step_spec,
            self.action_spec,
            critic_network=first,
            critic_network_2=second,
            target_critic_network=targets[0],
            target_critic_network_2=targets[1],
            actor_network=actor,
            actor_optimizer=self._new_optimizer(lambda: actor.trainable_weights),
            critic_optimizer=self._new_optimizer(
                lambda: first.trainable_weights + second.trainable_weights
            ),
            alpha_optimizer=self._new_optimizer(lambda: [self.agent._log_alpha]),
            target_update_tau=settings.target_tau,
            target_update_period=settings.target_period,
            gamma=settings.discount,
            reward_scale_factor=settings.reward_scale,
            initial_log_alpha=math.log(settings.temperature),
            target_entropy=settings.entropy * self.action_spec.shape.num_elements(),
            train_step_counter=tf.Variable(0, dtype=tf.int64),
        )
        self.agent.seed = seed
        self.acting_network, self._targets = actor, targets
        self.tf_policy = GreedyPolicy(self.agent.policy)
        self._start()

    def explore(self, time_step: TimeStep, progress: float) -> np.ndarray:
        seed = self._random.integers(2**31, size=2, dtype="i4")
        return self._sample(Sight.of(time_step.observation).observation, seed).numpy()

    @compiled
    def _sample(self, observation: Any, seed: tf.Tensor) -> tf.Tensor:
        return self.acting_network.sample(observation, seed)[0]

    def _variables(self) -> Variables:
        return super()._variables() | numbered({"temperature": [self.agent._log_alpha]})

    def _train(self, minibatch: Transition, *_: Any) -> list[tf.Tensor]:
        # The stock agent would learn the jump from one episode's end to the next one's start.
        within_episode = tf.cast(~minibatch.time_step.is_last(), tf.float32)
        losses = self.agent.train(minibatch, within_episode).extra
        return [losses.critic_loss, losses.actor_loss, tf.exp(self.agent._log_alpha)]
