"""The classical rival: it samples flights through the flight model, on the same perception.

Each step it varies its last plan, keeps the cheapest variant, and flies that one's first command.
When the straight way to the target is blocked, it follows the target's trail. If it may climb, it
ducks under whatever hangs over that way.
"""

import math
from collections.abc import Sequence

import numba
import numpy as np

from tracking.config.schema import Config
from tracking.control.actions import CLIMB, FORWARD, RIGHT, TURN
from tracking.control.height import climb_to, lift
from tracking.perception.drone import Drone
from tracking.perception.limits import Limits
from tracking.perception.map.headroom import Headroom
from tracking.perception.map.surroundings import Surroundings
from tracking.perception.people.track import Track
from tracking.perception.pipeline import Perception
from tracking.pilots.pid import pid
from tracking.pilots.pilot import MapPilot
from tracking.pilots.planning.costs import (
    SAMPLES,
    STEP_SECONDS,
    STEPS,
    WILD,
    Tuning,
    around,
    coarse,
    plan_costs,
    waypoint_on,
)
from unreal_blocks.inputs import InputError
from unreal_blocks.kernels import batch_kernel, kernel
from unreal_blocks.kernels.vectors import shortened
from unreal_blocks.vehicle import Vehicle, vehicle_of

CRUISE = 3.0  # m high. Lower down it would lose fewer runners, but hit them.
ROUNDS = 2  # of variation in each step


def _variations() -> np.ndarray:
    """(sets, 2, STEPS, SAMPLES) m/s, smooth in time. Sample 0 leaves the plan as it is."""
    random, shape = np.random.default_rng(0), (61, 2, 3, SAMPLES)
    knots = random.normal(size=shape) * np.geomspace(0.1, 2.5, SAMPLES)
    knots[..., 0] = 0
    blend = np.maximum(1 - abs(np.linspace(0, 2, STEPS)[:, None] - np.arange(3)), 0)
    return np.ascontiguousarray(blend @ knots, np.float32)


class Planner(MapPilot):
    def __init__(self, config: Config, tuning: Tuning | None = None) -> None:
        self._config, self._variations = config, _variations()
        self._held, self._climbing = tuning or Tuning(), tuning or WILD
        self._perception: Perception | None = None

    def reset(self, seeds: Sequence[int]) -> None:
        self._plans = np.zeros((len(seeds), 2, STEPS))  # m/s, world
        self._ages = np.zeros(len(seeds), np.int64)  # steps

    def restart(self, first: np.ndarray) -> None:
        self._plans[first], self._ages[first] = 0, 0

    def attach(self, perception: Perception) -> None:
        self._perception = perception

    def act(self, observation: np.ndarray) -> np.ndarray:
        if self._perception is None:
            raise InputError("planner: it reads perception's maps. Call policy.attach(env) first.")
        config, seen = self._config, self._perception
        limits, held, climbing = seen.limits, self._held, self._climbing
        self._ages += 1
        sets = (self._ages[:, None] * ROUNDS + np.arange(ROUNDS)) % len(self._variations)
        passed = min(config.control.step_seconds / STEP_SECONDS, 1)
        self._plans[..., :-1] += passed * np.diff(self._plans)
        known = seen.drones, seen.heights, seen.tracks, seen.crowds, seen.surroundings
        more = seen.headrooms, seen.motions, seen.movers, limits
        climbs = np.empty(len(limits))
        _improve(self._plans, self._variations, sets, *known, *more, held, climbing, climbs)

        move = (
            self._plans[..., 0] @ (1, 1j) * np.exp(-1j * seen.drones["yaw"]) / limits["max_speed"]
        )
        sticks = pid(observation, config, limits)  # for its turn toward the target
        sticks[:, FORWARD], sticks[:, RIGHT] = move.real, move.imag
        sticks[:, TURN] *= np.where(limits["low"] < limits["high"], climbing.turn, held.turn)
        if config.control.climbs:
            sticks[:, CLIMB] = climbs / config.control.max_climb
        return sticks


@kernel
def _climb(
    plan: np.ndarray, drone: Drone, height: float, room: Headroom, vehicle: Vehicle, tuning: Tuning
) -> float:
    """m/s toward CRUISE, or to under what hangs over the way."""
    overhead = drone.position[2] - max(room.overhang, room.ceiling)  # m
    rise = min(CRUISE - height, overhead - vehicle.radius - tuning.duck)
    change = math.hypot(plan[0, 0] - drone.velocity[0], plan[1, 0] - drone.velocity[1])
    return climb_to(vehicle, rise, -drone.velocity[2]) - lift(vehicle, change)


@kernel
def _improve_plan(
    plan: np.ndarray,
    variations: np.ndarray,
    sets: np.ndarray,
    drone: Drone,
    track: Track,
    trail: np.ndarray,
    known: Surroundings,
    movers: np.ndarray,
    limits: Limits,
    tuning: Tuning,
) -> None:
    standoff, max_speed, vehicle = (
        limits.standoff,
        limits.max_speed,
        coarse(vehicle_of(limits.vehicle)),
    )
    times = drone.age + STEP_SECONDS * np.arange(1, STEPS + 1)
    walked = tuning.foresight * (1 - np.exp(-times / tuning.foresight))
    here = complex(drone.position[0], drone.position[1])
    aims = complex(track.x, track.y) - here + complex(track.vx, track.vy) * walked
    points = around(known.obstacles[:, : known.obstacle_count], drone)
    frontier = around(known.frontier[:, : known.frontier_count], drone)
    waypoint = waypoint_on(trail, here, aims[0], points, tuning)

    commands = np.empty((2, STEPS, SAMPLES), np.float32)
    for chosen in sets:
        varied = variations[chosen]
        for step in range(STEPS):
            for sample in range(SAMPLES):
                north = plan[0, step] + tuning.boldness * varied[0, step, sample]
                east = plan[1, step] + tuning.boldness * varied[1, step, sample]
                north, east = shortened(north, east, max_speed)
                commands[0, step, sample], commands[1, step, sample] = north, east
        surroundings = points, frontier, movers, waypoint, aims
        best = plan_costs(commands, drone, *surroundings, standoff, vehicle, tuning).argmin()
        for step in range(STEPS):
            plan[0, step], plan[1, step] = commands[0, step, best], commands[1, step, best]


@batch_kernel
def _improve(
    plans: np.ndarray,
    variations: np.ndarray,
    sets: np.ndarray,
    drones: np.ndarray,
    heights: np.ndarray,
    tracks: np.ndarray,
    crowds: np.ndarray,
    surroundings: np.ndarray,
    headrooms: np.ndarray,
    motions: np.ndarray,
    movers: np.ndarray,
    limits: np.ndarray,
    held: Tuning,  # for a drone that holds one height
    climbing: Tuning,
    climbs: np.ndarray,  # out
) -> None:
    for i in numba.prange(len(plans)):
        tuning = climbing if limits[i].low < limits[i].high else held
        known = drones[i], tracks[i], crowds[i].trail, surroundings[i]
        moving = movers[i, : motions[i].mover_count]
        _improve_plan(plans[i], variations, sets[i], *known, moving, limits[i], tuning)
        vehicle = vehicle_of(limits[i].vehicle)
        climbs[i] = _climb(plans[i], drones[i], heights[i], headrooms[i], vehicle, tuning)
