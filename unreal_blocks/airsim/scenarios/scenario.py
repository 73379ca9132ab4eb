"""What a staged scene and the level's own character have in common."""

from typing import NamedTuple, Protocol

import numpy as np

from unreal_blocks.scene import Scene


class Start(NamedTuple):
    origin: np.ndarray  # (3,) m, level: where the world frame's origin lies, on the ground
    position: np.ndarray  # (3,) m, world: the drone's
    yaw: float  # rad


class Scenario(Protocol):
    """Supplies the people, and whatever else the drone flies among."""

    notes: set[str]  # how what is flown differs from what was asked for

    def begin(self, scene: Scene | None, seed: int) -> Start:
        """Get an episode ready, while the drone is parked."""

    def advance(self, seconds: float) -> None:
        """The episode has reached this time."""

    def people(self) -> np.ndarray:
        """(P, 2) m, world: the target first."""

    def check_contact(self, name: str) -> None:
        """Raise if touching this object says nothing about the pilot."""
