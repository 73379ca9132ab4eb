"""AirSim's methods for the clock and the drone's state."""

import asyncio
from typing import Annotated, Any

from msgspec import Meta

from unreal_blocks.airsim import wire
from unreal_blocks.airsim.vehicle import TICK
from unreal_blocks.server.api.sensors import geo_point
from unreal_blocks.server.drone import MAX_SPEED, StandInDrone

FRAME_SECONDS = 1 / 60


class StateApi:
    def __init__(self, drone: StandInDrone) -> None:
        self._drone = drone

    def listVehicles(self) -> list[str]:
        return [self._drone.name]

    def reset(self) -> None:
        """In AirSim it resets every vehicle. [SimModeWorldBase.cpp:169]"""
        self._drone.reset()

    def simPause(self, paused: bool) -> None:
        self._drone.paused = paused

    def simIsPaused(self) -> bool:
        return self._drone.paused

    async def simContinueForTime(self, seconds: Annotated[float, Meta(le=3600)]) -> None:
        """As much happens as in that many wall-clock seconds, but without the wait.

        It ends paused. [SimModeWorldBase.cpp:100, ScheduledExecutor.hpp:73]
        """
        self._drone.paused = True
        ticks = int(seconds * self._drone.clock_speed / TICK + 1e-6)
        for done in range(0, ticks, 1000):
            self._drone.run(min(ticks - done, 1000))
            await asyncio.sleep(0)

    async def simContinueForFrames(self, frames: Annotated[int, Meta(le=200_000)]) -> None:
        await self.simContinueForTime(frames * FRAME_SECONDS)

    def enableApiControl(self, enabled: bool, vehicle: str) -> None:
        self._drone.controlled(vehicle).api_control = enabled
        if not enabled:
            self._drone.cancel()

    def isApiControlEnabled(self, vehicle: str) -> bool:
        return self._drone.controlled(vehicle).api_control

    def armDisarm(self, armed: bool, vehicle: str) -> bool:
        """It needs API control. [OffboardApi.hpp:132]"""
        if self._drone.controlled(vehicle).api_control:
            self._drone.armed = armed
        return self._drone.api_control

    def getMultirotorState(self, vehicle: str) -> dict[str, Any]:
        drone = self._drone.controlled(vehicle)
        sticks = dict.fromkeys(("pitch", "roll", "throttle", "yaw", "left_z", "right_z"), 0.0)
        unplugged = {"switches": 0, "vendor_id": "", "is_initialized": False, "is_valid": False}
        return {
            "collision": wire.Collision(),  # AirSim never fills it in. [state_landed]
            "kinematics_estimated": drone.kinematics(),
            "gps_location": geo_point(drone.kinematics().position.array()),
            "timestamp": drone.timestamp,
            "landed_state": int(not drone.landed),
            "rc_data": {"timestamp": 0, **sticks, **unplugged},
        }

    def simGetGroundTruthKinematics(self, vehicle: str) -> wire.Kinematics:
        return self._drone.simulated(vehicle).kinematics()

    def simGetVehiclePose(self, vehicle: str) -> wire.Pose:
        """The pose as last drawn, from where it spawned. [PawnSimApi.cpp:425]"""
        position, rotation = self._drone.simulated(vehicle).drawn
        return wire.Pose.of(position - self._drone.home, rotation)

    def simSetVehiclePose(self, pose: wire.Pose, ignore_collision: bool, vehicle: str) -> None:
        """It keeps the velocity, and shows in the next frame. [MultirotorPawnSimApi.cpp:132]"""
        drone = self._drone.simulated(vehicle)
        drone.teleport(drone.home + pose.position.array(), wire.yaw_of(pose.orientation.matrix()))

    def simSetKinematics(
        self, state: wire.Kinematics, ignore_collision: bool, vehicle: str
    ) -> None:
        self.simSetVehiclePose(state, ignore_collision, vehicle)
        self._drone.state["velocity"] = state.linear_velocity.array().clip(-MAX_SPEED, MAX_SPEED)
        self._drone.state["yaw_rate"] = state.angular_velocity.z_val

    def simGetCollisionInfo(self, vehicle: str) -> wire.Collision:
        return self._drone.simulated(vehicle).read_collision()
