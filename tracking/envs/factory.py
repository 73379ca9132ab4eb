"""The task that the TF-Agents and Gymnasium adapters wrap."""

from typing import Any

from tracking.config.merge import AirSims, ConfigSource, configure
from tracking.envs.scenes import Scenes, at_random, training_scenes
from tracking.tasks import TASKS, Task
from tracking.worlds import open_world
from unreal_blocks.inputs import InputError


def training_task(
    config: ConfigSource, airsim: AirSims = None, **options: Any
) -> tuple[Task, Scenes]:
    settings = configure(config, airsim=airsim, **options)
    size, simulators = settings.training.batch_size, len(settings.airsim.addresses)
    if simulators and simulators != size:
        raise InputError(f"batch_size: each AirSim is one member. Make it {simulators}.")
    scenes = training_scenes(settings)
    next_scene = at_random(scenes, settings.seed)
    world = open_world(settings, size, airsim)
    return TASKS[settings.task](settings, world, next_scene, skip_lone_clothes=True), scenes
