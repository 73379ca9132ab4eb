"""What DQN and SAC share: updates from a replay buffer, toward target networks."""

import numpy as np

from agents.algorithms.learner import Learner, Setup, Variables, numbered
from agents.framework import tf
from agents.networks.encoders import Spec
from agents.parts import Arrays
from agents.settings import ReplaySettings
from agents.storage.replay import Replay

# isort: split
from tf_agents.networks.network import Network
from tf_agents.trajectories import TimeStep

UPDATES_AT_ONCE = 8  # Each call into TensorFlow costs about as much as one update.


class OffPolicyLearner(Learner):
    _targets: list[Network]

    def __init__(
        self,
        settings: ReplaySettings,
        observation_spec: Spec,
        action_spec: Spec,
        seed: int,
        setup: Setup,
    ) -> None:
        super().__init__(settings, observation_spec, action_spec, seed, setup)
        self._settings, self._history = settings, setup.history
        self._samples_due = 0.0

    def learn(
        self, time_step: TimeStep, action: np.ndarray, next_time_step: TimeStep, progress: float
    ) -> list[np.ndarray]:
        settings = self._settings
        self._replay.add(time_step, action, self._before)
        if self._replay.added < settings.warm_up or not self._replay.ready:
            return []
        self._samples_due += settings.replay_ratio * len(action)
        rounds, self._samples_due = divmod(self._samples_due, UPDATES_AT_ONCE * self._minibatch)
        losses = []
        for _ in range(int(rounds)):
            minibatches = self._replay.sample((UPDATES_AT_ONCE, self._minibatch), self._random)
            losses += self._update(minibatches, progress)
        return losses

    def state(self) -> Arrays:
        return super().state() | self._replay.state() | {"samples_due": np.array(self._samples_due)}

    def set_state(self, state: Arrays) -> None:
        super().set_state(state)
        self._replay.set_state(state)
        self._samples_due = float(state["samples_due"])

    def _start(self, sequence: int = 1) -> None:
        """`sequence` is the number of steps that memory is trained through."""
        self._replay = Replay(self._sight_spec, self._settings, self._history, sequence)
        self._minibatch = self._settings.minibatch // sequence * sequence
        super()._start()

    def _variables(self) -> Variables:
        targets = [each for network in self._targets for each in network.variables]
        lagging = {"target": targets, "copies": self.agent._update_target.variables}
        return super()._variables() | numbered(lagging)


def update_seed(seed: int, updates: tf.Variable) -> tf.Tensor:
    """For stateless random draws in an update. TensorFlow's own generator is in no checkpoint."""
    return tf.stack([seed % 2**31, tf.cast(updates % 2**31, tf.int32)])
