"""Which world a configuration flies in."""

import contextlib
import math
from collections.abc import Callable, Iterator

from tracking.config.checks import MAX_BATCH_PIXELS
from tracking.config.defaults import HARDWARE
from tracking.config.schema import Config
from tracking.config.sources import AirSims, endpoints_of
from unreal_blocks.builtin.world import BuiltinWorld
from unreal_blocks.sensors.noise import DETECTOR_FAULTS, NoisyWorld, Sensor
from unreal_blocks.world import World

MAX_TEST_BATCH = 256


def open_world(
    config: Config,
    batch_size: int,
    airsim: AirSims = None,
    *,
    colour_scale: int = 1,
    report: Callable[[str, str], None] = lambda check, finding: None,
) -> World:
    """The batch is no larger than the backend has `copies`.

    `airsim` is what the user passed, and may hold clients, which a configuration cannot.
    """
    camera, seconds, vehicle = config.camera, config.control.step_seconds, config.vehicle.model
    size = min(batch_size, config.capabilities.copies or batch_size)
    staging = camera, seconds, colour_scale, vehicle, config.scenes.clothes
    world: World
    # The simulators' libraries are slow to load, so they wait until they are needed.
    if config.backend == "airsim":
        from unreal_blocks.airsim.world import AirSimWorld

        endpoints = (endpoints_of(airsim) or config.airsim.addresses)[:size]
        placement = config.task_class.placement(config)
        world = AirSimWorld(endpoints, config.airsim, camera, seconds, placement, report, vehicle)
    elif config.backend == "gazebo":
        from unreal_blocks.gazebo.world import GazeboWorld

        world = GazeboWorld(size, config.gazebo, *staging)
    else:
        world = BuiltinWorld(size, *staging)
    if config.sensor == Sensor():
        return world
    usual = [HARDWARE[config.hardware].get(f"sensor.{key}", 0.0) for key in DETECTOR_FAULTS]
    return NoisyWorld(world, config.sensor, config.noisy or 1.0, seconds, usual)


@contextlib.contextmanager
def world_for_episodes(config: Config, episodes: int, airsim: AirSims = None) -> Iterator[World]:
    """A world whose batches share out the episodes evenly."""
    pixels = config.camera.width * config.camera.height
    batches = math.ceil(episodes / min(MAX_TEST_BATCH, MAX_BATCH_PIXELS // pixels))
    with contextlib.closing(open_world(config, math.ceil(episodes / batches), airsim)) as world:
        yield world
