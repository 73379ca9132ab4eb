"""The `Pilot` protocol, and the kinds of pilot."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from agents.parts import Observation
from tracking.perception.pipeline import Perception
from unreal_blocks.scene import Scene


@runtime_checkable
class Pilot(Protocol):
    def reset(self, seeds: Sequence[int]) -> None:
        """A batch of episodes begins, with one seed each."""

    def act(self, observation: Observation) -> np.ndarray:
        """One action for each of a batch of observations."""


class StatelessPilot:
    """A pilot without memory: any function from observations to actions."""

    def __init__(self, policy: Callable[[Observation], np.ndarray]) -> None:
        self._policy = policy

    def reset(self, seeds: Sequence[int]) -> None:
        pass

    def act(self, observation: Observation) -> np.ndarray:
        return self._policy(observation)


class QPilot(StatelessPilot):
    """A pilot that also gives the Q-value of each discrete action."""

    def __init__(
        self,
        policy: Callable[[Observation], np.ndarray],
        action_values: Callable[[Observation], np.ndarray],
    ) -> None:
        super().__init__(policy)
        self.action_values = action_values


class MapPilot(ABC):
    """A pilot that reads perception's track and maps, from which the observation is made."""

    @abstractmethod
    def attach(self, perception: Perception) -> None:
        """It is called after `reset`."""


class PrivilegedPilot(ABC):
    """A pilot that is shown the truth. It proves what can be done, and is no fair rival."""

    @abstractmethod
    def show_scenes(self, scenes: Sequence[Scene | None]) -> None:
        """It is called after `reset`, with the scene of each episode."""
