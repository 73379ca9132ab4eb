"""Perception over a batch: frames -> people -> the target's track, and depth -> maps."""

import dataclasses
import functools
import math
from collections.abc import Collection

import numpy as np

from tracking.perception.bystanders import describe_bystanders
from tracking.perception.images import pixels
from tracking.perception.images.masks import people_in_boxes
from tracking.perception.maps import movers, space
from tracking.perception.maps.earlier import EarlierFrames
from tracking.perception.maps.obstacles import FLOOR, PAD
from tracking.perception.maps.sky import with_sky
from tracking.perception.memory import MEMORY, Inputs, update
from tracking.perception.observation import RING, UNKNOWN, directions
from tracking.perception.people.everyone import KEPT, PERSON
from tracking.perception.people.track import TRACK
from tracking.perception.settings import PerceptionConfig
from unreal_blocks.kernels import kernel
from unreal_blocks.world import Frames

# In m down from the drone's top and from its underside:
HELD_BAND = -0.5, 0.2  # of a height that is held, from which the drone strays
FREE_BAND = -0.1, 0.1  # of wherever the drone is, in a task whose pilot sets the height
STRAYING = 0.7  # m from a held height, beyond which the drone is not there yet

# The parts of perception. Each runs only if something needs it.
MAPS = "maps"  # the target's track and the obstacles, and from them `features`
FREE_SPACE = "free space"  # the map of it, even if the policy is not told
TARGET, GOAL = "target", "goal"  # The aim is a person in the frames, or else a given place.
BYSTANDERS, COLOUR = "bystanders", "colour"
SPACE = "space"  # obstacles at all heights, and not only at the drone's
MOTION = "motion"  # the velocities of people and things that are in the way


@kernel
def _bands(position: np.ndarray, limits: np.ndarray, free: bool, spatial: bool) -> np.ndarray:
    """(B, 2): each drone's `Band`. If it is not where its limits want it, also the way there."""
    bands = np.empty((len(position), 2))
    for i, z in enumerate(position[:, 2]):
        low, high, radius = limits[i].low, limits[i].high, limits[i].vehicle[0]
        if spatial:
            top, bottom = min(z, -low) - PAD, min(max(z, -high) + PAD, -FLOOR - radius)
        elif free:
            top, bottom = z + FREE_BAND[0], z + FREE_BAND[1]
        else:
            away = z + low if abs(z + low) > STRAYING else 0.0
            top, bottom = HELD_BAND[0] - low + min(away, 0.0), HELD_BAND[1] - low
            bottom = max(bottom, min(bottom + away, -FLOOR - radius))
        bands[i, 0], bands[i, 1] = top - radius, bottom + radius
    return bands


