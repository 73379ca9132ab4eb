"""The `Pilot` protocol, and the kinds of pilot."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from agents.parts import Observation, named_parts
from agents.policy import Policy, restarted
from tracking.perception.pipeline import Perception
from unreal_blocks.scene import Scene


@runtime_checkable
class Pilot(Protocol):
    def reset(self, seeds: Sequence[int]) -> None:
        """A batch of episodes begins, with one seed each."""

    def act(self, observation: Observation) -> np.ndarray:
        """One action for each of a batch of observations."""


def restart(pilot: Pilot, first: np.ndarray) -> None:
    """Tell a pilot that has a `restart` method which members (B,) begin anew, amid the others."""
    if hasattr(pilot, "restart"):
        pilot.restart(first)


class PolicyPilot:
    """Flies a policy, and carries its state from step to step."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self.reset(())

    def reset(self, seeds: Sequence[int]) -> None:
        self._state = self._policy.blank_state(0)

    def restart(self, first: np.ndarray) -> None:
        if len(self._state) == len(first):
            self._state = restarted(self._state, first)

    def act(self, observation: Observation) -> np.ndarray:
        if len(self._state) != (size := len(next(iter(named_parts(observation).values())))):
            self._state = self._policy.blank_state(size)
        action, self._state = self._policy.step(observation, self._state)
        return action


class StatelessPilot(PolicyPilot):
    """Any function from observations to actions."""

    def __init__(self, function: Callable[[Observation], np.ndarray]) -> None:
        super().__init__(Policy(lambda observation, state: (function(observation), state)))


class QPilot(PolicyPilot):
    """A pilot that also gives the Q-value of each discrete action."""

    def __init__(
        self, policy: Policy, values_of: Callable[[Observation, np.ndarray], np.ndarray]
    ) -> None:
        def step(observation: Observation, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            self.action_values = values_of(observation, state)
            return policy.step(observation, state)

        super().__init__(policy._replace(step=step))
        self.action_values = np.zeros((0, 0))  # (B, actions), by which it last chose


class MapPilot(ABC):
    """A pilot that reads perception's track, maps or limits, from which the observation is made."""

    @abstractmethod
    def attach(self, perception: Perception) -> None:
        """It is called after `reset`."""


class PrivilegedPilot(ABC):
    """A pilot that is shown the truth. It proves what can be done, and is no fair rival."""

    @abstractmethod
    def show_scenes(self, scenes: Sequence[Scene | None]) -> None:
        """It is called after `reset`, with the scene of each episode."""
