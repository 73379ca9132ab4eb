"""How PPO's agent calls its networks in training: each on its own part of what was stored."""

from collections.abc import Callable
from typing import Any, NamedTuple

from agents.framework import tf
from agents.networks.heads import Perceptron
from agents.networks.memory import Recurrence
from agents.parts import Sight

# isort: split
from tf_agents.networks.network import Network
from tf_agents.trajectories import StepType


class Moment(NamedTuple):
    """What the agent has for an observation.

    The stock agent starts every sequence from a blank memory, so the true one travels in here.
    """

    sight: Sight
    state: Any  # the actor's, before this step


class Reading(Network):
    """`network` on its `part` of each moment.

    A `guesser` is a layer that reads the privileged vector off the network's features. Training
    on its error teaches an encoder what matters far sooner than rewards do.
    """

    guess_error: tf.Tensor | float = 0.0  # in the last call: the mean squared distance

    def __init__(
        self, spec: Moment, network: Perceptron, part: Callable[[Moment], Any], guesser: Any = None
    ) -> None:
        super().__init__(spec, state_spec=(), name=f"Reading{network.name}")
        self._network, self._part, self._guesser = network, part, guesser

    def call(self, moment: Moment, step_type: Any, network_state: Any = (), **_: Any) -> Any:
        network, seen, state, first = self._network, self._part(moment), moment.state, None
        if state.shape.rank == 3:  # (sequences, time, size)
            state, first = state[:, 0], step_type == StepType.FIRST
        features = network.features(seen, Recurrence(state, first))
        if self._guesser:
            guess = self._guesser(features)
            error = guess - tf.reshape(moment.sight.privileged, tf.shape(guess))
            self.guess_error = tf.reduce_mean(tf.reduce_sum(error**2, 1))
        return network.head(network.outputs(features, seen)), network_state
