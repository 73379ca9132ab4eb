"""People and obstacles as one table: where each is at a given time, and how far from a point."""

import itertools
import math
from typing import Any, NamedTuple, get_args

import numpy as np

from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.vectors import Vector, along, minus, vector
from unreal_blocks.scene import DRONE_RADIUS, Point, Scene, Shape

BOX, CYLINDER, CONE, SPHERE, RAMP, PERSON = range(6)  # `Shape`'s names in order, then people
PERSON_SIZE = (0.54, 0.54, 1.75)  # m; people collide as upright cylinders
# How a body walks its route: at its speed; by its times; or by them, and absent outside them.
STEADY, TIMED, VISITING = range(3)
# What a body has to do with the ground: nothing; its top is ground; or it stands on such ground.
APART, WALKABLE, STANDING = range(3)
DOORWAY = 1.9  # m: a person passes under what begins higher than this
ABSENT_Z = 50.0  # m: an absent person waits this far beneath the ground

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
        ("speed", float),  # m/s; 0 if it stands. With times, its greatest.
        ("schedule", np.int64),  # STEADY, TIMED or VISITING
        ("walked", float),  # m since time 0
        ("first_point", np.int64),  # its rows of the route table
        ("last_point", np.int64),
        ("footing", np.int64),  # APART, WALKABLE or STANDING. On flat ground, people are APART.
    ]
)
Body = Any  # one record of BODY


class Layout(NamedTuple):
    bodies: np.ndarray  # (N,) BODY at time 0: the target, other people, then obstacles
    routes: (
        np.ndarray
    )  # (R, 4): north, east and distance along the point's own route in m; time in s
    people: int
    has_target: bool
    clothes: np.ndarray  # (people, 2, 3) RGB in [0, 1] of shirt and trousers; NaN if not stated
    is_flat: bool  # whether nothing is walkable

    def bodies_at(self, seconds: float) -> np.ndarray:
        move_all(bodies := self.bodies.copy(), self.routes, seconds)
        return bodies


def layout_of(scene: Scene) -> Layout:
    """The scene as arrays for kernels. They are worked out once, and kept with the scene."""
    if "layout" not in (kept := vars(scene)):
        kept["layout"] = _lay_out(scene)
    return kept["layout"]


def ground_of(scene: Scene, place: Point) -> float:
    """The ground's height (m) at a place: the top of the highest walkable solid there, or 0."""
    layout = layout_of(scene)
    return 0.0 if layout.is_flat else ground_at(layout.bodies, float(place[0]), float(place[1]))


def start_of(scene: Scene, height: float | None = None) -> Vector:
    """m, world: the drone's centre at the start, or at another height over the same place."""
    north, east = scene.drone.position
    height = scene.drone.height if height is None else height
    return float(north), float(east), -ground_of(scene, (north, east)) - height


def underside_of(bodies: Any) -> Any:
    """m above 0, of one body or of an array of them."""
    return -bodies["z"] - bodies["half_height"]


def headroom_of(bodies: np.ndarray) -> np.ndarray:
    """(N,) m from the ground beneath each body's centre up to it. Under ground, there is none."""
    return np.maximum(underside_of(bodies) - grounds_under(bodies), 0.0)


def size_of(body: Body) -> np.ndarray:
    return 2 * np.array([body["half_length"], body["half_width"], body["half_height"]])


def touched_at_start(
    scene: Scene, height: float | None = None, radius: float = DRONE_RADIUS
) -> str:
    """What the drone starts inside, or "" if it starts in the clear."""
    centre = start_of(scene, height)
    for index, body in enumerate(layout_of(scene).bodies, start=-len(scene.people)):
        if distance_to(body, centre) <= radius:
            name = f"obstacle[{index}]" if index >= 0 else "a person"
            if body["footing"] == WALKABLE:
                return f"the ground ({name})"
            if body["kind"] in (CONE, RAMP):  # It may have been meant as a hill.
                return f"{name}, which is not walkable"
            return name
    return "the ground" if -centre[2] <= radius else ""


