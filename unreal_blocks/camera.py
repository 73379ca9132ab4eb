"""A pinhole camera, and where it sits on the drone.

Camera frame: forward (the optical axis), right, down. Row 0 is the top of the image, and a
pixel's centre is at its index plus 0.5.
"""

import math
from typing import Annotated

import msgspec
from msgspec import Meta


class Camera(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    width: Annotated[int, Meta(ge=8, le=4096)] = 84  # pixels
    height: Annotated[int, Meta(ge=8, le=4096)] = 84  # pixels
    fov: Annotated[float, Meta(ge=10, le=150, description="degrees")] = 90.0  # horizontal
    pitch: Annotated[float, Meta(ge=-90, le=90, description="degrees")] = -20.0  # up from level
    offset: Annotated[float, Meta(ge=0, le=0.5, description="metres")] = 0.46  # ahead of the centre
    bolted: bool = False  # whether it rolls and pitches with the drone; if not, it stays level

    def __post_init__(self) -> None:
        if self.width < 8:  # Kernels work on that many pixels at once.
            raise ValueError("a camera is at least 8 pixels wide")

    @property
    def half_height(self) -> float:
        """Degrees from the optical axis to the top of the image."""
        return math.degrees(math.atan(self.height / 2 / self.focal))

    @property
    def focal(self) -> float:
        """Focal length in pixels, on both axes."""
        return self.width / 2 / math.tan(math.radians(self.fov) / 2)
