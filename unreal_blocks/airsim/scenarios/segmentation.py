"""Marking people in the segmentation image, and finding them in it."""

from collections.abc import Callable, Sequence

import numpy as np

from unreal_blocks.airsim.camera import Picture
from unreal_blocks.airsim.dialect import Dialect

BACKGROUND, TARGET, BYSTANDER = range(3)  # roles
MIN_PIXELS = 4  # to learn a colour from


class Segmentation:
    def __init__(self, dialect: Dialect) -> None:
        self._rpc, self._ids = dialect.rpc, dialect.reserve_ids()
        self._colours: dict[int, np.ndarray] = {}  # by role

    def mark(self, meshes: Sequence[str], role: int) -> bool:
        """False unless each name was found."""
        method, segment = "simSetSegmentationObjectID", self._ids[role]
        return all(self._rpc.call(method, mesh, segment, False) for mesh in meshes)

    def learn_colour(self, meshes: Sequence[str], role: int, look: Callable[[], Picture]) -> bool:
        """Mark the meshes, and see which new colour appears. Builds disagree on the palette.

        False if none does, because they are hidden or take no id.
        """
        self.mark(meshes, BACKGROUND)
        before = look().segments
        self.mark(meshes, role)
        after = look().segments
        colours, counts = np.unique(
            after[(after != before).any(axis=2)], axis=0, return_counts=True
        )
        if counts.max(initial=0) < MIN_PIXELS or _has(before, colours[counts.argmax()]).any():
            return False
        self._colours[role] = colours[counts.argmax()]
        return True

    def mask(self, picture: Picture, role: int) -> np.ndarray:
        """(H, W) bool. It is empty until the role's colour is learned."""
        if role not in self._colours:
            return np.zeros(picture.depth.shape, bool)
        return _has(picture.segments, self._colours[role])


def _has(image: np.ndarray, colour: np.ndarray) -> np.ndarray:
    red, green, blue = colour
    return (image[..., 0] == red) & (image[..., 1] == green) & (image[..., 2] == blue)
