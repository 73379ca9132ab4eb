"""Memory: running a network's recurrent cells through time, on one flat state."""

from typing import Any

from agents.framework import tf


def cell_of(layer: Any) -> Any:
    """The cell of a Keras GRU, LSTM or other recurrent layer. None for any other layer."""
    cell = getattr(layer, "cell", layer)
    return cell if hasattr(cell, "state_size") else None


class Recurrence:
    """One pass through a network. Each cell that it meets takes the next columns of the state.

    `state` (rows, S) is what the network remembered before each row, or None for zeros. With
    `breaks` (B, T), the rows are B sequences of T steps, and the memory is carried through each.
    Only a sequence's first step, and a step that is marked as a break, then read their `state`.
    """

    def __init__(self, state: tf.Tensor | None = None, breaks: tf.Tensor | None = None) -> None:
        self._state, self._breaks = state, breaks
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
        if self._breaks is None:
            outputs, state = step(inputs, state)
        else:
            rows, stored, breaks = (
                tf.transpose(tf.reshape(it, [*self._breaks.shape, -1]), (1, 0, 2))
                for it in (inputs, state, self._breaks)
            )
            blank = tf.zeros((self._breaks.shape[0], getattr(cell, "output_size", sizes[0])))
            outputs, states = tf.scan(
                lambda before, now: step(now[0], tf.where(now[2], now[1], before[1])),
                (rows, stored, breaks),
                (blank, stored[0]),
            )
            outputs = tf.reshape(tf.transpose(outputs, (1, 0, 2)), [-1, outputs.shape[-1]])
            state = states[-1]
        self._next.append(state)
        return outputs
