"""Our settings for the backend, and AirSim's own settings.json."""

import json
import re
from typing import Annotated

import msgspec
from msgspec import Meta

from unreal_blocks.camera import Camera
from unreal_blocks.inputs import InputError

DEFAULT_PORT = 41451
SCENE, DEPTH_PLANAR, DEPTH_PERSPECTIVE, DEPTH_VIS, SEGMENTATION = 0, 1, 2, 3, 5  # image types
MAIN_VIEW = -1  # the "image type" whose field of view simGetCameraInfo reports
STAND_IN_KEY = "TrackingDroneStandIn"  # in the settings that our own server reports


class AirSimError(RuntimeError):
    """The simulator cannot give a true result. The message names the cause and the remedy."""


class AirSimSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    addresses: Annotated[tuple[str, ...], Meta(max_length=64)] = ()  # none: the built-in world
    target: str = ""  # a character in the user's level; without one, scenes are staged
    vehicle: str = ""  # the first, if not named
    camera: str = "front_center"
    timeout: Annotated[float, Meta(gt=0, le=3600)] = 10.0  # s for each call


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
        "SettingsVersion": 1.2,
        "SimMode": "Multirotor",
        "ClockSpeed": 1,
        "LocalHostIp": "127.0.0.1",  # Otherwise it listens on every network, with no password.
        "ApiServerPort": port,
        "CameraDefaults": {"CaptureSettings": captures},
    }
    return json.dumps(settings, indent=2) + "\n"


class _Section(msgspec.Struct, rename="pascal"):
    """The parts of settings.json that matter to us, with AirSim's defaults."""


class Capture(_Section):
    image_type: int = SCENE
    width: Annotated[int, Meta(ge=1, le=8192)] = 256
    height: Annotated[int, Meta(ge=1, le=8192)] = 144
    fov: Annotated[float, Meta(gt=0, lt=180)] = msgspec.field(default=90.0, name="FOV_Degrees")


class _Camera(_Section):
    capture_settings: list[Capture] = []
    x: float = 0.0  # m, on the body
    y: float = 0.0
    z: float = 0.0
    yaw: float = 0.0  # degrees
    pitch: float = 0.0
    roll: float = 0.0


class _Vehicle(_Section):
    cameras: dict[str, _Camera] = {}


class SettingsFile(_Section):
    clock_speed: Annotated[float, Meta(gt=0, le=1000)] = 1.0
    camera_defaults: _Camera = msgspec.field(default_factory=_Camera)
    vehicles: dict[str, _Vehicle] = {}
    stand_in: bool = msgspec.field(default=False, name=STAND_IN_KEY)

    def cameras(self, vehicle: str) -> dict[str, _Camera]:
        return self.vehicles.get(vehicle, _Vehicle()).cameras

    def capture(self, vehicle: str, camera: str, image_type: int) -> Capture:
        own = self.cameras(vehicle).get(canonical_camera(camera))
        captures = (own or self.camera_defaults).capture_settings
        return next((it for it in captures if it.image_type == image_type), Capture(image_type))


BUILT_IN_CAMERAS = ("front_center", "front_right", "front_left", "bottom_center", "back_center")


def canonical_camera(name: str) -> str:
    aliases = {str(number): camera for number, camera in enumerate(BUILT_IN_CAMERAS)}
    return (aliases | {"": "front_center", "fpv": "front_center"}).get(name, name)
