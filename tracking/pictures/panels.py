"""The pictures of a clip: the camera with the box, depth, and the map with both trails."""

import math

import cv2
import numpy as np

from tracking.pictures.maps import GOAL_COLOUR, INK, outlines
from tracking.tasks.step import ENDINGS, Step
from tracking.tasks.task import Task
from unreal_blocks.bodies import layout_of
from unreal_blocks.scene import Drone, Scene

SIDE = 320  # pixels: each panel's height
DEPTH_RANGE = 25.0  # m
MAP_METRES = 30.0  # across the map, which stays centred on the drone
TRAIL_STEPS = 240

# Colours are RGB.
WHITE, PAPER = (255, 255, 255), (241, 243, 238)
DRONE, VIEW, TARGET, BOX_LINE = (31, 119, 220), (214, 227, 240), (230, 110, 20), (255, 235, 60)
_FRACTION = 4  # bits of a pixel in OpenCV's drawing coordinates


class Panels:
    """Draws the steps of one episode of member 0, in order."""

    def __init__(self, scene: Scene | None, task: Task) -> None:
        scene = scene or Scene(Drone((0, 0)))
        self._layout = layout_of(scene)
        self._goal = None if task.follows else scene.goal
        self._aim, self._in_percent = task.aim_name(), "reward_percent" in task.scores
        self._perception, self._config = task.perception, task.config
        self._drone_trail: list[np.ndarray] = []
        self._target_trail: list[np.ndarray] = []

    def add(self, step: Step) -> None:
        self._drone_trail.append(step.frames.drone.position[0, :2])
        self._target_trail.append(step.aim[0])

    def draw(self, step: Step) -> np.ndarray:
        """(SIDE, width, 3) uint8 RGB, of the step last added."""
        seconds = (len(self._drone_trail) - 1) * self._config.control.step_seconds
        camera = step.frames.camera
        size = 2 * round(SIDE * camera.width / camera.height / 2), SIDE  # Video wants it even.
        height = -step.frames.drone.position[0, 2]
        status = f"reward {step.reward[0]:.0%}" if self._in_percent else f"height {height:.1f} m"
        status = ENDINGS[step.end[0]] or ("" if step.first[0] else status)
        return np.hstack(
            [
                _caption(self._camera(step, size), "Camera", f"{step.distance[0]:.1f} m"),
                _caption(_depth(step, size), "Depth", status),
                _caption(self._map(step, seconds), "Map", f"{seconds:.0f} s"),
            ]
        )

    def _camera(self, step: Step, size: tuple[int, int]) -> np.ndarray:
        assert step.frames.colour is not None
        image = cv2.resize(step.frames.colour[0], size, interpolation=cv2.INTER_AREA)
        box = self._perception.tracks["box"][0] * SIDE / step.frames.camera.height
        if box.any():
            left, top, right, bottom = box.round().astype(int).tolist()
            cv2.rectangle(image, (left - 2, top - 2), (right + 1, bottom + 1), BOX_LINE, 2)
        return image

    def _map(self, step: Step, seconds: float) -> np.ndarray:
        image = np.full((SIDE, SIDE, 3), PAPER, np.uint8)
        here, yaw = self._drone_trail[-1], step.frames.drone.yaw[0]
        scale = SIDE / MAP_METRES * 2**_FRACTION

        def pixels(points: np.ndarray) -> np.ndarray:  # North is up.
            north, east = (np.reshape(points, (-1, 2)) - here).T * scale
            return (np.column_stack([east, -north]) + MAP_METRES / 2 * scale).astype(np.int32)

        def polygon(points: np.ndarray, colour: tuple[int, ...]) -> None:
            cv2.fillConvexPoly(image, pixels(points), colour, cv2.LINE_AA, _FRACTION)

        def disc(point: np.ndarray, radius: float, colour: tuple[int, ...]) -> None:
            centre = pixels(point)[0].tolist()
            cv2.circle(image, centre, int(radius * scale), colour, -1, cv2.LINE_AA, _FRACTION)

        sweep = yaw + math.radians(step.frames.camera.fov) * np.linspace(-0.5, 0.5, 12)
        polygon(np.vstack([here, here + 8 * np.column_stack([np.cos(sweep), np.sin(sweep)])]), VIEW)
        if self._goal:
            disc(step.aim[0], self._goal.radius, GOAL_COLOUR)
        bodies = self._layout.bodies_at(seconds)
        gaps = np.hypot(bodies["x"] - here[0], bodies["y"] - here[1])
        nearby = bodies[gaps < MAP_METRES + bodies["radius"]]
        for points, colour in outlines(nearby, -step.frames.drone.position[0, 2]):
            polygon(points, colour)
        if self._config.observation == "vector":  # A policy on pixels remembers none.
            for point in self._perception.obstacles(0):
                disc(point[:2], 0.09, INK)
        for trail, colour in (self._target_trail, TARGET), (self._drone_trail, DRONE):
            line = pixels(np.array(trail[-TRAIL_STEPS:]))
            cv2.polylines(image, [line], False, colour, 1, cv2.LINE_AA, _FRACTION)
            disc(trail[-1], self._config.vehicle.radius if colour == DRONE else 0.35, colour)
        _write(image, "drone", 8, SIDE - 10, DRONE)
        _write(image, self._aim, 60, SIDE - 10, TARGET)
        return image


def _depth(step: Step, size: tuple[int, int]) -> np.ndarray:
    near = 1 - np.sqrt(np.minimum(step.frames.depth[0] / DEPTH_RANGE, 1))
    near[step.frames.depth[0] == 0] = 0  # no return
    grey = cv2.resize((255 * near).astype(np.uint8), size, interpolation=cv2.INTER_NEAREST)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)


def _caption(image: np.ndarray, left: str, right: str) -> np.ndarray:
    image[:24] = INK
    _write(image, left, 8, 17, WHITE)
    (width, _), _ = cv2.getTextSize(right, cv2.FONT_HERSHEY_SIMPLEX, 0.5, 1)
    _write(image, right, image.shape[1] - width - 16, 17, WHITE)
    return image


def _write(image: np.ndarray, text: str, x: int, y: int, colour: tuple[int, ...]) -> None:
    cv2.putText(image, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA)
