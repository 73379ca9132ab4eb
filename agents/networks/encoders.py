"""The part of a network that turns an observation into features."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from agents.framework import tf
from agents.settings import AgentSettings

# isort: split

Spec = Any  # a TF-Agents spec, or a nest of them
MakeLayer = Callable[[], Any]  # of a Keras layer


@dataclass(frozen=True)
class LayerFactory:
    """What all the networks of one agent are built from."""

    observation_spec: Spec
    settings: AgentSettings
    random: np.random.Generator
    own_encoder: MakeLayer | None = None

    @property
    def has_images(self) -> bool:
        return any(map(_is_image, tf.nest.flatten(self.observation_spec)))

    def encoder(self) -> Any:
        return Encoder(self) if self.own_encoder is None else self.own()

    def own(self) -> Any:
        assert self.own_encoder is not None
        tf.keras.utils.set_random_seed(self._seed())
        return self.own_encoder()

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


class Encoder(tf.keras.layers.Layer):
    """Convolutions over the images, if any; then ReLU layers over those and the other parts."""

    def __init__(self, layers: LayerFactory) -> None:
        super().__init__()
        shapes = layers.settings.convolutions if layers.has_images else ()
        self._convolutions = [layers.convolution(*shape) for shape in shapes]
        self._dense = [
            layers.dense(units, math.sqrt(2), "relu") for units in layers.settings.layers
        ]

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


def as_floats(part: tf.Tensor, spec: Spec) -> tf.Tensor:
    """With one batch axis, bytes scaled to [0, 1], and an image's frames as its channels."""
    values = tf.cast(tf.reshape(part, [-1, *spec.shape]), tf.float32)
    if spec.dtype == tf.uint8:
        values *= 1 / np.float32(getattr(spec, "maximum", 255))
    return tf.transpose(values, (0, 2, 3, 1)) if _is_image(spec) else values
