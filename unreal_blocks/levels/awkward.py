"""Levels for following that are unlike the benchmark's. docs/benchmark.md describes them."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from unreal_blocks.levels.parts.fields import Field, scatter, wall
from unreal_blocks.scene import Obstacle, Person, Scene

HALF_FIELD = 13.0  # m
CLEARANCE = 0.85  # m between a route and any wall or pole


def draw_corridors(random: np.random.Generator, distance: float) -> Scene:
    """A floor of rooms and corridors, without outer walls."""
    lines = [_wall_lines(random), _wall_lines(random)]
    walls, height = [], round(random.uniform(3.5, 6), 2)
    for axis in range(2):
        for across, span in itertools.product(lines[axis], itertools.pairwise(lines[1 - axis])):
            walls += [wall(axis, across, *it, height) for it in _wall_pieces(*span, random)]
    return _with_walker(tuple(walls), random, distance)


def _wall_lines(random: np.random.Generator) -> list[float]:
    """Five, alternately a corridor's and a room's width apart, centred on 0."""
    widths = np.roll(random.uniform((2.6, 6) * 2, (4, 11) * 2), random.integers(2))
    return (np.cumsum([0, *widths]) - widths.sum() / 2).round(2).tolist()


def _wall_pieces(
    start: float, end: float, random: np.random.Generator
) -> Iterator[tuple[float, float]]:
    """What stands between two crossings: nothing, a wall, or a wall with a doorway."""
    kind, door = random.random(), random.uniform(1.9, 3)
    if end - start < 5:  # across a corridor
        yield from [(start, end)] * (kind < 0.15)
    elif kind < 0.6:
        post = random.uniform(start + 0.5, end - 0.5 - door)
        yield from [(start, post), (post + door, end)]
    elif kind < 0.9:
        yield start, end


def draw_forest(random: np.random.Generator, distance: float) -> Scene:
    rows = random.uniform((-13, -13, 0.1, 4), (13, 13, 0.5, 8), (random.integers(50, 111), 4))
    poles = [Obstacle("cylinder", (d, d, high), (x, y)) for x, y, d, high in rows.round(2).tolist()]
    return _with_walker(tuple(poles), random, distance)


def _with_walker(
    obstacles: tuple[Obstacle, ...], random: np.random.Generator, distance: float
) -> Scene:
    drone, target = Field(obstacles, random, HALF_FIELD, CLEARANCE).drone_and_target(distance)
    return Scene(drone, (target,), obstacles)


def draw_pacing(random: np.random.Generator, distance: float) -> Scene:
    """A walker who goes to and fro along a short way, or stands."""
    obstacles = scatter(int(random.integers(71)), random)
    drone, walker = Field(obstacles, random).drone_and_target(distance)
    route, left = [walker.route[0]], random.uniform(2, 20)
    if random.random() < 0.15:
        return Scene(drone, (Person(tuple(route), target=True),), obstacles)
    for point in walker.route[1:]:
        share = min(left / max(leg := math.dist(route[-1], point), 0.01), 1)
        north, east = np.add(route[-1], share * np.subtract(point, route[-1])).round(2).tolist()
        route.append((north, east))
        if (left := left - leg) <= 0:
            break
    speed = round(random.uniform(0.4, 2), 2)
    return Scene(drone, (Person(tuple(route), speed, True),), obstacles)
