"""The stand-in's drone and clock: simple_flight's habits on top of the built-in flight model.

Brackets cite AirSim's source or a recording, as in `unreal_blocks.server.api`.
"""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import msgspec
import numpy as np

from unreal_blocks.airsim import wire
from unreal_blocks.airsim.vehicle import TICK
from unreal_blocks.bodies import ground_at, move_all
from unreal_blocks.builtin.flight import DRONE, fly_one
from unreal_blocks.kernels.vectors import Vector
from unreal_blocks.scene import DRONE_RADIUS, Drone
from unreal_blocks.server.level import GROUND, Level
from unreal_blocks.server.transport import Thrown
from unreal_blocks.vehicle import AIRSIM, lean

CONTROL_TICKS = 7  # between looks at the move in force
HOLD_DELAY = 0.06  # s after the last move, it starts to hold its position [OffboardApi.hpp:47]
MAX_SPEED, MAX_YAW_RATE = 25.0, 6.0  # m/s on each axis, rad/s
POSITION_GAIN, YAW_GAIN = 0.6, 2.0  # 1/s
RESTING_HEIGHT = DRONE_RADIUS + 0.001  # m: of its centre

Order = tuple[np.ndarray, float]  # velocity (m/s, world) and yaw rate (rad/s)
Steer = Callable[[], Order | None]  # None once it has arrived


@dataclass
class Move:
    steer: Steer
    ends: float  # s
    timed: bool  # whether running out of time is its success
    reply: "asyncio.Future[bool]"


