"""AirSim's moves. Each answers when it ends, in simulated time. [MultirotorApiBase.cpp:680]"""

import math
from collections.abc import Awaitable

import numpy as np

from unreal_blocks.airsim.wire import Vector, YawMode, rotation_of
from unreal_blocks.server.drone import MAX_SPEED, Order, StandInDrone
from unreal_blocks.server.transport import Thrown

TAKE_OFF_HEIGHT = 2.0  # m
ARRIVED = 0.3  # m
STILL = 0.05  # m/s
FORWARD_ONLY = 1  # the drivetrain that points the nose along the way

Reply = Awaitable[bool]


class MovesApi:
    def __init__(self, drone: StandInDrone) -> None:
        self._drone = drone

    def _order(self, velocity: np.ndarray, drivetrain: int, yaw: YawMode) -> Order:
        if drivetrain == FORWARD_ONLY and not yaw.is_rate:
            course = math.degrees(math.atan2(velocity[1], velocity[0]))
            yaw = YawMode(False, course + yaw.yaw_or_rate)
        return velocity, self._drone.turn(yaw)

    def _in_world_axes(self, forward: float, right: float) -> tuple[float, float]:
        """Converted once, with the yaw at the call. [MultirotorApiBase.cpp:94]"""
        north, east, _ = rotation_of(self._drone.state["yaw"]) @ (forward, right, 0)
        return north, east

    def moveByVelocity(
        self,
        vx: float,
        vy: float,
        vz: float,
        seconds: float,
        drivetrain: int,
        yaw: YawMode,
        vehicle: str,
    ) -> Reply:
        velocity, drone = np.array([vx, vy, vz]), self._drone.controlled(vehicle)
        return drone.start(lambda: self._order(velocity, drivetrain, yaw), seconds, timed=True)

    def moveByVelocityZ(
        self,
        vx: float,
        vy: float,
        z: float,
        seconds: float,
        drivetrain: int,
        yaw: YawMode,
        vehicle: str,
    ) -> Reply:
        drone = self._drone.controlled(vehicle)

        def steer() -> Order:
            goal = np.append(drone.state["position"][:2], drone.home[2] + z)
            return self._order(np.array([vx, vy, drone.toward(goal, 4)[2]]), drivetrain, yaw)

        return drone.start(steer, seconds, timed=True)

    def moveByVelocityBodyFrame(
        self,
        vx: float,
        vy: float,
        vz: float,
        seconds: float,
        drivetrain: int,
        yaw: YawMode,
        vehicle: str,
    ) -> Reply:
        level = self._in_world_axes(vx, vy)
        return self.moveByVelocity(*level, vz, seconds, drivetrain, yaw, vehicle)

    def moveByVelocityZBodyFrame(
        self,
        vx: float,
        vy: float,
        z: float,
        seconds: float,
        drivetrain: int,
        yaw: YawMode,
        vehicle: str,
    ) -> Reply:
        level = self._in_world_axes(vx, vy)
        return self.moveByVelocityZ(*level, z, seconds, drivetrain, yaw, vehicle)

    def moveOnPath(
        self,
        path: list[Vector],
        speed: float,
        timeout: float,
        drivetrain: int,
        yaw: YawMode,
        lookahead: float,
        adaptive: float,
        vehicle: str,
    ) -> Reply:
        drone = self._drone.controlled(vehicle)
        ahead = [drone.home + point.array() for point in reversed(path)]

        def steer() -> Order | None:
            while ahead and math.dist(ahead[-1], drone.state["position"]) < ARRIVED:
                ahead.pop()
            return self._order(drone.toward(ahead[-1], speed), drivetrain, yaw) if ahead else None

        return drone.start(steer, timeout, timed=False)

    def moveToPosition(
        self,
        x: float,
        y: float,
        z: float,
        speed: float,
        timeout: float,
        drivetrain: int,
        yaw: YawMode,
        lookahead: float,
        adaptive: float,
        vehicle: str,
    ) -> Reply:
        return self.moveOnPath([Vector(x, y, z)], speed, timeout, drivetrain, yaw, -1, 1, vehicle)

    def moveToZ(
        self,
        z: float,
        speed: float,
        timeout: float,
        yaw: YawMode,
        lookahead: float,
        adaptive: float,
        vehicle: str,
    ) -> Reply:
        x, y, _ = self._drone.state["position"] - self._drone.home
        return self.moveToPosition(x, y, z, speed, timeout, 0, yaw, -1, 1, vehicle)

    def goHome(self, timeout: float, vehicle: str) -> Reply:
        """[MultirotorApiBase.cpp:83]"""
        return self.moveToPosition(0, 0, 0, 0.5, timeout, 0, YawMode(), -1, 1, vehicle)

    def rotateByYawRate(self, rate: float, seconds: float, vehicle: str) -> Reply:
        drone = self._drone.controlled(vehicle)
        here, turn = drone.state["position"].copy(), math.radians(rate)
        return drone.start(lambda: (drone.toward(here, MAX_SPEED), turn), seconds, timed=True)

    def rotateToYaw(self, degrees: float, timeout: float, margin: float, vehicle: str) -> Reply:
        drone = self._drone.controlled(vehicle)
        here = drone.state["position"].copy()

        def steer() -> Order | None:
            error = math.remainder(degrees - math.degrees(drone.state["yaw"]), 360)
            if abs(error) <= margin and abs(drone.state["yaw_rate"]) < 0.1:
                return None
            return drone.toward(here, MAX_SPEED), drone.turn(YawMode(False, degrees))

        return drone.start(steer, timeout, timed=False)

    async def takeoff(self, timeout: float, vehicle: str) -> bool:
        """It answers false although it worked. [takeoff, takeoff_while_moving]"""
        drone = self._drone.controlled(vehicle)
        if (speed := np.linalg.norm(drone.state["velocity"])) > STILL:
            moving = f"vehicle is already moving with velocity {speed:f} m/s"
            raise Thrown(f"Cannot perform takeoff because {moving}")
        z = drone.state["position"][2] - drone.home[2] - TAKE_OFF_HEIGHT
        await self.moveToZ(z, 1, timeout, YawMode(), -1, 1, vehicle)
        return False

    def land(self, timeout: float, vehicle: str) -> Reply:
        drone = self._drone.controlled(vehicle)
        sink = np.array([0, 0, 1.0]), 0.0
        return drone.start(
            lambda: None if drone.state["collided"] or drone.landed else sink, timeout, timed=False
        )

    def hover(self, vehicle: str) -> bool:
        """It answers false although it worked. [hover]"""
        self._drone.controlled(vehicle).cancel()
        return False

    def cancelLastTask(self, vehicle: str) -> None:
        self._drone.controlled(vehicle).cancel()
