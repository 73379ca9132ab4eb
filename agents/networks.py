"""The agents' networks: a body from the observation to features, and a head for each purpose."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from agents.framework import tf, tfp
from agents.settings import AgentSettings

# isort: split
from tf_agents.networks.network import Network
from tf_agents.utils import nest_utils

Spec = Any  # a TF-Agents spec, or a nest of them
MakeLayer = Callable[[], Any]  # of a Keras layer


def is_discrete(action_spec: Spec) -> bool:
    return bool(action_spec.dtype.is_integer)


def action_count(action_spec: Spec) -> int:
    return int(action_spec.maximum) + 1


@dataclass(frozen=True)
class Blueprint:
    """What all the networks of one agent are built from."""

    observation_spec: Spec
    settings: AgentSettings
    random: np.random.Generator
    own_body: MakeLayer | None = None

    @property
    def has_images(self) -> bool:
        return any(map(_is_image, tf.nest.flatten(self.observation_spec)))

    def body(self) -> Any:
        if self.own_body is None:
            return _Body(self)
        tf.keras.utils.set_random_seed(self._seed())
        return self.own_body()

    def dense(self, units: int, gain: float, activation: str | None = None) -> Any:
        return tf.keras.layers.Dense(units, activation, kernel_initializer=self._start(gain))

    def convolution(self, filters: int, size: int, stride: int) -> Any:
        start = self._start(math.sqrt(2))
        return tf.keras.layers.Conv2D(
            filters, size, stride, activation="relu", kernel_initializer=start
        )

    def _start(self, gain: float) -> Any:
        return tf.keras.initializers.Orthogonal(gain, seed=self._seed())

    def _seed(self) -> int:
        return int(self.random.integers(2**31))


class _Body(tf.keras.layers.Layer):
    """Convolutions over the images, if any; then ReLU layers over those and the other parts."""

    def __init__(self, plan: Blueprint) -> None:
        super().__init__()
        shapes = plan.settings.convolutions if plan.has_images else ()
        self._convolutions = [plan.convolution(*shape) for shape in shapes]
        self._dense = [plan.dense(units, math.sqrt(2), "relu") for units in plan.settings.layers]

    def call(self, observation: Any) -> tf.Tensor:
        parts = tf.nest.flatten(observation)
        flat = [part for part in parts if part.shape.rank != 4]
        if images := [part for part in parts if part.shape.rank == 4]:
            image = tf.concat(images, -1)
            for convolution in self._convolutions:
                image = convolution(image)
            flat.append(image)
        values = tf.concat([tf.reshape(x, [-1, x.shape[1:].num_elements()]) for x in flat], 1)
        for layer in self._dense:
            values = layer(values)
        return values


def _is_image(spec: Spec) -> bool:
    """An image is (frames, height, width)."""
    return bool(spec.shape.rank == 3)


def _as_floats(part: tf.Tensor, spec: Spec) -> tf.Tensor:
    """With one batch axis, bytes scaled to [0, 1], and an image's frames as its channels."""
    values = tf.cast(tf.reshape(part, [-1, *spec.shape]), tf.float32)
    if spec.dtype == tf.uint8:
        values *= 1 / np.float32(getattr(spec, "maximum", 255))
    return tf.transpose(values, (0, 2, 3, 1)) if _is_image(spec) else values


class _Perceptron(Network):
    """A body and a linear layer, whose outputs a subclass interprets in `head`."""

    def __init__(self, plan: Blueprint, outputs: int, output_gain: float) -> None:
        super().__init__(plan.observation_spec, state_spec=(), name=type(self).__name__)
        self._body, self._last = plan.body(), plan.dense(outputs, output_gain)

    def call(
        self, observation: Any, step_type: Any = None, network_state: Any = (), **_: Any
    ) -> tuple[Any, Any]:
        return self.head(self._linear(observation)), network_state

    def _linear(self, observation: Any) -> tf.Tensor:
        spec = self.input_tensor_spec
        values = self._last(self._body(tf.nest.map_structure(_as_floats, observation, spec)))
        outer_shape = nest_utils.get_outer_shape(observation, spec)
        return tf.reshape(values, tf.concat([outer_shape, values.shape[-1:]], 0))

    def head(self, outputs: tf.Tensor) -> Any:
        raise NotImplementedError


class ValueNetwork(_Perceptron):
    def __init__(self, plan: Blueprint) -> None:
        super().__init__(plan, 1, 0.1)

    def head(self, outputs: tf.Tensor) -> tf.Tensor:
        return tf.squeeze(outputs, -1)


class QNetwork(_Perceptron):
    """With `dueling`, Q = V + A - mean(A) (Wang et al., 2016)."""

    def __init__(self, plan: Blueprint, actions: int, dueling: bool) -> None:
        super().__init__(plan, actions + dueling, 0.1)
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

    def __init__(self, plan: Blueprint, action_spec: Spec) -> None:
        discrete = is_discrete(action_spec)
        outputs = action_count(action_spec) if discrete else action_spec.shape.num_elements()
        super().__init__(plan, outputs, 0.01)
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
