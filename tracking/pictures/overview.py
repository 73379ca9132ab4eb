"""A clip's map: centred on the drone, with north up."""

import math

import cv2
import numpy as np

from tracking.pictures import maps
from tracking.pictures.maps import DRONE, GOAL, INK, TARGET, Colour
from tracking.tasks.step import Step
from tracking.tasks.task import Task
from unreal_blocks.bodies import layout_of
from unreal_blocks.scene import Drone, Scene

USUAL_SIZE = 320  # pixels of a clip's height, for which lines and letters are sized
METRES, BAR = 26.0, 5  # across the map, and of its scale bar
TRAIL_STEPS = 240
FONT = cv2.FONT_HERSHEY_SIMPLEX
PAPER, WHITE, VIEW = (244, 245, 241), (255, 255, 255), (214, 227, 240)
_FRACTION = 4  # bits of a pixel in OpenCV's drawing coordinates


class Overview:
    """Draws one episode of member 0, `size` pixels square."""

    def __init__(self, scene: Scene | None, task: Task, size: int) -> None:
        scene = scene or Scene(Drone((0, 0)))
        self._layout, self._task, self._size = layout_of(scene), task, size
        self._goal = None if task.follows else scene.goal
        self._first = int(task.follows)  # body: the target is drawn in its own way
        self._remembers = task.config.observation == "vector"  # A policy on pixels does not.
        self._drone_trail: list[np.ndarray] = []
        self._target_trail: list[np.ndarray] = []

        # The legend must not change in flight, as the kinds do with the drone's height.
        config, bodies = task.config, self._layout.bodies[self._first :]
        heights = *config.control.band, scene.drone.height
        kinds = {it for up in heights for it in maps.kinds_of(bodies, up, config.vehicle.radius)}
        self._legend = {"drone": DRONE, task.aim_name(): TARGET}
        self._legend |= {it.label: _on_paper(it) for it in maps.KINDS[::-1] if it in kinds}
        self._legend |= {"remembered": INK} if self._remembers else {}

    def add(self, step: Step) -> None:
        self._drone_trail.append(step.frames.drone.position[0, :2])
        self._target_trail.append(step.aim[0])

    def draw(self, step: Step, seconds: float) -> np.ndarray:
        self._image = image = np.full((self._size, self._size, 3), PAPER, np.uint8)
        drone, radius = step.frames.drone, self._task.config.vehicle.radius
        here = drone.position[0, :2]
        bodies = self._layout.bodies_at(seconds)[self._first :]
        gaps = np.hypot(bodies["x"] - here[0], bodies["y"] - here[1]) - bodies["radius"]
        bodies = bodies[gaps < METRES]
        for kind, shapes in maps.ground_outlines(bodies):
            self._fill(kind, [*map(self._pixels, shapes)])
        sweep = drone.yaw[0] + math.radians(step.frames.camera.fov) * np.linspace(-0.5, 0.5, 12)
        fan = np.vstack([here, here + 8 * np.column_stack([np.cos(sweep), np.sin(sweep)])])
        self._shine(self._pixels(fan))
        if self._goal:
            self._discs(step.aim[0], self._goal.radius, GOAL)
        for kind, shapes in maps.body_outlines(bodies, step.height[0], radius):
            self._fill(kind, [*map(self._pixels, shapes)])
        if self._remembers:
            self._discs(self._task.perception.obstacles(0)[:, :2], 0.08, INK)
        for trail, colour in (self._target_trail, TARGET), (self._drone_trail, DRONE):
            line, width = self._pixels(np.array(trail[-TRAIL_STEPS:])), thickness(image)
            cv2.polylines(image, [line], False, colour, width, cv2.LINE_AA, _FRACTION)
            self._discs(trail[-1], radius if colour == DRONE else 0.35, colour)
        self._explain()
        return image

    def _pixels(self, points: np.ndarray) -> np.ndarray:
        north, east = (np.reshape(points, (-1, 2)) - self._drone_trail[-1]).T / METRES
        shares = np.column_stack([east, -north]) + 0.5
        return (shares * self._size * 2**_FRACTION).astype(np.int32)

    def _discs(self, points: np.ndarray, radius: float, colour: Colour) -> None:
        size = int(radius / METRES * self._size * 2**_FRACTION)
        for centre in self._pixels(points).tolist():
            cv2.circle(self._image, centre, size, colour, -1, cv2.LINE_AA, _FRACTION)

    def _shine(self, shape: np.ndarray) -> None:
        """Tint it as a filter would, so that paper turns to VIEW and contours show through."""
        light = np.full_like(self._image, 255)
        colour = (255 * np.divide(VIEW, PAPER)).round().tolist()
        cv2.fillConvexPoly(light, shape, colour, cv2.LINE_AA, _FRACTION)
        cv2.multiply(self._image, light, self._image, 1 / 255)

    def _fill(self, kind: maps.Kind, shapes: list[np.ndarray]) -> None:
        image, filled = self._image, self._image.copy()
        for shape in shapes:
            cv2.fillConvexPoly(filled, shape, kind.colour, cv2.LINE_AA, _FRACTION)
        cv2.addWeighted(filled, kind.opacity, image, 1 - kind.opacity, 0, image)
        cv2.polylines(image, shapes, True, maps.edge_of(kind), 1, cv2.LINE_AA, _FRACTION)

    def _explain(self) -> None:
        """The legend, four to a row, and the scale bar."""
        image, unit = self._image, self._size / USUAL_SIZE
        top = USUAL_SIZE - 4 - 15 * math.ceil(len(self._legend) / 4)
        image[round(top * unit) :] = WHITE
        for place, (label, colour) in enumerate(self._legend.items()):
            x, y = 9 + 74 * (place % 4), top + 14 + 15 * (place // 4)
            centre, size = (round(x * unit), round((y - 4) * unit)), 2 if colour == INK else 4
            cv2.circle(image, centre, round(unit * size), colour, -1, cv2.LINE_AA)
            write(image, label, x + 8, y, INK, 0.4)
        ends = np.multiply([(8, top - 8), (8 + USUAL_SIZE * BAR / METRES, top - 8)], unit)
        cv2.polylines(image, [ends.round().astype(np.int32)], False, INK, 2 * thickness(image))
        write(image, f"{BAR} m", 8, top - 13, INK, 0.4)


def _on_paper(kind: maps.Kind) -> Colour:
    share = math.sqrt(kind.opacity)  # A small swatch needs more colour than a large area.
    red, green, blue = np.add(PAPER, share * np.subtract(kind.colour, PAPER)).tolist()
    return round(red), round(green), round(blue)


def thickness(image: np.ndarray) -> int:
    return max(round(len(image) / USUAL_SIZE), 1)


def write(
    image: np.ndarray, text: str, x: float, y: float, colour: Colour, scale: float = 0.5
) -> None:
    """At (x, y) in pixels of the USUAL_SIZE. With a negative `x`, it ends there from the right."""
    unit = len(image) / USUAL_SIZE
    if x < 0:
        x += (image.shape[1] - cv2.getTextSize(text, FONT, scale * unit, 1)[0][0]) / unit
    cv2.putText(image, text, (round(x * unit), round(y * unit)), FONT, scale * unit, colour, 1)
