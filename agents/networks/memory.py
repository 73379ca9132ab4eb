"""Memory: running a network's recurrent cells through time, on one flat state."""

from typing import Any

from agents.framework import tf


def cell_of(layer: Any) -> Any:
    """The cell of a Keras GRU, LSTM or other recurrent layer. None for any other layer."""
    cell = getattr(layer, "cell", layer)
    return cell if hasattr(cell, "state_size") else None


class Recurrence:
    """One pass through a network. Each cell that it meets takes the next columns of the state.

    `state` is (B, S), or None for zeros. With `first` (B, T), the network's rows are B sequences of
    T steps, and a step that is marked starts from zeros. Without, they are one step each.
    """

    def __init__(self, state: tf.Tensor | None = None, first: tf.Tensor | None = None) -> None:
        self._state, self._first = state, first
        self._next: list[tf.Tensor] = []

    @property
    def size(self) -> int:
        """Of the state that the cells so far have used."""
        return sum(part.shape[1] for part in self._next)

    @property
    def next_state(self) -> tf.Tensor:
        return tf.concat(self._next, 1) if self._next else self._state

    def __call__(self, cell: Any, inputs: tf.Tensor) -> tf.Tensor:
        sizes = tf.nest.flatten(cell.state_size)

        def step(values: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            parts = tf.nest.pack_sequence_as(cell.state_size, tf.split(state, sizes, 1))
            outputs, parts = cell(values, parts if tf.nest.is_nested(parts) else [parts])
            return outputs, tf.concat(tf.nest.flatten(parts), 1)

        if self._state is None:
            state = tf.zeros((tf.shape(inputs)[0], sum(sizes)))
        else:
            state = self._state[:, self.size : self.size + sum(sizes)]
        if self._first is None:
            outputs, state = step(inputs, state)
        else:
            keep = tf.transpose(tf.cast(~self._first, tf.float32))[..., None]
            rows = tf.transpose(tf.reshape(inputs, [*self._first.shape, -1]), (1, 0, 2))
            blank = tf.zeros((state.shape[0], getattr(cell, "output_size", sizes[0])))
            outputs, states = tf.scan(
                lambda before, now: step(now[0], before[1] * now[1]), (rows, keep), (blank, state)
            )
            outputs = tf.reshape(tf.transpose(outputs, (1, 0, 2)), [-1, outputs.shape[-1]])
            state = states[-1]
        self._next.append(state)
        return outputs
