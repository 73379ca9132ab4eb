"""What the training loop needs of an agent."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from agents.errors import RunError
from agents.framework import compiled, tf
from agents.networks.encoders import LayerFactory, MakeLayer, Spec
from agents.networks.memory import Recurrence
from agents.networks.mirror import Symmetry, Twins, layer_twins
from agents.parts import Arrays, Sight
from agents.policy import Policy, restarted
from agents.settings import AgentSettings

# isort: split
from tf_agents.agents.tf_agent import TFAgent
from tf_agents.networks.network import Network
from tf_agents.policies import TFPolicy
from tf_agents.specs import tensor_spec
from tf_agents.trajectories import TimeStep, time_step_spec

Variables = dict[str, tf.Variable]


class Setup(NamedTuple):
    """What a learner may be told about its task, beyond the specs."""

    encoder: MakeLayer | None = None  # the function that `settings.network` names
    history: int = 1  # frames that each part of an observation stacks; see `Replay`
    symmetry: Symmetry | None = None  # for `settings.mirror`


class Learner(ABC):
    """A TF-Agents agent, fed with whole batches of NumPy time steps.

    `progress` is the share of the run that is done, from 0 to 1. It drives every schedule.
    All randomness comes from one NumPy generator, so one seed gives one result.
    """

    loss_names: tuple[str, ...]
    agent: TFAgent
    networks: dict[str, Network]  # what a saved policy holds
    acting_network: Network  # the one of them that chooses actions
    tf_policy: TFPolicy  # greedy, and on that network alone

    def __init__(
        self,
        settings: AgentSettings,
        observation_spec: Spec,
        action_spec: Spec,
        seed: int,
        setup: Setup,
    ) -> None:
        self._sight_spec = tensor_spec.from_spec(Sight.of(observation_spec))
        self.observation_spec = self._sight_spec.observation
        self.action_spec = tensor_spec.from_spec(action_spec)
        self._time_step_spec = time_step_spec(self.observation_spec)
        self._random = np.random.default_rng(seed)
        self._layers = LayerFactory(self.observation_spec, settings, self._random, setup.encoder)
        self._symmetry = setup.symmetry if settings.mirror and self._layers.can_mirror else None
        self._rate_range = settings.learning_rate, settings.final_learning_rate
        self._optimizers: list[tuple[Any, Callable[[], list[tf.Variable]]]] = []
        # The acting network's state before and after the last step that it explored.
        self._before = self._after = np.zeros((0, 0), np.float32)

    def _new_optimizer(self, weights: Callable[[], list[tf.Variable]]) -> Any:
        """Adam, on the schedule of rates. `weights` gives what it trains, once they exist."""
        adam = tf.keras.optimizers.Adam(self._rate_range[0], epsilon=1e-5, jit_compile=False)
        self._optimizers.append((adam, weights))
        return adam

    def _add_guesser(self) -> Any:
        """The layer for `guess_error`, if there is a privileged vector. Otherwise None."""
        if (spec := self._sight_spec.privileged) == ():
            return None
        guesser = self.networks["guesser"] = self._layers.dense(spec.shape[0], 0.1)
        blank = tensor_spec.zero_spec_nest(self.observation_spec)
        guesser(self.acting_network.features(blank, Recurrence()))  # This makes its variables.
        return guesser

    def _all_weights(self) -> list[tf.Variable]:
        return [each for network in self.networks.values() for each in network.trainable_weights]

    @property
    def policy(self) -> Policy:
        """It takes the best actions."""
        return Policy(self._act, self.acting_network.state_size)

    def _act(self, observation: Any, state: Any = None) -> tuple[np.ndarray, Any]:
        if not self.acting_network.state_size:  # Each argument and result costs time.
            return self._greedy(observation, None)[0].numpy(), state
        action, state = self._greedy(observation, state)
        return action.numpy(), state.numpy()

    def _recall(self, time_step: TimeStep) -> np.ndarray:
        """The acting network's state for exploring this step."""
        first = time_step.is_first()
        state = self._after if len(self._after) else self.policy.blank_state(len(first))
        self._before = restarted(state, first)
        return self._before

    @abstractmethod
    def explore(self, time_step: TimeStep, progress: float) -> np.ndarray:
        """The actions to try while training. They may lie beyond the action's bounds."""

    @abstractmethod
    def learn(
        self, time_step: TimeStep, action: np.ndarray, next_time_step: TimeStep, progress: float
    ) -> list[np.ndarray]:
        """Take in one step of the batch. Returns `loss_names`' values for each update it led to."""

    @abstractmethod
    def _train(self, minibatch: Any, *shared: Any) -> list[tf.Tensor]:
        """One update of the agent. Returns the values of `loss_names`."""

    def _find_twins(self, symmetry: Symmetry) -> Twins:
        mirrors = symmetry.observation, symmetry.action
        networks = (it for name, it in self.networks.items() if name != "guesser")
        twins = [it for network in networks for it in network.twins(*mirrors)]
        return twins + self._guesser_twins(symmetry)

    def _guesser_twins(self, symmetry: Symmetry) -> Twins:
        if "guesser" not in self.networks or symmetry.privileged is None:
            return []
        features = self.acting_network.feature_twins(symmetry.observation)[1]
        return layer_twins(self.networks["guesser"], features, symmetry.privileged)

    def weights(self) -> Arrays:
        return _read(self._network_variables())

    def set_weights(self, weights: Arrays) -> None:
        _assign(self._network_variables(), weights)
        self._check_twins()
        self.agent.initialize()  # Target networks follow.

    def state(self) -> Arrays:
        """All that it has learned, stored and counted."""
        random = np.array(json.dumps(self._random.bit_generator.state))
        return _read(self._variables()) | {"random": random}

    def set_state(self, state: Arrays) -> None:
        """The environment starts anew after this: episodes under way end as at a time limit."""
        variables = self._variables()
        _assign(variables, {name: state[name] for name in variables if name in state})
        self._check_twins()
        self._random.bit_generator.state = json.loads(state["random"].item())

    def _start(self) -> None:
        """Once the agent has made its networks' variables."""
        self._twins = self._find_twins(self._symmetry) if self._symmetry else []
        for variable, mirror in self._twins:  # Their sum keeps the spread of the first weights.
            values = variable.numpy().ravel()
            variable.assign((values + mirror(values)).reshape(variable.shape) / math.sqrt(2))
        self.agent.initialize()
        for adam, weights in self._optimizers:
            adam.build(weights())

    def _check_twins(self) -> None:
        """Weights that were trained without symmetry would be spoilt by it."""
        flat = [(variable.numpy().ravel(), mirror) for variable, mirror in self._twins]
        if not all(np.allclose(values, mirror(values)) for values, mirror in flat):
            self._twins = []

    def _network_variables(self) -> Variables:
        return numbered({name: network.variables for name, network in self.networks.items()})

    def _variables(self) -> Variables:
        moments = [each for adam, _ in self._optimizers for each in adam.variables]
        others = {"adam": moments, "updates": [self.agent.train_step_counter]}
        return self._network_variables() | numbered(others)

    @compiled
    def _greedy(self, observation: Any, state: Any) -> tuple[tf.Tensor, Any]:
        outputs, state = self.acting_network.run(observation, state)
        return self.acting_network.best_action(outputs), state

    def _update(self, minibatches: Any, progress: float, *shared: Any) -> list[np.ndarray]:
        """One gradient step on each minibatch along the first axis. All get `shared` too."""
        rate = np.array(np.interp(progress, (0, 1), self._rate_range), np.float32)
        if not self._layers.has_images:
            return list(self._descend_all(minibatches, rate, shared).numpy())
        # Inside a compiled loop, the gradient of a convolution takes over ten times as long.
        each = zip(*tf.nest.flatten(minibatches), strict=True)
        return [
            self._descend(tf.nest.pack_sequence_as(minibatches, it), rate, shared).numpy()
            for it in each
        ]

    @compiled
    def _descend(self, minibatch: Any, rate: tf.Tensor, shared: tuple[Any, ...]) -> tf.Tensor:
        for adam, _ in self._optimizers:
            adam.learning_rate.assign(rate)
        losses = self._train(minibatch, *shared)
        for variable, mirror in self._twins:
            twin = tf.gather(tf.reshape(variable, [-1]), np.int32(mirror.order)) * mirror.signs
            variable.assign((variable + tf.reshape(twin, variable.shape)) / 2)
        return tf.stack(losses)

    @compiled
    def _descend_all(self, minibatches: Any, rate: tf.Tensor, shared: tuple[Any, ...]) -> tf.Tensor:
        return tf.map_fn(
            lambda minibatch: self._descend(minibatch, rate, shared),
            minibatches,
            parallel_iterations=1,
            fn_output_signature=tf.float32,
        )


def numbered(groups: Mapping[str, Sequence[tf.Variable]]) -> Variables:
    return {f"{name}.{i}": each for name, group in groups.items() for i, each in enumerate(group)}


def _read(variables: Variables) -> Arrays:
    return {name: np.asarray(variable.numpy()) for name, variable in variables.items()}


def _assign(variables: Variables, arrays: Arrays) -> None:
    shapes = {name: tuple(variable.shape) for name, variable in variables.items()}
    if shapes != {name: array.shape for name, array in arrays.items()}:
        raise RunError("the saved weights do not fit the networks of this configuration")
    for name, variable in variables.items():
        variable.assign(arrays[name])
