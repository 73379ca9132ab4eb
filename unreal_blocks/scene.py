"""A scene, and its TOML file. docs/scenes.md describes the format."""

import operator
import os
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec
import tomli_w
from msgspec import Meta

from unreal_blocks.inputs import InputError, as_plain, convert, read_toml

FORMAT = 1
MAX_OBJECTS = 10_000
MAX_ROUTE_POINTS = 100_000
DRONE_RADIUS = 0.5  # m

Coordinate = Annotated[float, Meta(ge=-10_000, le=10_000, description="metres")]
Point = Annotated[tuple[Coordinate, Coordinate], Meta(description="[north, east] in metres")]
Length = Annotated[float, Meta(ge=0.001, le=10_000, description="metres")]
Size = Annotated[
    tuple[Length, Length, Length], Meta(description="[length, width, height] in metres")
]
Heading = Annotated[float, Meta(ge=-3600, le=3600, description="degrees from north toward east")]
Speed = Annotated[float, Meta(ge=0, le=100, description="m/s")]
Seconds = Annotated[float, Meta(ge=0, le=1e6, description="seconds")]
Colour = Annotated[str, Meta(pattern=r"^#[0-9a-fA-F]{6}\Z", description='a colour like "#ff8800"')]
Shape = Literal["box", "cylinder", "cone", "sphere", "ramp"]


class Placement(NamedTuple):
    """Where a level starts the drone."""

    height: float = 3.0  # m
    distance: float = 4.0  # m from the person to follow, give or take a quarter
    radius: float = DRONE_RADIUS  # m: the drone's


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Drone(_Table, frozen=True):
    position: Point
    heading: Heading = 0.0
    height: Length = 3.0  # above the ground beneath it


class Person(_Table, frozen=True):
    route: Annotated[tuple[Point, ...], Meta(min_length=1)]
    speed: Speed | None = None
    target: bool = False
    times: tuple[Seconds, ...] = ()  # at which they pass each point, in place of `speed`
    shirt: Colour | None = None
    trousers: Colour | None = None

    def __post_init__(self) -> None:
        if not self.times:
            if len(self.route) > 1 and self.speed is None:
                raise ValueError("a route needs a speed or times. Add one, such as speed = 1.4")
        elif self.speed is not None:
            raise ValueError("give either a speed or times")
        elif len(self.times) != len(self.route):
            raise ValueError(f"give a time for each of the route's {len(self.route)} points")
        elif not all(map(operator.lt, self.times, self.times[1:])):
            raise ValueError("each of the times must be later than the one before")
        elif self.target and self.times[0]:
            raise ValueError("the target's first time must be 0")


class Obstacle(_Table, frozen=True):
    shape: Shape
    size: Size  # Its length lies along its heading. A ramp rises that way.
    position: Point | None = None
    heading: Heading = 0.0
    elevation: Coordinate = 0.0  # of its underside; it counts from 0, and not from the ground
    route: tuple[Point, ...] = ()
    speed: Speed | None = None
    walkable: bool = False  # whether its top is ground

    def __post_init__(self) -> None:
        if (self.position is None) != bool(self.route) or (self.speed is None) == bool(self.route):
            raise ValueError("give either a position, or a route and a speed")
        length, width, height = self.size
        if self.shape == "sphere" and not length == width == height:
            raise ValueError("the size of a sphere is its diameter three times")
        if self.is_round and length != width:
            raise ValueError(f"the size of a {self.shape} is [diameter, diameter, height]")
        if self.walkable and self.shape == "sphere":
            raise ValueError("a sphere cannot be walkable. Make a hill from a cone")
        if self.walkable and self.route:
            raise ValueError("what is walkable must stand still. Give it a position, and no route")

    @property
    def is_round(self) -> bool:
        """Whether its footprint is a circle. If not, that is a rectangle."""
        return self.shape not in ("box", "ramp")


class Goal(_Table, frozen=True):
    position: Point
    height: Length = 1.5
    radius: Length = 1.0


class Scene(_Table, frozen=True, dict=True):
    drone: Drone
    people: tuple[Person, ...] = msgspec.field(default=(), name="person")
    obstacles: tuple[Obstacle, ...] = msgspec.field(default=(), name="obstacle")
    goal: Goal | None = None

    def __post_init__(self) -> None:
        if sum(person.target for person in self.people) > 1:
            raise ValueError("person.target: several people are the target. Keep it on one.")
        if (objects := len(self.people) + len(self.obstacles)) > MAX_OBJECTS:
            raise ValueError(
                f"obstacle, person: {objects:,} objects, over the limit of {MAX_OBJECTS:,}. "
                "Remove some."
            )
        points = sum(len(p.route) for p in self.people) + sum(len(o.route) for o in self.obstacles)
        if points > MAX_ROUTE_POINTS:
            raise ValueError(
                f"route: {points:,} points in all, over the limit of {MAX_ROUTE_POINTS:,}. "
                "Shorten the routes."
            )

    @property
    def target(self) -> Person | None:
        return next((person for person in self.people if person.target), None)


def load_scene(path: str | Path) -> Scene:
    table = read_toml(Path(path), FORMAT)
    if table.pop("format", None) != FORMAT:
        other = "" if "drone" in table else ". If this is a configuration, give it to --config."
        raise InputError(
            f"{path}: format: a scene file starts with the line format = {FORMAT}{other}"
        )
    return convert(table, Scene, path)


def save_scene(scene: Scene, path: str | Path) -> None:
    """Write the file whole or not at all. A scene that `load_scene` would refuse is refused."""
    table = msgspec.to_builtins(scene, enc_hook=as_plain)
    text = tomli_w.dumps({"format": FORMAT, **msgspec.to_builtins(convert(table, Scene, path))})
    draft = Path(path).with_name(f".draft-{os.getpid()}-{Path(path).name}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    except OSError as error:
        if error.filename:  # The draft's name would puzzle.
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def scene_files(path: str | Path) -> list[Path]:
    """The file itself, or a folder's scene files in name order."""
    path = Path(path)
    if not path.is_dir():
        return [path]
    files = [f for f in path.iterdir() if f.suffix.lower() == ".toml" and f.name[0] != "."]
    if not files:
        raise InputError(f"{path}: holds no .toml file. Name a scene file or a folder of them.")
    return sorted(files, key=lambda file: file.name)
