"""Perception over a batch: frames -> people -> the target's track, and depth -> maps."""

import functools
from collections.abc import Collection

import numpy as np

from tracking.perception.bystanders import TRACKED, track_bystanders
from tracking.perception.images import pixels
from tracking.perception.memory import MEMORY, Inputs, update
from tracking.perception.observation import RING, UNKNOWN, directions
from tracking.perception.people.clothes import GARMENTS, LOOK
from tracking.perception.people.track import TRACK
from tracking.perception.settings import PerceptionConfig
from unreal_blocks.world import Frames

HELD_BAND = -1.0, 0.7  # m down from a height that is held: the drone's radius, and how it strays
FREE_BAND = -0.6, 0.6  # m down from the drone, if its pilot sets the height

# The parts of perception. Each runs only if something needs it.
MAPS = "maps"  # the target's track and the obstacles, and from them `features`
FREE_SPACE = "free space"  # the map of it, even if the policy is not told
TARGET, GOAL = "target", "goal"  # The aim is a person in the frames, or else a given place.
BYSTANDERS, COLOUR = "bystanders", "colour"


class Perception:
    """What each member knows from its frames so far. Observation terms read it.

    `height` (m) is the one that the drone is to fly at. With `climbs`, its pilot may leave that.
    """

    frames: Frames  # the latest, while the terms are worked out
    features: np.ndarray  # (B, F) float32: see `observation.FEATURES`
    bystanders: np.ndarray  # (B, 10) float32: see `track_bystanders`
    goals: np.ndarray  # (B, 3) m, world, unless it follows a person

    def __init__(
        self,
        config: PerceptionConfig,
        batch_size: int,
        needs: Collection[str],
        height: float,
        climbs: bool,
    ) -> None:
        self.config, self.needs, self._height, self._climbs = config, needs, height, climbs
        self.tracks = np.zeros(batch_size, TRACK)  # of the target, or the goal
        self.memories = np.zeros(batch_size, MEMORY)
        self._outfits = np.zeros((batch_size, len(GARMENTS)), LOOK)
        self._others = np.zeros((batch_size, TRACKED), TRACK)
        self._headings = directions(config.perception.sectors)
        self.reads_clothes = TARGET in needs and config.perception.clothes

    def state(self) -> list[np.ndarray]:
        """All that it carries from one frame to the next, as arrays over the batch."""
        return [self.tracks, self.memories, self._outfits, self._others]

    def obstacles(self, member: int) -> np.ndarray:
        """(N, 3) m, world: the points that one member remembers."""
        memory = self.memories[member]
        return memory["points"][:, : memory["point_count"]].T.copy()

    @functools.cached_property
    def shrunk(self) -> tuple[np.ndarray, np.ndarray]:
        """The latest depth and people, made small in one pass."""
        return pixels.depth_and_people(self.frames, self.config)

    def update(self, frames: Frames, first: np.ndarray, cue: np.ndarray, seconds: float) -> None:
        """Take in frames that came `seconds` after the last. Members in `first` (B,) start anew.

        To follow, `cue` is their target's box (B, 4). Otherwise it is each goal (B, 3) m, world.
        """
        self.frames = frames
        vars(self).pop("shrunk", None)
        if TARGET not in self.needs:  # A goal is a target that stands still, and is never in doubt.
            self.goals, cue = cue, np.empty((len(cue), 0), np.int64)
            self.tracks["x"], self.tracks["y"] = self.goals[:, :2].T
        if MAPS in self.needs:
            self._update_maps(first, cue, seconds)
        if BYSTANDERS in self.needs:
            self.bystanders = track_bystanders(self._others, frames, first, seconds)

    def _update_maps(self, first: np.ndarray, first_box: np.ndarray, seconds: float) -> None:
        frames, drone, size = self.frames, self.frames.drone, len(first)
        settings = self.config.perception
        if self._climbs:
            bands = drone.position[:, 2:] + FREE_BAND
        else:
            bands = np.full((size, 1), -self._height) + HELD_BAND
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
            first_box,
            seconds,
            self._height,
            bands,
            settings.reach,
            settings.unknown_places or FREE_SPACE in self.needs,
            settings.search,
            self._headings,
        )
        self.features = np.empty((size, RING + settings.sectors), np.float32)
        update(self.memories, self.tracks, self._outfits, given, self.features)
        if not settings.unknown_places:
            self.features[:, UNKNOWN:RING] = 0
