"""Perception over a batch: frames -> people -> track, depth -> obstacles, both -> observation."""

from functools import partial

import numpy as np

from agents.parts import Observation, map_parts
from tracking.config.schema import Config
from tracking.control.actions import CLIMB, CONTROLS
from tracking.perception import pixels, scan
from tracking.perception.memory import MEMORY, Inputs, update
from tracking.perception.observation import RING, UNKNOWN, directions
from tracking.perception.observer import blank_observations
from tracking.perception.people.bystanders import Bystanders
from tracking.perception.people.clothes import GARMENTS, LOOK
from tracking.perception.people.track import TRACK
from unreal_blocks.world import Frames

HELD_BAND = -1.0, 0.7  # m down from a height that is held: the drone's radius, and how it strays
FREE_BAND = -0.6, 0.6  # m down from the drone, if its pilot sets the height


class Perception:
    """Keeps each member's track and obstacle memory from one frame to the next."""

    def __init__(self, config: Config, batch_size: int) -> None:
        self._config = config
        self.tracks = np.zeros(batch_size, TRACK)
        self.memories = np.zeros(batch_size, MEMORY)
        self._outfits = np.zeros((batch_size, len(GARMENTS)), LOOK)
        self._headings = directions(config.perception.sectors)
        self._bystanders = Bystanders(batch_size)
        self._stacks = blank_observations(config, batch_size)

    def obstacles(self, member: int) -> np.ndarray:
        """(N, 3) m, world: the points that one member remembers."""
        memory = self.memories[member]
        return memory["points"][:, : memory["point_count"]].T.copy()

    @property
    def needs_colour(self) -> bool:
        return isinstance(self._stacks, dict) and "grey" in self._stacks

    @property
    def reads_clothes(self) -> bool:
        return self._config.task == "follow" and self._config.perception.clothes

    def observe(
        self, frames: Frames, first: np.ndarray, cue: np.ndarray, steps: int = 1
    ) -> Observation:
        """Members marked in `first` (B,) start anew. `steps` have passed since the last frames.

        To follow, `cue` is their target's box (B, 4). Otherwise it is each goal (B, 3) m, world.
        `features` keeps the vector observation.
        """
        config = self._config
        # With pixels, the box still needs the track, and the safety filter the maps.
        if (
            config.observation == "vector"
            or config.task == "follow"
            or config.control.safety_filter
        ):
            self.features = self._features(frames, first, cue, steps)
        if config.observation == "pixels":
            newest = self._pixels(frames, cue)
            self._stacks = map_parts(partial(pixels.stacked, first=first), self._stacks, newest)
            return self._stacks
        if config.task == "follow":
            return self.features
        people = self._bystanders.observe(frames, first, steps * config.control.step_seconds)
        heights = [scan.describe_heights(frames, cue, config)] if config.task == "reach" else []
        return np.hstack([self.features, *heights, people])

    def _pixels(self, frames: Frames, cue: np.ndarray) -> dict[str, np.ndarray]:
        config = self._config
        if config.task == "reach":
            grey = np.hstack([pixels.grey(frames, config), scan.scan_row(frames, config)[:, None]])
            return {"grey": grey, "goal": pixels.goal_features(frames.drone, cue)}
        depth, people = pixels.depth_and_people(frames, config)
        if config.task == "escape":
            return {"depth": depth, "goal": pixels.goal_features(frames.drone, cue)}
        box = pixels.corners(self.tracks["box"], frames.camera, config.camera)
        return {"depth": depth, "people": people, "box": box}

    def _features(
        self, frames: Frames, first: np.ndarray, cue: np.ndarray, steps: int
    ) -> np.ndarray:
        config, drone, size = self._config, frames.drone, len(first)
        if config.task != "follow":  # A goal is a target that stands still, and is never in doubt.
            self.tracks["x"], self.tracks["y"] = cue[:, :2].T
        if CLIMB in CONTROLS[config.task].sticks:
            bands = drone.position[:, 2:] + FREE_BAND
        else:
            bands = np.full((size, 1), -config.control.height) + HELD_BAND
        colour = frames.colour if self.reads_clothes else None
        given = Inputs(
            frames.position,
            frames.rotation,
            frames.camera.focal,
            frames.depth,
            frames.people,
            np.empty((size, 0, 0, 3), np.uint8) if colour is None else colour,
            np.full(size, frames.age, float),
            drone.position,
            drone.velocity,
            drone.yaw,
            drone.yaw_rate,
            first,
            cue if config.task == "follow" else np.empty((size, 0), np.int64),
            steps * config.control.step_seconds,
            config.control.height,
            bands,
            config.perception.reach,
            config.perception.unknown_places or config.control.safety_filter,
            config.perception.search,
            self._headings,
        )
        observation = np.empty((size, RING + config.perception.sectors), np.float32)
        update(self.memories, self.tracks, self._outfits, given, observation)
        if not config.perception.unknown_places:
            observation[:, UNKNOWN:RING] = 0
        return observation
