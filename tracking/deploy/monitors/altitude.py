"""Monitors that compare the ground in the map with the altimeter, and with the depth."""

from collections.abc import Iterator

import numpy as np

from tracking.deploy.events import Event, Report, Spoils, fault
from tracking.deploy.moment import Lasting, Moment
from tracking.deploy.sensing.camera import Frame

AGREEMENT = 2.5  # m by which the first altitude may be off; less, near the ground
LEAP, PATIENCE = 1.5, 0.4  # m by which the ground cannot fall away; s for which it may seem to
NOT_AT_0 = "the ground is not at 0. Check depth, fov and the altitude, or start off roofs."


class Altitude:
    """Checks the first ground that the map finds. `earlier` is the monitor before a reset."""

    def __init__(self, earlier: "Altitude | None") -> None:
        self.ground: float = earlier.ground if earlier else 0.0  # m: its z, as last accepted
        self._height: float = earlier._height if earlier else 0.0  # m. It outlasts a jump of z.
        self._is_checked = False

    def watch(self, moment: Moment) -> Iterator[Report]:
        frame, sighting = moment.frame, moment.sighting
        if not (frame and sighting and moment.is_observed and sighting.has_ground):
            return
        eye = frame.pose.eye[2]
        seen = sighting.ground - eye
        allowed = min(AGREEMENT, 0.3 + 0.7 * seen)
        expected = -eye, self.ground - eye, self._height
        if self._is_checked or any(abs(seen - height) < allowed for height in expected):
            self._is_checked, self.ground, self._height = True, sighting.ground, seen
            return
        cause = NOT_AT_0
        if abs(seen - eye) < 0.3 * seen:
            cause = "the height has the wrong sign. Give north, east and down."
        figures = f"Depth shows it {seen:.1f} m below the camera, and the pose {-eye:.1f} m."
        yield Report(Event.VOID, f"{cause} Then call reset.", figures, Spoils.BOTH)


class Abyss:
    """Finds depth that shows nothing where the ground should be, and no target either."""

    def __init__(self) -> None:
        self._doubt = Lasting()

    def watch(self, moment: Moment) -> Iterator[Report]:
        frame, sighting = moment.frame, moment.sighting
        if not (frame and sighting):
            return
        is_unseen = not sighting.found or sighting.unseen > 0
        seen = _least_drop(frame) if is_unseen else 0.0
        known = sighting.lowest_ground - frame.pose.eye[2]
        if self._doubt.seconds(is_unseen and seen > known + LEAP, moment.clock.now) > PATIENCE:
            moved = "the ground has moved. Check the units of depth, or call reset."
            figures = f"It is {seen:.1f} m below the camera, not {known:.1f} m."
            yield fault(moved if sighting.has_ground else NOT_AT_0, figures)


def _least_drop(frame: Frame) -> float:
    """m below the camera, of the highest thing along the picture's foot. 0 if there is none."""
    camera, axes, depth = frame.camera, frame.pose.axes, frame.depth[-1]
    right = (np.arange(camera.width) + 0.5 - camera.width / 2) / camera.focal
    sinks = axes[2, 0] + axes[2, 1] * right + axes[2, 2] * (camera.height - 1) / 2 / camera.focal
    drops = (sinks * depth)[(depth > 0) & (depth < frame.farthest)]
    return float(drops.min()) if len(drops) else 0.0
