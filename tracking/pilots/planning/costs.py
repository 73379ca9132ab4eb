"""What the planner makes of a plan: the flight that it leads to, and the cost of that."""

import math
from typing import NamedTuple

import numpy as np

from tracking.perception.drone import Drone
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.lanes import (
    WIDTH,
    Lanes,
    least,
    load,
    spread,
    store,
    where,
)
from unreal_blocks.vehicle import Vehicle, accelerate

STEPS, STEP_SECONDS = 7, 0.35  # of a plan
TICK = STEP_SECONDS / 3  # s, of the flight model
SAMPLES = 48  # plans that are judged together
NEARBY = 6.5  # m: obstacles beyond it are ignored


class Tuning(NamedTuple):
    """Costs are per step of a plan, beside the benchmark's loss for the distance.

    benchmarks/tune_planner.py found these values.
    """

    clearance: float = 0.3  # m from obstacles, within which it pays
    obstacle_cost: float = 2.9
    unseen_cost: float = 3.8
    sight_clearance: float = 0.7  # m between obstacles and the line of sight
    sight_cost: float = 0.57
    sight_range: float = 0.76  # share of the standoff to which it closes in when the line is tight
    crowding_cost: float = 1.1
    effort_cost: float = 0.0042
    foresight: float = 2.3  # s: the target's velocity is expected to fade with this time constant
    passage: float = 0.29  # m of clearance without which it takes to the target's trail
    trail_cost: float = 0.23  # per m from the newest place on the trail that it can fly to
    arrival: float = 1.4  # m from such a place at which it goes by the track again
    duck: float = 0.45  # m that it keeps under what the target passes under
    turn: float = 1.0  # times the turn of `pid`
    boldness: float = 1.0  # times the usual size of a plan's variations


WILD = Tuning(  # for a drone that may climb
    clearance=0.29,
    obstacle_cost=4.8,
    unseen_cost=8.1,
    sight_clearance=0.61,
    sight_cost=3.0,
    sight_range=0.44,
    crowding_cost=9.2,
    effort_cost=0.0021,
    foresight=1.6,
    passage=0.31,
    trail_cost=0.056,
    arrival=0.97,
    duck=0.59,
    turn=1.7,
    boldness=7.3,
)


@inline_kernel
def coarse(vehicle: Vehicle) -> Vehicle:
    """The vehicle whose thrust settles in one long TICK as far as this one's really does."""
    lag = TICK / (1 - math.exp(-TICK / vehicle.lag))
    return Vehicle(*vehicle[:2], lag, *vehicle[3:])


@kernel
def around(points: np.ndarray, drone: Drone) -> np.ndarray:
    """(N, 2) m from the drone."""
    near, count = np.empty((points.shape[1], 2), np.float32), 0
    for index in range(points.shape[1]):
        north, east = points[0, index] - drone.position[0], points[1, index] - drone.position[1]
        near[count, 0], near[count, 1] = north, east
        count += north**2 + east**2 < NEARBY**2
    return near[:count]


@inline_kernel
def _gaps(points: np.ndarray, x: Lanes, y: Lanes, dx: Lanes, dy: Lanes) -> tuple[Lanes, Lanes]:
    """From the nearest point to (x, y), and to the line that runs from there along (dx, dy)."""
    to_end, to_line, scale = spread(99), spread(99), 1 / (dx * dx + dy * dy + 1e-6)
    for index in range(len(points)):
        north, east = points[index, 0] - x, points[index, 1] - y
        to_end = min(north * north + east * east, to_end)
        share = min(max((north * dx + east * dy) * scale, 0), 1)
        north, east = north - share * dx, east - share * dy
        to_line = min(north * north + east * east, to_line)
    return math.sqrt(to_end), math.sqrt(to_line)


@inline_kernel
def _shortfall(gap: Lanes, wanted: float) -> Lanes:
    short = max(1 - gap / wanted, 0)
    return short * short


@kernel
def plan_costs(
    commands: np.ndarray,  # (2, STEPS, SAMPLES) m/s, world
    drone: Drone,
    points: np.ndarray,
    frontier: np.ndarray,
    movers: np.ndarray,  # MOVER
    waypoint: complex,  # m from the drone; 0 for none
    aims: np.ndarray,  # (STEPS,) m from the drone, as north + i * east
    standoff: float,
    vehicle: Vehicle,  # from `coarse`
    tuning: Tuning,
) -> np.ndarray:
    costs, tick, radius = np.empty(SAMPLES, np.float32), TICK, vehicle.radius
    for sample in range(0, SAMPLES, WIDTH):
        x, vx, ax = spread(0), spread(drone.velocity[0]), spread(drone.thrust[0])
        y, vy, ay = spread(0), spread(drone.velocity[1]), spread(drone.thrust[1])
        cost, gap, unseen = spread(0), spread(99), spread(99)
        for step in range(STEPS):
            north = load(commands, step * SAMPLES + sample)
            east = load(commands, (STEPS + step) * SAMPLES + sample)
            for _ in range(3):
                x, y = x + tick / 2 * vx, y + tick / 2 * vy
                (vx, vy), (ax, ay) = accelerate(
                    vehicle, (north, east), (vx, vy), (ax, ay), 0.0, tick
                )
                x, y = x + tick / 2 * vx, y + tick / 2 * vy

            dx, dy = aims[step].real - x, aims[step].imag - y
            distance = math.sqrt(dx * dx + dy * dy)
            near, sight = _gaps(points, x, y, dx, dy)
            # Hazards are thin shells, so a plan that has touched one pays from then on.
            gap = where(gap < radius, min(gap, near), near)
            near, _ = _gaps(frontier, x, y, dx, dy)
            unseen = where(unseen < radius, min(unseen, near), near)
            tight = _shortfall(sight, tuning.sight_clearance)
            error = (distance - standoff * (1 - (1 - tuning.sight_range) * tight)) / 4
            cost = cost + error * error + tuning.sight_cost * tight
            cost = cost + tuning.obstacle_cost * _shortfall(gap - radius, tuning.clearance)
            cost = cost + tuning.unseen_cost * _shortfall(unseen, radius + tuning.clearance)
            cost = cost + tuning.crowding_cost * _shortfall(distance, standoff * 0.6)
            for it in movers:
                place = it.place + it.velocity * (drone.age + STEP_SECONDS * (step + 1))
                dx, dy = place.real - drone.position[0] - x, place.imag - drone.position[1] - y
                near = math.sqrt(dx * dx + dy * dy)
                cost = cost + tuning.obstacle_cost * _shortfall(near, radius + it.radius + 1)
            dx, dy = waypoint.real - x, waypoint.imag - y
            cost = cost + tuning.trail_cost * (waypoint != 0) * math.sqrt(dx * dx + dy * dy)
            cost = cost + tuning.effort_cost * (ax * ax + ay * ay)
        store(costs, sample, cost)
    return costs


@kernel
def waypoint_on(
    trail: np.ndarray, here: complex, target: complex, points: np.ndarray, tuning: Tuning
) -> complex:
    """Where to join the trail, from the drone. 0 if the way to the target is clear, or none is."""
    for age in range(trail.shape[1] + 1):
        place = complex(trail[0, -age], trail[1, -age]) - here if age else target
        line = _gaps(points, spread(0), spread(0), spread(place.real), spread(place.imag))[1]
        if least(line) > tuning.passage:
            return place if age and abs(place) > tuning.arrival else 0j
    return 0j
