"""A field of scattered obstacles, and people who walk among them."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from unreal_blocks.levels.parts.routing import find_corners, footprints_of, is_clear, shortest_way
from unreal_blocks.scene import Drone, Obstacle, Person, Point, Scene, Shape

HALF_FIELD = 20.0  # m
WALL = 0.3  # m thick
CLEARANCE = 1.0  # m between a route and any footprint
WALK_SECONDS = 125.0  # a whole episode; after that the walker retraces the route

Goals = Callable[[Point], Point]  # where to go next from a place
Ground = Callable[[Point], float]  # its height (m) at a place
Range = tuple[float, float]  # the least and the greatest


def rounded(place: complex) -> Point:
    """North + i * east, as a point in whole centimetres."""
    return round(place.real, 2), round(place.imag, 2)


def strew(count: int, random: np.random.Generator, *ranges: Range) -> list[list[float]]:
    """Rows of north and east, anywhere in the field, and then a number from each range."""
    low, high = zip(*[(-HALF_FIELD, HALF_FIELD)] * 2, *ranges, strict=True)
    return random.uniform(low, high, (count, len(low))).round(2).tolist()


def trees(
    count: int, random: np.random.Generator, ground: Ground = lambda _: 0.0
) -> list[Obstacle]:
    """Each a trunk and a crown. A trunk rises from 0, so that no slope leaves a gap under it."""
    parts = []
    for x, y, trunk, crown, headroom in strew(count, random, (0.3, 0.6), (3, 6), (2.3, 3.3)):
        high = round(ground((x, y)) + headroom, 2)
        parts.append(Obstacle("cylinder", (trunk, trunk, round(high + 1, 2)), (x, y)))
        parts.append(Obstacle("sphere", (crown, crown, crown), (x, y), elevation=high))
    return parts


def wall(
    axis: int, across: float, start: float, end: float, top: float, under: float = 0.0
) -> Obstacle:
    """It crosses that axis at `across`, and runs along the other from `start` to `end` (m)."""
    along, size = round((start + end) / 2, 2), (round(end - start, 2), WALL, round(top - under, 2))
    position = (along, across) if axis else (across, along)
    return Obstacle("box", size, position, 0.0 if axis else 90.0, under)


def scatter(
    count: int, random: np.random.Generator, heights: Range = (2, 6)
) -> tuple[Obstacle, ...]:
    return tuple(_obstacle(heights, *row) for row in random.random((count, 7)).tolist())


def _between(low: float, high: float, share: float) -> float:
    return round((low + (high - low) * share) * 100) / 100  # whole centimetres keep files short


def _obstacle(
    heights: Range,
    kind: float,
    north: float,
    east: float,
    length: float,
    width: float,
    height: float,
    turn: float,
) -> Obstacle:
    """An obstacle from seven uniform random numbers."""
    shape: Shape
    height = _between(*heights, height)
    if kind < 0.45:
        shape, length, width = "box", _between(1, 3, length), _between(1, 3, width)
    elif kind < 0.65:
        shape, length, width = "box", _between(4, 8, length), 0.4
    elif kind < 0.90:
        shape = "cylinder"
        length = width = _between(0.5, 2, length)
    elif kind < 0.95:
        shape = "cone"
        length = width = _between(2, 4, length)
    else:
        shape = "sphere"
        length = width = height = _between(2, 4, length)
    position = _between(-HALF_FIELD, HALF_FIELD, north), _between(-HALF_FIELD, HALF_FIELD, east)
    heading = _between(0, 180, turn) if shape == "box" else 0.0
    return Obstacle(shape, (length, width, height), position, heading)


class Field:
    """Draws starts and routes among the obstacles, within `half` (m) of the origin.

    Each walker keeps one speed, from `speeds` (m/s).
    """

    def __init__(
        self,
        obstacles: Sequence[Obstacle],
        random: np.random.Generator,
        half: float = HALF_FIELD,
        clearance: float = CLEARANCE,
        speeds: Range = (0.8, 1.8),
    ) -> None:
        self._random, self._half, self._speeds = random, half, speeds
        self._footprints = footprints_of(obstacles, clearance + 0.01)  # Routes are rounded.
        self._corners = find_corners(self._footprints)

    def is_free(self, point: Point) -> bool:
        return is_clear(self._footprints, point, point)

    def free_point(self) -> Point:
        while True:
            north, east = self._random.uniform(-self._half, self._half, 2).tolist()
            if self.is_free((north, east)):
                return north, east

    def route(self, start: Point, metres: float, goal: Goals | None = None) -> list[Point]:
        """From one goal to the next, by default anywhere. Empty if obstacles shut the start in."""
        route, length, dead_ends = [start], 0.0, 0
        while length < metres:
            end = goal(route[-1]) if goal else self.free_point()
            way = shortest_way(self._footprints, self._corners, route[-1], end)
            dead_ends = 0 if way else dead_ends + 1
            if dead_ends > 5:
                return []
            for point in way:
                length += math.dist(route[-1], point)
                route.append(point)
        return route

    def walker(self, start: Point, target: bool, goal: Goals | None = None) -> Person | None:
        speed = _between(*self._speeds, self._random.random())
        route = tuple(
            (round(x, 2), round(y, 2)) for x, y in self.route(start, speed * WALK_SECONDS, goal)
        )
        return Person(route, speed, target) if route else None

    def with_bystanders(
        self, scene: Scene, count: int, gap: float, goal: Goals | None = None
    ) -> Scene:
        """The scene with walkers who start over `gap` (m) from its target, and off its drone."""
        (target,), drone = scene.people, scene.drone
        people = [target]
        while len(people) <= count:
            start = self.free_point()
            if math.dist(start, target.route[0]) <= gap or math.dist(start, drone.position) <= 0.9:
                continue
            if person := self.walker(start, False, goal):
                people.append(person)
        return Scene(drone, tuple(people), scene.obstacles)

    def drone_and_target(self, usual_distance: float) -> tuple[Drone, Person]:
        low, high = (0.75 * usual_distance, 0, -20), (1.25 * usual_distance, 360, 20)
        while True:
            start = self.free_point()
            distance, bearing, aim = self._random.uniform(low, high).tolist()
            position = (
                round(start[0] - distance * math.cos(math.radians(bearing)), 2),
                round(start[1] - distance * math.sin(math.radians(bearing)), 2),
            )
            if is_clear(self._footprints, position, start) and (
                target := self.walker(start, target=True)
            ):
                return Drone(position, round((bearing + aim) % 360, 1)), target
