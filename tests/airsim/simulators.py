"""Stand-ins for the tests, and the layer that injects faults into them."""

import contextlib
import json

from unreal_blocks.airsim.rpc import Connection
from unreal_blocks.airsim.settings import settings_json
from unreal_blocks.camera import Camera
from unreal_blocks.server.stand_in import StandIn

OUR_SETTINGS = json.loads(settings_json(Camera()))


def captures(*settings):
    """Settings from (image type, width, height, field of view)."""
    keys = "ImageType", "Width", "Height", "FOV_Degrees"
    rows = [dict(zip(keys, values, strict=True)) for values in settings]
    return {"CameraDefaults": {"CaptureSettings": rows}}


class Simulator(StandIn):
    """A stand-in whose ground is not at z = 0, and whose replies a fault can change.

    A fault is `async fault(simulator, arguments, result) -> result`, filed under a method's name.
    """

    def __init__(self, scene=None, settings=OUR_SETTINGS, ground_level=1.5, **faults):
        super().__init__(scene, settings, ground_level)
        self.faults, self.calls = faults, []

    async def dispatch(self, name, arguments):
        self.calls.append(name)
        error, result = await super().dispatch(name, arguments)
        if name in self.faults and error is None:
            result = await self.faults[name](self, arguments, result)
        return error, result

    @property
    def episodes(self):
        """How many have begun. The checks at the start reset once."""
        return self.calls.count("reset") - 1

    def is_left_clean(self):
        spawned = [name for name in self.level.names if name.startswith("TrackingDrone")]
        hovering = self.drone.api_control and self.drone.armed and self.drone._move is None
        return not spawned and not self.drone.paused and hovering


@contextlib.contextmanager
def connected(simulator, timeout=5):
    with simulator.serving(0) as address, contextlib.closing(Connection(address, timeout)) as rpc:
        yield rpc
