"""The agents' networks: an encoder, and a head for each purpose."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from agents.framework import tf, tfp
from agents.networks.encoders import Encoder, LayerFactory, Spec, as_floats, state_size
from agents.networks.memory import Recurrence
from agents.networks.mirror import Mirror, Twins, joined, layer_twins, permuted, unchanged

# isort: split
from tf_agents.networks.network import Network
from tf_agents.utils import nest_utils


def is_discrete(action_spec: Spec) -> bool:
    return bool(action_spec.dtype.is_integer)


def action_count(action_spec: Spec) -> int:
    return int(action_spec.maximum) + 1


def guess_error(guesser: Any, features: tf.Tensor, privileged: tf.Tensor) -> tf.Tensor:
    """The mean squared distance by which a layer fails to read the vector off the features.

    Training on it teaches an encoder what matters far sooner than rewards do.
    """
    guess = guesser(features)
    return tf.reduce_mean(tf.reduce_sum((guess - tf.reshape(privileged, tf.shape(guess))) ** 2, 1))


class Perceptron(Network):
    """An encoder and linear layers side by side, whose outputs a subclass interprets in `head`."""

    def __init__(self, layers: LayerFactory, outputs: Sequence[int], output_gain: float) -> None:
        encoder = layers.encoder()
        size = state_size(encoder, layers.observation_spec)
        state_spec = tf.TensorSpec((size,), name="state") if size else ()
        super().__init__(layers.observation_spec, state_spec, name=type(self).__name__)
        self.state_size, self._encoder = size, encoder
        self._last = [layers.dense(units, output_gain) for units in outputs]

    def call(
        self, observation: Any, step_type: Any = None, network_state: Any = (), **_: Any
    ) -> tuple[Any, Any]:
        outputs, state = self.run(observation, network_state)
        return self.head(outputs), state

    def run(self, observation: Any, state: Any = None) -> tuple[tf.Tensor, tf.Tensor]:
        """The outputs and the next state. A `state` of None is a blank one."""
        features = self.features(observation, recur := Recurrence(state))
        return self.outputs(features, observation), recur.next_state

    def features(self, observation: Any, recur: Recurrence) -> tf.Tensor:
        """With one batch axis."""
        floats = tf.nest.map_structure(as_floats, observation, self.input_tensor_spec)
        return self._encoder(floats, recur=recur)

    def outputs(self, features: tf.Tensor, observation: Any) -> tf.Tensor:
        """With the observation's batch axes."""
        values = tf.concat([layer(features) for layer in self._last], -1)
        outer_shape = nest_utils.get_outer_shape(observation, self.input_tensor_spec)
        return tf.reshape(values, tf.concat([outer_shape, values.shape[-1:]], 0))

    def head(self, outputs: tf.Tensor) -> Any:
        raise NotImplementedError

    def best_action(self, outputs: tf.Tensor) -> tf.Tensor:
        """In plain operations that every converter knows."""
        return self.head(outputs)

    def twins(self, observation: Any, action: Mirror) -> Twins:
        """Given the mirrors of these."""
        twins, features = self.feature_twins(observation)
        for layer, outputs in zip(self._last, self._output_mirrors(action), strict=True):
            twins += layer_twins(layer, features, outputs)
        return twins

    def feature_twins(self, observation: Any) -> tuple[Twins, Mirror]:
        return self._encoder.twins(self.input_tensor_spec, observation)

    def _output_mirrors(self, action: Mirror) -> list[Mirror]:
        return [action]


class ValueNetwork(Perceptron):
    def __init__(self, layers: LayerFactory) -> None:
        super().__init__(layers, [1], 0.1)

    def head(self, outputs: tf.Tensor) -> tf.Tensor:
        return tf.squeeze(outputs, -1)

    def _output_mirrors(self, action: Mirror) -> list[Mirror]:
        return [unchanged(1)]


class CriticNetwork(Network):
    """Q of an (observation, action). The action joins the features that the ReLU layers take."""

    def __init__(self, layers: LayerFactory, action_spec: Spec) -> None:
        super().__init__(
            (layers.observation_spec, action_spec), state_spec=(), name="CriticNetwork"
        )
        self._own = None if layers.own_encoder is None else layers.own()
        self._encoder, self._last = Encoder(layers), layers.dense(1, 0.1)

    def call(
        self, inputs: Any, step_type: Any = None, network_state: Any = (), **_: Any
    ) -> tuple[tf.Tensor, Any]:
        observation, action = tf.nest.map_structure(as_floats, inputs, self.input_tensor_spec)
        seen = observation if self._own is None else self._own(observation, recur=Recurrence())
        return self._last(self._encoder((seen, action), recur=Recurrence()))[:, 0], network_state

    def twins(self, observation: Any, action: Mirror) -> Twins:
        twins, features = self._encoder.twins(self.input_tensor_spec, (observation, action))
        return twins + layer_twins(self._last, features, unchanged(1))


