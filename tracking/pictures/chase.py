"""The chase view: the drone, the person and the scene, from a camera that flies behind them."""

import cmath
import math

import cv2
import numpy as np

from tracking.config.schema import Config
from tracking.perception.people.everyone import CHEST
from tracking.pictures.maps import DRONE, GOAL, INK
from tracking.tasks.step import Step
from unreal_blocks.bodies import (
    DOORWAY,
    PERSON,
    WALKABLE,
    distance_to,
    ground_at,
    ground_of,
    headroom_of,
    layout_of,
)
from unreal_blocks.builtin.frames import shade
from unreal_blocks.builtin.paints import choose_paints
from unreal_blocks.builtin.render import COLUMN, NOBODY, OWNER, ROW, trace
from unreal_blocks.builtin.shade import TO_SUN, shade_pixels
from unreal_blocks.kernels import kernel
from unreal_blocks.kernels.rays import aircraft_axes, view_of
from unreal_blocks.kernels.vectors import Vector, along, minus, vector
from unreal_blocks.scene import Drone, Obstacle, Person, Scene, Shape

ASPECT = 4 / 3
FOV = 52.0  # degrees, vertical
BOOM, RISE, ASIDE = 4.2, 1.3, math.radians(24)  # m behind and above the drone, and off its tail
LAG = 1.2  # s in which the camera swings round after the drone
AIM = 2.0, 0.9  # m ahead of the drone and below it, where the camera points
IN_THE_WAY = 0.45  # m from the lines of sight to the drone and to the person
GHOST = 0.25  # the opacity of what is in the way
CEILING = 10.0  # m each way, from which something overhead is left out: it would shade everything
FAR = 30.0  # m upward, which is out of the camera's view
OVERSAMPLING = 1.5  # Colour is drawn about this much finer than shown, to smooth its edges.


