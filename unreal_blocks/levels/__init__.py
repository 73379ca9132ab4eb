"""The levels: each draws random scenes of one kind."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Literal, get_args

import numba
import numpy as np
from msgspec.structs import replace

from unreal_blocks.bodies import touched_at_start
from unreal_blocks.inputs import InputError
from unreal_blocks.levels.awkward import draw_corridors, draw_forest, draw_pacing
from unreal_blocks.levels.classic import draw_field
from unreal_blocks.levels.outdoors import draw_hills, draw_market, draw_woods
from unreal_blocks.levels.rooms import draw_furnished_room, draw_room_with_exit
from unreal_blocks.levels.team import draw_team
from unreal_blocks.levels.terraces import draw_terraces
from unreal_blocks.levels.wild import draw_hide, draw_indoor, draw_jog, draw_park
from unreal_blocks.scene import DRONE_RADIUS, Placement, Scene

Stream = Literal["training", "validation", "test"]
Level = Callable[[np.random.Generator, float], Scene]  # It is told `Placement.distance`.

# A level's place here seeds its scenes, so a new one goes last.
LEVELS: dict[str, Level] = {
    "open": partial(draw_field, obstacles=0, bystanders=0),
    "blocks": partial(draw_field, obstacles=12, bystanders=0),
    "clutter": partial(draw_field, obstacles=40, bystanders=0),
    "dense": partial(draw_field, obstacles=70, bystanders=0),
    "crowd": partial(draw_field, obstacles=12, bystanders=12),
    "shapes": partial(draw_room_with_exit, shape=14),
    "woodland": partial(draw_room_with_exit, tree=16),
    "moving": partial(draw_room_with_exit, shape=8, moving_shape=4, walker=3),
    "pillars": partial(draw_room_with_exit, pillar=16),
    "grove": partial(draw_room_with_exit, tree=14, ball=1, walker=1),
    "office": partial(draw_furnished_room, table=3, bookcase=3, bystander=1, walker=1),
    "library": partial(draw_furnished_room, table=1, bookcase=5, bystander=1, walker=1),
    "canteen": partial(draw_furnished_room, table=5, bookcase=2, bystander=2, walker=2),
    "corridors": draw_corridors,
    "forest": draw_forest,
    "pacing": draw_pacing,
    "team": draw_team,
    "jog": draw_jog,
    "hide": draw_hide,
    "park": draw_park,
    "indoor": draw_indoor,
    "hills": draw_hills,
    "terraces": draw_terraces,
    "woods": draw_woods,
    "market": draw_market,
}


def draw_scenes(
    levels: Sequence[str],
    count: int,
    stream: Stream,
    seed: int = 0,
    placement: Placement | None = None,
) -> list[Scene]:
    """`count` scenes, from each of `levels` in turn."""

    def draw(index: int) -> Scene:
        return draw_scene(levels[index % len(levels)], stream, seed, index, placement)

    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:
        return list(pool.map(draw, range(count)))


def draw_scene(
    level: str,
    stream: Stream = "test",
    seed: int = 0,
    index: int = 0,
    placement: Placement | None = None,
) -> Scene:
    """The same arguments always give the same scene, and no two streams share one.

    Without a `placement`, the drone starts where the benchmark puts it.
    """
    if level not in LEVELS:
        raise InputError(f"level: there is no level {level!r}. Choose from {', '.join(LEVELS)}.")
    key = (list(LEVELS).index(level), get_args(Stream).index(stream), index)
    random = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
    scene = LEVELS[level](random, (placement or Placement()).distance)
    if (
        placement
        and placement.radius > DRONE_RADIUS
        and touched_at_start(scene, placement.height, placement.radius)
    ):
        raise InputError(f"vehicle.radius: the drone is too large to start in {level}. Lower it.")
    if placement is None or placement.height == scene.drone.height:
        return scene
    count = math.ceil(abs(placement.height - scene.drone.height) / DRONE_RADIUS)
    way = np.linspace(placement.height, scene.drone.height, count, endpoint=False)
    if any(touched_at_start(scene, height) for height in way.tolist()):
        raise InputError(
            f"control.height: at {placement.height:g} m, the drone starts inside something, "
            f"or above the ceiling, in {level}. Choose another height."
        )
    return replace(scene, drone=replace(scene.drone, height=placement.height))
