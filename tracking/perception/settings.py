"""Perception's settings. docs/configuration.md explains each."""

from typing import Annotated, Literal

from msgspec import Meta

from agents.settings import Settings
from tracking.perception.observation import FEATURES
from unreal_blocks.camera import Camera

Metres = Annotated[float, Meta(gt=0, le=100, description="metres")]
TermNames = Annotated[tuple[str, ...], Meta(max_length=256)]  # ours, or module:name


class PerceptionSettings(Settings, frozen=True):
    sectors: Annotated[int, Meta(ge=8, le=256, multiple_of=8)] = 32
    reach: Metres = 8.0  # obstacles farther than this are neither seen nor remembered
    unknown_places: bool = True  # whether the observation tells which were never seen
    clothes: bool = True  # whether to tell people apart by colour
    search: bool = True  # whether a hidden target's track leaves places that are seen to be empty


class PixelSettings(Settings, frozen=True):
    size: Annotated[int, Meta(ge=8, le=512)] = 28  # pixels each way
    frames: Annotated[int, Meta(ge=1, le=16)] = 4  # stacked
    depth_range: Metres = 12.0  # Anything farther is black.


class PerceptionConfig(Settings, frozen=True):
    """The part of the configuration that perception reads."""

    observation: Literal["vector", "pixels"] = "vector"
    terms: TermNames = tuple(FEATURES)
    extra_terms: TermNames = ()
    privileged_terms: TermNames = ()  # what PPO's critic sees in place of those
    camera: Camera = Camera()
    perception: PerceptionSettings = PerceptionSettings()
    pixels: PixelSettings = PixelSettings()

    @property
    def min_range(self) -> float:
        """m from the lens, within which the depth camera is blind."""
        return 0.0

    @property
    def history(self) -> int:
        """How many frames an observation stacks."""
        return self.pixels.frames if self.observation == "pixels" else 1
