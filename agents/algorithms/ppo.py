"""Clipped PPO (Schulman et al., 2017) on TF-Agents' agent, with minibatches."""

from typing import Any

import numpy as np

from agents.algorithms.learner import Learner, as_time_step
from agents.framework import compiled, tf
from agents.networks.encoders import MakeLayer, Spec
from agents.networks.heads import ActorNetwork, ValueNetwork
from agents.settings import PPOSettings

# isort: split
from tf_agents.agents.ppo.ppo_clip_agent import PPOClipAgent
from tf_agents.policies.actor_policy import ActorPolicy
from tf_agents.policies.greedy_policy import GreedyPolicy
from tf_agents.trajectories import TimeStep, Trajectory
from tf_agents.utils import value_ops


class BootstrappingAgent(PPOClipAgent):
    """The stock agent bootstraps GAE from the wrong state, and takes a time limit for a death."""

    def compute_return_and_advantage(
        self, next_time_steps: TimeStep, value_preds: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        values, next_values = value_preds[:, :-1], value_preds[:, 1:]
        discounts = self._discount_factor * next_time_steps.discount
        td_errors = next_time_steps.reward + discounts * next_values - values
        decay = tf.where(next_time_steps.is_last(), 0.0, self._lambda * discounts)
        advantages = value_ops.discounted_return(td_errors, decay, time_major=False)
        return values + advantages, advantages


class PPO(Learner):
    loss_names = ("policy_loss", "value_loss", "entropy_loss")

    def __init__(
        self,
        settings: PPOSettings,
        observation_spec: Spec,
        action_spec: Spec,
        seed: int,
        encoder: MakeLayer | None = None,
        history: int = 1,
    ) -> None:
        super().__init__(settings, observation_spec, action_spec, seed, encoder, history)
        self._settings = settings
        self.networks = {
            "actor": ActorNetwork(self._layers, self.action_spec),
            "critic": ValueNetwork(self._layers),
        }
        self.agent = BootstrappingAgent(
            self._time_step_spec,
            self.action_spec,
            self._new_optimizer(self._all_weights),
            actor_net=self.networks["actor"],
            value_net=self.networks["critic"],
            importance_ratio_clipping=settings.clip,
            lambda_value=settings.gae_lambda,
            discount_factor=settings.discount,
            entropy_regularization=settings.entropy,
            use_gae=True,
            use_td_lambda_return=True,
            # The stock normalisers start at zero variance and clip rare penalties.
            normalize_observations=False,
            normalize_rewards=False,
            update_normalizers_in_train=False,
            # One gradient step per call, on advantages worked out once per rollout.
            num_epochs=1,
            compute_value_and_advantage_in_train=False,
            train_step_counter=tf.Variable(0, dtype=tf.int64),
        )
        self._start()
        self.acting_network = actor = self.networks["actor"]
        # The agent's own policy would take the critic along into an export.
        self.policy = GreedyPolicy(
            ActorPolicy(self._time_step_spec, self.action_spec, actor, clip=False)
        )
        self._rollout: list[tuple[TimeStep, np.ndarray]] = []

    def explore(self, observation: Any, progress: float) -> np.ndarray:
        return self._sample(observation, self._random.integers(2**31, size=2, dtype="i4")).numpy()

    def learn(
        self, time_step: TimeStep, action: np.ndarray, next_time_step: TimeStep, progress: float
    ) -> list[np.ndarray]:
        self._rollout.append((time_step, action))
        if len(self._rollout) < self._settings.rollout:
            return []
        # The last row only gives the value to bootstrap from; its action is never read.
        rows, self._rollout = [*self._rollout, (next_time_step, action)], []
        steps, actions = tf.nest.map_structure(lambda *row: np.stack(row, axis=1), *rows)
        rollout = self.prepare(steps, actions)
        return [
            losses
            for _ in range(self._settings.passes)
            for losses in self._update(self._gather(rollout, self._shuffle(steps)), progress)
        ]

    def _shuffle(self, steps: TimeStep) -> np.ndarray:
        """(updates, minibatch, 2): the member and time of each transition but the restarts."""
        real = np.argwhere(~steps.is_last()[:, :-1])
        slots = steps.reward[:, :-1].size
        size = min(self._settings.minibatch, slots)
        # A few are repeated to fill the last minibatch, since a new shape would recompile.
        return real[np.resize(self._random.permutation(len(real)), (-(-slots // size), size))]

    @compiled
    def _sample(self, observation: Any, seed: tf.Tensor) -> tf.Tensor:
        step = self.agent.collect_policy.distribution(as_time_step(observation))
        return step.action.sample(seed=seed)

    @compiled
    def prepare(self, steps: TimeStep, actions: tf.Tensor) -> Trajectory:
        """A (members, time) rollout with its values, returns and advantages."""
        following = tf.nest.map_structure(
            lambda rows: tf.roll(rows, -1, axis=1), steps._replace(observation=())
        )
        rollout = Trajectory(
            step_type=steps.step_type,
            observation=steps.observation,
            action=actions,
            policy_info=self.agent.collect_policy.distribution(steps).info,
            next_step_type=following.step_type,
            reward=following.reward * self._settings.reward_scale,
            discount=following.discount,
        )
        return self.agent.preprocess_sequence(rollout)

    @compiled
    def _gather(self, rollout: Trajectory, chosen: tf.Tensor) -> Trajectory:
        return tf.nest.map_structure(lambda x: tf.gather_nd(x, chosen)[:, :, None], rollout)

    def _train(self, minibatch: Trajectory) -> list[tf.Tensor]:
        parts = self.agent.train(minibatch).extra
        return [
            parts.policy_gradient_loss,
            parts.value_estimation_loss,
            parts.entropy_regularization_loss,
        ]
