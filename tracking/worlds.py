"""Which world a configuration flies in."""

import contextlib
import math
from collections.abc import Callable, Iterator

from tracking.config.checks import MAX_BATCH_PIXELS
from tracking.config.merge import AirSims, endpoints_of
from tracking.config.schema import Config
from unreal_blocks.airsim.world import AirSimWorld
from unreal_blocks.builtin.world import BuiltinWorld
from unreal_blocks.noise import NoisyWorld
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
    """In AirSim, the batch is no larger than the number of simulators.

    `airsim` is what the user passed, and may hold clients, which a configuration cannot.
    """
    control = config.control
    world: World
    if endpoints := endpoints_of(airsim) or config.airsim.addresses:
        timing = control.step_seconds, control.height
        world = AirSimWorld(endpoints[:batch_size], config.airsim, config.camera, *timing, report)
    else:
        world = BuiltinWorld(batch_size, config.camera, control.step_seconds, colour_scale)
    return NoisyWorld(world, config.noisy, control.step_seconds) if config.noisy else world


@contextlib.contextmanager
def world_for_episodes(config: Config, episodes: int, airsim: AirSims = None) -> Iterator[World]:
    """A world whose batches share out the episodes evenly."""
    pixels = config.camera.width * config.camera.height
    batches = math.ceil(episodes / min(MAX_TEST_BATCH, MAX_BATCH_PIXELS // pixels))
    with contextlib.closing(open_world(config, math.ceil(episodes / batches), airsim)) as world:
        yield world