class Perception:
    """What each member knows from its frames so far. Observation terms read it.

    `limits` (B,) are what each drone is told. With `free`, its pilot may leave their heights.
    """

    frames: Frames  # the latest, while the terms are worked out
    features: np.ndarray  # (B, F) float32: see `observation.FEATURES`
    bystanders: np.ndarray  # (B, 10) float32: see `describe_bystanders`
    goals: np.ndarray  # (B, 3) m, world, unless it follows a person

    def __init__(
        self,
        config: PerceptionConfig,
        limits: np.ndarray,
        needs: Collection[str],
        free: bool,
        step_seconds: float,
    ) -> None:
        self.config, self.needs, self.limits, self._free = config, needs, limits, free
        batch_size = len(limits)
        self.pillars = np.zeros((batch_size, space.CAPACITY * (SPACE in needs)), space.PILLAR)
        self.movers = np.zeros((batch_size, movers.CAPACITY * (MOTION in needs)), movers.MOVER)
        self._earlier = EarlierFrames(batch_size)
        self.coloured = np.ones(batch_size, bool)  # the members whose colour image is filled in
        self.tracks = np.zeros(batch_size, TRACK)  # of the target, or the goal
        self.sticks = np.zeros((batch_size, 4))  # as last flown; see `Actions.to_sticks`
        self.memories = np.zeros(batch_size, MEMORY)
        self.people, self._step_seconds = np.zeros((batch_size, KEPT), PERSON), step_seconds
        self._headings = directions(config.perception.sectors)
        self.reads_clothes = TARGET in needs and config.perception.clothes

    def state(self) -> list[np.ndarray]:
        """All that an update of 0 seconds changes, as arrays over the batch."""
        maps = self.memories, self.pillars, self.movers
        return [self.tracks, self.people, self.sticks, self.limits, *maps]

    def obstacles(self, member: int) -> np.ndarray:
        """(N, 3) m, world: the points that one member remembers."""
        memory = self.memories[member]
        return memory["points"][:, : memory["point_count"]].T.copy()

    @functools.cached_property
    def shrunk(self) -> tuple[np.ndarray, np.ndarray]:
        """The latest depth and people, made small in one pass."""
        frames = self.frames
        if frames.boxes is not None:
            frames = dataclasses.replace(frames, people=people_in_boxes(frames.boxes, frames.depth))
        return pixels.depth_and_people(frames, self.config)

    def update(self, frames: Frames, first: np.ndarray, cue: np.ndarray, seconds: float) -> None:
        """Take in frames that came `seconds` after the last. Members in `first` (B,) start anew.

        To follow, `cue` is their target's box (B, 4). Otherwise it is each goal (B, 3) m, world.
        """
        if frames.depth_range < math.inf:
            frames = dataclasses.replace(frames, depth=with_sky(frames))
        self.frames, self.sticks[first] = frames, 0
        vars(self).pop("shrunk", None)
        if TARGET not in self.needs:  # A goal is a target that stands still, and is never in doubt.
            self.goals, cue = cue, np.empty((len(cue), 0), np.int64)
            self.tracks["x"], self.tracks["y"] = self.goals[:, :2].T
        if MAPS in self.needs or BYSTANDERS in self.needs:
            self._update_maps(first, cue, seconds)
        if BYSTANDERS in self.needs:
            self.bystanders = describe_bystanders(self.people, self.memories)

    def _update_maps(self, first: np.ndarray, first_box: np.ndarray, seconds: float) -> None:
        frames, drone, size = self.frames, self.frames.drone, len(first)
        settings = self.config.perception
        if MOTION in self.needs:
            comparing, earlier = self._earlier.due(frames, first, seconds)
        else:
            comparing, earlier = np.zeros(size, bool), frames
        colour = frames.colour if self.reads_clothes else None
        given = Inputs(
            frames.position,
            frames.rotation,
            frames.camera.focal,
            frames.depth,
            frames.people,
            np.empty((size, 0, 0), np.uint8) if frames.instances is None else frames.instances,
            np.empty((size, 0, 4)) if frames.boxes is None else frames.boxes,
            np.empty((size, 0, 0, 3), np.uint8) if colour is None else colour,
            np.full(size, frames.age, float),
            drone.position,
            drone.velocity,
            drone.yaw,
            drone.yaw_rate,
            first,
            first_box,
            self.coloured,
            TARGET in self.needs or BYSTANDERS in self.needs,
            seconds,
            self._step_seconds,
            self.limits,
            _bands(drone.position, self.limits, self._free, SPACE in self.needs),
            min(settings.reach, frames.depth_range),
            settings.unknown_places or FREE_SPACE in self.needs,
            settings.search,
            self._headings,
            self.pillars,
            self.movers,
            comparing,
            earlier.position,
            earlier.rotation,
            earlier.depth,
        )
        self.features = np.empty((size, RING + settings.sectors), np.float32)
        update(self.memories, self.tracks, self.people, given, self.features)
        if MOTION in self.needs:
            self._earlier.keep(frames, comparing)
        if not settings.unknown_places:
            self.features[:, UNKNOWN:RING] = 0
