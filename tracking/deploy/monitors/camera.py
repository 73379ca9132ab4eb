"""Monitors of the camera: its pose, its depth and its view."""

import math
from collections.abc import Iterator

import numpy as np

from tracking.deploy.events import Event, Report, Spoils, fault
from tracking.deploy.moment import Lasting, Moment
from tracking.deploy.sensing.camera import Frame
from tracking.deploy.sensing.mount import MOST_OFFSET, MOST_PAN
from tracking.perception.images.sky import WELL_WITHIN
from unreal_blocks.kernels import kernel

MOST_ROLL = 65.0  # degrees: no autopilot banks so far to follow a velocity
MAX_REPEAT = 0.45  # s for which a camera may give the same image
MANOEUVRE = 2.0  # s for which a hard start or stop may point the camera at the ground or the sky
SURE_RANGE = 8.0  # m within which the ground returns to a camera whose range is not stated

GRID = 12  # points each way at which the depth's flatness is tried
FLAT = 0.15  # share of the difference between two kinds of depth, by which a fit may be off
CONCLUSIVE = 0.4  # share of the tries that must fit one kind


class CameraPoseCheck:
    """Compares the camera's pose with the drone's."""

    def watch(self, moment: Moment) -> Iterator[Report]:
        if (frame := moment.frame) is None:
            return
        (eye, axes), drone = frame.stated, frame.drone
        (north, right_north, _), (east, right_east, _), (_, right_down, upright) = axes.tolist()
        roll = abs(math.asin(min(max(right_down, -1.0), 1.0)))
        is_mirrored = north * right_east < east * right_north
        if roll > math.radians(MOST_ROLL) or upright < 0 or is_mirrored:
            cause = (
                "camera_rotation is rolled or mirrored. Its columns must be the camera's forward, "
                "right and down, in north, east and down."
            )
            yield fault(cause, spoils=Spoils.FRAME)
        pan = abs(math.remainder(math.atan2(-right_north, right_east) - drone.yaw, math.tau))
        # A bank swings the camera's right too. An old frame may be from before the first pose.
        if pan > math.radians(MOST_PAN) + roll / 2 + frame.age:
            cause = "yaw and camera_rotation disagree. Give yaw in radians from north toward east."
            yield fault(cause, f"They are {math.degrees(pan):.0f} degrees apart.", Spoils.BOTH)
        offset = math.dist(eye, drone.position)
        if offset > MOST_OFFSET + math.hypot(*drone.velocity) * frame.age:
            cause = "camera_position is far from position. Give both in metres, in the same axes."
            yield fault(cause, f"They are {offset:.1f} m apart.", Spoils.BOTH)


class DepthCheck:
    """Finds depth that is frozen, missing, or of another kind than it must be."""

    def __init__(self) -> None:
        self._empty, self._obstructed = Lasting(), Lasting()
        self._is_radial = False  # until a frame shows otherwise

    def watch(self, moment: Moment) -> Iterator[Report]:
        if (frame := moment.frame) is None:
            return
        now = moment.clock.now
        is_overdue = self._empty.seconds(frame.is_empty, now) > MANOEUVRE
        if is_overdue or _ground_must_return(frame, moment.ground):
            yield from _check_returns(frame)
        if frame.repeated > MAX_REPEAT:
            cause = "the camera repeats one image while the drone moves. Restart the camera."
            yield fault(cause, spoils=Spoils.FRAME)
        planar, radial = _flat_shares(frame.depth, frame.camera.focal, frame.farthest)
        if max(planar, radial) > CONCLUSIVE:
            self._is_radial = radial > planar
        if self._is_radial:
            cause = "depth is the range along each ray. Give it along the optical axis."
            yield fault(cause, spoils=Spoils.FRAME)
        # What hides the target too is a wall, and the status already says enough.
        is_seen = moment.sighting is not None and not moment.sighting.unseen
        if self._obstructed.seconds(frame.is_obstructed and is_seen, now) > MANOEUVRE:
            yield Report(
                Event.NOTICE,
                "something stays right in front of the camera. Clear it, or if it is part of the "
                "drone, raise the vehicle's radius.",
            )


