"""The part of a network that turns an observation into features."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from agents.errors import RunError
from agents.framework import tf
from agents.networks.memory import Recurrence, cell_of
from agents.networks.mirror import Mirror, Twins, flattened, flipped, joined, layer_twins, unchanged
from agents.settings import AgentSettings

Spec = Any  # a TF-Agents spec, or a nest of them
MakeLayer = Callable[[], Any]  # of a Keras layer


@dataclass(frozen=True)
class LayerFactory:
    """What all the networks of one agent are built from."""

    observation_spec: Spec
    settings: AgentSettings
    random: np.random.Generator
    own_encoder: MakeLayer | None = None
    memory: int = 0  # units of the encoder's GRU

    @property
    def has_images(self) -> bool:
        return any(map(_is_image, tf.nest.flatten(self.observation_spec)))

    @property
    def can_mirror(self) -> bool:
        """Not a user's layers, nor convolutions that leave out the right edge of an image."""
        widths = [it.shape[2] for it in tf.nest.flatten(self.observation_spec) if _is_image(it)]
        for _, size, stride in self.settings.convolutions if widths else ():
            widths[0], left_out = divmod(widths[0] - size + stride, stride)
            if left_out:
                return False
        return self.own_encoder is None

    def encoder(self) -> Any:
        return Encoder(self) if self.own_encoder is None else self.own()

    def own(self) -> Any:
        assert self.own_encoder is not None
        tf.keras.utils.set_random_seed(self._seed())
        return OwnEncoder(self.own_encoder(), self.gru())

    def dense(self, units: int, gain: float, activation: str | None = None) -> Any:
        return tf.keras.layers.Dense(units, activation, kernel_initializer=self._start(gain))

    def convolution(self, filters: int, size: int, stride: int) -> Any:
        start = self._start(math.sqrt(2))
        return tf.keras.layers.Conv2D(
            filters, size, stride, activation="relu", kernel_initializer=start
        )

    def gru(self) -> Any:
        if not self.memory:
            return None
        starts = {f"{it}_initializer": self._start(1.0) for it in ("kernel", "recurrent")}
        return tf.keras.layers.GRUCell(self.memory, **starts)

    def _start(self, gain: float) -> Any:
        return tf.keras.initializers.Orthogonal(gain, seed=self._seed())

    def _seed(self) -> int:
        return int(self.random.integers(2**31))


class Encoder(tf.keras.layers.Layer):
    """Convolutions over the images, if any; then ReLU layers over those and the other parts.

    With memory, a GRU reads the first of those layers, and its output joins that layer's.
    """

    def __init__(self, layers: LayerFactory) -> None:
        super().__init__()
        shapes = layers.settings.convolutions if layers.has_images else ()
        self._convolutions = [layers.convolution(*shape) for shape in shapes]
        self._dense = [
            layers.dense(units, math.sqrt(2), "relu") for units in layers.settings.layers
        ]
        self._gru = layers.gru()

    def call(self, observation: Any, recur: Recurrence) -> tf.Tensor:
        parts = tf.nest.flatten(observation)
        flat = [part for part in parts if part.shape.rank != 4]
        if images := [part for part in parts if part.shape.rank == 4]:
            image = tf.concat(images, -1)
            for convolution in self._convolutions:
                image = convolution(image)
            flat.append(image)
        values = tf.concat([tf.reshape(x, [-1, x.shape[1:].num_elements()]) for x in flat], 1)
        for layer in self._dense[:1]:
            values = layer(values)
        if self._gru:
            values = tf.concat([values, recur(self._gru, values)], 1)
        for layer in self._dense[1:]:
            values = layer(values)
        return values

    def twins(self, spec: Spec, mirrors: Any) -> tuple[Twins, Mirror]:
        """Given the mirror of each part of the input. Also returns the features'.

        Hidden units and filters pair up from the two ends.
        """
        twins: Twins = []
        parts = list(zip(tf.nest.flatten(spec), tf.nest.flatten(mirrors), strict=True))
        flat = [
            flattened(*map(unchanged, it.shape[:-1]), mirror)
            for it, mirror in parts
            if not _is_image(it)
        ]
        if images := [it for it, _ in parts if _is_image(it)]:
            shape, channels = (
                (1, *images[0].shape[1:]),
                unchanged(sum(it.shape[0] for it in images)),
            )
            for layer in self._convolutions:
                (rows, columns), filters = layer.kernel_size, flipped(layer.filters)
                twins += layer_twins(layer, unchanged(rows), flipped(columns), channels, filters)
                shape, channels = layer.compute_output_shape([*shape, len(channels)])[:3], filters
            flat.append(flattened(unchanged(shape[1]), flipped(shape[2]), channels))
        values = joined(*flat)
        for layer in *self._dense[:1], *filter(None, [self._gru]), *self._dense[1:]:
            units = flipped(layer.units)
            if layer is self._gru:
                gates = joined(units, units, units)
                twins += [
                    (layer.kernel, flattened(values, gates)),
                    (layer.recurrent_kernel, flattened(units, gates)),
                    (layer.bias, joined(gates, gates)),
                ]
                values = joined(values, units)
            else:
                twins += layer_twins(layer, values, units)
                values = units
        return twins, values


class OwnEncoder(tf.keras.layers.Layer):
    """A user's layer. It may be recurrent, or a Sequential with such a layer.

    The output of our own `gru`, if any, joins its features.
    """

    def __init__(self, layer: Any, gru: Any) -> None:
        super().__init__()
        inner = layer.layers if isinstance(layer, tf.keras.Sequential) else []
        self._stages = inner if any(map(cell_of, inner)) else [layer]
        self._gru = gru

    def call(self, values: Any, recur: Recurrence) -> tf.Tensor:
        for layer in self._stages:
            # Given a sequence within one observation, a recurrent layer runs along that.
            remembers = cell_of(layer) and values.shape.rank == 2
            values = recur(cell_of(layer), values) if remembers else layer(values)
        return tf.concat([values, recur(self._gru, values)], 1) if self._gru else values


def state_size(encoder: Any, spec: Spec) -> int:
    """Found by running the encoder once, which also makes its variables."""
    blank = tf.nest.map_structure(lambda it: as_floats(tf.zeros(it.shape, it.dtype), it), spec)
    try:
        encoder(blank, recur=(recur := Recurrence()))
    except (ValueError, TypeError, AttributeError, tf.errors.OpError) as error:
        if not isinstance(encoder, OwnEncoder):
            raise
        raise RunError(
            "network: your layer cannot take the observation. If it has a recurrent layer, put "
            f"that directly in a Sequential, after a layer that gives a vector. Keras says: {error}"
        ) from None
    return recur.size


def _is_image(spec: Spec) -> bool:
    """An image is (frames, height, width)."""
    return bool(spec.shape.rank == 3)


def as_floats(part: tf.Tensor, spec: Spec) -> tf.Tensor:
    """With one batch axis, bytes scaled to [0, 1], and an image's frames as its channels."""
    values = tf.cast(tf.reshape(part, [-1, *spec.shape]), tf.float32)
    if spec.dtype == tf.uint8:
        values *= 1 / np.float32(getattr(spec, "maximum", 255))
    return tf.transpose(values, (0, 2, 3, 1)) if _is_image(spec) else values
