"""What learners and exports give: a way from observations to actions, which may have memory."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agents.parts import Observation

STATE, NEXT_STATE = "state", "next_state"  # as an export names them


def restarted(state: np.ndarray, first: np.ndarray) -> np.ndarray:
    """With zeros for the members marked in `first` (B,)."""
    return np.where(first[:, None], np.float32(0), state)


class Policy(NamedTuple):
    """A state is (B, state_size) float32, and all 0 at the start of an episode."""

    step: Callable[[Observation, np.ndarray], tuple[np.ndarray, np.ndarray]]
    state_size: int = 0

    def blank_state(self, batch_size: int) -> np.ndarray:
        return np.zeros((batch_size, self.state_size), np.float32)

    def __call__(
        self, observation: Observation, state: np.ndarray, first: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The actions and the next state. The members marked in `first` (B,) start an episode."""
        return self.step(observation, restarted(state, first))
