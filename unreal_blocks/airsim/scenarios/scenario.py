"""What a staged scene and the level's own character have in common."""

from typing import NamedTuple, Protocol

import numpy as np

from unreal_blocks.scene import Scene


class Start(NamedTuple):
    origin: np.ndarray  # (3,) m, level: where the world frame's origin lies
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
        """(P, 3) m, world: their feet. The target is first, and one who is absent is NaN."""

    def ground(self, drone: np.ndarray) -> float:
        """m above the world's 0: the ground beneath the drone, at (3,) m in the world frame."""

    def check_contact(self, name: str) -> None:
        """Raise if touching this object says nothing about the pilot."""
