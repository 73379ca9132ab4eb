"""Stand-ins for the tests, and the layer that injects faults into them."""

import contextlib
import functools
import json
import os
import subprocess
from pathlib import Path

import numpy as np
from helpers import scene_of

import tracking
from unreal_blocks.airsim.rpc import Connection
from unreal_blocks.airsim.settings import AirSimSettings, settings_json
from unreal_blocks.airsim.world import AirSimWorld
from unreal_blocks.camera import Camera
from unreal_blocks.scene import Person
from unreal_blocks.server.stand_in import StandIn

OUR_SETTINGS = json.loads(settings_json(Camera()))
STOCK = {"SettingsVersion": 1.2, "SimMode": "Multirotor"}
STEPS = 12
WALKER = scene_of(Person(((6, 0), (6, 30)), speed=1.5, target=True))


def captures(*settings):
    """Settings from (image type, width, height, field of view)."""
    keys = "ImageType", "Width", "Height", "FOV_Degrees"
    rows = [dict(zip(keys, values, strict=True)) for values in settings]
    return {"CameraDefaults": {"CaptureSettings": rows}}


class Simulator(StandIn):
    """A stand-in whose ground is not at z = 0, and whose replies a fault can change.

    A fault is `async fault(simulator, arguments, result) -> result`, filed under a method's name.
    """

    def __init__(self, scene=None, settings=OUR_SETTINGS, ground_level=1.5, cosys=False, **faults):
        super().__init__(scene, settings, ground_level, cosys)
        self.faults, self.calls, self.crashes = faults, [], []
        self.episodes = self.steps = 0  # that have begun, and the moves since the last one did

    async def dispatch(self, name, arguments):
        self.calls.append(name)
        if name == "simSetKinematics":  # Between episodes, the drone waits above its home.
            position = arguments[0].get("position", {})
            self.episodes += bool(position.get("x_val") or position.get("y_val"))
            self.steps = -1  # The first move only holds it still.
        self.steps += name == "moveByVelocity"
        error, result = await super().dispatch(name, arguments)
        if "would have crashed" in str(error):
            self.crashes.append(error)
        if name in self.faults and error is None:
            result = await self.faults[name](self, arguments, result)
        return error, result

    def is_left_clean(self):
        drone = self.drone
        spawned = [name for name in self.level.names if name.startswith("TrackingDrone")]
        hovering = drone.api_control and drone.armed and drone._move is None
        at_home = np.linalg.norm(drone.state["position"] - drone.home) < 0.5
        return not spawned and not drone.paused and hovering and at_home and not self.crashes


def answering(value, when=lambda simulator: True):
    async def fault(simulator, arguments, result):
        return value if when(simulator) else result

    return fault


@contextlib.contextmanager
def connected(simulator, timeout=5):
    with simulator.serving(0) as address, contextlib.closing(Connection(address, timeout)) as rpc:
        yield rpc


@contextlib.contextmanager
def world_in(simulator, wanted=None, **settings):
    """`wanted` is the policy's camera."""
    with simulator.serving(0) as address:
        world = AirSimWorld([address], AirSimSettings(**settings), wanted or Camera(), 0.25)
        with contextlib.closing(world):
            yield world


def evaluate(simulator, config=None, **options):
    """The summary of the PID pilot's three short episodes."""
    options = {"level": "open", "episodes": 3, "steps": STEPS} | options
    with simulator.serving(0) as address:
        return tracking.evaluate("pid", config, airsim=address, **options).summary


@functools.cache
def right_score():
    """Of those episodes, in the built-in world."""
    return tracking.evaluate("pid", level="open", episodes=3, steps=STEPS).summary["reward_percent"]


def run_client(python, script, simulator, *arguments):
    """The last line that a script prints, in an official client's own environment."""
    root = Path(__file__).parents[2]
    with simulator.serving(0) as address:
        result = subprocess.run(
            [python, Path(__file__).with_name(script), *address.split(":"), *arguments],
            env=os.environ | {"PYTHONPATH": str(root)},
            capture_output=True,
            text=True,
            timeout=240,
        )
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()[-1]
