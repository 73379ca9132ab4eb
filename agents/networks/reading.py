"""How PPO's agent calls its networks in training: each on its own part of what was stored."""

from collections.abc import Callable
from typing import Any, NamedTuple

from agents.framework import tf
from agents.networks.heads import Perceptron, guess_error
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
    """`network` on its `part` of each moment. A `guesser` is a layer for `guess_error`."""

    guess_error: tf.Tensor | float = 0.0  # in the last call: the mean squared distance

    def __init__(
        self, spec: Moment, network: Perceptron, part: Callable[[Moment], Any], guesser: Any = None
    ) -> None:
        super().__init__(spec, state_spec=(), name=f"Reading{network.name}")
        self._network, self._part, self._guesser = network, part, guesser

    def call(self, moment: Moment, step_type: Any, network_state: Any = (), **_: Any) -> Any:
        network, seen, state = self._network, self._part(moment), moment.state
        recur = Recurrence(state)
        if state.shape.rank == 3 and network.state_size:  # (sequences, time, size)
            recur = Recurrence(tf.reshape(state, [-1, state.shape[2]]), step_type == StepType.FIRST)
        features = network.features(seen, recur)
        if self._guesser:
            self.guess_error = guess_error(self._guesser, features, moment.sight.privileged)
        return network.head(network.outputs(features, seen)), network_state
