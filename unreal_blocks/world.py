"""The `World` protocol and its records. B is the number of worlds in the batch.

World frame, as in AirSim: north, east, down, in metres, with flat ground at z = 0.
Walkable solids raise the ground, and heights count from their tops.
A box is (left, top, right, bottom) in pixel edges, so right - left is its width; all 0 if empty.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from unreal_blocks.camera import Camera
from unreal_blocks.scene import Scene

MAX_DEPTH = 1024.0  # m; the sky, and anything farther, reads as this


class WorldError(RuntimeError):
    """A simulator cannot give a true result. The message names the cause and the remedy."""


@dataclass(frozen=True)
class Command:
    """What each drone is asked to do for one step. Worlds hold no height and know no limits."""

    velocity: np.ndarray  # (B, 3) m/s, world
    yaw_rate: np.ndarray  # (B,) rad/s, positive toward east

    def __post_init__(self) -> None:
        if not (np.isfinite(self.velocity).all() and np.isfinite(self.yaw_rate).all()):
            raise ValueError("A command must be finite, but this one holds NaN or infinity.")


@dataclass(frozen=True)
class DroneState:
    position: np.ndarray  # (B, 3) m, world
    velocity: np.ndarray  # (B, 3) m/s, world
    yaw: np.ndarray  # (B,) rad in [-pi, pi], 0 = north, positive toward east
    yaw_rate: np.ndarray  # (B,) rad/s


@dataclass(frozen=True)
class Frames:
    """All that a follower may use."""

    camera: Camera  # the model of `depth` and `people`
    position: np.ndarray  # (B, 3) m, world: the camera's
    rotation: np.ndarray  # (B, 3, 3), camera to world
    drone: DroneState
    depth: np.ndarray  # (B, H, W) float32, m along the optical axis; 0 means no return
    people: np.ndarray  # (B, H, W) bool: the segmentation, which marks all people alike
    colour: np.ndarray | None = None  # (B, H', W', 3) uint8 RGB: the same view, maybe finer
    age: np.ndarray | float = 0.0  # (B,) s since the images were taken; `drone` is always of now
    depth_range: float = math.inf  # m beyond which nothing returns
    # In place of `people`, which is then empty: (B, N, 4) from a detector, padded with empty ones.
    boxes: np.ndarray | None = None
    instances: np.ndarray | None = None  # (B, H, W) uint8: a number for each of `people`
    # (B, H, W) bool: pixels without a return that are no open sky, such as the drone's own legs.
    blocked: np.ndarray | None = None

    def arrays(self) -> dict[str, np.ndarray]:
        """Over the batch, under the names that `Follower.step` gives them."""
        images = {"people": self.people} if self.boxes is None else {"boxes": self.boxes}
        pose = {"camera_position": self.position, "camera_rotation": self.rotation}
        age = np.full(len(self.depth), self.age)
        return {"depth": self.depth, **images, **pose, **vars(self.drone), "age": age}


@dataclass(frozen=True)
class Truth:
    """What only rewards and metrics may use."""

    collided: np.ndarray  # (B,) bool: touched anything during the last step
    people: np.ndarray  # (B, P, 2) m, world; the target first, NaN for one who is absent
    target_pixels: np.ndarray  # (B,) pixels of the noiseless frame that show the target
    target_box: np.ndarray  # (B, 4) pixels
    ground: np.ndarray  # (B,) m above 0: the ground beneath the drone
    people_ground: np.ndarray  # (B, P) m above 0: what each of `people` stands on
    tilt: np.ndarray  # (B, 2) rad: the drone's roll, right side down, and its pitch, nose up


class Capabilities(NamedTuple):
    """What a world can do. Other code asks this, and never which backend it has."""

    stages_scenes: bool = True  # If not, it has a level of its own, and is reset with no scene.
    repeatable: bool = True  # The same commands give the same flight, as `fly` predicts it.
    copies: int | None = None  # how many members there can be at once; None for any number
    real_time: bool = False  # Steps are dear: each takes from a hundredth of a second to a second.
    hull: float = 0.0  # m that its drone reaches from its centre, if a vehicle cannot set that


class World(Protocol):
    """A batch of independent worlds, one drone in each. It never restarts a member by itself."""

    backend: str  # the name that results carry
    capabilities: Capabilities
    batch_size: int
    step_time: float  # s that a step takes on the wall clock; 0 if it is too quick to matter

    @property
    def notes(self) -> list[str]:
        """How what has been flown so far differs from what was asked for."""

    def reset(
        self, members: Sequence[int], scenes: Sequence[Scene | None], seeds: Sequence[int]
    ) -> None:
        """Start each member at rest in its scene, or with None in the world's own level.

        Its seed decides what the scene leaves open.
        """

    def step(self, command: Command) -> None:
        """Fly every member for one step of simulated time."""

    def refit(self, members: Sequence[int], vehicles: np.ndarray) -> None:
        """Until their next reset, make these drones other vehicles: a row of `Vehicle` each."""

    def scale_lags(self, members: Sequence[int], factors: Sequence[float]) -> None:
        """Until their next reset, make these drones answer so many times more slowly."""

    def sense(
        self, colour: bool = False, clothes: np.ndarray | None = None
    ) -> tuple[Frames, Truth]:
        """Look at the present instant. The arrays are contiguous, and the caller's to keep.

        The members marked in `clothes` (B,) get colour on their people at least; the rest of the
        colour image may be black. A world whose people all look alike may give none.
        """

    def close(self) -> None: ...
