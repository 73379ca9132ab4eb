"""The pictures of a clip: any of the chase view, the camera with the box, depth, and the map."""

from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np

from tracking.config.schema import Config
from tracking.pictures.chase import Chase
from tracking.pictures.maps import INK
from tracking.pictures.overview import FONT, USUAL_SIZE, WHITE, Overview, thickness, write
from tracking.tasks.step import ENDINGS, Step
from tracking.tasks.task import Task
from unreal_blocks.scene import Scene

VIEWS = "chase", "camera", "depth", "map"
USUAL_VIEWS = VIEWS[1:]
DEPTH_RANGE = 25.0  # m
BOX_LINE = 255, 235, 60  # RGB


class Panels:
    """Draws the steps of one episode of member 0, in order, with `views` side by side."""

    def __init__(
        self,
        scene: Scene | None,
        task: Task,
        seed: int = 0,
        views: Sequence[str] = USUAL_VIEWS,
        size: int = USUAL_SIZE,
        caption: str = "",
    ) -> None:
        self._task, self._views, self._steps = task, views, -1
        self._caption = caption
        self._size = size + size % 2  # Video wants it even.
        self._overview = Overview(scene, task, self._size)
        self._chase = Chase(scene, cast(Config, task.config), seed, self._size)

    def add(self, step: Step) -> None:
        self._steps += 1
        self._overview.add(step)
        self._chase.add(step)

    def draw(self, step: Step) -> np.ndarray:
        """(size, width, 3) uint8 RGB, of the step last added."""
        seconds, camera = self._steps * self._task.config.control.step_seconds, step.frames.camera
        shape = 2 * round(self._size * camera.width / camera.height / 2), self._size
        height = f"{step.height[0]:.1f} m high"
        scored = "reward_percent" in self._task.scores and not step.first[0]
        panels = {
            "chase": (lambda: self._chase.draw(step, seconds), height),
            "camera": (lambda: self._camera(step, shape), f"{step.distance[0]:.1f} m away"),
            "depth": (lambda: _depth(step, shape), f"reward {step.reward[0]:.0%}" * scored),
            "map": (lambda: self._overview.draw(step, seconds), f"{seconds:.0f} s"),
        }
        images = []
        for view in self._views:
            draw, status = panels[view]
            images.append(image := draw())
            image[: round(24 * self._size / USUAL_SIZE)] = INK
            write(image, view.title(), 8, 17, WHITE)
            write(image, ENDINGS[step.end[0] * (len(images) == 1)] or status, -14, 17, WHITE)
        picture = np.hstack(images)
        if self._caption:
            _add_caption(picture, self._caption)
        return picture

    def _camera(self, step: Step, shape: tuple[int, int]) -> np.ndarray:
        assert step.frames.colour is not None
        image = cv2.resize(step.frames.colour[0], shape, interpolation=cv2.INTER_AREA)
        box = self._task.perception.tracks["box"][0] * self._size / step.frames.camera.height
        if box.any():
            left, top, right, bottom = box.round().astype(int).tolist()
            corners = (left - 2, top - 2), (right + 1, bottom + 1)
            cv2.rectangle(image, *corners, BOX_LINE, 1 + thickness(image))
        return image


def _add_caption(picture: np.ndarray, text: str) -> None:
    """Under the first view's title, and as small as it must be to fit."""
    unit = len(picture) / USUAL_SIZE
    length = cv2.getTextSize(text, FONT, unit, 1)[0][0]  # pixels, at a scale of 1
    scale = min(0.4, (picture.shape[1] - 16 * unit) / length)
    picture[round(24 * unit) : round(39 * unit), : round(scale * length + 16 * unit)] = INK
    write(picture, text, 8, 34, WHITE, scale)


def _depth(step: Step, shape: tuple[int, int]) -> np.ndarray:
    near = 1 - np.sqrt(np.minimum(step.frames.depth[0] / DEPTH_RANGE, 1))
    near[step.frames.depth[0] == 0] = 0  # no return
    grey = cv2.resize((255 * near).astype(np.uint8), shape, interpolation=cv2.INTER_NEAREST)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
