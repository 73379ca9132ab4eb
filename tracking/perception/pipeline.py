"""Perception over a batch: frames -> people -> track, depth -> obstacles, both -> observation."""

import math
from functools import partial

import numba
import numpy as np

from agents.parts import Observation, map_parts
from tracking.control import CLIMB, CONTROLS
from tracking.perception import pixels, scan
from tracking.perception.coverage import LOOKS, describe_unseen, note_look
from tracking.perception.observation import RING, UNKNOWN, describe_motion, describe_obstacles
from tracking.perception.obstacles import CAPACITY, remember
from tracking.perception.passers import Passers
from tracking.perception.people import find_people
from tracking.perception.track import TRACK, start_track, update_track
from tracking.settings import Config
from tracking.spaces import blank_observations
from unreal_blocks.kernels import batch_kernel, claim, new_counter
from unreal_blocks.rays import view_of
from unreal_blocks.world import Frames

FIRST_GUESS = 4.0  # m ahead, for a target that the first frame does not show
HELD_BAND = -1.0, 0.7  # m down from a height that is held: the drone's radius, and how it strays
FREE_BAND = -0.6, 0.6  # m down from the drone, if its pilot sets the height


class Perception:
    """Keeps each member's track and obstacle memory from one frame to the next."""

    def __init__(self, config: Config, batch_size: int) -> None:
        self._config = config
        self.tracks = np.zeros(batch_size, TRACK)
        self._points = np.zeros((batch_size, 3, CAPACITY))
        self._point_counts = np.zeros(batch_size, np.int64)
        self._looks = np.zeros((batch_size, LOOKS, 4))
        self._look_counts = np.zeros(batch_size, np.int64)
        self._last_velocity = np.zeros((batch_size, 3))
        angles = np.linspace(0, math.tau, config.perception.sectors, endpoint=False)
        self._directions = np.array([np.cos(angles), np.sin(angles)], np.float32)
        self._passers = Passers(batch_size)
        self._stacks = blank_observations(config, batch_size)

    def obstacles(self, member: int) -> np.ndarray:
        """(N, 3) m, world: the points that one member remembers."""
        return self._points[member, :, : self._point_counts[member]].T.copy()

    @property
    def needs_colour(self) -> bool:
        return isinstance(self._stacks, dict) and "grey" in self._stacks

    def observe(
        self, frames: Frames, first: np.ndarray, cue: np.ndarray, steps: int = 1
    ) -> Observation:
        """Members marked in `first` (B,) start anew. `steps` have passed since the last frames.

        To follow, `cue` is their target's box (B, 4). Otherwise it is each goal (B, 3) m, world.
        `features` keeps the vector observation.
        """
        config = self._config
        if config.observation == "vector" or config.task == "follow":  # The box needs the track.
            self.features = self._features(frames, first, cue, steps)
        if config.observation == "pixels":
            newest = self._pixels(frames, cue)
            self._stacks = map_parts(partial(pixels.stacked, first=first), self._stacks, newest)
            return self._stacks
        if config.task == "follow":
            return self.features
        people = self._passers.observe(frames, first, steps * config.control.step_seconds)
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
        config, drone = self._config, frames.drone
        seconds = steps * config.control.step_seconds
        acceleration = (drone.velocity - self._last_velocity) / seconds
        acceleration[first] = 0
        self._last_velocity = drone.velocity.copy()
        observation = np.empty((len(first), RING + config.perception.sectors), np.float32)
        if following := config.task == "follow":
            first_box = cue
        else:  # A goal is a target that stands still, and is never in doubt.
            first_box = np.zeros((len(cue), 4), np.int64)
            self.tracks["x"], self.tracks["y"] = cue[:, :2].T
        if CLIMB in CONTROLS[config.task].sticks:
            bands = drone.position[:, 2:] + FREE_BAND
        else:
            bands = np.full((len(first), 1), -config.control.height) + HELD_BAND
        _observe(
            frames.position,
            frames.rotation,
            frames.camera.focal,
            frames.depth,
            frames.people,
            drone.position,
            drone.velocity,
            acceleration,
            drone.yaw,
            drone.yaw_rate,
            first,
            following,
            first_box,
            seconds,
            config.control.height,
            bands,
            config.perception.reach,
            self._directions,
            self.tracks,
            self._points,
            self._point_counts,
            self._looks,
            self._look_counts,
            observation,
        )
        if not config.perception.unknown_places:
            observation[:, UNKNOWN:RING] = 0
        return observation


@batch_kernel
def _observe(
    camera_position: np.ndarray,
    camera_rotation: np.ndarray,
    focal: float,
    depth: np.ndarray,
    mask: np.ndarray,
    position: np.ndarray,
    velocity: np.ndarray,
    acceleration: np.ndarray,
    yaw: np.ndarray,
    yaw_rate: np.ndarray,
    first: np.ndarray,
    following: bool,
    first_box: np.ndarray,
    seconds: float,
    height: float,
    bands: np.ndarray,
    reach: float,
    directions: np.ndarray,
    tracks: np.ndarray,
    points: np.ndarray,
    counts: np.ndarray,
    looks: np.ndarray,
    look_counts: np.ndarray,
    out: np.ndarray,
) -> None:
    claimed = new_counter()
    for _ in numba.prange(len(out)):
        i = claim(claimed)
        while i < len(out):
            view = view_of(camera_position[i], camera_rotation[i], focal, depth[i])
            if first[i]:
                counts[i] = look_counts[i] = 0
            if following:
                people = find_people(view, depth[i], mask[i])
                if first[i]:
                    north = position[i, 0] + FIRST_GUESS * math.cos(yaw[i])
                    east = position[i, 1] + FIRST_GUESS * math.sin(yaw[i])
                    start_track(tracks[i], people, first_box[i], north, east)
                else:
                    update_track(tracks[i], people, seconds)
            band = bands[i, 0], bands[i, 1]
            counts[i] = remember(points[i], counts[i], view, depth[i], band, reach)
            describe_motion(
                out[i],
                tracks[i],
                position[i],
                velocity[i],
                acceleration[i],
                yaw[i],
                yaw_rate[i],
                height,
            )
            describe_obstacles(out[i], points[i, :, : counts[i]], position[i], yaw[i], directions)
            look_counts[i] = note_look(looks[i], look_counts[i], view)
            unknown = out[i, UNKNOWN:RING]
            describe_unseen(unknown, looks[i], look_counts[i], view, position[i], yaw[i], reach)
            i = claim(claimed)