def _lay_out(scene: Scene) -> Layout:
    rows: list[tuple[float, ...]] = []
    points: list[tuple[float, ...]] = []

    def add(
        kind: int,
        size: Vector,
        route: tuple[Point, ...],
        speed: float | None,
        heading: float = 0.0,
        elevation: float = 0.0,
        times: tuple[float, ...] = (),
        schedule: int = STEADY,
        footing: int = APART,
    ) -> None:
        first, length = len(points), 0.0
        if speed or times:
            strides = list(map(math.dist, (route[0], *route), route))
            for point, stride, time in zip(
                route, strides, times or itertools.repeat(0.0), strict=False
            ):
                points.append((*point, length := length + stride, time))
        centre = (*route[0], -elevation - size[2] / 2)
        facing = math.cos(math.radians(heading)), math.sin(math.radians(heading))
        extent = size[0] / 2, size[1] / 2, size[2] / 2, math.hypot(*size) / 2
        pace = speed if speed and length else 0.0
        if times:  # Even one who stands must be moved in and out of the scene.
            pace = (strides[1:] / np.diff(times)).max(initial=1e-9)
        walk = pace, schedule, 0.0, first, len(points) - 1
        rows.append((kind, *centre, *facing, *extent, *walk, footing))

    is_flat = not any(it.walkable for it in scene.obstacles)
    people = sorted(scene.people, key=lambda person: not person.target)
    for person in people:
        schedule = STEADY if not person.times else TIMED if person.target else VISITING
        footing = APART if is_flat else STANDING
        add(PERSON, PERSON_SIZE, person.route, person.speed, 0, 0, person.times, schedule, footing)
    shapes = get_args(Shape)
    for it in scene.obstacles:
        route = it.route if it.position is None else (it.position,)
        kind, footing = shapes.index(it.shape), WALKABLE if it.walkable else APART
        add(kind, it.size, route, it.speed, it.heading, it.elevation, footing=footing)

    bodies, routes = np.array(rows, BODY), np.array(points, float).reshape(-1, 4)
    move_all(bodies, routes, 0.0)
    clothes = np.reshape([(_rgb(it.shirt), _rgb(it.trousers)) for it in people], (-1, 2, 3))
    return Layout(bodies, routes, len(people), scene.target is not None, clothes / 255, is_flat)


def _rgb(colour: str | None) -> tuple[float, ...]:
    return tuple(bytes.fromhex(colour[1:])) if colour else (math.nan,) * 3


@kernel
def _interpolate(body: Body, routes: np.ndarray, column: int, value: float) -> Vector:
    """North, east and distance, where the body's route has this value in a rising column."""
    low, high = body.first_point, body.last_point
    while high - low > 1:
        middle = (low + high) // 2
        if routes[middle, column] <= value:
            low = middle
        else:
            high = middle
    share = (value - routes[low, column]) / max(routes[high, column] - routes[low, column], 1e-12)
    start = vector(routes[low])
    return along(start, minus(vector(routes[high]), start), min(max(share, 0.0), 1.0))


@kernel
def _route_point(body: Body, routes: np.ndarray, walked: float) -> Point:
    """Where `walked` metres lead. A steady walker turns back at each end."""
    if body.schedule == STEADY:
        length = routes[body.last_point, 2]
        walked = length - abs(walked % (2 * length) - length)
    return _interpolate(body, routes, 2, walked)[:2]


