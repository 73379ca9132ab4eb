"""Random scenes by name."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, get_args

import numba
import numpy as np

from unreal_blocks.catalogue import LEVELS
from unreal_blocks.inputs import InputError
from unreal_blocks.levels.awkward import AWKWARD_FIELDS
from unreal_blocks.levels.fields import FIELDS, draw_field
from unreal_blocks.levels.rooms import ROOMS_WITH_EXIT, draw_furnished_room, draw_room_with_exit
from unreal_blocks.scene import Scene

Stream = Literal["training", "validation", "test"]


def draw_scenes(levels: Sequence[str], count: int, stream: Stream, seed: int = 0) -> list[Scene]:
    """`count` scenes, from each of `levels` in turn."""
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:
        return list(
            pool.map(lambda i: draw_scene(levels[i % len(levels)], stream, seed, i), range(count))
        )


def draw_scene(level: str, stream: Stream = "test", seed: int = 0, index: int = 0) -> Scene:
    """The same arguments always give the same scene, and no two streams share one."""
    if level not in LEVELS:
        raise InputError(f"level: there is no level {level!r}. Choose from {', '.join(LEVELS)}.")
    key = (LEVELS.index(level), get_args(Stream).index(stream), index)
    random = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
    if level in FIELDS:
        return draw_field(level, random)
    if level in AWKWARD_FIELDS:
        return AWKWARD_FIELDS[level](random)
    return (draw_room_with_exit if level in ROOMS_WITH_EXIT else draw_furnished_room)(level, random)
