"""One AirSim drone, stepped in simulated time while the simulator stays paused.

Positions here are in the level's frame, like objects' poses, not the vehicle's own.
"""

import contextlib
import math
import time
from typing import Any

import msgspec
import numpy as np

from unreal_blocks.airsim import wire
from unreal_blocks.airsim.dialect import Dialect
from unreal_blocks.airsim.rpc import Call, Refusal
from unreal_blocks.airsim.settings import AirSimError, SettingsFile, parse_settings
from unreal_blocks.inputs import InputError

TICK = 0.003  # s: AirSim's physics step
MOVE_SECONDS = 10.0  # Far longer than a step: in a gap between moves, the controller brakes.
SETTLE_SECONDS = 1.0  # for the thrust to steady
AT_REST = 0.05  # m/s
DRAW_SECONDS = 0.02 * 2 ** np.arange(8)  # ever longer waits for a frame that shows a teleport
MAX_OVERSHOOT = 0.1  # s
PARKING = np.array([0, 0, -200.0])  # m from where it spawned, clear of the level and our floor
ATTEMPTS = 5  # at a reading that can fail now and then


class Vehicle:
    def __init__(self, dialect: Dialect, name: str) -> None:
        """Only reads. `take_over` is the first call that changes the simulator."""
        self.dialect, self.rpc = dialect, dialect.rpc
        names = self.rpc.call("listVehicles", returns=list[str])
        self.name = name or next(iter(names), "")
        if self.name not in names:
            raise InputError(
                f"airsim.vehicle: there is no vehicle {name!r}. Choose from: {', '.join(names)}."
            )
        try:
            self._now()
        except Refusal:
            raise AirSimError(
                'the vehicle is no drone. Set "SimMode": "Multirotor" in settings.json.'
            ) from None
        self._found = self._state.kinematics_estimated
        self.settings_text = self.rpc.call("getSettingsString", returns=str)
        self.settings = self._checked_settings()
        self.clock_speed = self.settings.speed_up
        self.origin = np.zeros(3)  # m, level: of the vehicle's own frame
        self._move: Call | None = None
        self._deadline = self._began = self._last_contact = 0  # ns

    def _checked_settings(self) -> SettingsFile:
        try:
            settings = msgspec.convert(parse_settings(self.settings_text), SettingsFile)
        except (ValueError, msgspec.ValidationError) as error:
            raise AirSimError(f"its settings.json cannot be read: {error}. Correct it.") from None
        if not settings.vehicle(self.name).enable_collisions:
            raise AirSimError(
                'the drone would fly through walls. Remove "EnableCollisions" from settings.json.'
            )
        if settings.clock_type == "ScalableClock":
            raise AirSimError(
                'its clock would run on while it is paused. Remove "ClockType" from settings.json.'
            )
        return settings

    def call(self, method: str, *arguments: Any, returns: Any = Any) -> Any:
        return self.rpc.call(method, *arguments, self.name, returns=returns)

    def object_position(self, name: str) -> np.ndarray | None:
        """(3,) m, or None if AirSim keeps answering NaN, as it does for an unknown name."""
        for _ in range(ATTEMPTS):
            if np.isfinite(position := self.dialect.object_pose(name).position.array()).all():
                return position
        return None

    def drawn_pose(self) -> tuple[np.ndarray, np.ndarray]:
        """Position (3,) and rotation (3, 3) in the last frame, which can trail the state."""
        pose = self.call("simGetVehiclePose", returns=wire.Pose)
        position, rotation = pose.position.array() + self.origin, pose.orientation.matrix()
        if not math.isfinite(position.sum() + rotation.sum()):
            raise AirSimError("the drone's pose is NaN. Restart the simulator.")
        return position, rotation

    def take_over(self) -> None:
        """Pause, measure the clock, park, and find the vehicle's frame."""
        self.rpc.call("simPause", True)
        self.call("enableApiControl", True)
        self.call("armDisarm", True)
        before = self._now()
        self.rpc.call("simContinueForTime", 0.05)
        # A busy machine yields less than the clock's speed, never more.
        self.clock_speed = max(self.clock_speed, round((self._now() - before) / 0.05e9))
        self.park()  # At rest, no late frame can move it between the next two readings.
        if (position := self.object_position(self.name)) is None:
            raise AirSimError(f"{self.name} has no pose in the level. Restart the simulator.")
        self.origin = position - self.drawn_pose()[0]

    def park(self) -> None:
        """Hover high above the level until the thrust has steadied.

        AirSim's `reset` would also reset the user's other vehicles, so we never call it.
        """
        self._teleport(self.origin + PARKING, 0.0)
        for _ in range(ATTEMPTS):  # A crash winds up the controller, which takes longer.
            self.advance(SETTLE_SECONDS)
            if math.hypot(*self.motion()[1]) < AT_REST:
                break

    def start_at(self, position: np.ndarray, yaw: float) -> None:
        """After `park`: begin an episode at rest, with no contact left over."""
        self._teleport(position, yaw)
        stale = self.call("simGetCollisionInfo", returns=wire.Collision)
        self._began = self._last_contact = max(self._state.timestamp, stale.time_stamp)
        self._deadline = self._state.timestamp

    def _teleport(self, position: np.ndarray, yaw: float) -> None:
        """Repeat it until it shows: a frame may be slow, or a contact may pull the drone back."""
        pose = wire.Pose.of(position - self.origin, wire.rotation_of(yaw))
        for seconds in DRAW_SECONDS.tolist():
            self.call("simGetCollisionInfo")  # Once it is read, no frame passes it on to physics.
            # simSetVehiclePose would keep the velocity.
            self.call("simSetKinematics", wire.Kinematics(pose.position, pose.orientation), True)
            self.command(np.zeros(3), 0.0)
            self._deadline = self._now()
            self.advance(seconds)
            if all(math.dist(it, position) < 1 for it in (self.drawn_pose()[0], self.motion()[0])):
                return
        raise AirSimError(
            "the drone does not appear where it was put. Keep the simulator's window open and "
            'not minimised, and use "VehicleType": "SimpleFlight".'
        )

    def command(self, velocity: np.ndarray, yaw_rate: float) -> None:
        """m/s in world axes, and rad/s."""
        turn = wire.YawMode(True, math.degrees(yaw_rate))
        move = *velocity.tolist(), MOVE_SECONDS, 0, turn, self.name
        previous, self._move = self._move, self.rpc.send("moveByVelocity", *move)
        # A move's own reply cannot come while paused. The previous one's shows that it arrived,
        # and is false unless that move was ignored.
        if previous and self.rpc.wait(previous):
            raise AirSimError(
                "the drone ignores commands, as it does without API control. "
                "Stop other programs that use the simulator, and do not reset it by hand."
            )

    def advance(self, seconds: float) -> None:
        """simContinueForTime counts wall-clock time, so repeat it up to a running deadline."""
        self._deadline += round(seconds * 1e9)
        moved = time.monotonic()
        while (left := (self._deadline - self._state.timestamp) / 1e9) > TICK:
            before = self._state.timestamp
            self.rpc.call("simContinueForTime", min(left / self.clock_speed, 1.0))
            if self._now() > before:
                moved = time.monotonic()
            elif time.monotonic() - moved > self.rpc.timeout:
                raise AirSimError("its clock has stopped. Restart the simulator.")
        if left < -MAX_OVERSHOOT:
            raise AirSimError(
                f'its clock ran {-left:.2f} s past the step. Set "ClockSpeed": 1 in settings.json, '
                "and stop other programs that unpause it."
            )

    def _now(self) -> int:
        self._state = self.call("getMultirotorState", returns=wire.State)
        return self._state.timestamp

    def motion(self) -> tuple[np.ndarray, np.ndarray, float, float]:
        """Position (m), velocity (m/s), yaw (rad) and yaw rate (rad/s) after the last step."""
        state = self._state.kinematics_estimated
        rotation = state.orientation.matrix()
        position, velocity = state.position.array() + self.origin, state.linear_velocity.array()
        yaw_rate = rotation[2] @ state.angular_velocity.array()
        if not math.isfinite(position.sum() + velocity.sum() + yaw_rate):
            raise AirSimError("the drone's state is NaN. Restart the simulator.")
        return position, velocity, wire.yaw_of(rotation), yaw_rate

    def tilt(self) -> tuple[float, float]:
        """Roll and pitch (rad) after the last step."""
        forward, right, down = self._state.kinematics_estimated.orientation.matrix()[2].tolist()
        return math.atan2(right, down), math.atan2(-forward, math.hypot(right, down))

    def contact(self) -> str | None:
        """The name of what it has touched since the last call, if anything."""
        contact = self.call("simGetCollisionInfo", returns=wire.Collision)
        left_over = 0 < contact.time_stamp <= self._began
        # Any reader clears the flag, but the time stamp stays.
        touched = (
            contact.has_collided and not left_over
        ) or contact.time_stamp > self._last_contact
        self._last_contact = max(self._last_contact, contact.time_stamp)
        return contact.object_name if touched else None

    def check_response(self) -> None:
        """After `park`: it must move and turn as told."""
        start = self.motion()[0]
        self.command(np.array([2.0, 0, 0]), 0.5)
        self.advance(1.0)
        position, velocity, yaw, _ = self.motion()
        if not (0.7 < velocity[0] < 2.2 and 0.2 < yaw < 0.6 and abs(position[2] - start[2]) < 1):
            raise AirSimError(
                f"told to fly north and turn, it reached {velocity[0]:.1f} m/s and "
                f'{math.degrees(yaw):.0f} degrees. Use "VehicleType": "SimpleFlight".'
            )

    def release(self) -> None:
        """Leave it holding still where we found it, in a running simulator."""
        self._move = None  # Its reply went with the old connection.
        with contextlib.suppress(AirSimError):  # The simulator must be unpaused all the same.
            yaw = wire.yaw_of(self._found.orientation.matrix())
            self._teleport(self.origin + self._found.position.array(), yaw)
        self.call("cancelLastTask")
        self.rpc.send("hover", self.name)
        self.rpc.call("simPause", False)
