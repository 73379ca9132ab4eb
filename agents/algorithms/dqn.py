"""The DQN family on TF-Agents' agent: plain (Mnih et al., 2015), double, dueling, with n-step
returns, Multi-Branch and Revise-Q. docs/agents.md gives each target."""

import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np

from agents.algorithms.learner import Setup
from agents.algorithms.off_policy import OffPolicyLearner, update_seed
from agents.framework import compiled, tf
from agents.networks.encoders import Spec
from agents.networks.heads import QNetwork, action_count, guess_error, is_discrete
from agents.networks.memory import Recurrence
from agents.parts import Sight
from agents.settings import DQNSettings

# isort: split
from tf_agents.agents.dqn.dqn_agent import DqnAgent
from tf_agents.agents.tf_agent import LossInfo
from tf_agents.trajectories import TimeStep, Transition


class Update(NamedTuple):
    td_error: tf.Tensor  # (B,)
    values: tf.Tensor  # (B, actions), before the update
    branch: tf.Tensor  # the one that was trained


def _one_of(rows: tf.Tensor, index: tf.Tensor) -> tf.Tensor:
    """`rows[index]`, which would make XLA compile anew for each index."""
    return tf.add_n([tf.where(index == i, row, 0.0) for i, row in enumerate(tf.unstack(rows))])


def bootstrap(chooser: tf.Tensor, judges: tf.Tensor, branch: tf.Tensor) -> tf.Tensor:
    """(B,): what `judges` make of the action that `branch` of `chooser` prefers.

    Both are (branches, B, actions). Of several branches, only the others judge.
    """
    best = tf.one_hot(tf.argmax(_one_of(chooser, branch), -1), chooser.shape[-1])
    opinions = tf.reduce_sum(judges * best, -1)
    if (others := judges.shape[0] - 1) == 0:
        return opinions[0]
    return (tf.reduce_sum(opinions, 0) - _one_of(opinions, branch)) / others


def revised(future: tf.Tensor, value: tf.Tensor, tau: float) -> tf.Tensor:
    """Revise-Q's `future * tau ** value`, for an action that is not the greedy one.

    With negative values that formula can raise the target or diverge. This one always lowers it.
    """
    return future - tf.abs(future) * (1 - tau ** tf.abs(value))


class FamilyAgent(DqnAgent):
    """`guesser` is a layer for `guess_error`, or None."""

    def __init__(
        self, settings: DQNSettings, seed: int, guesser: Any, *arguments: Any, **options: Any
    ) -> None:
        super().__init__(
            *arguments,
            target_update_tau=settings.target_tau,
            target_update_period=settings.target_period,
            train_step_counter=tf.Variable(0, dtype=tf.int64),
            **options,
        )
        self._settings, self._seed, self._guesser = settings, seed, guesser
        remembers = self._q_network.state_size
        self.sequence = min(settings.sequence, settings.minibatch) if remembers else 1

    def _recur(self, stored: tf.Tensor, breaks: tf.Tensor) -> Recurrence:
        """Each run of steps begins with the memory that was stored (Kapturowski et al., 2019)."""
        if self.sequence == 1:
            return Recurrence()
        return Recurrence(stored, tf.reshape(breaks, (-1, self.sequence)))

    def _loss(self, experience: Transition, *unused: Any, **options: Any) -> LossInfo:
        settings, online, target = self._settings, self._q_network, self._target_q_network
        now, action, then = experience.time_step, experience.action_step.action, experience[2]
        seed = update_seed(self._seed, self.train_step_counter)
        branch = tf.random.stateless_uniform((), seed, 0, settings.branches, tf.int32)

        at_start, on_arrival = experience.action_step.state or (None, None)
        begins = now.is_first()
        jumps = begins | then.is_last()  # Several steps in a row arrive at one episode's end.
        judges, _ = target.branch_values(then.observation, self._recur(on_arrival, jumps))
        chooser = judges
        if settings.double:
            chooser, _ = online.branch_values(then.observation, self._recur(on_arrival, jumps))
        future = bootstrap(chooser, judges, branch)
        by_branch, features = online.branch_values(now.observation, self._recur(at_start, begins))
        values, taken = tf.reduce_mean(by_branch, 0), tf.one_hot(action, by_branch.shape[-1])
        if settings.revise < 1:
            lagging, _ = target.branch_values(now.observation, self._recur(at_start, begins))
            lagging = tf.reduce_sum(tf.reduce_mean(lagging, 0) * taken, -1)
            greedy = tf.argmax(values, -1, action.dtype) == action
            future = tf.where(greedy, future, revised(future, lagging, settings.revise))

        aim = settings.reward_scale * then.reward + settings.discount * then.discount * future
        error = tf.stop_gradient(aim) - tf.reduce_sum(_one_of(by_branch, branch) * taken, -1)
        error = tf.where(now.is_last(), 0.0, error)
        # The stock Huber loss heads for the median, and so overlooks rare large penalties.
        loss = tf.reduce_mean(error**2) + sum(online.losses)
        if self._guesser:
            privileged = experience.action_step.info
            loss += settings.auxiliary * guess_error(self._guesser, features, privileged)
        return LossInfo(loss, Update(error, values, branch))

    def _train(self, experience: Transition, weights: None) -> LossInfo:
        network = self._q_network
        with tf.GradientTape() as tape:
            info = self._loss(experience)
        guessing = self._guesser.trainable_weights if self._guesser else []
        trained = network.trainable_weights + guessing
        gradients = dict(zip(map(id, trained), tape.gradient(info.loss, trained), strict=True))

        def descend(branch: int) -> None:
            # Even on a gradient of 0, Adam's momentum would move the other branches.
            chosen = network.branch_weights(branch) + guessing
            self._optimizer.apply_gradients([(gradients[id(it)], it) for it in chosen])

        steps = [functools.partial(descend, branch) for branch in range(self._settings.branches)]
        if len(steps) > 1:
            tf.switch_case(info.extra.branch, steps)
        else:
            descend(0)
        self.train_step_counter.assign_add(1)
        self._update_target()
        return info


