"""The wild levels: runners among obstacles, and walkers under trees, roofs and lintels.

docs/benchmark.md describes them.
"""

import cmath
import itertools
import math
from collections.abc import Sequence

import numpy as np

from unreal_blocks.levels.parts.fields import (
    HALF_FIELD,
    WALL,
    Field,
    rounded,
    scatter,
    strew,
    trees,
    wall,
)
from unreal_blocks.levels.parts.runners import Gait, runner
from unreal_blocks.levels.parts.starts import start_behind
from unreal_blocks.scene import Obstacle, Person, Point, Scene

CEILING = 4.0  # m high


def draw_jog(random: np.random.Generator, distance: float) -> Scene:
    field = Field(obstacles := scatter(30, random, (3, 8)), random)
    return start_behind(
        lambda: runner(field, Gait((2.5, 4.5)), random), obstacles, random, distance
    )


def draw_hide(random: np.random.Generator, distance: float) -> Scene:
    field = Field(obstacles := scatter(60, random, (5, 8)), random)
    centres = np.array([it.position for it in obstacles]) @ (1, 1j)

    def cover(place: Point) -> Point:
        """Just beyond one of the four nearest obstacles."""
        here = complex(*place)
        centre = centres[np.argpartition(abs(centres - here), 4)[random.integers(4)]]
        for beyond in np.arange(1.5, 30, 0.5):
            goal = centre + beyond * (centre - here) / abs(centre - here)
            if field.is_free(point := (goal.real, goal.imag)):
                break
        return point if max(map(abs, point)) < HALF_FIELD else field.free_point()

    return start_behind(
        lambda: runner(field, Gait((2.5, 4)), random, cover), obstacles, random, distance
    )


def draw_park(random: np.random.Generator, distance: float) -> Scene:
    things = [Obstacle("sphere", (d, d, d), (x, y)) for x, y, d in strew(15, random, (1, 2))]
    things += trees(35, random)
    roofs = strew(5, random, (6, 12), (4, 7), (0.2, 2), (2.5, 3.2), (0, 180))
    for x, y, length, width, thickness, high, heading in roofs:
        things.append(Obstacle("box", (length, width, thickness), (x, y), heading, high))
        for ahead, right in itertools.product((-1, 1), repeat=2):
            corner = complex(ahead * (length / 2 - 0.2), right * (width / 2 - 0.2))
            post = complex(x, y) + corner * cmath.rect(1, math.radians(heading))
            things.append(Obstacle("cylinder", (0.25, 0.25, high), rounded(post)))
    field = Field([it for it in things if not it.elevation], random)
    return start_behind(lambda: field.walker(field.free_point(), True), things, random, distance)


def draw_indoor(random: np.random.Generator, distance: float) -> Scene:
    sides = random.uniform(7, 11, (2, 3))
    lines = (np.cumsum(np.c_[[0, 0], sides], axis=1) - sides.sum(1, keepdims=True) / 2).round(2)
    things = _walls(lines.tolist(), random)

    def within(room: Sequence[int], margin: float) -> np.ndarray:
        """(2, 2): the room's least north and east, and its greatest."""
        return lines[[0, 1], np.add.outer([0, 1], room)] + [[margin], [-margin]]

    for room in itertools.product(range(3), repeat=2):
        size = random.uniform((0.7, 0.7, 0.8), (1.3, 1.3, 1.6)).round(2).tolist()
        corner = within(room, random.uniform(1, 1.6))[random.integers(2, size=2), [0, 1]]
        things.append(Obstacle("box", tuple(size), rounded(complex(*corner))))
    field = Field([it for it in things if not it.elevation], random)
    visited = [tuple(random.integers(3, size=2))]

    def place_in(room: Sequence[int]) -> Point:
        while not field.is_free(point := tuple(random.uniform(*within(room, 1.5)).tolist())):
            pass
        return point

    def next_room(_: Point) -> Point:
        rooms = itertools.product(range(3), repeat=2)
        beside = [it for it in rooms if math.dist(it, visited[-1]) == 1 and it not in visited[-2:]]
        visited.append(beside[random.integers(len(beside))])
        return place_in(visited[-1])

    def walker() -> Person | None:
        return field.walker(place_in(visited[-1]), True, next_room)

    scene = start_behind(walker, things, random, distance)
    length, width = (sides.sum(1) + WALL).round(2).tolist()
    ceiling = Obstacle("box", (length, width, WALL), (0, 0), elevation=CEILING)
    return Scene(scene.drone, scene.people, (*things, ceiling))


def _walls(lines: list[list[float]], random: np.random.Generator) -> list[Obstacle]:
    """Round each room. An inner one has a door, with a lintel over it."""
    walls = []
    for axis in range(2):
        spans = itertools.pairwise(lines[1 - axis])
        for (index, across), (start, end) in itertools.product(enumerate(lines[axis]), spans):
            pieces = [(start, end, 0.0)]
            if index in (1, 2):
                width, height = random.uniform((2.4, 2.4), (3.2, 2.9)).round(2).tolist()
                post = random.uniform(start + 1, end - 1 - width)
                pieces = [(start, post, 0), (post, post + width, height), (post + width, end, 0)]
            walls += [wall(axis, across, a, b, CEILING, under) for a, b, under in pieces]
    return walls
