"""The earlier frame that each member judges motion against. Each keeps its own time."""

import dataclasses
import math

import numpy as np

from tracking.perception.maps.movers import INTERVAL
from unreal_blocks.world import Frames

_COMPARED = "position", "rotation", "depth"  # all that is read of an earlier frame


class EarlierFrames:
    def __init__(self, batch_size: int) -> None:
        self._frames: Frames | None = None
        self._borrowed = True  # whether their arrays are the caller's, which must not change
        self._since = np.zeros(batch_size)  # s

    def due(self, frames: Frames, first: np.ndarray, seconds: float) -> tuple[np.ndarray, Frames]:
        """The members (B,) whose new frames are to be compared, and the frames to compare with."""
        if self._frames is None or self._frames.camera != frames.camera:
            self._frames, self._borrowed = frames, True
            self._since[:] = math.inf
        self._since += seconds
        return first | (self._since >= INTERVAL), self._frames

    def keep(self, frames: Frames, members: np.ndarray) -> None:
        """These members (B,) have compared their frames, and will judge later ones by them."""
        self._since[members] = 0.0
        if self._frames is None or members.all():  # As at every long step: nothing is copied.
            self._frames, self._borrowed = frames, True
        elif members.any():
            if self._borrowed:
                copies = {name: getattr(self._frames, name).copy() for name in _COMPARED}
                self._frames, self._borrowed = dataclasses.replace(self._frames, **copies), False
            for name in _COMPARED:
                getattr(self._frames, name)[members] = getattr(frames, name)[members]
