"""The height of the ground, which is the surface that the target walks on.

An autopilot's altitude drifts, so the ground is found in the frames. It moves only when a level
surface and the target's body agree that it has. So a ditch or a roof in view changes nothing.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tracking.deploy.camera import Frame
from tracking.deploy.events import Report, Spoils, fault
from tracking.deploy.moment import Lasting, Moment
from unreal_blocks.kernels import kernel
from unreal_blocks.kernels.rays import pixel_ray, view_of

ROWS, COLUMNS = 24, 24  # of samples
FARTHEST = 3.0  # times the camera's height, at which ground still counts
STEEPEST = 0.3  # rise over run, of a surface that counts as level
ENOUGH = 12  # samples
UNDERFOOT = 0.5  # m above or below the target's feet, within which a surface may be theirs
SHORT, TALL, GIANT = 1.5, 1.9, 2.8  # m: the statures of most people, and that of nobody

AGREEMENT = 2.5  # m by which the first altitude may be off; less, near the ground
TOLERANCE = 0.1  # m of error that is left alone
LAG = 1.0  # s in which an error falls by e
DRIFT = 0.5  # m/s at which the ground may fall, or rise to a surface that nobody is seen on
LEAP, PATIENCE = 1.5, 0.4  # m by which the ground cannot fall away; s for which it may seem to


class Body(NamedTuple):
    """The top and bottom of what shows of the target: z in m. Either may be hidden."""

    top: float
    bottom: float

    @property
    def highest_footing(self) -> float:
        """The z that they stand at, or below."""
        return min(self.bottom, self.top + TALL)

    @property
    def lowest_footing(self) -> float:
        """The z that they stand at or above, unless they are short and their legs are hidden."""
        return max(self.bottom, self.top + SHORT)


class Ground:
    """`earlier` is that of the flight before a reset, if there was one."""

    def __init__(self, first_box: np.ndarray | None, earlier: "Ground | None") -> None:
        self.level: float = earlier.level if earlier else 0.0  # m: its z in the autopilot's axes
        # m: the camera's, in the last good frame. It outlasts a jump of the altitude.
        self.height: float = earlier.height if earlier else math.nan
        self._first_box, self._is_found = first_box, False
        self._eye = self._beneath = 0.0  # z (m) of the camera, and of the ground that is under it
        self._body: Body | None = None  # in the last frame
        self._surfaces: np.ndarray | None = None  # z (m) of the level ones in this frame, in order
        self._doubt = Lasting()

    def see_target(self, frame: Frame, box: np.ndarray) -> None:
        """Measure the target in a frame that perception has had. The next frame goes by that."""
        self._first_box, self._body = None, body_in(frame, box)

    def watch(self, moment: Moment) -> Iterator[Report]:
        self._surfaces = None
        if (frame := moment.frame) is None:
            return
        if self._first_box is not None:
            self._body = body_in(frame, self._first_box)
        self._eye = eye = frame.pose.eye[2]
        drops, beneath = level_drops(frame.depth, frame.pose.axes, frame.camera.focal)
        if len(drops) < ENOUGH:
            return
        surfaces, self._beneath = eye + drops, eye + beneath
        if not self._is_found:
            yield from self._check_first(self._surface_underfoot(surfaces) - eye, eye)
        has_leapt = self._is_found and self._has_leapt(surfaces, eye)
        self._surfaces = None if has_leapt else surfaces
        if self._doubt.seconds(has_leapt, moment.clock.now) > PATIENCE:
            seen, known = surfaces[len(surfaces) // 2] - eye, self.level - eye
            figures = f"It is {seen:.1f} m below the camera, not {known:.1f} m."
            yield fault("the ground has moved. Check the units of depth, or call reset.", figures)

    def follow(self, seconds: float) -> None:
        """Move the level by the frame just watched, which has passed every monitor."""
        if (surfaces := self._surfaces) is None:
            return
        seconds = min(seconds, LAG / 2)  # One frame after a long wait is still only one.
        surface, body = self._surface_underfoot(surfaces), self._person
        if body is None:
            error, fastest = min(surface - self.level, 0.0), DRIFT
        else:
            highest, lowest = min(surface, body.highest_footing), max(surface, body.lowest_footing)
            error = min(max(self.level, min(highest, self._beneath)), lowest) - self.level
            fastest = DRIFT if error > 0 else math.inf
        if abs(error) > TOLERANCE:
            step = min(abs(error) * seconds / LAG, fastest * seconds)
            self.level += math.copysign(step, error) if self._is_found else error
        self._is_found, self.height = True, self.level - self._eye

    @property
    def _person(self) -> Body | None:
        """The target's body, unless depth has made a giant of them."""
        body = self._body
        return body if body and body.bottom - body.top < GIANT else None

    def _surface_underfoot(self, surfaces: np.ndarray) -> float:
        """The z of the level surface at the target's feet, or else of the lowest in view."""
        near = surfaces[:0]
        if self._body:
            near = surfaces[abs(surfaces - self._body.lowest_footing) < UNDERFOOT]
        if len(near) < ENOUGH:
            low = surfaces[-max(len(surfaces) // 8, ENOUGH // 2)]
            near = surfaces[surfaces > low - UNDERFOOT]
        return near[len(near) // 2]

    def _has_leapt(self, surfaces: np.ndarray, eye: float) -> bool:
        """Whether the ground is where it cannot be, and no target of human size stands there."""
        if surfaces[-1] - eye < 0.15 * (self.level - eye):
            return self._person is None
        shown = surfaces[len(surfaces) // 2] if self._body else surfaces[ENOUGH // 2]
        return self._person is None and shown > self.level + LEAP

    def _check_first(self, seen: float, eye: float) -> Iterator[Report]:
        """`seen` (m) is the camera's height by depth. The pose or an earlier flight must agree."""
        allowed = min(AGREEMENT, 0.3 + 0.7 * seen)
        if any(abs(seen - height) < allowed for height in (-eye, self.level - eye, self.height)):
            return
        cause = "the ground is not at 0. Check depth, fov and the altitude, or start off roofs."
        if abs(seen - eye) < 0.3 * seen:
            cause = "the height has the wrong sign. Give north, east and down."
        figures = f"Depth shows it {seen:.1f} m below the camera, and the pose {-eye:.1f} m."
        yield fault(cause, figures, Spoils.BOTH)


def body_in(frame: Frame, box: np.ndarray) -> Body | None:
    """The person in a box (4,) of pixel edges, if depth shows them."""
    (eye, axes), camera = frame.pose, frame.camera
    top, bottom = _drops_of_box(frame.depth, axes, camera.focal, box, frame.farthest)
    if math.isnan(top):
        return None
    if box[3] >= camera.height:  # Their feet are below the picture.
        bottom = max(bottom, top + SHORT)
    return Body(eye[2] + top, eye[2] + bottom)


@kernel
def _drops_of_box(
    depth: np.ndarray, rotation: np.ndarray, focal: float, box: np.ndarray, farthest: float
) -> tuple[float, float]:
    """How far (m) below the camera the top and the bottom of an upright body are, or NaN."""
    view = view_of(np.zeros(3), rotation, focal, depth)
    left, top = max(box[0], 0), max(box[1], 0)
    right, bottom = min(box[2], view.width), min(box[3], view.height)
    runs, count = np.empty(ROWS * 3), 0
    for down in range(ROWS if left < right and top < bottom else 0):
        for across in 0.35, 0.5, 0.65:
            row = int(top + (down + 0.5) / ROWS * (bottom - top))
            column = int(left + across * (right - left))
            north, east, _ = pixel_ray(view, row, column)
            if 0 < depth[row, column] < farthest:
                runs[count], count = math.hypot(north, east) * depth[row, column], count + 1
    if count < ENOUGH:
        return np.nan, np.nan
    run = np.sort(runs[:count])[count // 3]  # What lies behind them shows in the box too.
    head = pixel_ray(view, top - 0.5, (left + right - 1) / 2)
    feet = pixel_ray(view, bottom - 0.5, (left + right - 1) / 2)
    return run * head[2] / math.hypot(*head[:2]), run * feet[2] / math.hypot(*feet[:2])


@kernel
def level_drops(depth: np.ndarray, rotation: np.ndarray, focal: float) -> tuple[np.ndarray, float]:
    """How far (m) below the camera samples of the level surfaces in view are, least first.

    The second is how far the low ones would be if they went on, at their slope, to beneath the
    camera. A wrong pitch makes the ground seem to fall away, but leaves that as it is.
    """
    view = view_of(np.zeros(3), rotation, focal, depth)
    drops, runs, slopes = np.empty((3, ROWS * COLUMNS))
    count = 0
    for across in range(COLUMNS):
        column, last_drop, last_run = int((across + 0.5) / COLUMNS * view.width), np.nan, np.nan
        for down in range(ROWS):
            row = int((down + 0.5) / ROWS * view.height)
            north, east, sink = pixel_ray(view, row, column)
            drop, run = sink * depth[row, column], math.hypot(north, east) * depth[row, column]
            if 0 < run < FARTHEST * drop:
                if abs(drop - last_drop) < STEEPEST * (last_run - run):
                    drops[count], runs[count] = drop, run
                    slopes[count] = (last_drop - drop) / (last_run - run)
                    count += 1
                last_drop, last_run = drop, run
    if not count:
        return drops[:0], np.nan
    slope = max(np.sort(slopes[:count])[count // 2], 0.0)
    beneath = np.sort(drops[:count] - slope * runs[:count])
    return np.sort(drops[:count]), beneath[3 * count // 4]
