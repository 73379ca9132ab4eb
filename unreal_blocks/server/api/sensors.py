"""AirSim's methods for the drone's sensors. Unlike AirSim's, they have no noise."""

import math
from typing import Any

import numpy as np

from unreal_blocks.airsim import wire
from unreal_blocks.server.drone import StandInDrone
from unreal_blocks.server.transport import Double
from unreal_blocks.vehicle import GRAVITY

HOME = 47.641468, -122.140165, 122.0  # latitude, longitude, altitude [AirSimSettings.hpp:408]
EARTH_RADIUS = 6_378_137.0  # m
SEA_LEVEL_PRESSURE = 101_325.0  # Pa
MAGNETIC_FIELD = 0.34252, 0.09805, 0.93438  # gauss, world [MagnetometerSimple.hpp:75]


def geo_point(position: np.ndarray) -> dict[str, float]:
    """`position` (3,) is in metres from home."""
    north, east, down = position.tolist()
    across = EARTH_RADIUS * math.cos(math.radians(HOME[0]))
    return {
        "latitude": Double(HOME[0] + math.degrees(north / EARTH_RADIUS)),
        "longitude": Double(HOME[1] + math.degrees(east / across)),
        "altitude": HOME[2] - down,
    }


class SensorsApi:
    """The replies' keys follow RpcLibAdaptorsBase.hpp."""

    def __init__(self, drone: StandInDrone) -> None:
        self._drone = drone

    def getGpsData(self, sensor: str, vehicle: str) -> dict[str, Any]:
        drone = self._drone.controlled(vehicle)
        state = drone.kinematics()
        gnss = {
            "geo_point": geo_point(state.position.array()),
            "eph": 0.0,
            "epv": 0.0,
            "velocity": state.linear_velocity,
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

    def getBarometerData(self, sensor: str, vehicle: str) -> dict[str, Any]:
        """In the standard atmosphere. Pressure is in Pa, and `qnh` in hPa. [BarometerSimple.hpp]"""
        drone = self._drone.controlled(vehicle)
        altitude = HOME[2] - drone.kinematics().position.z_val
        return {
            "time_stamp": drone.timestamp,
            "altitude": altitude,
            "pressure": SEA_LEVEL_PRESSURE * max(1 - altitude / 44_330.8, 0.0) ** 5.25588,
            "qnh": SEA_LEVEL_PRESSURE / 100,
        }

    def getMagnetometerData(self, sensor: str, vehicle: str) -> dict[str, Any]:
        drone = self._drone.controlled(vehicle)
        return {
            "time_stamp": drone.timestamp,
            "magnetic_field_body": wire.Vector.of(MAGNETIC_FIELD @ drone.rotation),
            "magnetic_field_covariance": [],
        }