class DQN(OffPolicyLearner):
    loss_names = ("td_loss", "q_mean", "q_variance")

    def __init__(
        self,
        settings: DQNSettings,
        observation_spec: Spec,
        action_spec: Spec,
        seed: int,
        setup: Setup = Setup(),
    ) -> None:
        super().__init__(settings, observation_spec, action_spec, seed, setup)
        if not is_discrete(self.action_spec):
            raise ValueError("DQN needs discrete actions.")
        self._epsilons = (0, settings.exploration), (settings.epsilon, settings.final_epsilon)
        self._actions = action_count(self.action_spec)
        layers = dataclasses.replace(self._layers, memory=settings.memory)
        online, target = (
            QNetwork(layers, self._actions, settings.dueling, settings.branches) for _ in range(2)
        )
        self.networks, self.acting_network, self._targets = {"q": online}, online, [target]
        self.agent = FamilyAgent(
            settings,
            seed,
            self._add_guesser(),
            self._time_step_spec,
            self.action_spec,
            online,
            self._new_optimizer(self._all_weights),
            target_q_network=target,
        )
        self.tf_policy = self.agent.policy
        self._start(self.agent.sequence)

    def explore(self, time_step: TimeStep, progress: float) -> np.ndarray:
        observation = Sight.of(time_step.observation).observation
        best, self._after = self._act(observation, self._recall(time_step))
        guess = self._random.integers(self._actions, size=len(best), dtype=best.dtype)
        exploring = self._random.random(len(best)) < np.interp(progress, *self._epsilons)
        return np.where(exploring, guess, best)

    def action_values(self, observation: Any, state: np.ndarray | None = None) -> np.ndarray:
        """(B, actions), in the units of the environment's reward."""
        return self._values(observation, state).numpy() / self._settings.reward_scale

    @compiled
    def _values(self, observation: Any, state: Any) -> tf.Tensor:
        return self.acting_network.head(self.acting_network.run(observation, state)[0])

    def _train(self, minibatch: Transition, *_: Any) -> list[tf.Tensor]:
        info = self.agent.train(minibatch)
        means, variances = tf.nn.moments(info.extra.values / self._settings.reward_scale, -1)
        return [tf.reduce_mean(it) for it in (info.extra.td_error**2, means, variances)]
