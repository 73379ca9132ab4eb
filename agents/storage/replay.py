"""A replay buffer that stores each time step once and gives n-step transitions."""

from typing import Any

import numpy as np

from agents.framework import tf
from agents.networks.encoders import Spec
from agents.parts import Arrays, Sight
from agents.settings import ReplaySettings

# isort: split
from tf_agents.trajectories import PolicyStep, StepType, TimeStep, Transition


class Replay:
    """A ring of rows. A row holds one time step of every member, and the action taken from it.

    TF-Agents' own n-step windows run on across a time limit, into the next episode. These stop.

    With a `history` over 1, the first axis of each part of an observation stacks the last frames,
    oldest first, and an episode's first frame fills the places before it. Only the newest is kept.

    With a `sequence` over 1, a sample is made of runs of that many steps, for an agent with memory.
    A transition's `action_step.state` is then that memory at its start and on its arrival.
    `action_step.info` is the privileged vector, if there is one.
    """

    def __init__(
        self, sight_spec: Spec, settings: ReplaySettings, history: int = 1, sequence: int = 1
    ) -> None:
        self._spec, self._privileged_spec, _ = Sight.of(sight_spec)
        self._history, self._sequence = history, sequence
        self._capacity, self._n_step = settings.replay, settings.n_step
        self._discount = settings.discount
        self._members = 0
        self.added = 0  # steps, over all members

    @property
    def ready(self) -> bool:
        return self.added >= (self._n_step + self._sequence) * self._members

    def _allocate(self, members: int, rows: tuple[TimeStep, PolicyStep]) -> None:
        self._members = members
        least = self._n_step + self._history + self._sequence - 1
        self._size = max(self._capacity // members, least) * members
        self._steps, self._actions = tf.nest.map_structure(
            lambda x: np.zeros((self._size, *x.shape[1:]), x.dtype), rows
        )

    def state(self) -> Arrays:
        stores = tf.nest.flatten((self._steps, self._actions)) if self.added else []
        filled = {f"replay.{index}": store[: self.added] for index, store in enumerate(stores)}
        return filled | {"replay.counts": np.array([self.added, self._members])}

    def set_state(self, state: Arrays) -> None:
        """The newest row becomes a time limit, because the steps that followed it are gone."""
        self.added, members = state["replay.counts"].tolist()
        if self.added:
            acted = PolicyStep(0, self._kept(0), self._privileged_spec)
            structure = TimeStep(0, 0, 0, self._spec), acted
            filled = [state[f"replay.{i}"] for i in range(len(tf.nest.flatten(structure)))]
            rows = tf.nest.pack_sequence_as(structure, filled)
            self._allocate(members, rows)
            self._write(0, rows)
            newest = (self.added - members) % self._size
            self._steps.step_type[newest : newest + members] = StepType.LAST

    def add(self, time_step: TimeStep, action: np.ndarray, memory: Any = ()) -> None:
        """`memory` is the agent's state before it chose the action."""
        seen, privileged, _ = Sight.of(time_step.observation)
        packed = tf.nest.map_structure(self._pack, seen, self._spec)
        acted = PolicyStep(action, self._kept(memory), privileged)
        row = time_step._replace(observation=packed), acted
        if not self.added:
            self._allocate(len(action), row)
        self._write(self.added % self._size, row)
        self.added += self._members

    def _kept(self, memory: Any) -> Any:
        return memory if self._sequence > 1 else ()

    def _write(self, start: int, rows: tuple[TimeStep, PolicyStep]) -> None:
        stores = tf.nest.flatten((self._steps, self._actions))
        for store, values in zip(stores, tf.nest.flatten(rows), strict=True):
            store[start : start + len(values)] = values

    def _pack(self, part: np.ndarray, spec: Spec) -> np.ndarray:
        """The newest frame alone, and of a mask eight pixels to a byte."""
        newest = part[:, -1] if self._history > 1 else part
        return np.packbits(newest.reshape(len(part), -1), 1) if _is_mask(spec) else newest

    def _observations(self, serials: np.ndarray) -> Any:
        frames = [serials]
        for _ in range(self._history - 1):
            before = frames[0] - self._members
            begun = (before >= 0) & (self._steps.step_type[before % self._size] != StepType.LAST)
            frames.insert(0, np.where(begun, before, frames[0]))
        index = (np.stack(frames, -1) if self._history > 1 else serials) % self._size

        def unpack(store: np.ndarray, spec: Spec) -> np.ndarray:
            values = store.take(index, axis=0)
            if not _is_mask(spec):
                return values
            count = spec.shape.num_elements() // self._history
            return np.unpackbits(values, -1, count).reshape(*serials.shape, *spec.shape)

        return tf.nest.map_structure(unpack, self._steps.observation, self._spec)

    def sample(self, shape: tuple[int, ...], random: np.random.Generator) -> Transition:
        overwritten = self.added - self._size
        oldest = overwritten + (self._history - 1) * self._members if overwritten > 0 else 0
        complete = self.added - (self._n_step + self._sequence - 1) * self._members
        runs = shape[-1] // self._sequence
        firsts = random.integers(oldest, complete, (*shape[:-1], runs, 1))
        starts = firsts + self._members * np.arange(self._sequence)
        return self.transitions(starts.reshape(*shape[:-1], -1))

    def transitions(self, starts: np.ndarray) -> Transition:
        """From the steps with these serial numbers. Agents ignore those that start on LAST."""
        steps, size, ends = self._steps, self._size, starts
        reward, discount = np.zeros(starts.shape, np.float32), np.ones(starts.shape, np.float32)
        for taken in range(self._n_step):
            going = steps.step_type[ends % size] != StepType.LAST
            ends = ends + going * self._members
            # The agent applies the first step's discount factor itself.
            discount *= np.where(going, self._discount if taken else 1, 1)
            reward += going * discount * steps.reward[ends % size]
            discount *= np.where(going, steps.discount[ends % size], 1)

        def at(serials: np.ndarray) -> TimeStep:
            scalars = (store[serials % size] for store in steps[:3])
            return TimeStep(*scalars, self._observations(serials))

        arrival = at(ends)._replace(reward=reward, discount=discount)
        acted = tf.nest.map_structure(lambda it: it.take(starts % size, axis=0), self._actions)
        if self._sequence > 1:
            acted = acted._replace(state=(acted.state, self._actions.state[ends % size]))
        return Transition(at(starts), acted, arrival)


def _is_mask(spec: Spec) -> bool:
    return spec.dtype == tf.uint8 and bool(np.all(getattr(spec, "maximum", 255) == 1))
