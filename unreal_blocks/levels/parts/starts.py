"""Where the drone starts in the wild and the field levels: behind the target, and facing them."""

import cmath
import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from unreal_blocks.bodies import ground_of
from unreal_blocks.inputs import InputError
from unreal_blocks.levels.parts.fields import CLEARANCE, Ground, rounded
from unreal_blocks.levels.parts.routing import footprints_of, is_clear
from unreal_blocks.scene import Drone, Obstacle, Person, Scene

TRIES = 200  # routes, until one has room for the drone behind its start
# m by which the drone's ground may lie below and above the target's. From higher up, a camera
# that looks nearly level would miss them.
BELOW, ABOVE = 1.0, 0.15


def ground_among(obstacles: Iterable[Obstacle]) -> Ground:
    walkable = tuple(it for it in obstacles if it.walkable)
    return partial(ground_of, Scene(Drone((0, 0)), obstacles=walkable))


def start_behind(
    draw_target: Callable[[], Person | None],
    obstacles: Sequence[Obstacle],
    random: np.random.Generator,
    distance: float,
    drops: Sequence[Obstacle] = (),
) -> Scene:
    """A scene whose drone starts behind the target, with nothing between or over them.

    `drops` mark where the ground falls away. They count as in the way, but are not in the scene.
    """
    footprints = footprints_of([*(it for it in obstacles if not it.walkable), *drops], CLEARANCE)
    ground = ground_among(obstacles)
    for _ in range(TRIES):
        if (target := draw_target()) is None:
            continue
        start, *later = (complex(*point) for point in target.route)
        ahead = cmath.phase(next((it for it in later if abs(it - start) > 0.2), start) - start)
        low, high = (0.75 * distance, -60, -20), (1.25 * distance, 60, 20)
        for gap, off, aim in random.uniform(low, high, (16, 3)).tolist():
            position = rounded(start - cmath.rect(gap, ahead + math.radians(off)))
            if not is_clear(footprints, position, (start.real, start.imag)):
                continue
            if -BELOW <= ground(position) - ground(target.route[0]) <= ABOVE:
                heading = round((math.degrees(ahead) + off + aim) % 360, 1)
                return Scene(Drone(position, heading), (target,), tuple(obstacles))
    raise InputError(
        f"follow.standoff: this level has no room to start {distance:g} m away. Lower it."
    )
