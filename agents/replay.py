"""A replay buffer that stores each time step once and gives n-step transitions."""

import numpy as np

from agents.framework import tf
from agents.networks import Spec
from agents.run import Arrays

# isort: split
from tf_agents.trajectories import PolicyStep, StepType, TimeStep, Transition


class Replay:
    """A ring of rows. A row holds one time step of every member, and the action taken from it.

    TF-Agents' own n-step windows run on across a time limit, into the next episode. These stop.
    """

    def __init__(self, capacity: int, n_step: int, discount: float) -> None:
        self._capacity, self._n_step, self._discount = capacity, n_step, discount
        self._members = 0
        self.added = 0  # steps, over all members

    @property
    def ready(self) -> bool:
        return self.added > self._n_step * self._members

    def _allocate(self, members: int, example: tuple[TimeStep, np.ndarray]) -> None:
        self._members = members
        self._size = max(self._capacity // members, self._n_step + 1) * members
        self._steps, self._actions = tf.nest.map_structure(
            lambda x: np.zeros((self._size, *x.shape[1:]), x.dtype), example
        )

    def state(self) -> Arrays:
        stores = tf.nest.flatten((self._steps, self._actions)) if self.added else []
        filled = {f"replay.{index}": store[: self.added] for index, store in enumerate(stores)}
        return filled | {"replay.counts": np.array([self.added, self._members])}

    def set_state(self, state: Arrays, structure: Spec) -> None:
        """The newest row becomes a time limit, because the steps that followed it are gone."""
        self.added, members = state["replay.counts"].tolist()
        if self.added:
            filled = [state[f"replay.{i}"] for i in range(len(tf.nest.flatten(structure)))]
            self._allocate(members, tf.nest.pack_sequence_as(structure, filled))
            for store, rows in zip(
                tf.nest.flatten((self._steps, self._actions)), filled, strict=True
            ):
                store[: len(rows)] = rows
            newest = (self.added - members) % self._size
            self._steps.step_type[newest : newest + members] = StepType.LAST

    def add(self, time_step: TimeStep, action: np.ndarray) -> None:
        if not self.added:
            self._allocate(len(action), (time_step, action))
        start = self.added % self._size
        stores = tf.nest.flatten((self._steps, self._actions))
        for store, values in zip(stores, tf.nest.flatten((time_step, action)), strict=True):
            store[start : start + self._members] = values
        self.added += self._members

    def sample(self, shape: tuple[int, ...], random: np.random.Generator) -> Transition:
        oldest, complete = (
            max(self.added - self._size, 0),
            self.added - self._n_step * self._members,
        )
        return self.transitions(random.integers(oldest, complete, shape))

    def transitions(self, starts: np.ndarray) -> Transition:
        """From the steps with these serial numbers. Agents ignore those that start on LAST."""
        steps = self._steps
        start = end = starts % self._size
        reward, discount = np.zeros(start.shape, np.float32), np.ones(start.shape, np.float32)
        for taken in range(self._n_step):
            going = steps.step_type[end] != StepType.LAST
            end = (end + going * self._members) % self._size
            # The agent applies the first step's discount factor itself.
            discount *= np.where(going, self._discount if taken else 1, 1)
            reward += going * discount * steps.reward[end]
            discount *= np.where(going, steps.discount[end], 1)

        def at(index: np.ndarray) -> TimeStep:
            return tf.nest.map_structure(lambda store: store.take(index, axis=0), steps)

        arrival = at(end)._replace(reward=reward, discount=discount)
        return Transition(at(start), PolicyStep(self._actions[start]), arrival)