class StandInDrone:
    def __init__(self, level: Level, start: Drone, name: str, clock_speed: float) -> None:
        self.name = name
        self._level, self._start, self.clock_speed = level, start, clock_speed
        # The origin of its own frame.
        self.home = np.array([*start.position, self._resting_z(*start.position)])
        self.state = np.zeros(1, DRONE)[0]
        self.paused, self._caught_up = False, time.monotonic()
        self._epoch, self._ticks = time.time_ns(), 0
        self._move: Move | None = None
        # How long a frame takes to draw (s). With 0, every run of the clock ends with one.
        self.frame_seconds = self._frame_due = 0.0
        self.reset()

    def controlled(self, name: str) -> "StandInDrone":
        """Itself, if that is its name; else the error of flight calls. [error_unknown_vehicle]"""
        if name not in ("", self.name):
            raise Thrown(
                f"Vehicle API for '{name}' is not available. This could either because this is "
                "simulation-only API or this vehicle does not exist"
            )
        return self

    def simulated(self, name: str) -> "StandInDrone":
        """The same, for the calls whose names start with `sim`. [error_unknown_vehicle_sim]"""
        if name not in ("", self.name):
            raise Thrown(
                f"Vehicle Sim-API for '{name}' is not available. This could either because this "
                "is not a simulation or this vehicle does not exist"
            )
        return self

    @property
    def seconds(self) -> float:
        return self._ticks * TICK

    @property
    def timestamp(self) -> int:
        return self._epoch + self._ticks * round(TICK * 1e9)

    @property
    def rotation(self) -> np.ndarray:
        roll, pitch = lean(AIRSIM, self.state)
        return wire.rotation_of(self.state["yaw"], pitch, roll)

    def reset(self) -> None:
        """It revokes API control, and leaves the drone armed.

        [OffboardApi.hpp:29, SimpleFlightApi.hpp:406, PawnSimApi.cpp:310]
        """
        self.cancel()
        self.api_control, self.armed = False, True
        self.collision = wire.Collision()
        self._contact: wire.Collision | None = None  # since the last frame
        self.teleport(self.home, math.radians(self._start.heading))
        self.state["velocity"] = self.state["yaw_rate"] = 0
        self._draw()

    def teleport(self, position: np.ndarray, yaw: float) -> None:
        self.state["position"], self.state["yaw"], self.state["thrust"] = position, yaw, 0
        self.landed = self.state["collided"] = False
        self._order: Order = np.zeros(3), 0.0
        self._hold_from = self.seconds
        self._held: np.ndarray | None = None

    def start(self, steer: Steer, seconds: float, timed: bool) -> "asyncio.Future[bool]":
        """A move, in place of the one in force, which answers false. [overlapping_moves]

        Without API control it answers at once and does nothing. [move_without_api_control]
        """
        reply = asyncio.get_running_loop().create_future()
        if self.api_control:
            self.cancel()
            self._move = Move(steer, self.seconds + seconds, timed, reply)
        else:
            reply.set_result(timed)
        return reply

    def cancel(self, answer: bool = False) -> None:
        if move := self._move:
            self._move, self._hold_from, self._held = None, self.seconds + HOLD_DELAY, None
            if not move.reply.done():
                move.reply.set_result(answer)

    def toward(self, goal: np.ndarray, speed: float) -> np.ndarray:
        """The velocity that flies to `goal` and stops there."""
        velocity = POSITION_GAIN * (goal - self.state["position"]) * (1, 1, 3)
        velocity[:2] -= 0.3 * self.state["velocity"][:2]
        return velocity * min(abs(speed) / (math.hypot(*velocity) + 1e-9), 1)

    def turn(self, mode: wire.YawMode) -> float:
        if mode.is_rate:
            return math.radians(mode.yaw_or_rate)
        return YAW_GAIN * math.remainder(
            math.radians(mode.yaw_or_rate) - self.state["yaw"], math.tau
        )

    def catch_up(self) -> None:
        """Unless paused, run for the wall-clock time that has passed."""
        now = time.monotonic()
        ticks = int((now - self._caught_up) * self.clock_speed / TICK)
        self._caught_up += ticks * TICK / self.clock_speed
        if not self.paused:
            self.run(min(ticks, 1000))
            self._draw()  # A teleport shows even if no whole tick has passed.

    def run(self, ticks: int) -> None:
        while ticks > 0:
            self._steer()
            chunk = min(ticks, CONTROL_TICKS)
            self._fly(chunk)
            ticks -= chunk
            if self._move and self.seconds >= self._move.ends:
                self.cancel(self._move.timed)
            if self.seconds >= self._frame_due and (self.frame_seconds or not ticks):
                self._frame_due = self.seconds + self.frame_seconds
                self._draw()

    def _draw(self) -> None:
        """Only an unpaused frame moves the drone in the images, and finds its contacts.

        [SimModeWorldBase.cpp:145, MultirotorPawnSimApi.cpp:104]
        """
        self.drawn = self.state["position"].copy(), self.rotation
        self.collision, self._contact = self._contact or self.collision, None

    def _steer(self) -> None:
        if self._move and (order := self._move.steer()):
            self._order = order[0].clip(-MAX_SPEED, MAX_SPEED), order[1]
            return
        self.cancel(answer=True)
        if self.seconds >= self._hold_from:
            self._held = self.state["position"].copy() if self._held is None else self._held
            self._order = self.toward(self._held, MAX_SPEED), 0.0

    def _resting_z(self, north: float, east: float) -> float:
        return -ground_at(self._level.bodies, float(north), float(east)) - RESTING_HEIGHT

    def _fly(self, ticks: int) -> None:
        state, level = self.state, self._level
        velocity, yaw_rate = self._order if self.armed else (np.array([0, 0, 5.0]), 0.0)
        resting_z = self._resting_z(*state["position"][:2])
        on_ground = state["position"][2] >= resting_z and velocity[2] > -0.01
        self._ticks += ticks
        if on_ground:
            state["position"][2] = resting_z
            state["velocity"] = state["thrust"] = state["yaw_rate"] = 0
            state["time"], state["collided"] = self.seconds, not self.landed
            move_all(level.bodies, level.routes, self.seconds)
        else:
            rate = min(max(float(yaw_rate), -MAX_YAW_RATE), MAX_YAW_RATE)
            self._fly_freely(tuple(velocity.tolist()), rate, ticks * TICK)
        self.landed = bool(on_ground)
        if state["collided"]:
            name = level.nearest(tuple(state["position"].tolist()))
            where = wire.Vector.of(state["position"] - self.home)
            self._contact = wire.Collision(
                has_collided=True,
                time_stamp=self.timestamp,
                normal=wire.Vector(z_val=-float(on_ground or name == GROUND)),
                impact_point=where,
                position=where,
                object_name=name,
                object_id=max(level.ids[name], 0),
            )

    def _fly_freely(self, velocity: Vector, yaw_rate: float, seconds: float) -> None:
        state, level = self.state, self._level
        if not (tilted := level.tilted().values()):
            fly_one(state, AIRSIM, velocity, yaw_rate, seconds, level.bodies, level.routes)
            return
        before, upright = state["position"].copy(), level.upright()
        bodies = level.bodies[upright]
        fly_one(state, AIRSIM, velocity, yaw_rate, seconds, bodies, level.routes)
        level.bodies[upright] = bodies
        gap = min(box.distance_to(state["position"]) for box in tilted)
        if gap <= AIRSIM.radius:
            state["collided"] = True
            # As with other solids, it may leave, but go no deeper.
            if gap < min(box.distance_to(before) for box in tilted) <= AIRSIM.radius:
                state["position"], state["velocity"] = before, 0

    def read_collision(self) -> wire.Collision:
        """The flag stays up until it is read, and the rest after that. [PawnSimApi.cpp:362]"""
        latched = self.collision
        self.collision = msgspec.structs.replace(latched, has_collided=False)
        return latched

    def kinematics(self) -> wire.Kinematics:
        state, rotation = self.state, self.rotation
        return wire.Kinematics(
            wire.Vector.of(state["position"] - self.home),
            wire.Quaternion.of(rotation),
            wire.Vector.of(state["velocity"]),
            wire.Vector.of(state["yaw_rate"] * rotation[2]),
            wire.Vector.of((*state["thrust"], 0)),
        )