class QNetwork(Perceptron):
    """With `dueling`, Q = V + A - mean(A) (Wang et al., 2016).

    Several `branches` share V, and each has an A of its own. Q is then their mean.
    """

    def __init__(
        self, layers: LayerFactory, actions: int, dueling: bool, branches: int = 1
    ) -> None:
        outputs = [1, *[actions] * branches] if branches > 1 else [actions + dueling]
        super().__init__(layers, outputs, 0.1)
        self._dueling, self._branches = dueling, branches

    def head(self, outputs: tf.Tensor) -> tf.Tensor:
        return tf.add_n(self._by_branch(outputs)) / self._branches

    def _by_branch(self, outputs: tf.Tensor) -> list[tf.Tensor]:
        if not self._dueling:
            return [outputs]
        value, heads = outputs[..., :1], tf.split(outputs[..., 1:], self._branches, -1)
        return [value + each - tf.reduce_mean(each, -1, keepdims=True) for each in heads]

    def branch_values(self, observation: Any, recur: Recurrence) -> tuple[tf.Tensor, tf.Tensor]:
        """(branches, B, actions), and the features that they are read from."""
        features = self.features(observation, recur)
        return tf.stack(self._by_branch(self.outputs(features, observation))), features

    def branch_weights(self, branch: int) -> list[tf.Variable]:
        """All that can be trained, but for the other branches' heads."""
        heads = [self._last[0], self._last[1 + branch]] if self._branches > 1 else self._last
        return [weight for layer in (self._encoder, *heads) for weight in layer.trainable_weights]

    def preferences(self, outputs: tf.Tensor) -> tf.Tensor:
        return self.head(outputs)

    def best_action(self, outputs: tf.Tensor) -> tf.Tensor:
        return tf.argmax(self.head(outputs), -1, tf.int32)

    def _output_mirrors(self, action: Mirror) -> list[Mirror]:
        mirrors = [unchanged(1)] * self._dueling + [action] * self._branches
        return mirrors if self._branches > 1 else [joined(*mirrors)]


class ActorNetwork(Perceptron):
    """A categorical distribution, or a Gaussian whose mean lies within the action's bounds."""

    def __init__(self, layers: LayerFactory, action_spec: Spec) -> None:
        discrete = is_discrete(action_spec)
        outputs = action_count(action_spec) if discrete else action_spec.shape.num_elements()
        super().__init__(layers, [outputs], 0.01)
        self._action_spec = action_spec
        if not discrete:
            self._log_spread = tf.Variable(tf.fill(action_spec.shape, math.log(0.6)))

    def head(self, outputs: tf.Tensor) -> Any:
        spec = self._action_spec
        if is_discrete(spec):
            return tfp.distributions.Categorical(outputs, dtype=spec.dtype)
        mean = self._mean(outputs)
        normal = tfp.distributions.Normal(mean, self._spread() * tf.ones_like(mean))
        return tfp.distributions.Independent(normal, spec.shape.rank)

    def noise(self, random: np.random.Generator, batch_size: int) -> np.ndarray:
        """For `sample`. NumPy draws it sooner than XLA compiles a generator."""
        if is_discrete(spec := self._action_spec):
            return random.gumbel(size=(batch_size, action_count(spec))).astype(np.float32)
        return random.standard_normal((batch_size, *spec.shape), np.float32)

    def sample(self, outputs: tf.Tensor, noise: tf.Tensor) -> tf.Tensor:
        if is_discrete(self._action_spec):
            return tf.argmax(outputs + noise, -1, self._action_spec.dtype)
        return self._mean(outputs) + self._spread() * noise

    def _spread(self) -> tf.Tensor:
        spec = self._action_spec
        return (spec.maximum - spec.minimum) / 2 * tf.exp(self._log_spread)

    def _mean(self, outputs: tf.Tensor) -> tf.Tensor:
        spec = self._action_spec
        outputs = tf.reshape(outputs, [*tf.unstack(tf.shape(outputs)[:-1]), *spec.shape])
        return _squashed(outputs, spec)

    def preferences(self, outputs: tf.Tensor) -> tf.Tensor:
        return outputs

    def best_action(self, outputs: tf.Tensor) -> tf.Tensor:
        discrete = is_discrete(self._action_spec)
        return tf.argmax(outputs, -1, tf.int32) if discrete else self._mean(outputs)


class SquashedActorNetwork(Perceptron):
    """SAC's actor: a Gaussian sample, squashed into the bounds of a vector of actions."""

    LOG_SPREADS = -5.0, 1.0

    def __init__(self, layers: LayerFactory, action_spec: Spec) -> None:
        super().__init__(layers, [2 * action_spec.shape.num_elements()], 0.01)
        self._action_spec = action_spec

    def head(self, outputs: tf.Tensor) -> tf.Tensor:
        return _squashed(tf.split(outputs, 2, -1)[0], self._action_spec)

    def _output_mirrors(self, action: Mirror) -> list[Mirror]:
        return [joined(action, permuted(action.order))]

    def sample(self, observation: Any, seed: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Actions, and the logarithm of their density as if their bounds were -1 and 1."""
        mean, log_spread = tf.split(self.run(observation)[0], 2, -1)
        log_spread = tf.clip_by_value(log_spread, *self.LOG_SPREADS)
        noise = tf.random.stateless_normal(tf.shape(mean), seed)
        raw = mean + noise * tf.exp(log_spread)
        log_slope = 2 * (math.log(2) - raw - tf.nn.softplus(-2 * raw))  # of tanh, without overflow
        log_density = -(noise**2 + math.log(math.tau)) / 2 - log_spread - log_slope
        return _squashed(raw, self._action_spec), tf.reduce_sum(log_density, -1)


def _squashed(values: tf.Tensor, spec: Spec) -> tf.Tensor:
    middle, half = (spec.maximum + spec.minimum) / 2, (spec.maximum - spec.minimum) / 2
    return middle + half * tf.tanh(values)
