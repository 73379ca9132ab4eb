"""The classical rival: it samples flights through the flight model, on the same perception.

Each step it varies its last plan, keeps the cheapest variant, and flies that one's first command.
When the straight way to the target is blocked, it follows the target's trail.
"""

import math
from collections.abc import Sequence

import numba
import numpy as np

from tracking.config.schema import Config
from tracking.control.actions import FORWARD, RIGHT
from tracking.perception.memory import Memory
from tracking.perception.people.track import Track
from tracking.perception.pipeline import Perception
from tracking.pilots.pid import pid
from tracking.pilots.pilot import MapPilot
from tracking.pilots.planning.costs import (
    SAMPLES,
    STEP_SECONDS,
    STEPS,
    Tuning,
    around,
    coarse,
    plan_costs,
    waypoint_on,
)
from unreal_blocks.inputs import InputError
from unreal_blocks.kernels import batch_kernel, kernel
from unreal_blocks.vehicle import Vehicle

ROUNDS = 2  # of variation in each step
TRAIL, CRUMB = 20, 0.35  # places where the target was seen, and the metres between them


def _variations() -> np.ndarray:
    """(sets, 2, STEPS, SAMPLES) m/s, smooth in time. Sample 0 leaves the plan as it is."""
    random, shape = np.random.default_rng(0), (61, 2, 3, SAMPLES)
    knots = random.normal(size=shape) * np.geomspace(0.1, 2.5, SAMPLES)
    knots[..., 0] = 0
    blend = np.maximum(1 - abs(np.linspace(0, 2, STEPS)[:, None] - np.arange(3)), 0)
    return np.ascontiguousarray(blend @ knots, np.float32)


class Planner(MapPilot):
    def __init__(self, config: Config, tuning: Tuning = Tuning()) -> None:  # noqa: B008
        self._config, self._tuning, self._variations = config, tuning, _variations()
        self._perception: Perception | None = None

    def reset(self, seeds: Sequence[int]) -> None:
        self._plans = np.zeros((len(seeds), 2, STEPS))  # m/s, world
        self._trails = np.zeros((len(seeds), 2, TRAIL))  # m, world, oldest first
        self._ages = np.zeros(len(seeds), np.int64)  # steps

    def restart(self, first: np.ndarray) -> None:
        self._plans[first], self._ages[first] = 0, 0

    def attach(self, perception: Perception) -> None:
        self._perception = perception

    def act(self, observation: np.ndarray) -> np.ndarray:
        if self._perception is None:
            raise InputError("planner: it reads perception's maps. Call policy.attach(env) first.")
        config, memories, tracks = self._config, self._perception.memories, self._perception.tracks
        self._extend_trails(memories, tracks)
        self._ages += 1
        sets = (self._ages[:, None] * ROUNDS + np.arange(ROUNDS)) % len(self._variations)
        passed = min(config.control.step_seconds / STEP_SECONDS, 1)
        self._plans[..., :-1] += passed * np.diff(self._plans)
        limits = config.rules.standoff, config.control.max_speed, coarse(config.vehicle)
        known = memories, tracks, self._trails
        _improve(self._plans, self._variations, sets, *known, *limits, self._tuning)

        move = self._plans[..., 0] @ (1, 1j) * np.exp(-1j * memories["yaw"]) / limits[1]
        sticks = pid(observation, config)  # for its turn toward the target
        sticks[:, FORWARD], sticks[:, RIGHT] = move.real, move.imag
        return sticks

    def _extend_trails(self, memories: np.ndarray, tracks: np.ndarray) -> None:
        trails, target = self._trails, np.column_stack([tracks["x"], tracks["y"]])
        if (first := self._ages == 0).any():
            trails[first] = np.linspace(
                memories["position"][first, :2], target[first], TRAIL, axis=2
            )
        new = (tracks["unseen"] == 0) & (np.hypot(*(target - trails[..., -1]).T) > CRUMB)
        trails[new] = np.concatenate([trails[new, :, 1:], target[new, :, None]], axis=2)


@kernel
def _improve_plan(
    plan: np.ndarray,
    variations: np.ndarray,
    sets: np.ndarray,
    memory: Memory,
    track: Track,
    trail: np.ndarray,
    standoff: float,
    max_speed: float,
    vehicle: Vehicle,
    tuning: Tuning,
) -> None:
    times = memory.age + STEP_SECONDS * np.arange(1, STEPS + 1)
    walked = tuning.foresight * (1 - np.exp(-times / tuning.foresight))
    here = complex(memory.position[0], memory.position[1])
    aims = complex(track.x, track.y) - here + complex(track.vx, track.vy) * walked
    points = around(memory.points[:, : memory.point_count], memory)
    edge = around(memory.edge[:, : memory.edge_count], memory)
    waypoint = waypoint_on(trail, here, aims[0], points, tuning)

    commands = np.empty((2, STEPS, SAMPLES), np.float32)
    for chosen in sets:
        varied = variations[chosen]
        for step in range(STEPS):
            for sample in range(SAMPLES):
                north = plan[0, step] + varied[0, step, sample]
                east = plan[1, step] + varied[1, step, sample]
                share = min(max_speed / math.sqrt(north**2 + east**2 + 1e-9), 1.0)
                commands[0, step, sample], commands[1, step, sample] = north * share, east * share
        surroundings = points, edge, waypoint, aims
        best = plan_costs(commands, memory, *surroundings, standoff, vehicle, tuning).argmin()
        for step in range(STEPS):
            plan[0, step], plan[1, step] = commands[0, step, best], commands[1, step, best]


@batch_kernel
def _improve(
    plans: np.ndarray,
    variations: np.ndarray,
    sets: np.ndarray,
    memories: np.ndarray,
    tracks: np.ndarray,
    trails: np.ndarray,
    standoff: float,
    max_speed: float,
    vehicle: Vehicle,
    tuning: Tuning,
) -> None:
    for i in numba.prange(len(plans)):
        _improve_plan(
            plans[i],
            variations,
            sets[i],
            memories[i],
            tracks[i],
            trails[i],
            standoff,
            max_speed,
            vehicle,
            tuning,
        )
