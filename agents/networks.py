"""The agents' networks. Each takes any nest of observations, flattened into one vector."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from agents.framework import tf, tfp

# isort: split
from tf_agents.networks.network import Network
from tf_agents.utils import nest_utils

Spec = Any  # a TF-Agents spec, or a nest of them
Body = Sequence[int] | Callable[[], Any]  # units of ReLU layers, or what makes a Keras layer


def is_discrete(action_spec: Spec) -> bool:
    return bool(action_spec.dtype.is_integer)


def action_count(action_spec: Spec) -> int:
    return int(action_spec.maximum) + 1


class _Perceptron(Network):
    """A body and a linear layer, whose outputs a subclass interprets in `head`."""

    def __init__(
        self,
        observation_spec: Spec,
        body: Body,
        outputs: int,
        output_gain: float,
        random: np.random.Generator,
    ) -> None:
        super().__init__(observation_spec, state_spec=(), name=type(self).__name__)

        def dense(units: int, gain: float, activation: str | None) -> tf.keras.layers.Dense:
            start = tf.keras.initializers.Orthogonal(gain, seed=int(random.integers(2**31)))
            return tf.keras.layers.Dense(units, activation, kernel_initializer=start)

        if callable(body):
            tf.keras.utils.set_random_seed(int(random.integers(2**31)))
            hidden = [body()]
        else:
            hidden = [dense(units, math.sqrt(2), "relu") for units in body]
        self._stack = [*hidden, dense(outputs, output_gain, None)]

    def call(
        self, observation: Any, step_type: Any = None, network_state: Any = (), **_: Any
    ) -> tuple[Any, Any]:
        return self.head(self._linear(observation)), network_state

    def _linear(self, observation: Any) -> tf.Tensor:
        outer_shape = nest_utils.get_outer_shape(observation, self.input_tensor_spec)
        sizes = [spec.shape.num_elements() for spec in tf.nest.flatten(self.input_tensor_spec)]
        parts = zip(tf.nest.flatten(observation), sizes, strict=True)
        values = tf.concat([tf.reshape(tf.cast(x, tf.float32), [-1, n]) for x, n in parts], 1)
        for layer in self._stack:
            values = layer(values)
        return tf.reshape(values, tf.concat([outer_shape, values.shape[-1:]], 0))

    def head(self, outputs: tf.Tensor) -> Any:
        raise NotImplementedError


class ValueNetwork(_Perceptron):
    def __init__(self, spec: Spec, body: Body, random: np.random.Generator) -> None:
        super().__init__(spec, body, 1, 0.1, random)

    def head(self, outputs: tf.Tensor) -> tf.Tensor:
        return tf.squeeze(outputs, -1)


class QNetwork(_Perceptron):
    """With `dueling`, Q = V + A - mean(A) (Wang et al., 2016)."""

    def __init__(
        self,
        spec: Spec,
        body: Body,
        actions: int,
        dueling: bool,
        random: np.random.Generator,
    ) -> None:
        super().__init__(spec, body, actions + dueling, 0.1, random)
        self._dueling = dueling

    def head(self, outputs: tf.Tensor) -> tf.Tensor:
        if not self._dueling:
            return outputs
        value, advantages = outputs[..., :1], outputs[..., 1:]
        return value + advantages - tf.reduce_mean(advantages, -1, keepdims=True)

    def preferences(self, observation: Any) -> tf.Tensor:
        return self.head(self._linear(observation))

    def best_action(self, observation: Any) -> tf.Tensor:
        return tf.argmax(self.preferences(observation), -1, tf.int32)


class ActorNetwork(_Perceptron):
    """A categorical distribution, or a Gaussian whose mean lies within the action's bounds."""

    def __init__(
        self, spec: Spec, body: Body, action_spec: Spec, random: np.random.Generator
    ) -> None:
        discrete = is_discrete(action_spec)
        outputs = action_count(action_spec) if discrete else action_spec.shape.num_elements()
        super().__init__(spec, body, outputs, 0.01, random)
        self._action_spec = action_spec
        if not discrete:
            self._log_spread = tf.Variable(tf.fill(action_spec.shape, math.log(0.6)))

    def head(self, outputs: tf.Tensor) -> Any:
        spec = self._action_spec
        if is_discrete(spec):
            return tfp.distributions.Categorical(outputs, dtype=spec.dtype)
        mean = self._mean(outputs)
        spread = (spec.maximum - spec.minimum) / 2 * tf.exp(self._log_spread) * tf.ones_like(mean)
        return tfp.distributions.Independent(
            tfp.distributions.Normal(mean, spread), spec.shape.rank
        )

    def _mean(self, outputs: tf.Tensor) -> tf.Tensor:
        spec = self._action_spec
        outputs = tf.reshape(outputs, [*tf.unstack(tf.shape(outputs)[:-1]), *spec.shape])
        middle, half = (spec.maximum + spec.minimum) / 2, (spec.maximum - spec.minimum) / 2
        return middle + half * tf.tanh(outputs)

    def preferences(self, observation: Any) -> tf.Tensor:
        return self._linear(observation)

    def best_action(self, observation: Any) -> tf.Tensor:
        """The distribution's mode, in plain operations that every converter knows."""
        outputs = self._linear(observation)
        discrete = is_discrete(self._action_spec)
        return tf.argmax(outputs, -1, tf.int32) if discrete else self._mean(outputs)
