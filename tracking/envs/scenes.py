"""Which scenes are flown: for training, for validation and for tests."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tracking.config.schema import Config
from tracking.tasks import TASKS
from tracking.tasks.task import NextScene
from unreal_blocks.inputs import InputError
from unreal_blocks.levels import draw_scene, draw_scenes
from unreal_blocks.scene import Scene, load_scene, scene_files

HOLD_OUT = 10  # Of a user's own scenes, every tenth is kept back for validation.

# None stands for the level that AirSim has open, with the character that `target` names.
Scenes = list[Scene | None]
Named = list[tuple[str, Scene | None]]


def read_scenes(path: str | Path, task: str) -> Named:
    named: Named = []
    for file in scene_files(path):
        named.append((file.stem, scene := load_scene(file)))
        TASKS[task].check_scene(scene, file)
    return named


@functools.lru_cache(maxsize=1)  # Gymnasium's users make many environments alike.
def _drawn_for_training(levels: tuple[str, ...], count: int, seed: int) -> list[Scene]:
    return draw_scenes(levels, count, "training", seed)


def training_scenes(config: Config) -> Scenes:
    settings = config.scenes
    if config.airsim.target:
        return [None]
    if not settings.path:
        return [*_drawn_for_training(settings.levels, settings.training, config.seed)]
    return [scene for _, scene in read_scenes(settings.path, config.task)]


def split_scenes(config: Config) -> tuple[Scenes, Scenes]:
    """The scenes to train on, and those to pick the best policy on."""
    settings, scenes = config.scenes, training_scenes(config)
    if config.airsim.target:
        return scenes, scenes * settings.validation
    if not settings.path:
        return scenes, [*draw_scenes(settings.levels, settings.validation, "validation")]
    held_out = scenes[HOLD_OUT - 1 :: HOLD_OUT]
    del scenes[HOLD_OUT - 1 :: HOLD_OUT]
    return scenes, held_out or scenes


def evaluation_scenes(config: Config, episodes: int) -> Named:
    """Each of the user's files once, or `episodes` scenes of the levels' test stream."""
    levels = config.test_levels
    if config.airsim.target:
        return [(config.airsim.target, None)] * episodes
    if config.scenes.path:
        return read_scenes(config.scenes.path, config.task)
    scenes = draw_scenes(levels, episodes, "test", config.seed)
    return [(f"{levels[i % len(levels)]}-{i:03}", scene) for i, scene in enumerate(scenes)]


def evaluation_scene(config: Config, episode: int) -> Scene | None:
    """One of `evaluation_scenes`, without the others."""
    levels, path = config.test_levels, config.scenes.path
    count = len(scene_files(path)) if path else 2**32
    if not 0 <= episode < count:
        raise InputError(f"episode: found {episode}. Choose from 0 to {count - 1}.")
    if config.airsim.target:
        return None
    if path:
        return read_scenes(scene_files(path)[episode], config.task)[0][1]
    return draw_scene(levels[episode % len(levels)], "test", config.seed, episode)


def at_random(scenes: Sequence[Scene | None], seed: int, start: int = 0) -> NextScene:
    """Each member picks from `scenes` by a generator of its own, whatever the batch's size.

    Another `start` gives other picks, for a run that is resumed.
    """
    for scene in filter(None, scenes):
        _ = scene.layout  # Work it out now, so that no restart holds up the batch.

    @functools.cache
    def generator(member: int) -> np.random.Generator:
        return np.random.default_rng([seed, member, start])

    def next_scene(member: int) -> tuple[Scene | None, int]:
        episode_seed = int(generator(member).bit_generator.random_raw())
        return scenes[episode_seed % len(scenes)], episode_seed

    return next_scene