def _ground_must_return(frame: Frame, ground: float) -> bool:
    """Whether the picture's lowest eighth shows the ground from near enough."""
    camera, (eye, axes) = frame.camera, frame.pose
    sink = axes[2, 0] + axes[2, 2] * 0.375 * camera.height / camera.focal  # m for each m of depth
    return ground - eye[2] < sink * sure_range(frame)


def sure_range(frame: Frame) -> float:
    """m within which a surface is sure to return."""
    return min(WELL_WITHIN * frame.depth_range, SURE_RANGE)


def _check_returns(frame: Frame) -> Iterator[Report]:
    lowest = frame.sample[len(frame.sample) * 3 // 4 :]
    if not frame.sample.any():
        yield fault("depth has no return at all. Check the camera.", spoils=Spoils.FRAME)
    elif frame.is_empty or (lowest.any() and lowest[lowest > 0].min() > frame.farthest):
        cause = "depth is all far away. Give metres, or millimetres as uint16."
        yield fault(cause, spoils=Spoils.FRAME)


@kernel
def _flat_shares(depth: np.ndarray, focal: float, farthest: float) -> tuple[float, float]:
    """The shares of the picture that are flat, if depth is along the axis, and if along each ray.

    On any plane, the inverse of depth along the axis is linear in the pixels. So of three evenly
    spaced pixels, the middle one has the mean of the others'. It tries rows and columns.
    """
    height, width = depth.shape
    row_gap, column_gap = height // 5, width // 4
    planar, radial, tries = np.zeros(2), np.zeros(2), np.zeros(2)
    for row in range(row_gap, height - row_gap, max(height // GRID // 2, 1)):
        for column in range(column_gap, width - column_gap, max(width // GRID // 2, 1)):
            for way, (down, across) in enumerate(((0, column_gap), (row_gap, 0))):
                as_planar = as_radial = 0.0
                for step, weight in (-1, 1.0), (0, -2.0), (1, 1.0):
                    y, x = row + step * down, column + step * across
                    inverse = 1 / depth[y, x] if 0 < depth[y, x] < farthest else np.nan
                    off_axis = math.hypot(y + 0.5 - height / 2, x + 0.5 - width / 2) / focal
                    as_planar += weight * inverse
                    as_radial += weight * inverse * math.sqrt(1 + off_axis**2)
                difference = FLAT * abs(as_planar - as_radial)
                tries[way] += not math.isnan(difference)
                planar[way] += abs(as_planar) < difference
                radial[way] += abs(as_radial) < difference
    tries = np.maximum(tries, GRID)  # A few pixels prove nothing.
    return (planar / tries).min(), (radial / tries).min()


class Horizon:
    """The safety filter finds free space only in frames that show the drone's own height."""

    def __init__(self) -> None:
        self._missing, self._has_shown = Lasting(), False

    def watch(self, moment: Moment) -> Iterator[Report]:
        if (frame := moment.frame) is None:
            return
        half_height = frame.camera.half_height
        shows = 0 <= _horizon(frame) < 1
        self._has_shown |= shows
        cause = "the safety filter needs a camera that sees the horizon."
        remedy = f"Pitch it less than {half_height:.0f} degrees from level, or widen its view."
        if self._missing.seconds(not shows, moment.clock.now) > MANOEUVRE:
            yield fault(cause, remedy)
        elif not self._has_shown:
            yield Report(Event.NOT_READY, cause, remedy)


class RangeCheck:
    """Notices a camera whose range is limited, although the user has not said so."""

    def __init__(self) -> None:
        self._is_blind = False

    def watch(self, moment: Moment) -> Iterator[Report]:
        frame = moment.frame
        if frame and frame.depth_range == math.inf and 0 <= (share := _horizon(frame)) < 1:
            row = frame.sample[int(share * len(frame.sample))]
            self._is_blind = int(np.count_nonzero(row)) < len(row) / 4
        if self._is_blind:
            yield Report(
                Event.NOTICE,
                "depth has no return ahead, so nowhere is free. If the camera has a range, give "
                "depth_range.",
            )


def _horizon(frame: Frame) -> float:
    """Where it crosses the picture's middle: 0 at the top and 1 at the bottom."""
    north, east, down = frame.pose.axes[:, 0].tolist()
    return 0.5 - frame.camera.focal * down / math.hypot(north, east, 1e-9) / frame.camera.height
