"""A room under construction: its walls, and the things that stand or move in it."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from unreal_blocks.bodies import PERSON_SIZE
from unreal_blocks.levels.parts.routing import find_corners, footprints_of, is_clear, shortest_way
from unreal_blocks.scene import Drone, Goal, Obstacle, Person, Point, Scene, Shape

HEIGHT = 1.5  # m at which the drone starts
WALL = 0.4  # m thick
CLEARANCE = 0.8  # m: each room has a way to its goal that keeps this far from all that stands

Range = tuple[float, float]
Choice = TypeVar("Choice")


def way_to(end: Point, scene: Scene) -> list[Point]:
    """The shortest way from the drone's start round all that stands. Empty if there is none."""
    footprints = _in_the_way(scene.people, scene.obstacles, scene.drone.height, CLEARANCE)
    return shortest_way(footprints, find_corners(footprints), scene.drone.position, end)


def _in_the_way(
    people: Sequence[Person], obstacles: Sequence[Obstacle], height: float, margin: float
) -> np.ndarray:
    """The footprints of what stands, and cannot be passed by climbing or sinking a little."""
    standing = [Obstacle("cylinder", PERSON_SIZE, it.route[0]) for it in people if not it.speed]
    standing += [it for it in obstacles if it.position]
    low = (it for it in standing if it.elevation < height + 0.45)
    return footprints_of((it for it in low if it.elevation + it.size[2] > height - 0.25), margin)


class Room:
    """Things are put anywhere across the room in `strips`, each from one x to another.

    Those that stand keep `spacing` (m) between their centres.
    """

    def __init__(
        self, random: np.random.Generator, strips: Sequence[Range], width: float, spacing: float
    ) -> None:
        self._random, self._strips, self._side, self._spacing = random, strips, width / 2, spacing
        self._obstacles: list[Obstacle] = []
        self._people: list[Person] = []
        self._taken: list[Point] = []

    def between(self, low: float, high: float) -> float:
        return round(self._random.uniform(low, high), 2)

    def _pick(self, choices: Sequence[Choice]) -> Choice:
        return choices[int(self._random.integers(len(choices)))]

    def _point(self, strip: Range) -> Point:
        return self.between(*strip), self.between(0.7 - self._side, self._side - 0.7)

    def _place(self) -> Point:
        while True:
            place = self._point(self._pick(self._strips))
            if all(math.dist(place, other) >= self._spacing for other in self._taken):
                self._taken.append(place)
                return place

    def _add(self, shape: Shape, at: Point, size: Sequence[float], **pose: float) -> None:
        length, width, height = (round(side, 2) for side in size)
        position = round(at[0], 2), round(at[1], 2)
        heading, elevation = pose.get("heading", 0.0), round(pose.get("elevation", 0.0), 2)
        self._obstacles.append(
            Obstacle(shape, (length, width, height), position, heading, elevation)
        )

    def box(self, at: Point, size: Sequence[float], **pose: float) -> None:
        self._add("box", at, size, **pose)

    def wall(self, x: float, height: float, gaps: Sequence[Range]) -> None:
        edges = [-self._side, *(edge for gap in gaps for edge in gap), self._side]
        for west, east in zip(edges[::2], edges[1::2], strict=True):
            self.box((x, (west + east) / 2), (WALL, east - west, height))

    def enclose(self, length: float, height: float, exits: Sequence[Range]) -> None:
        self.wall(-WALL / 2, height, [])
        self.wall(length + WALL / 2, height, exits)
        for side in -1, 1:
            at = length / 2, side * (self._side + WALL / 2)
            self.box(at, (length + 2 * WALL, WALL, height))

    def finish(self, counts: dict[str, int], drone: Drone, goal: Goal) -> Scene | None:
        """None if the things shut the way. Those that move come last in `counts`."""
        for thing, count in counts.items():
            add: Callable[[], None] = getattr(self, thing)
            for _ in range(count):
                add()
        scene = Scene(drone, tuple(self._people), tuple(self._obstacles), goal)
        return scene if way_to(goal.position, scene) else None

    def _solid(self) -> tuple[Shape, tuple[float, float, float]]:
        shapes: tuple[Shape, ...] = "box", "box", "cylinder", "cone", "sphere"
        shape = self._pick(shapes)
        across, height = self.between(0.8, 2), self.between(2, 3.5)
        if shape == "box":
            return shape, (across, self.between(0.8, 2), height)
        if shape == "sphere":
            return shape, (across := self.between(1.6, 2.4), across, across)
        return shape, (across, across, height)

    def shape(self) -> None:
        shape, size = self._solid()
        self._add(shape, self._place(), size, heading=self.between(0, 90) * (shape == "box"))

    def pillar(self) -> None:
        across, square = self.between(0.6, 1.2), self._random.random() < 0.5
        self._add("box" if square else "cylinder", self._place(), (across, across, 4))

    def tree(self) -> None:
        at, trunk, crown = self._place(), self.between(0.3, 0.8), self.between(1.6, 2.6)
        self._add("cylinder", at, (trunk, trunk, 3))
        if self._random.random() < 0.4:  # a conifer, whose branches hang where the drone flies
            self._add("cone", at, (crown, crown, 4), elevation=self.between(0.8, 1.4))
        else:
            self._add("sphere", at, (crown,) * 3, elevation=2.7)

    def table(self) -> None:
        """With a chair on each long side."""
        (x, y), heading = self._place(), self.between(0, 180)
        north, east = -math.sin(math.radians(heading)), math.cos(math.radians(heading))
        self.box((x, y), (1.8, 0.9, 0.06), heading=heading, elevation=0.72)
        self._add("cylinder", (x, y), (0.2, 0.2, 0.72))
        for side in -1, 1:
            for out, size in (0.7, (0.45, 0.45, 0.45)), (0.95, (0.45, 0.06, 1.05)):
                self.box((x + side * out * north, y + side * out * east), size, heading=heading)

    def bookcase(self) -> None:
        heading = 90.0 * (self._random.random() < 0.7)
        self.box(self._place(), (self.between(1.2, 2.4), 0.4, 2.4), heading=heading)

    def bystander(self) -> None:
        self._people.append(Person((self._place(),)))

    def _beat(self, half_width: float) -> tuple[Point, Point]:
        """The ends of a straight way to and fro, 3 m or longer, that passes through nothing."""
        footprints = _in_the_way(self._people, self._obstacles, HEIGHT, half_width)
        while True:
            strip = self._pick(self._strips)
            start, end = self._point(strip), self._point(strip)
            if math.dist(start, end) > 3 and is_clear(footprints, start, end):
                return start, end

    def walker(self) -> None:
        self._people.append(Person(self._beat(0.3), self.between(0.5, 1.2)))

    def _move(self, shape: Shape, size: tuple[float, float, float]) -> None:
        route, speed = self._beat(min(size[:2]) / 2), self.between(0.3, 0.9)
        self._obstacles.append(Obstacle(shape, size, route=route, speed=speed))

    def moving_shape(self) -> None:
        self._move(*self._solid())

    def ball(self) -> None:
        self._move("sphere", (1.8, 1.8, 1.8))
