"""Our settings for the backend, and AirSim's own settings.json."""

import json
import math
import re
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from unreal_blocks.camera import Camera
from unreal_blocks.inputs import InputError
from unreal_blocks.world import Capabilities, WorldError

DEFAULT_PORT = 41451
HULL = 0.61  # m from the drone's centre to the tips of its rotors
SCENE, DEPTH_PLANAR, DEPTH_PERSPECTIVE, DEPTH_VIS, SEGMENTATION = 0, 1, 2, 3, 5  # image types
MAIN_VIEW = -1  # the "image type" whose field of view simGetCameraInfo reports
STAND_IN_KEY = "TrackingDroneStandIn"  # in the settings that our own server reports

# Every drone has these five cameras, each under several names. [FlyingPawn.cpp:53]
_FIVE = "front_center", "front_right", "front_left", "bottom_center", "back_center"
BUILT_IN_CAMERAS = {
    **{camera: camera for camera in _FIVE},
    **{str(number): camera for number, camera in enumerate(_FIVE)},
    "fpv": "front_center",
    "": "front_center",
}


class AirSimError(WorldError):
    def __init__(self, message: str, evidence: dict[str, bytes] | None = None) -> None:
        super().__init__(message)
        self.evidence = evidence or {}  # files for a bug report, by name


class AirSimSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    addresses: Annotated[tuple[str, ...], Meta(max_length=64)] = ()  # none: the built-in world
    target: str = ""  # a character in the user's level; without one, scenes are staged
    vehicle: str = ""  # the first, if not named
    camera: str = "front_center"
    timeout: Annotated[float, Meta(gt=0, le=3600)] = 10.0  # s for each call

    @property
    def capabilities(self) -> Capabilities:
        copies = len(self.addresses)
        return Capabilities(
            not self.target, repeatable=False, copies=copies, real_time=True, hull=HULL
        )

    def check(self) -> None:
        if not self.addresses:
            raise InputError("backend: say where AirSim is, with --airsim HOST:PORT.")
        if len(set(map(parse_address, self.addresses))) < len(self.addresses):
            raise InputError(
                "airsim: an address is given twice. Each needs a simulator of its own."
            )


def parse_address(address: str) -> tuple[str, int]:
    match = re.fullmatch(
        r"(?:\[([0-9a-fA-F:]+)\]|([\w-]{1,63}(?:\.[\w-]{1,63})*))(?::(\d+))?", address
    )
    if not match or not 0 < (port := int(match[3] or DEFAULT_PORT)) < 65536:
        raise InputError(
            f"airsim: {address!r} is no address. Write HOST:PORT, such as 127.0.0.1:{DEFAULT_PORT}."
        )
    return match[1] or match[2], port


def settings_json(camera: Camera, port: int = DEFAULT_PORT) -> str:
    """The settings.json that suits a policy trained with `camera`."""
    captures = [
        {
            "ImageType": image_type,
            "Width": camera.width * scale,
            "Height": camera.height * scale,
            "FOV_Degrees": camera.fov,
        }
        for image_type, scale in ((SCENE, 4), (DEPTH_PLANAR, 1), (SEGMENTATION, 1))
    ]
    settings = {
        "SettingsVersion": 2.0,  # Cosys-AirSim wants at least this, and AirSim at least 1.2.
        "SimMode": "Multirotor",
        "ClockSpeed": 1,
        "LocalHostIp": "127.0.0.1",  # Otherwise it listens on every network, with no password.
        "ApiServerPort": port,
        "CameraDefaults": {"CaptureSettings": captures},
    }
    return json.dumps(settings, indent=2) + "\n"


class _Section(msgspec.Struct, frozen=True, rename="pascal"):
    """A part of settings.json, with AirSim's defaults. Brackets cite AirSimSettings.hpp's lines."""


class Capture(_Section, frozen=True):
    image_type: float = SCENE  # AirSim takes 1.0 for 1.
    width: float = 256
    height: float = 144
    fov: float = msgspec.field(default=90.0, name="FOV_Degrees")
    projection_mode: str = ""


class _Gimbal(_Section, frozen=True):
    stabilization: float = 0.0


class CameraSection(_Section, frozen=True):
    capture_settings: tuple[Capture, ...] = ()
    gimbal: _Gimbal | None = None
    x: float = math.nan  # m, on the body
    y: float = math.nan
    z: float = math.nan
    yaw: float = math.nan  # degrees
    pitch: float = math.nan
    roll: float = math.nan

    @property
    def pose(self) -> tuple[float, ...]:
        return self.x, self.y, self.z, self.yaw, self.pitch, self.roll

    def capture(self, image_type: int) -> Capture:
        """The last entry for that type counts, and inherits nothing from earlier ones. [731]"""
        entries = {it.image_type: it for it in self.capture_settings}
        return entries.get(image_type, Capture(image_type))


class VehicleSection(_Section, frozen=True):
    cameras: dict[str, CameraSection] = {}
    enable_collisions: bool = True


class _Segmentation(_Section, frozen=True):
    mesh_naming_method: str = ""


class SettingsFile(_Section, frozen=True):
    clock_speed: Annotated[float, Meta(gt=0, le=1000)] = 1.0
    clock_type: str = ""
    local_host_ip: str = ""  # none: every network [1166]
    camera_defaults: CameraSection = CameraSection()
    vehicles: dict[str, VehicleSection] = {}
    segmentation_settings: _Segmentation = _Segmentation()
    stand_in: bool = msgspec.field(default=False, name=STAND_IN_KEY)

    @property
    def speed_up(self) -> float:
        """Above 1, ClockSpeed is cut to a whole number. [SimModeWorldMultiRotor.cpp:65]"""
        return int(self.clock_speed) or self.clock_speed

    def vehicle(self, name: str) -> VehicleSection:
        return self.vehicles.get(name, VehicleSection())

    def camera(self, vehicle: str, name: str) -> CameraSection:
        """A declared camera starts from CameraDefaults [1070], which all others use as they are.

        Declaring "front_center" changes nothing for "0". [PawnSimApi.cpp:113,142]
        """
        defaults = self.camera_defaults
        own = self.vehicle(vehicle).cameras.get(name, CameraSection())
        pose = (b if math.isnan(a) else a for a, b in zip(own.pose, defaults.pose, strict=True))
        captures = defaults.capture_settings + own.capture_settings
        return CameraSection(captures, own.gimbal or defaults.gimbal, *pose)


_SECTIONS = {"CameraDefaults", "Cameras", "Gimbal", "SegmentationSettings", "Vehicles"}


def parse_settings(text: str) -> dict[str, Any]:
    """JSON as AirSim reads it.

    It stops after the first value, and skips sections of the wrong type. [Settings.hpp:45,122,146]
    """

    def known_sections(table: dict[str, Any]) -> dict[str, Any]:
        captures = table.pop("CaptureSettings", None)
        if isinstance(captures, list):
            table["CaptureSettings"] = [it for it in captures if isinstance(it, dict)]
        return {k: it for k, it in table.items() if k not in _SECTIONS or isinstance(it, dict)}

    decoder = json.JSONDecoder(object_hook=known_sections)
    return decoder.raw_decode(text.lstrip("\ufeff \t\r\n") or "{}")[0]
