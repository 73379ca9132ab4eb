"""One episode as we see it: what Gazebo is told, and what its answers mean."""

from typing import Any

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from unreal_blocks.bodies import PERSON, ground_of, layout_of, move_all
from unreal_blocks.gazebo.sdf.elements import FLIP
from unreal_blocks.gazebo.sdf.quadcopter import autopilot
from unreal_blocks.gazebo.sdf.scenery import TARGET, model_name, place_of
from unreal_blocks.gazebo.sdf.stage import Stage, start_pose
from unreal_blocks.scene import Scene
from unreal_blocks.vehicle import MAX_SUBSTEP
from unreal_blocks.world import MAX_DEPTH, DroneState, Frames, Truth


class Flight:
    """The messages are those of `worker/episode.py`. Set `answer` to each that comes back."""

    answer: dict[str, Any]

    def __init__(self, stage: Stage, scene: Scene, seed: int) -> None:
        self._stage, self._scene, self._seed = stage, scene, seed
        self._layout = layout_of(scene)
        self._bodies, self._milliseconds = self._layout.bodies.copy(), 0

    def start(self) -> dict[str, Any]:
        stage = self._stage
        return {
            "files": stage.files(self._scene, self._seed),
            "topics": stage.topics,
            "ticks": stage.ticks,
            "tick": stage.tick,
            "start": start_pose(self._scene),
            "mount": None if stage.camera.bolted else stage.camera.offset,
            "vehicle": autopilot(stage.vehicle),
        }

    def step(self, velocity: np.ndarray, yaw_rate: float) -> dict[str, Any]:
        """What the drone could touch moves in small steps, and the rest only for the picture."""
        stage, bodies = self._stage, self._bodies
        moving = bodies["speed"] > 0
        north, east, _ = FLIP * self.answer["position"]
        speed = np.linalg.norm(velocity) + np.linalg.norm(self.answer["velocity"])
        reach = (
            stage.vehicle.radius + bodies["radius"] + (speed + bodies["speed"]) * stage.step / 1e3
        )
        near = moving & (np.hypot(bodies["x"] - north, bodies["y"] - east) < reach)
        stride = int(MAX_SUBSTEP * 1e3 / stage.tick) if near.any() else stage.ticks
        moves = {}
        for tick in *range(stride, stage.ticks, stride), stage.ticks:
            which = moving if tick == stage.ticks else near
            move_all(bodies, self._layout.routes, (self._milliseconds + tick * stage.tick) / 1e3)
            moves[tick] = [(model_name(it), *place_of(bodies[it])) for it in np.flatnonzero(which)]
        self._milliseconds += stage.step
        return {
            "velocity": (FLIP * velocity).tolist(),
            "yaw_rate": -float(yaw_rate),
            "moves": moves,
        }

    def sense(self) -> tuple[Frames, Truth]:
        """As a batch of one."""
        answer, camera = self.answer, self._stage.camera
        depth, labels, colour = self._images()
        position, (roll, pitch, yaw) = FLIP * answer["position"], FLIP * answer["angles"]
        velocity, (north, east, down) = FLIP * answer["velocity"], FLIP * answer["spin"]
        yaw_rate = down + np.tan(pitch) * (north * np.cos(yaw) + east * np.sin(yaw))
        drone = DroneState(position[None], velocity[None], np.array([yaw]), np.array([yaw_rate]))
        holder = Rotation.from_euler("xyz", FLIP * answer["holder_angles"])
        eye = FLIP * answer["holder_position"] + holder.apply([camera.offset * camera.bolted, 0, 0])
        rotation = (holder * Rotation.from_euler("y", camera.pitch, degrees=True)).as_matrix()
        images = depth[None], labels[None] > 0, colour[None].copy()
        frames = Frames(camera, eye[None], rotation[None], drone, *images)

        shown = (labels == TARGET).view(np.uint8)
        left, top, width, height = cv2.boundingRect(shown)
        people = self._bodies[self._bodies["kind"] == PERSON]
        is_present = people["z"] < 0  # The others wait underground.
        places = np.column_stack([people["x"], people["y"]])
        truth = {
            "collided": answer["collided"],
            "people": np.where(is_present[:, None], places, np.nan),
            "people_ground": np.where(is_present, -people["z"] - people["half_height"], np.nan),
            "target_pixels": np.count_nonzero(shown),
            "target_box": (left, top, left + width, top + height),
            "ground": ground_of(self._scene, (position[0], position[1])),
            "tilt": (roll, pitch),
        }
        return frames, Truth(**{name: np.array([value]) for name, value in truth.items()})

    def _images(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        camera, scale = self._stage.camera, self._stage.colour_scale
        depth, labels, colour = self.answer["images"]
        shape = camera.height, camera.width
        # What is too near reads as minus infinity, and what is too far as infinity.
        depth = np.frombuffer(depth, np.float32).reshape(shape).clip(0, MAX_DEPTH)
        labels = np.frombuffer(labels, np.uint8).reshape(*shape, 3)[..., 0]
        return depth, labels, np.frombuffer(colour, np.uint8).reshape(scale * shape[0], -1, 3)
