"""The `Pilot` protocol."""

from collections.abc import Callable, Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from agents.parts import Observation


@runtime_checkable
class Pilot(Protocol):
    def reset(self, seeds: Sequence[int]) -> None:
        """A batch of episodes begins, with one seed each."""

    def act(self, observation: Observation) -> np.ndarray:
        """One action for each of a batch of observations."""


class Reflex:
    """A pilot without memory: any function from observations to actions."""

    def __init__(self, policy: Callable[[Observation], np.ndarray]) -> None:
        self._policy = policy

    def reset(self, seeds: Sequence[int]) -> None:
        pass

    def act(self, observation: Observation) -> np.ndarray:
        return self._policy(observation)
