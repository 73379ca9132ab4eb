"""The wild levels: runners among obstacles, and walkers under trees, roofs and lintels.

docs/benchmark.md describes them.
"""

import cmath
import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from unreal_blocks.inputs import InputError
from unreal_blocks.kernels import kernel
from unreal_blocks.levels.fields import (
    CLEARANCE,
    HALF_FIELD,
    WALK_SECONDS,
    WALL,
    Field,
    Goals,
    scatter,
    wall,
)
from unreal_blocks.levels.routing import footprints_of, is_clear
from unreal_blocks.scene import Drone, Obstacle, Person, Point, Scene

SPEEDING_UP, BRAKING = 2.0, 2.5  # m/s^2 of a runner
SWERVE = 1.2  # m/s: the most by which a runner's velocity changes at one corner
WARM_UP = 1.4, 3.0  # m/s and s with which a run begins, while the drone is still at rest
TICK, TICKS = 0.05, 10  # s; and how many lie between two points of a run
TRIES = 200  # routes, until one has room for the drone behind its start
CEILING = 4.0  # m high


def draw_jog(random: np.random.Generator, distance: float) -> Scene:
    field = Field(obstacles := scatter(30, random, (3, 8)), random)
    return _behind(lambda: _runner(field, None, 4.5, random), obstacles, random, distance)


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

    return _behind(lambda: _runner(field, cover, 4.0, random), obstacles, random, distance)


def _runner(
    field: Field, goal: Goals | None, fastest: float, random: np.random.Generator
) -> Person | None:
    points = round(WALK_SECONDS / TICK / TICKS) + 3
    paces = np.full(round(WARM_UP[1] / TICK), WARM_UP[0])
    while len(paces) < points * TICKS:
        stops = random.random() < 0.2
        pace, seconds = random.uniform((2.5, 2 if stops else 4), (fastest, 4 if stops else 12))
        paces = np.append(paces, np.full(round(seconds / TICK), 0.0 if stops else pace))
    paces = paces[: points * TICKS]
    if not (route := field.route(field.free_point(), 0.9 * TICK * paces.sum(), goal)):
        return None
    places = _run(np.array(route) @ (1, 1j), paces).round(2)
    times = tuple((np.arange(points) * TICK * TICKS).tolist())
    return Person(
        tuple(zip(places.real.tolist(), places.imag.tolist(), strict=True)), None, True, times
    )


@kernel
def _run(route: np.ndarray, paces: np.ndarray) -> np.ndarray:
    """Where a runner is, every TICKS ticks, who wants each tick's pace and slows for corners."""
    legs = route[1:] - route[:-1]
    lengths, at_end = np.abs(legs) + 1e-9, np.zeros(len(legs))  # m; and m/s at each leg's end
    for leg in range(len(legs) - 2, -1, -1):
        bend = abs(legs[leg + 1] / lengths[leg + 1] - legs[leg] / lengths[leg])
        in_time = math.sqrt(at_end[leg + 1] ** 2 + 2 * BRAKING * lengths[leg + 1])
        at_end[leg] = min(SWERVE / (bend + 1e-9), in_time)
    places, leg, along, speed = np.empty(len(paces) // TICKS, np.complex128), 0, 0.0, 0.0
    for tick, pace in enumerate(paces):
        if tick % TICKS == 0:
            places[tick // TICKS] = route[leg] + legs[leg] * min(along / lengths[leg], 1.0)
        in_time = math.sqrt(at_end[leg] ** 2 + 2 * BRAKING * max(lengths[leg] - along, 0.0))
        speed = min(max(pace, speed - BRAKING * TICK), speed + SPEEDING_UP * TICK, in_time)
        along += speed * TICK
        while along > lengths[leg] and leg < len(legs) - 1:
            along, leg = along - lengths[leg], leg + 1
    return places


def draw_park(random: np.random.Generator, distance: float) -> Scene:
    def rows(count: int, *ranges: tuple[float, float]) -> list[list[float]]:
        low, high = zip(*[(-HALF_FIELD, HALF_FIELD)] * 2, *ranges, strict=True)
        return random.uniform(low, high, (count, len(low))).round(2).tolist()

    things = [Obstacle("sphere", (d, d, d), (x, y)) for x, y, d in rows(15, (1, 2))]
    for x, y, trunk, crown, high in rows(35, (0.3, 0.6), (3, 6), (2.3, 3.3)):
        things.append(Obstacle("cylinder", (trunk, trunk, round(high + 1, 2)), (x, y)))
        things.append(Obstacle("sphere", (crown, crown, crown), (x, y), elevation=high))
    roofs = rows(5, (6, 12), (4, 7), (0.2, 2), (2.5, 3.2), (0, 180))
    for x, y, length, width, thickness, high, heading in roofs:
        things.append(Obstacle("box", (length, width, thickness), (x, y), heading, high))
        for ahead, right in itertools.product((-1, 1), repeat=2):
            corner = complex(ahead * (length / 2 - 0.2), right * (width / 2 - 0.2))
            post = complex(x, y) + corner * cmath.rect(1, math.radians(heading))
            things.append(Obstacle("cylinder", (0.25, 0.25, high), _rounded(post)))
    field = Field([it for it in things if not it.elevation], random)
    return _behind(lambda: field.walker(field.free_point(), True), things, random, distance)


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
        things.append(Obstacle("box", tuple(size), _rounded(complex(*corner))))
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

    scene = _behind(walker, things, random, distance)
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


def _behind(
    draw_target: Callable[[], Person | None],
    obstacles: Sequence[Obstacle],
    random: np.random.Generator,
    distance: float,
) -> Scene:
    """A scene whose drone starts behind the target, with nothing between or over them."""
    footprints = footprints_of(obstacles, CLEARANCE)
    for _ in range(TRIES):
        if (target := draw_target()) is None:
            continue
        start, *later = (complex(*point) for point in target.route)
        ahead = cmath.phase(next((it for it in later if abs(it - start) > 0.2), start) - start)
        low, high = (0.75 * distance, -60, -20), (1.25 * distance, 60, 20)
        for gap, off, aim in random.uniform(low, high, (16, 3)).tolist():
            position = _rounded(start - cmath.rect(gap, ahead + math.radians(off)))
            if is_clear(footprints, position, (start.real, start.imag)):
                heading = round((math.degrees(ahead) + off + aim) % 360, 1)
                return Scene(Drone(position, heading), (target,), tuple(obstacles))
    raise InputError(
        f"follow.standoff: this level has no room to start {distance:g} m away. Lower it."
    )


def _rounded(place: complex) -> Point:
    return round(place.real, 2), round(place.imag, 2)