@kernel
def move(body: Body, routes: np.ndarray, time: float) -> None:
    """Put a body where it is at `time` (s). On uneven ground, `stand` must follow."""
    if body.speed == 0:
        return
    if body.schedule == STEADY:
        body.walked = body.speed * time
    else:
        body.walked = _interpolate(body, routes, 3, time)[2]
    if body.schedule == VISITING:
        present = routes[body.first_point, 3] - 1e-6 < time < routes[body.last_point, 3] + 1e-6
        body.z = -body.half_height if present else ABSENT_Z
    body.x, body.y = _route_point(body, routes, body.walked)
    if body.kind == PERSON:  # People face a little ahead, which rounds their turns.
        ahead_x, ahead_y = _route_point(body, routes, body.walked + 0.3)
        stride = math.hypot(ahead_x - body.x, ahead_y - body.y)
        if stride > 1e-6:
            body.cos, body.sin = (ahead_x - body.x) / stride, (ahead_y - body.y) / stride


@inline_kernel
def _top(body: Body, north: float, east: float) -> float:
    """The height (m) of a walkable solid's top at a place, or 0 beside it."""
    north, east = north - body.x, east - body.y
    if north**2 + east**2 > body.radius**2:
        return 0.0
    if body.kind in (BOX, RAMP):
        ahead, right = north * body.cos + east * body.sin, east * body.cos - north * body.sin
        is_over = abs(ahead) <= body.half_length and abs(right) <= body.half_width
        share = 0.5 + 0.5 * ahead / body.half_length if body.kind == RAMP else 1.0
    else:
        out = math.sqrt(north**2 + east**2) / body.half_length
        is_over = out <= 1
        share = 1 - out if body.kind == CONE else 1.0
    return -body.z + (2 * share - 1) * body.half_height if is_over else 0.0


@kernel
def ground_at(bodies: np.ndarray, north: float, east: float) -> float:
    """See `ground_of`."""
    height = 0.0
    for index in range(len(bodies)):
        if bodies[index].footing == WALKABLE:
            height = max(height, _top(bodies[index], north, east))
    return height


@kernel
def grounds_under(bodies: np.ndarray) -> np.ndarray:
    """(N,) m: the ground's height at each body's centre."""
    walkable = np.empty(len(bodies), bodies.dtype)
    count = 0
    for index in range(len(bodies)):
        if bodies[index].footing == WALKABLE:
            walkable[count] = bodies[index]
            count += 1
    grounds = np.zeros(len(bodies))
    for index in range(len(bodies)):
        grounds[index] = ground_at(walkable[:count], bodies[index].x, bodies[index].y)
    return grounds


@kernel
def stand(body: Body, bodies: np.ndarray) -> None:
    """Put a person who is present on the ground."""
    if body.footing == STANDING and body.z != ABSENT_Z:
        body.z = -ground_at(bodies, body.x, body.y) - body.half_height


@kernel
def move_all(bodies: np.ndarray, routes: np.ndarray, time: float) -> None:
    for body in bodies:
        if body.speed > 0:
            move(body, routes, time)
        stand(body, bodies)


@inline_kernel
def _beyond_wedge(body: Body, ahead: float, up: float) -> float:
    """m from a ramp's side view, a triangle, to a point so far from its bounding box's centre."""
    length, height = body.half_length, body.half_height
    if up * length <= ahead * height:  # Under the slope's plane, it is as near as its box.
        return math.hypot(max(abs(ahead) - length, 0.0), max(abs(up) - height, 0.0))
    # The nearest point lies on the slope, this share of the way from its middle to its top.
    share = min(max((ahead * length + up * height) / (length**2 + height**2), -1.0), 1.0)
    return math.hypot(ahead - share * length, up - share * height)


@kernel
def distance_to(body: Body, point: Vector) -> float:
    """Metres from a point in the world frame to the body; 0 inside it."""
    north, east, up = point[0] - body.x, point[1] - body.y, body.z - point[2]
    beyond_height = max(abs(up) - body.half_height, 0.0)
    if body.kind in (BOX, RAMP):
        ahead = north * body.cos + east * body.sin
        beyond_length = max(abs(ahead) - body.half_length, 0.0)
        beyond_width = max(abs(east * body.cos - north * body.sin) - body.half_width, 0.0)
        if body.kind == RAMP:
            return math.hypot(_beyond_wedge(body, ahead, up), beyond_width)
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
