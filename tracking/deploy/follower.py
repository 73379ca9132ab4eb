"""An exported policy beside a drone: frames in, a velocity command out."""

import cmath
import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tracking.common.compiling import announce_compiling
from tracking.config.saved import told_ranges
from tracking.config.sources import Changes
from tracking.control.stack import Stack
from tracking.deploy import history
from tracking.deploy.brake import Brake, BrakeTest
from tracking.deploy.camera import Shot, UserCamera
from tracking.deploy.inputs import Fault, numbers
from tracking.pilots.exported import Export, export_folder
from tracking.pilots.pilot import PolicyPilot
from tracking.tasks.follow import Follow
from unreal_blocks.inputs import InputError
from unreal_blocks.world import DroneState, Frames

USUAL_SPEED = 3.0  # m/s
MAX_PAUSE = 0.6  # s between two calls
ABSURD_PAUSE = 3.0  # s, from which the clock is taken to be wrong
MAX_UNTIMED = 0.5  # m that the drone may fly while the clock stands still
RECOVERY = 1.0  # s of good input after a fault that has come twice
DOUBT = 1.0  # s in which it cannot tell who the target is, before it waits
BLIND = (
    "depth has no return ahead, so nowhere is free. If the camera has a range, give depth_range."
)
FROZEN = Fault("position or yaw stays the same while the drone is flown. Check the autopilot.")


class Velocity(NamedTuple):
    north: float  # m/s
    east: float
    down: float
    yaw_rate: float  # rad/s, positive toward east


STOP = Velocity(0.0, 0.0, 0.0, 0.0)


