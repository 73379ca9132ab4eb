"""The stand-in as a whole, and the thread that serves it."""

import asyncio
import contextlib
import functools
import json
import socket
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from unreal_blocks.airsim.settings import (
    DEFAULT_PORT,
    SCENE,
    SEGMENTATION,
    STAND_IN_KEY,
    SettingsFile,
    parse_settings,
)
from unreal_blocks.airsim.wire import ImageRequest
from unreal_blocks.inputs import InputError, convert, read_text
from unreal_blocks.scene import Drone, Person, Scene
from unreal_blocks.server.api.cameras import CamerasApi
from unreal_blocks.server.api.cosys import CosysApi
from unreal_blocks.server.api.detection import DetectionApi
from unreal_blocks.server.api.moves import MovesApi
from unreal_blocks.server.api.objects import ObjectsApi
from unreal_blocks.server.api.sensors import SensorsApi
from unreal_blocks.server.api.state import FRAME_SECONDS, StateApi
from unreal_blocks.server.cameras import CameraRig
from unreal_blocks.server.drone import StandInDrone
from unreal_blocks.server.level import Level
from unreal_blocks.server.transport import converse, dispatcher

LOOPBACK = "127.0.0.1"
STOCK_SETTINGS = {"SettingsVersion": 1.2, "SimMode": "Multirotor"}


def read_settings(path: Path) -> dict[str, Any]:
    """An AirSim settings.json."""
    try:
        settings = parse_settings(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON. {error}") from None
    convert(settings, SettingsFile, path)
    return settings


class StandIn:
    """One drone in `scene`, or on an empty floor. `settings` is like AirSim's settings.json.

    With `cosys`, it speaks the dialect of Cosys-AirSim.
    """

    def __init__(
        self,
        scene: Scene | None = None,
        settings: dict[str, Any] | None = None,
        ground_level: float = 0.0,
        cosys: bool = False,
    ) -> None:
        scene, settings = scene or Scene(Drone((0, 0))), settings or STOCK_SETTINGS
        self._settings_text = json.dumps(settings | {STAND_IN_KEY: True})
        known = convert(settings, SettingsFile, "settings")
        name = min(known.vehicles, default="SimpleFlight")  # [AirSimSettings.hpp:410,866]
        self.level = level = Level(scene)
        self.drone = drone = StandInDrone(level, scene.drone, name, known.speed_up)
        self.rig = rig = CameraRig(level, drone, known)
        cameras, objects = CamerasApi(drone, rig), ObjectsApi(level, drone, ground_level)
        detection = DetectionApi(level, drone, rig)
        parts = [StateApi(drone), SensorsApi(drone), MovesApi(drone), cameras, objects, detection]
        if cosys:
            parts.append(CosysApi(level, rig, cameras, objects, detection))

        def print_log_message(message: str, detail: str, severity: int) -> None:
            """There is no screen to show it on."""

        methods: dict[str, Any] = {
            "ping": lambda: True,
            "getServerVersion": lambda: 1,  # [RpcLibServerBase.cpp:95]
            "getMinRequiredClientVersion": lambda: 1,
            "getSettingsString": lambda: self._settings_text,  # [WorldSimApi.cpp:740]
            "simPrintLogMessage": print_log_message,
        }
        methods |= {n: getattr(it, n) for it in parts for n in vars(type(it)) if n[0] != "_"}
        self._call = dispatcher(methods)
        _compile_kernels()

    async def dispatch(self, name: str, arguments: list[Any]) -> tuple[Any, Any]:
        self.drone.catch_up()
        return await self._call(name, arguments)

    @contextlib.contextmanager
    def serving(self, port: int = DEFAULT_PORT) -> Iterator[str]:
        """Listen on loopback, in a thread, and yield the address. Port 0 takes a free one."""
        try:
            listener = socket.create_server((LOOPBACK, port))
        except (OSError, OverflowError) as error:
            raise InputError(f"port: cannot listen on {port} ({error}). Choose another.") from None
        stop = threading.Event()
        thread = threading.Thread(
            target=lambda: asyncio.run(self._run(listener, stop)), daemon=True
        )
        address = f"{LOOPBACK}:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield address
        finally:
            stop.set()
            thread.join()

    async def _run(self, listener: socket.socket, stop: threading.Event) -> None:
        server = await asyncio.start_server(
            functools.partial(converse, self.dispatch), sock=listener
        )
        with contextlib.closing(server):
            while not stop.is_set():
                self.drone.catch_up()
                await asyncio.sleep(FRAME_SECONDS)


def _compile_kernels() -> None:
    """Compiling during a call would outlast the caller's deadline."""
    level = Level(Scene(Drone((0, 0)), (Person(((9, 9),)),)))
    drone = StandInDrone(level, Drone((0, 0)), "", 1)
    for image_type in SCENE, SEGMENTATION:
        CameraRig(level, drone, SettingsFile()).image(ImageRequest("", image_type), "", False)
    drone.teleport(drone.home - (0, 0, 1), 0)
    drone.armed = False
    drone.run(1000)  # It falls, and hits the ground.
