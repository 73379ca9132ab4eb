"""AirSim's methods for the clock and the drone's state, under their own names."""

import asyncio
import math
from typing import Annotated, Any

from msgspec import Meta

from unreal_blocks.airsim import wire
from unreal_blocks.airsim.vehicle import TICK
from unreal_blocks.server.drone import GRAVITY, MAX_SPEED, StandInDrone
from unreal_blocks.server.transport import Double

FRAME_SECONDS = 1 / 60
HOME = (47.641468, -122.140165, 122.0)  # AirSim's default: latitude, longitude, altitude (m)
EARTH_RADIUS = 6_378_137.0  # m


class StateApi:
    def __init__(self, drone: StandInDrone) -> None:
        self._drone = drone

    def listVehicles(self) -> list[str]:
        return [self._drone.name]

    def reset(self) -> None:
        self._drone.reset()

    def simPause(self, paused: bool) -> None:
        self._drone.paused = paused

    def simIsPaused(self) -> bool:
        return self._drone.paused

    async def simContinueForTime(self, seconds: Annotated[float, Meta(le=3600)]) -> None:
        """As much happens as in that many wall-clock seconds, but without the wait."""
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
        if self._drone.controlled(vehicle).api_control:
            self._drone.armed = armed
        return self._drone.api_control

    def getMultirotorState(self, vehicle: str) -> dict[str, Any]:
        drone = self._drone.controlled(vehicle)
        sticks = dict.fromkeys(("pitch", "roll", "throttle", "yaw", "left_z", "right_z"), 0.0)
        unplugged = {"switches": 0, "vendor_id": "", "is_initialized": False, "is_valid": False}
        return {
            "collision": wire.Collision(),  # AirSim never fills it in.
            "kinematics_estimated": drone.kinematics(),
            "gps_location": self._geo_point(),
            "timestamp": drone.timestamp,
            "landed_state": int(not drone.landed),
            "rc_data": {"timestamp": 0, **sticks, **unplugged},
        }

    def _geo_point(self) -> dict[str, float]:
        north, east, down = self._drone.state["position"] - self._drone.home
        across = EARTH_RADIUS * math.cos(math.radians(HOME[0]))
        return {
            "latitude": Double(HOME[0] + math.degrees(north / EARTH_RADIUS)),
            "longitude": Double(HOME[1] + math.degrees(east / across)),
            "altitude": HOME[2] - down,
        }

    def getGpsData(self, sensor: str, vehicle: str) -> dict[str, Any]:
        drone = self._drone.controlled(vehicle)
        gnss = {
            "geo_point": self._geo_point(),
            "eph": 0.0,
            "epv": 0.0,
            "velocity": drone.kinematics().linear_velocity,
            "fix_type": 3,
            "time_utc": drone.timestamp // 1000,
        }
        return {"time_stamp": drone.timestamp, "gnss": gnss, "is_valid": True}

    def getImuData(self, sensor: str, vehicle: str) -> dict[str, Any]:
        drone = self._drone.controlled(vehicle)
        state = drone.kinematics()
        felt = (state.linear_acceleration.array() - (0, 0, GRAVITY)) @ drone.rotation
        return {
            "time_stamp": drone.timestamp,
            "orientation": state.orientation,
            "angular_velocity": state.angular_velocity,
            "linear_acceleration": wire.Vector.of(felt),
        }

    def simGetGroundTruthKinematics(self, vehicle: str) -> wire.Kinematics:
        return self._drone.simulated(vehicle).kinematics()

    def simGetVehiclePose(self, vehicle: str) -> wire.Pose:
        position, rotation = self._drone.simulated(vehicle).drawn
        return wire.Pose.of(position - self._drone.home, rotation)

    def simSetVehiclePose(self, pose: wire.Pose, ignore_collision: bool, vehicle: str) -> None:
        """It keeps the velocity."""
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