class Follower:
    """Follows one person, with training's own perception and control. It needs no TensorFlow.

    `export` is a folder, "pretrained" or "pretrained-pixels".
    `first_box` is the target's (left, top, right, bottom) in the first depth image, in pixel edges.
    `fov` is the camera's horizontal field of view in degrees, if it is not the policy's.
    `depth_range` is the distance in metres beyond which the camera gives no return, if any.
    `person_class` is the class of a person, in boxes that have one.
    `vehicle` is "airsim", "px4" or "arducopter", or a dict of the keys in the table `[vehicle]`.
    `max_speed` (m/s), `heights` (m: one, or the lowest and highest) and `standoff` (m) are its
    limits. A policy that can be told them flies at 3 m/s and 3 m high unless it is.
    `allow_code` lets it import an export's own task or observation terms.
    """

    status: str  # What it is doing, and why: following, searching, waiting or stopped.

    def __init__(
        self,
        export: str | Path,
        first_box: Sequence[float],
        fov: float | None = None,
        *,
        depth_range: float | None = None,
        person_class: int = 0,
        vehicle: str | Changes | None = None,
        max_speed: float | None = None,
        heights: float | Sequence[float] | None = None,
        standoff: float | None = None,
        allow_code: bool = False,
    ) -> None:
        opened = Export(export_folder(export))
        config = opened.config(allow_code=allow_code)
        if not issubclass(config.task_class, Follow):
            raise InputError(f"{export}: is a policy for {config.task}. Fly it with evaluate.")
        given = {"vehicle": vehicle, "control.max_speed": max_speed, "control.height": heights}
        given |= {f"{config.task_class.name}.standoff": standoff}
        changes = {key: it for key, it in given.items() if it is not None}
        if ranges := told_ranges(config):
            slow = float(np.clip(USUAL_SPEED, *ranges["control.max_speed"]))
            changes = {
                "control.max_speed": slow,
                "control.height": config.control.usual_height,
            } | changes
        self.config = config = opened.config(changes, allow_code)
        self._limits = config.limits(1)  # They outlast a reset, as the drone stays the same.
        self._brake_test = BrakeTest(self._limits[0])
        policy = opened.policy(config)
        self._pilot, self._keeps_time = PolicyPilot(policy), config.history > 1 or policy.state_size
        self._patience = config.rules.lost_steps * self.step_seconds  # s, until it stops
        self._camera = UserCamera(
            config.camera.fov if fov is None else fov,
            math.inf if depth_range is None else depth_range,
            person_class,
            needs_horizon=config.control.safety_filter,
        )
        with announce_compiling():
            self._compile()
        self.reset(first_box)

    def _compile(self) -> None:
        """A first step loads the kernels, which must not happen in flight."""
        self.reset((0, 0, 1, 1))
        still, depth = np.zeros(3), np.ones((8, 8), np.float32)
        pose: dict[str, Any] = {"position": still, "velocity": still, "yaw": 0, "yaw_rate": 0}
        pose |= {"camera_position": still, "camera_rotation": np.eye(3)}
        for image in depth, (1000 * depth).astype(np.uint16):
            self.step(image, boxes=[], **pose)
        self._stack.decide(self._pilot.act(self._observation))

    @property
    def step_seconds(self) -> float:
        """How often to call `step`, unless you give it the time."""
        return self.config.control.step_seconds

    @property
    def box(self) -> tuple[int, ...] | None:
        """The target's in the last good depth image, if that showed it."""
        box = self._stack.perception.tracks["box"][0]
        return tuple(box.tolist()) if box.any() else None

    def reset(self, first_box: Sequence[float]) -> None:
        """Forget everything, and follow whoever is in this box in the next frame."""
        box, config = np.array(first_box, float).ravel()[:6], self.config
        if len(box) < 4 or not np.isfinite(box).all() or (box[:2] >= box[2:4]).any():
            raise ValueError(f"A box is (left, top, right, bottom) in pixels, not {first_box}.")
        self._first_box = np.append(np.floor(box[:2]), np.ceil(box[2:4])).astype(np.int64)[None]
        self._stack = Stack(config, config.task_class.controls, follows=True, batch_size=1)
        self._stack.perception.limits = self._limits
        self._camera.reset()
        self._pilot.reset(())
        self._odometry, self._pulse = history.Odometry(), history.Pulse()
        self._interval = self.step_seconds  # s: the last one between calls that was credible
        self._brake = Brake(self._limits[0])
        self._time: float | None = None  # the user's, at the last call
        self._ticked_at = np.zeros(3)  # the drone's position when that last rose
        self._now = 0.0  # s since the reset
        self._observed: float | None = None  # when perception last had a frame
        self._faults: dict[str, float] = {}  # when each cause last came
        self._fault: Fault | None = None  # that holds it still until `_resuming`
        self._resuming, self._lost, self._command = 0.0, False, STOP
        self.status = "waiting: for the first frame"

    def step(
        self,
        depth: Any,  # (H, W) m along the optical axis, or uint16 mm; 0 or NaN for no return
        people: Any = None,  # (H, W): true, a score or an instance's number; or (N, H, W)
        *,
        boxes: Any = None,  # (N, 4 to 6) in the depth's pixels, in place of `people`
        colour: Any = None,  # (H', W', 3) uint8 RGB; the same view; it tells people apart
        position: Any,  # (3,) m: north, east, down, with the ground near 0 at the start
        velocity: Any,  # (3,) m/s, in the same axes
        yaw: Any,  # rad from north toward east
        yaw_rate: Any,  # rad/s
        camera_position: Any,  # (3,) m
        camera_rotation: Any,  # (3, 3): its columns are the camera's forward, right and down
        age: Any = 0.0,  # s since the images and the camera's pose were taken
        time: Any = None,  # s on any clock; without it, calls are `step_seconds` apart
    ) -> Velocity:
        """The command until the next call, within the policy's limits.

        It brakes and then holds still if the input is bad, or the target is lost or in doubt.
        Without `colour` a lost target cannot be recognised, so that lasts until `reset`.
        """
        drone = None
        try:
            seconds = self._tick(time)
            drone = self._motion(position, velocity, yaw, yaw_rate, seconds, time is not None)
            if not seconds and math.dist(drone.position[0], self._ticked_at) < MAX_UNTIMED:
                return self._command
            if not 0 < seconds <= MAX_PAUSE:
                raise Fault(
                    f"time must rise, by {MAX_PAUSE:g} at most between calls. Give seconds."
                )
            shot = Shot(depth, people, boxes, colour, camera_position, camera_rotation, age)
            command = self._follow(self._camera.frames(shot, drone, self._now), drone)
        except Fault as fault:
            self._note(fault)
            command = self._stopping(drone, f"stopped: {fault}")
        self._command, self._brake.commanded = command, complex(command.north, command.east)
        return command

    def _tick(self, time: Any) -> float:
        """The seconds since the last call, by the user's clock. Our own goes on if that is bad."""
        seconds = self.step_seconds
        if time is not None:
            last, self._time = self._time, float(time)
            seconds = seconds if last is None else self._time - last
        if 0 < seconds < ABSURD_PAUSE:
            self._interval = seconds
        if seconds or self.status.startswith("stopped"):
            self._now += self._interval
            self._brake.advance(self._interval)
        return seconds

    def _note(self, fault: Fault) -> None:
        """Log a cause once. One that keeps coming back must not let the drone fly between times."""
        if fault.cause not in self._faults:
            logging.getLogger(__name__).warning(f"Stopping: {fault}")
        elif self._now - self._faults[fault.cause] < RECOVERY and self._resuming < math.inf:
            self._fault, self._resuming = fault, self._now + RECOVERY
        self._faults[fault.cause] = self._now

    def _motion(
        self, position: Any, velocity: Any, yaw: Any, yaw_rate: Any, seconds: float, timed: bool
    ) -> DroneState:
        if self._fault and self._resuming == math.inf:
            raise self._fault.with_traceback(None)
        vectors = numbers("position", position, 3), numbers("velocity", velocity, 3)
        angles = numbers("yaw", yaw), numbers("yaw_rate", yaw_rate)
        drone = DroneState(*(part[None] for part in (*vectors, *angles)))
        if seconds:
            self._ticked_at = drone.position[0]
        if not 0 < seconds < ABSURD_PAUSE:  # Without a clock, there is nothing to compare.
            self._odometry = history.Odometry()
            return drone
        try:
            self._odometry.check(drone, self._now, timed)
        except Fault as fault:  # Once the drone stands, it would seem to be mended.
            self._fault, self._resuming = fault, math.inf
            raise
        self._test_brakes(complex(*drone.velocity[0, :2]), seconds)
        return drone

    def _test_brakes(self, velocity: complex, seconds: float) -> None:
        test, known = self._brake_test, self._brake_test.finding
        if self._observed is None:  # It is not known what the drone was told before.
            test.velocity, test.thrust = velocity, 0j
            return
        test.watch(self._brake.commanded, velocity, seconds)
        if test.finding and not known:
            logging.getLogger(__name__).warning(f"Following more slowly: {test.finding}")

    def _follow(self, frames: Frames, drone: DroneState) -> Velocity:
        seconds = None if self._observed is None else round(self._now - self._observed, 9)
        if self._keeps_time and seconds is not None and seconds < 0.9 * self.step_seconds:
            return self._command  # Remembered frames must lie as far apart as in training.
        first, self._observed = np.array([seconds is None]), self._now
        self._observation = self._stack.observe(frames, first, self._first_box, seconds)

        track, memory = self._stack.perception.tracks[0], self._stack.perception.memories[0]
        self._lost = track["unseen"] >= self._patience or (self._lost and frames.colour is None)
        if self._is_frozen(drone):
            self._note(FROZEN)
            return self._stopping(None, f"stopped: {FROZEN}")
        if self._now < self._resuming:
            return self._stopping(drone, f"stopped: {self._fault}")
        if not track["detections"]:
            return self._stopping(drone, "waiting: nobody has been found in the first box")
        if self._lost:
            remedy = ". Call reset, or give colour" * (frames.colour is None)
            return self._stopping(drone, f"waiting: the target is lost{remedy}")
        if not np.isfinite(action := self._pilot.act(self._observation)).all():
            raise Fault("the policy gives NaN. Export it again.")
        command = self._stack.decide(action).command
        north, east, down = command.velocity[0].tolist()
        flying = Velocity(north, east, down, float(command.yaw_rate[0]))
        if memory["in_doubt"] and track["unseen"] >= DOUBT:  # It turns, to keep them in view.
            waiting = self._stopping(drone, "waiting: it cannot tell who the target is")
            return waiting._replace(yaw_rate=flying.yaw_rate)
        self.status = (
            f"searching: hidden for {track['unseen']:.1f} s" if track["unseen"] else "following"
        )
        if self._brake_test.finding:
            self.status += f": {self._brake_test.finding}"
        if self._camera.is_blind:
            self.status += f": {BLIND}"
            if BLIND not in self._faults:
                self._faults[BLIND] = self._now
                logging.getLogger(__name__).warning(f"Following poorly: {BLIND}")
        return flying

    def _is_frozen(self, drone: DroneState) -> bool:
        """A still picture of a drone at rest contradicts nothing: it may be a test on a bench."""
        seconds = self._interval * (self._camera.shutter.is_new or drone.velocity.any())
        owed = abs(self._brake.velocity) * seconds, self._command.yaw_rate * seconds
        return self._pulse.has_stopped(drone, *owed)

    def _stopping(self, drone: DroneState | None, status: str) -> Velocity:
        """`drone` is None if the motion cannot be trusted."""
        self.status = status
        self._pilot.reset(())  # What it remembers will be out of date, and of no move of its own.
        self._stack.perception.sticks[:] = 0
        command = self._brake.command(None if drone is None else drone.velocity[0])
        if command and drone is not None and self._observed is not None:
            turn = cmath.rect(self._limits["max_speed"][0], drone.yaw[0])
            command = self._stack.filtered(command / turn, drone) * turn
        return Velocity(command.real, command.imag, 0.0, 0.0)