class Chase:
    """Draws one episode of member 0. `seed` is the episode's, and so gives its clothes."""

    def __init__(self, scene: Scene | None, config: Config, seed: int, height: int) -> None:
        self._unknown = scene is None  # A world's own level is unknown, but for the target.
        scene = scene or Scene(Drone((0, 0)), (Person(((0, 0),), target=True),))
        if goal := None if config.task_class.follows else scene.goal:
            underside = ground_of(scene, goal.position) + goal.height - 0.25
            ball = Obstacle("sphere", (0.5, 0.5, 0.5), goal.position, elevation=underside)
            scene = Scene(scene.drone, scene.people, (*scene.obstacles, ball))
        self._layout = layout_of(scene)
        bodies = self._layout.bodies
        self._kept = np.minimum(bodies["half_length"], bodies["half_width"]) < CEILING / 2
        self._kept |= headroom_of(bodies) < DOORWAY
        paints = choose_paints(seed, self._layout.clothes, bodies, config.scenes.clothes)
        if goal:
            paints[-1] = np.divide(GOAL, 255)
        self._drone, colours = _quadcopter(config.vehicle.radius)
        own = np.repeat(colours[:, None], paints.shape[1], axis=1)
        self._paints = np.concatenate([paints[self._kept], own])
        self.size = 2 * round(ASPECT * height / 2), height
        self._swing, self._facing = min(config.control.step_seconds / LAG, 1.0), 0j

    def add(self, step: Step) -> None:
        facing = cmath.rect(1, step.frames.drone.yaw[0])
        self._facing += (facing - self._facing) * (1 if step.first[0] else self._swing)

    def draw(self, step: Step, seconds: float) -> np.ndarray:
        """(height, width, 3) uint8 RGB."""
        here, yaw = step.frames.drone.position[0], step.frames.drone.yaw[0]
        bodies = self._layout.bodies_at(seconds)[self._kept]
        if self._unknown:
            bodies["x"], bodies["y"] = step.aim[0]
        eye, axes = self._pose(here, bodies)
        chest = *step.aim[0], -ground_at(bodies, *step.aim[0]) - CHEST
        hiding = _in_the_way(bodies, eye, np.array([here, chest]))
        # Bodies cannot tilt, so the drone is drawn apart. This one, out of view, casts its shadow.
        bodies = np.concatenate([bodies, self._placed(here + FAR * np.array(TO_SUN), yaw)])
        clear = np.append(~hiding, np.ones(len(self._drone), bool))
        image = self._picture(eye, axes, bodies[clear], self._paints[clear])
        if hiding.any():
            whole = self._picture(eye, axes, bodies, self._paints)
            image = cv2.addWeighted(image, 1 - GHOST, whole, GHOST, 0)
        self._add_drone(image, eye - here, axes, step.truth.tilt[0], yaw)
        return cv2.resize(image, self.size, interpolation=cv2.INTER_AREA)

    def _pose(self, here: np.ndarray, bodies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The camera's position (3,) and rotation (3, 3). It stays out of any hill behind."""
        heading = cmath.phase(self._facing)
        boom, lead = cmath.rect(BOOM, heading + ASIDE), cmath.rect(AIM[0], heading)
        eye = here - (boom.real, boom.imag, RISE)
        eye[2] = min(eye[2], -ground_at(bodies, eye[0], eye[1]) - RISE)
        drop = math.atan2(here[2] - eye[2] + AIM[1], abs(boom + lead))
        return eye, np.transpose(aircraft_axes(0.0, -drop, cmath.phase(boom + lead)))

    def _add_drone(
        self, image: np.ndarray, eye: np.ndarray, axes: np.ndarray, tilt: np.ndarray, yaw: float
    ) -> None:
        """A tilted drone is a level one, seen by a camera that has turned back by its tilt.

        `eye` (3,) counts from the drone.
        """
        back = np.transpose(aircraft_axes(0.0, 0.0, yaw)) @ aircraft_axes(tilt[0], tilt[1], yaw)
        aloft, paints = np.array([0, 0, -FAR]), self._paints[-len(self._drone) :]
        parts = self._placed(aloft, yaw)
        _draw_over(image, aloft + back @ eye, back @ axes, _focal(len(image)), parts, paints)

    def _placed(self, position: np.ndarray, yaw: float) -> np.ndarray:
        parts, turn = self._drone.copy(), cmath.rect(1, yaw)
        places = complex(*position[:2]) + turn * (parts["x"] + 1j * parts["y"])
        facings = turn * (parts["cos"] + 1j * parts["sin"])
        parts["x"], parts["y"], parts["z"] = places.real, places.imag, parts["z"] + position[2]
        parts["cos"], parts["sin"] = facings.real, facings.imag
        return parts

    def _picture(
        self, eye: np.ndarray, axes: np.ndarray, bodies: np.ndarray, paints: np.ndarray
    ) -> np.ndarray:
        width, height = (round(OVERSAMPLING * it) for it in self.size)
        image, counts = np.empty((1, height, width, 3), np.uint8), np.array([len(bodies)])
        pose = eye[None], np.ascontiguousarray(axes[None])
        shade(*pose, _focal(height), bodies[None], counts, paints[None], image)
        return image[0]


def _focal(height: int) -> float:
    return height / 2 / math.tan(math.radians(FOV) / 2)


@kernel
def _draw_over(
    image: np.ndarray,
    eye: np.ndarray,
    axes: np.ndarray,
    focal: float,
    bodies: np.ndarray,
    paints: np.ndarray,
) -> None:
    """Draw these bodies alone, without the ground or the sky."""
    view = view_of(eye, axes, focal, image)
    near, owner = trace(view, bodies)
    pixels, count = np.empty((owner.size, 3), np.int32), 0
    for row in range(view.height):
        for column in range(view.width):
            if owner[row, column] != NOBODY:
                near[row, column] = 1 / near[row, column]
                pixels[count, ROW], pixels[count, COLUMN] = row, column
                pixels[count, OWNER], count = owner[row, column], count + 1
    shade_pixels(view, bodies, paints, near, pixels[:count], image)


def _quadcopter(radius: float) -> tuple[np.ndarray, np.ndarray]:
    """The bodies of one that faces north at the origin, and their colours (N, 3) in [0, 1]."""

    def part(shape: Shape, size: Vector, at: complex, heading: float = 0) -> Obstacle:
        length, width, height = (radius * it for it in size)
        place, underside = radius * at, 0.1 * radius * (shape == "cylinder") - height / 2
        return Obstacle(
            shape, (length, width, height), (place.real, place.imag), heading, underside
        )

    parts = {part("box", (0.62, 0.36, 0.22), 0): DRONE, part("sphere", (0.2, 0.2, 0.2), 0.36): INK}
    parts |= {part("box", (1.35, 0.09, 0.07), 0, heading): INK for heading in (45, -45)}
    rotors = 0.47 * np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])
    parts |= {part("cylinder", (0.62, 0.62, 0.03), at): (70, 76, 88) for at in rotors}
    bodies = layout_of(Scene(Drone((0, 0)), obstacles=tuple(parts))).bodies
    return bodies, np.divide(list(parts.values()), 255)


@kernel
def _in_the_way(bodies: np.ndarray, eye: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(N,) bool: the obstacles that stand between the eye and any of the places (P, 3)."""
    hiding = np.zeros(len(bodies), np.bool_)
    for index, body in enumerate(bodies):
        if body.kind == PERSON or body.footing == WALKABLE:
            continue
        for place in places:
            sight = minus(vector(place), vector(eye))
            for tenth in range(10):
                point = along(vector(eye), sight, tenth / 10)
                hiding[index] |= distance_to(body, point) < IN_THE_WAY
    return hiding
