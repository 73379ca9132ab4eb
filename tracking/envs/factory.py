"""The loop that the TF-Agents and Gymnasium adapters wrap."""

from typing import Any

from tracking.config.checks import check_batch
from tracking.config.merge import configure
from tracking.config.sources import AirSims, ConfigSource
from tracking.envs.loop import TaskLoop
from tracking.envs.scenes import RandomScenes, training_scenes
from tracking.worlds import open_world
from unreal_blocks.inputs import InputError


def training_loop(
    config: ConfigSource, airsim: AirSims = None, **options: Any
) -> tuple[TaskLoop, RandomScenes]:
    settings = check_batch(configure(config, airsim=airsim, **options))
    size, copies = settings.training.batch_size, settings.capabilities.copies
    if copies is not None and size > copies:
        raise InputError(f"batch_size: each simulator is one member. Make it {copies}.")
    scenes = RandomScenes(training_scenes(settings), settings.seed)
    world = open_world(settings, size, airsim)
    return TaskLoop(settings, world, scenes, skip_lone_clothes=True, varied=True), scenes
