"""Which scenes are flown: for training, for validation and for tests."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tracking.config.schema import Config
from unreal_blocks.bodies import layout_of, touched_at_start
from unreal_blocks.inputs import InputError
from unreal_blocks.levels import Stream, draw_scene, draw_scenes
from unreal_blocks.scene import Scene, load_scene, scene_files

HOLD_OUT = 10  # Of a user's own scenes, every tenth is kept back for validation.

# None stands for a world's own level, when it stages no scenes.
Scenes = list[Scene | None]
Named = list[tuple[str, Scene | None]]


def read_scenes(path: str | Path, config: Config) -> Named:
    named: Named = []
    for file in scene_files(path):
        named.append((file.stem, scene := load_scene(file)))
        config.task_class.check_scene(scene, file)
        if touched := touched_at_start(scene, radius=config.vehicle.radius):
            raise InputError(
                f"{file}: drone: it starts inside {touched}. Change its position or its height, "
                f"to be more than {config.vehicle.radius:g} m clear."
            )
    return named


def level_scenes(config: Config, count: int, stream: Stream, seed: int = 0) -> list[Scene]:
    """Scenes of the configuration's levels, which start the drone where it is asked to fly."""
    levels = config.test_levels if stream == "test" else config.scenes.levels
    draw: Any = _drawn_for_training if stream == "training" else draw_scenes
    return draw(levels, count, stream, seed, config.task_class.placement(config))


_drawn_for_training = functools.lru_cache(1)(draw_scenes)  # Gymnasium makes many envs alike.


def training_scenes(config: Config) -> Scenes:
    settings = config.scenes
    if not config.capabilities.stages_scenes:
        return [None]
    if not settings.path:
        return [*level_scenes(config, settings.training, "training", config.seed)]
    return [scene for _, scene in read_scenes(settings.path, config)]


def split_scenes(config: Config) -> tuple[Scenes, Scenes]:
    """The scenes to train on, and those to pick the best policy on."""
    settings, scenes = config.scenes, training_scenes(config)
    if not config.capabilities.stages_scenes:
        return scenes, scenes * settings.validation
    if not settings.path:
        return scenes, [*level_scenes(config, settings.validation, "validation")]
    held_out = scenes[HOLD_OUT - 1 :: HOLD_OUT]
    del scenes[HOLD_OUT - 1 :: HOLD_OUT]
    return scenes, held_out or scenes


def evaluation_scenes(config: Config, episodes: int) -> Named:
    """Each of the user's files once, or `episodes` scenes of the levels' test stream."""
    levels = config.test_levels
    if not config.capabilities.stages_scenes:
        return [(config.character, None)] * episodes
    if config.scenes.path:
        return read_scenes(config.scenes.path, config)
    scenes = level_scenes(config, episodes, "test", config.seed)
    return [(f"{levels[i % len(levels)]}-{i:03}", scene) for i, scene in enumerate(scenes)]


def evaluation_scene(config: Config, episode: int) -> Scene | None:
    """One of `evaluation_scenes`, without the others."""
    levels, path = config.test_levels, config.scenes.path
    count = len(scene_files(path)) if path else 2**32
    if not 0 <= episode < count:
        raise InputError(f"episode: found {episode}. Choose from 0 to {count - 1}.")
    if not config.capabilities.stages_scenes:
        return None
    if path:
        return read_scenes(scene_files(path)[episode], config)[0][1]
    placement = config.task_class.placement(config)
    return draw_scene(levels[episode % len(levels)], "test", config.seed, episode, placement)


class RandomScenes:
    """A `NextScene` for which each member picks by a generator of its own.

    So its picks do not depend on the batch's size. Another `start` gives other picks, for a run
    that is resumed.
    """

    def __init__(self, scenes: Sequence[Scene | None], seed: int, start: int = 0) -> None:
        self._scenes, self._seed, self._start = scenes, seed, start
        self._generators: dict[int, np.random.Generator] = {}
        for scene in filter(None, scenes):
            layout_of(scene)  # Work it out now, so that no restart holds up the batch.

    def reseed(self, member: int, seed: int) -> None:
        """From now on, the member picks what the only member of a batch with this seed would."""
        self._generators[member] = np.random.default_rng([seed, 0, 0])

    def __call__(self, member: int) -> tuple[Scene | None, int]:
        if member not in self._generators:
            self._generators[member] = np.random.default_rng([self._seed, member, self._start])
        episode_seed = int(self._generators[member].bit_generator.random_raw())
        return self._scenes[episode_seed % len(self._scenes)], episode_seed
