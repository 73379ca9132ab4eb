"""Clipped PPO (Schulman et al., 2017) on TF-Agents' agent, with minibatches."""

import dataclasses
from typing import Any

import numpy as np

from agents.algorithms.learner import Learner, Setup
from agents.framework import compiled, tf
from agents.networks.encoders import Spec
from agents.networks.heads import ActorNetwork, ValueNetwork
from agents.networks.mirror import Symmetry, Twins, flipped
from agents.networks.reading import Moment, Reading
from agents.parts import Sight
from agents.settings import PPOSettings

# isort: split
from tf_agents.agents.ppo.ppo_clip_agent import PPOClipAgent
from tf_agents.agents.ppo.ppo_utils import get_distribution_params
from tf_agents.agents.tf_agent import LossInfo
from tf_agents.policies.actor_policy import ActorPolicy
from tf_agents.policies.greedy_policy import GreedyPolicy
from tf_agents.trajectories import StepType, TimeStep, Trajectory, time_step_spec
from tf_agents.utils import value_ops


class BootstrappingAgent(PPOClipAgent):
    """The stock agent bootstraps GAE from the wrong state, and takes a time limit for a death."""

    auxiliary = 0.0  # the weight of the actor's guess; see `Reading`

    def get_loss(self, *given: Any, **options: Any) -> LossInfo:
        info = super().get_loss(*given, **options)
        return info._replace(loss=info.loss + self.auxiliary * self.actor_net.guess_error)

    def compute_return_and_advantage(
        self, next_time_steps: TimeStep, value_preds: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        values, next_values = value_preds[:, :-1], value_preds[:, 1:]
        discounts = self._discount_factor * next_time_steps.discount
        td_errors = next_time_steps.reward + discounts * next_values - values
        decay = tf.where(next_time_steps.is_last(), 0.0, self._lambda * discounts)
        advantages = value_ops.discounted_return(td_errors, decay, time_major=False)
        # A restart is no step, and must not sway the standardising of the others.
        return values + advantages, tf.where(next_time_steps.is_first(), 0.0, advantages)


class PPO(Learner):
    loss_names = ("policy_loss", "value_loss", "entropy_loss")
    agent_class = BootstrappingAgent

    def __init__(
        self,
        settings: PPOSettings,
        observation_spec: Spec,
        action_spec: Spec,
        seed: int,
        setup: Setup = Setup(),
    ) -> None:
        super().__init__(settings, observation_spec, action_spec, seed, setup)
        self._settings = settings
        actor = ActorNetwork(
            dataclasses.replace(self._layers, memory=settings.memory), self.action_spec
        )
        moment = Moment(self._sight_spec, tf.TensorSpec((actor.state_size,)))
        self.acting_network, self._privileged = actor, self._sight_spec.privileged != ()
        layers = dataclasses.replace(self._layers, observation_spec=self._for_critic(moment))
        if self._privileged or actor.state_size:  # The user's network is for the observation.
            layers = dataclasses.replace(layers, own_encoder=None)
        self.networks = {"actor": actor, "critic": ValueNetwork(layers)}
        for network in self.networks.values():
            network.create_variables()
        guesser = self._add_guesser() if settings.auxiliary else None
        self.agent = self.agent_class(
            time_step_spec(moment),
            self.action_spec,
            self._new_optimizer(self._all_weights),
            actor_net=Reading(moment, actor, lambda moment: moment.sight.observation, guesser),
            value_net=Reading(moment, self.networks["critic"], self._for_critic),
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
        self.agent.auxiliary = settings.auxiliary
        self._start()
        # The agent's own policy would take the critic along into an export.
        self.tf_policy = GreedyPolicy(
            ActorPolicy(self._time_step_spec, self.action_spec, actor, clip=False)
        )
        self._rollout: list[tuple[TimeStep, np.ndarray, np.ndarray]] = []

    def _for_critic(self, moment: Moment) -> Any:
        """The critic needs no memory of its own: it has the truth, or else the actor's memory."""
        if self._privileged:
            return moment.sight.privileged
        seen = moment.sight.observation
        return (seen, moment.state) if self.acting_network.state_size else seen

    def _find_twins(self, symmetry: Symmetry) -> Twins:
        actor, critic = self.networks["actor"], self.networks["critic"]
        sight = Sight(symmetry.observation, symmetry.privileged)
        mirrors = self._for_critic(Moment(sight, flipped(actor.state_size)))
        twins = actor.twins(symmetry.observation, symmetry.action)
        if mirrors is None:  # A privileged term has no mirror image.
            return twins
        return twins + self._guesser_twins(symmetry) + critic.twins(mirrors, symmetry.action)

    def explore(self, time_step: TimeStep, progress: float) -> np.ndarray:
        given = Sight.of(time_step.observation).observation, self._recall(time_step)
        noise = self.acting_network.noise(self._random, len(time_step.step_type))
        action, self._outputs, self._after = (it.numpy() for it in self._sample(*given, noise))
        return action

    def learn(
        self, time_step: TimeStep, action: np.ndarray, next_time_step: TimeStep, progress: float
    ) -> list[np.ndarray]:
        self._rollout.append((_with_state(time_step, self._before), action, self._outputs))
        if len(self._rollout) < self._settings.rollout:
            return []
        # The last row only gives the value to bootstrap from; its action is never read.
        last = _with_state(next_time_step, self._after), action, self._outputs
        rows, self._rollout = [*self._rollout, last], []
        steps, *acted = tf.nest.map_structure(lambda *row: np.stack(row, axis=1), *rows)
        passes = [self._shuffle(steps) for _ in range(self._settings.passes)]
        return self._update(np.concatenate(passes), progress, self.prepare(steps, *acted))

    def _shuffle(self, steps: TimeStep) -> np.ndarray:
        """(updates, sequences, time, 2): the member and time of each step of each minibatch.

        Without memory, the sequences are single steps, and restarts are left out.
        """
        settings, real = self._settings, steps.step_type[:, :-1] != StepType.LAST
        length = min(settings.sequence, settings.rollout) if self.acting_network.state_size else 1
        times = np.arange(0, settings.rollout, length).clip(max=settings.rollout - length)
        starts = np.argwhere(real[:, times] | (length > 1))
        starts[:, 1] = times[starts[:, 1]]
        slots = len(real) * len(times)
        size = min(max(settings.minibatch // length, 1), slots)
        # A few are repeated to fill the last minibatch, since a new shape would recompile.
        chosen = np.resize(self._random.permutation(len(starts)), (-(-slots // size), size))
        return (starts[chosen, None] + np.outer(range(length), (0, 1))).astype(np.int32)

    @compiled
    def _sample(self, observation: Any, state: tf.Tensor, noise: tf.Tensor) -> list[tf.Tensor]:
        outputs, state = self.acting_network.run(observation, state)
        return [self.acting_network.sample(outputs, noise), outputs, state]

    def prepare(self, steps: TimeStep, actions: np.ndarray, outputs: np.ndarray) -> Trajectory:
        """A (members, time) rollout with its values, returns and advantages.

        `outputs` are those of the actor that chose the actions.
        """
        steps, actions = tf.nest.map_structure(tf.convert_to_tensor, (steps, actions))
        return self._assess(steps, actions, outputs)._replace(observation=steps.observation)

    @compiled
    def _assess(self, steps: TimeStep, actions: tf.Tensor, outputs: tf.Tensor) -> Trajectory:
        following = tf.nest.map_structure(
            lambda rows: tf.roll(rows, -1, axis=1), steps._replace(observation=())
        )
        rollout = Trajectory(
            step_type=steps.step_type,
            observation=steps.observation,
            action=actions,
            policy_info={
                "dist_params": get_distribution_params(self.acting_network.head(outputs), False),
                "value_prediction": self.networks["critic"](self._for_critic(steps.observation))[0],
            },
            next_step_type=following.step_type,
            reward=following.reward * self._settings.reward_scale,
            discount=following.discount,
        )
        return self.agent.preprocess_sequence(rollout)._replace(observation=())  # Spare a copy.

    def _train(self, minibatch: tf.Tensor, *shared: Any) -> list[tf.Tensor]:
        (rollout,) = shared
        chosen = tf.nest.map_structure(lambda rows: tf.gather_nd(rows, minibatch), rollout)
        parts = self.agent.train(chosen).extra
        return [
            parts.policy_gradient_loss,
            parts.value_estimation_loss,
            parts.entropy_regularization_loss,
        ]


def _with_state(time_step: TimeStep, state: Any) -> TimeStep:
    return time_step._replace(observation=Moment(Sight.of(time_step.observation), state))
