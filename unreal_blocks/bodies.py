"""People and obstacles as one table: where each is at a given time, and how far from a point."""

import math
from typing import Any, NamedTuple, get_args

import numpy as np

from unreal_blocks.kernels import kernel
from unreal_blocks.kernels.vectors import Vector
from unreal_blocks.scene import DRONE_RADIUS, Point, Scene, Shape

BOX, CYLINDER, CONE, SPHERE, PERSON = range(5)  # `Shape`'s names in order, then people
PERSON_SIZE = (0.54, 0.54, 1.75)  # m; people collide as upright cylinders

BODY = np.dtype(
    [
        ("kind", np.int64),
        ("x", float),  # m, world: the centre of its bounding box
        ("y", float),
        ("z", float),
        ("cos", float),  # of its heading
        ("sin", float),
        ("half_length", float),  # m
        ("half_width", float),
        ("half_height", float),
        ("radius", float),  # m: of a sphere that holds it
        ("speed", float),  # m/s; 0 if it stands
        ("walked", float),  # m since time 0
        ("first_point", np.int64),  # its rows of the route table
        ("last_point", np.int64),
    ]
)
Body = Any  # one record of BODY


class Layout(NamedTuple):
    bodies: np.ndarray  # (N,) BODY at time 0: the target, other people, then obstacles
    routes: np.ndarray  # (R, 3) m: north, east, and distance along the point's own route
    people: int
    has_target: bool

    def bodies_at(self, seconds: float) -> np.ndarray:
        move_all(bodies := self.bodies.copy(), self.routes, seconds)
        return bodies


def layout_of(scene: Scene) -> Layout:
    """The scene as arrays for kernels. They are worked out once, and kept with the scene."""
    if "layout" not in (kept := vars(scene)):
        kept["layout"] = _lay_out(scene)
    return kept["layout"]


def touched_at_start(scene: Scene, height: float | None = None) -> str:
    """What the drone starts inside, or "" if it starts in the clear."""
    height = scene.drone.height if height is None else height
    centre = (*scene.drone.position, -height)
    for index, body in enumerate(layout_of(scene).bodies, start=-len(scene.people)):
        if distance_to(body, centre) <= DRONE_RADIUS:
            return f"obstacle[{index}]" if index >= 0 else "a person"
    return "the ground" if height <= DRONE_RADIUS else ""


def _lay_out(scene: Scene) -> Layout:
    rows: list[tuple[float, ...]] = []
    points: list[Vector] = []

    def add(
        kind: int,
        size: Vector,
        route: tuple[Point, ...],
        speed: float | None,
        heading: float = 0.0,
        elevation: float = 0.0,
    ) -> None:
        first, length = len(points), 0.0
        if speed:
            for before, point in zip((route[0], *route), route, strict=False):
                length += math.dist(before, point)
                points.append((*point, length))
        centre = (*route[0], -elevation - size[2] / 2)
        facing = math.cos(math.radians(heading)), math.sin(math.radians(heading))
        extent = size[0] / 2, size[1] / 2, size[2] / 2, math.hypot(*size) / 2
        pace = speed if speed and length else 0.0
        rows.append((kind, *centre, *facing, *extent, pace, 0.0, first, len(points) - 1))

    for person in sorted(scene.people, key=lambda person: not person.target):
        add(PERSON, PERSON_SIZE, person.route, person.speed)
    shapes = get_args(Shape)
    for it in scene.obstacles:
        route = it.route if it.position is None else (it.position,)
        add(shapes.index(it.shape), it.size, route, it.speed, it.heading, it.elevation)

    bodies, routes = np.array(rows, BODY), np.array(points, float).reshape(-1, 3)
    move_all(bodies, routes, 0.0)
    return Layout(bodies, routes, len(scene.people), scene.target is not None)


@kernel
def _route_point(body: Body, routes: np.ndarray, walked: float) -> Point:
    """Where `walked` metres lead, turning back at each end."""
    length = routes[body.last_point, 2]
    distance = length - abs(walked % (2 * length) - length)
    low, high = body.first_point, body.last_point
    while high - low > 1:
        middle = (low + high) // 2
        if routes[middle, 2] <= distance:
            low = middle
        else:
            high = middle
    share = (distance - routes[low, 2]) / max(routes[high, 2] - routes[low, 2], 1e-12)
    return (
        routes[low, 0] + share * (routes[high, 0] - routes[low, 0]),
        routes[low, 1] + share * (routes[high, 1] - routes[low, 1]),
    )


@kernel
def move(body: Body, routes: np.ndarray, time: float) -> None:
    """Put a body where it is at `time` (s)."""
    if body.speed == 0:
        return
    body.walked = body.speed * time
    body.x, body.y = _route_point(body, routes, body.walked)
    if body.kind == PERSON:  # People face a little ahead, which rounds their turns.
        ahead_x, ahead_y = _route_point(body, routes, body.walked + 0.3)
        stride = math.hypot(ahead_x - body.x, ahead_y - body.y)
        if stride > 1e-6:
            body.cos, body.sin = (ahead_x - body.x) / stride, (ahead_y - body.y) / stride


@kernel
def move_all(bodies: np.ndarray, routes: np.ndarray, time: float) -> None:
    for body in bodies:
        if body.speed > 0:
            move(body, routes, time)


@kernel
def distance_to(body: Body, point: Vector) -> float:
    """Metres from a point in the world frame to the body; 0 inside it."""
    north, east, up = point[0] - body.x, point[1] - body.y, body.z - point[2]
    beyond_height = max(abs(up) - body.half_height, 0.0)
    if body.kind == BOX:
        beyond_length = max(abs(north * body.cos + east * body.sin) - body.half_length, 0.0)
        beyond_width = max(abs(east * body.cos - north * body.sin) - body.half_width, 0.0)
        return math.sqrt(beyond_length**2 + beyond_width**2 + beyond_height**2)

    radius, out = body.half_length, math.sqrt(north**2 + east**2)
    if body.kind == SPHERE:
        return max(math.sqrt(out**2 + up**2) - radius, 0.0)
    if body.kind == CONE and up > -body.half_height:
        height, above_base = 2 * body.half_height, up + body.half_height
        if out / radius + above_base / height <= 1:
            return 0.0
        # The nearest point lies on the slant, this share of the way from the rim to the tip.
        share = ((radius - out) * radius + above_base * height) / (radius**2 + height**2)
        share = min(max(share, 0.0), 1.0)
        return math.hypot(out - radius * (1 - share), above_base - height * share)
    return math.sqrt(max(out - radius, 0.0) ** 2 + beyond_height**2)
