"""Perception over a batch: frames -> people -> the target's track, and depth -> the map."""

import dataclasses
import functools
from collections.abc import Collection

import numpy as np

from tracking.perception.drone import DRONE
from tracking.perception.images import pixels
from tracking.perception.images.masks import people_in_boxes
from tracking.perception.images.pooling import pooled_depth
from tracking.perception.map.grid import GRID, RANGE
from tracking.perception.map.ground import GROUND
from tracking.perception.map.headroom import HEADROOM
from tracking.perception.map.surroundings import SURROUNDINGS
from tracking.perception.movers.bystanders import describe_bystanders
from tracking.perception.movers.state import CAPACITY, MOVER, SCENE_MOTION
from tracking.perception.observation import RING, UNKNOWN, directions
from tracking.perception.people.crowd import CROWD
from tracking.perception.people.everyone import KEPT, PERSON
from tracking.perception.people.track import TRACK
from tracking.perception.settings import PerceptionConfig
from tracking.perception.update import Inputs, Options, Parts, update
from unreal_blocks.world import Frames

# The parts of perception. Each runs only if something needs it.
MAPS = "maps"  # the target's track and the map, and from them `features`
TARGET, GOAL = "target", "goal"  # The aim is a person in the frames, or else a given place.
BYSTANDERS, COLOUR = "bystanders", "colour"
SPACE = "space"  # the map at all heights, and not only at the drone's
SAFETY = "safety"  # what the safety filter needs: more layers of the map, and the movers


class Perception:
    """What each member knows from its frames so far. Observation terms read it.

    `limits` (B,) are each drone's own. With `free`, its pilot may leave their heights.
    `margin` (m) is the safety filter's.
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
        *,
        free: bool,
        step_seconds: float,
        margin: float,
    ) -> None:
        size = len(limits)
        self.config, self.needs, self.limits = config, needs, limits
        self.reads_clothes = TARGET in needs and config.perception.clothes
        self.coloured = np.ones(size, bool)  # the members whose colour image is filled in
        self.sticks = np.zeros((size, 4))  # as last flown; see `Actions.to_sticks`
        self.drones = np.zeros(size, DRONE)
        self.tracks = np.zeros(size, TRACK)  # of the target, or the goal
        self.crowds = np.zeros(size, CROWD)
        self.people = np.zeros((size, KEPT), PERSON)
        self.grounds = np.zeros(size, GROUND)
        self.grids = np.zeros(size if self._maps else 0, GRID)
        self.surroundings = np.zeros(size, SURROUNDINGS)
        self.headrooms = np.zeros(size, HEADROOM)
        self.motions = np.zeros(size, SCENE_MOTION)
        self.movers = np.zeros((size, CAPACITY), MOVER)
        self._earlier_depth = np.empty((size, 0, 0), np.float32)
        self._headings = directions(config.perception.sectors)
        self._options = Options(
            tracks_people=TARGET in needs or BYSTANDERS in needs,
            follows=TARGET in needs,
            searches=config.perception.search,
            maps_heights=SPACE in needs,
            is_free=free,
            is_filtered=SAFETY in needs,
            margin=float(margin),
            min_range=float(config.min_range),
            reach=float(min(config.perception.reach, RANGE)),
            step_seconds=float(step_seconds),
        )

    @property
    def _maps(self) -> bool:
        return MAPS in self.needs or BYSTANDERS in self.needs

    @property
    def heights(self) -> np.ndarray:
        """(B,) m above the ground that each drone has found beneath it."""
        return np.asarray(self.grounds["beneath"] - self.drones["position"][:, 2])

    def state(self) -> list[np.ndarray]:
        """All that an update of 0 seconds changes, as arrays over the batch."""
        return [self.sticks, self.limits, *(it for it in self.parts if len(it))]

    def obstacles(self, member: int) -> np.ndarray:
        """(N, 3) m, world: points of the obstacles in one member's way, put at its own height."""
        around = self.surroundings[member]
        points = around["obstacles"][:, : around["obstacle_count"]].T
        return np.column_stack([points, np.full(len(points), self.drones[member]["position"][2])])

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
        self.frames = frames
        self.sticks[first] = 0
        vars(self).pop("shrunk", None)
        if TARGET not in self.needs:  # A goal is a target that stands still, and is never in doubt.
            self.goals, cue = cue, np.empty((len(cue), 0), np.int64)
            self.tracks["x"], self.tracks["y"] = self.goals[:, :2].T
        if self._maps:
            self._update_parts(first, cue, seconds)
        if BYSTANDERS in self.needs:
            self.bystanders = describe_bystanders(self.people, self.crowds, self.drones)

    @functools.cached_property
    def parts(self) -> Parts:
        return Parts(
            drones=self.drones,
            tracks=self.tracks,
            crowds=self.crowds,
            people=self.people,
            grounds=self.grounds,
            grids=self.grids,
            surroundings=self.surroundings,
            headrooms=self.headrooms,
            motions=self.motions,
            movers=self.movers,
        )

    def _update_parts(self, first: np.ndarray, first_box: np.ndarray, seconds: float) -> None:
        frames, size, settings = self.frames, len(first), self.config.perception
        pooled, pooling = pooled_depth(frames)
        if SAFETY in self.needs and self._earlier_depth.shape != pooled.shape:
            self._earlier_depth = np.zeros_like(pooled)  # It shows nothing to have been empty.
        colour = frames.colour if self.reads_clothes else None
        no_image = np.empty((size, 0, 0), np.uint8)
        given = Inputs(
            camera_position=frames.position,
            camera_rotation=frames.rotation,
            focal=frames.camera.focal,
            depth=frames.depth,
            depth_range=float(frames.depth_range),
            pooled=pooled,
            pooling=pooling,
            mask=frames.people,
            instances=no_image if frames.instances is None else frames.instances,
            boxes=np.empty((size, 0, 4)) if frames.boxes is None else frames.boxes,
            colour=np.empty((size, 0, 0, 3), np.uint8) if colour is None else colour,
            coloured=self.coloured,
            age=np.full(size, frames.age, float),
            position=frames.drone.position,
            velocity=frames.drone.velocity,
            yaw=frames.drone.yaw,
            yaw_rate=frames.drone.yaw_rate,
            first=first,
            first_box=first_box,
            seconds=float(seconds),
            limits=self.limits,
            headings=self._headings,
            earlier_depth=self._earlier_depth,
        )
        options = self._options
        if frames.depth_range < options.reach:
            options = options._replace(reach=float(frames.depth_range))
        self.features = np.empty((size, RING + settings.sectors), np.float32)
        update(self.features, self.parts, given, options)
        if not settings.unknown_places:
            self.features[:, UNKNOWN:RING] = 0
