"""The safety filter. It keeps one promise:

    After any command that it passes, the drone can still brake to a stop inside free space, with
    a margin, and clear of where people and things are going.

So braking is always there to fall back on, as it was checked a step earlier. The planners FASTER
and SUPER keep such a backup too. `paths.py` predicts the stop, and `hazards.py` checks it. This
file looks for the command nearest to the pilot's that passes.

The promise can be out of reach, as when something has just come into view. It then does the least
harm. It also enters unseen space to dodge a collision that it sees coming. `map/fusion/trust.py`
lists what counts as free without having been seen.
"""

import cmath
import math

import numba
import numpy as np

from tracking.control.actions import CLIMB, FORWARD, RIGHT
from tracking.control.hazards import Intrusion, danger_of, first_intrusion, needed_clearance
from tracking.control.height import climb_to, lift
from tracking.control.paths import (
    Flight,
    Rules,
    braking,
    hold_seconds,
    stopping_path,
    within_limits,
)
from tracking.perception.map.grid import LAYER, VOXEL_RADIUS, Grid
from tracking.perception.map.headroom import Headroom
from tracking.perception.update import Parts
from unreal_blocks.kernels import batch_kernel, inline_kernel, kernel
from unreal_blocks.kernels.vectors import Vector, along, capped, dot, minus, shortened
from unreal_blocks.vehicle import MOTION, slowed, vehicle_of

PUSHES = 4  # of a command away from what its path meets
OVERSHOOT = 0.08  # m by which a push aims beyond the clearance
HALVINGS = 3  # of the way between a safe command and one that is not
WAYS = 12  # directions in which it tries to get out of trouble
ESCAPE = 1.5  # m/s by which such a try differs from braking
DODGES = 0.7, 1.5, 3.0, 6.0  # m/s by which one differs from the pilot's command
DODGE_STEPS = 2  # for which a dodge is thought to last
RELUCTANCE = 0.005  # m of safety that a change of 1 m/s must gain
UNKNOWN_WEIGHT = 0.9  # what a metre into unseen space counts for, beside `danger_of`
HELD = 1.2  # m/s below which a drone that wants to fly ahead counts as held up

HARD, GENTLE = False, True  # ways of braking
KNOWN, ALL = False, True  # hazards: occupied voxels alone, or unknown ones too

_MOTION = np.dtype(MOTION)


@kernel
def _check(flight: Flight, grid: Grid, wish: Vector, shuns_unknown: bool) -> Intrusion:
    """It has no depth if the drone could stop safely after this wish, by hard or gentle braking."""
    hard = first_intrusion(flight, grid, stopping_path(flight, wish, HARD, 1), shuns_unknown)
    is_overhead = hard.away[2] > 0
    if is_overhead and flight.vehicle.climb_coupling:
        gentle = first_intrusion(
            flight, grid, stopping_path(flight, wish, GENTLE, 1), shuns_unknown
        )
        return gentle if gentle.depth < hard.depth else hard
    return hard


@kernel
def _clear_of_the_map(flight: Flight, grid: Grid, wanted: Vector) -> tuple[Vector, bool]:
    """The safe wish nearest to the pilot's, and whether there is one. If not, its last try."""
    intrusion = _check(flight, grid, wanted, ALL)
    if not intrusion.depth:
        return wanted, True
    # Pushing the command away from each hazard in turn lets the drone slide along a wall.
    unsafe = wish = _unsaturated(flight, wanted)
    for _ in range(PUSHES):
        unsafe, wish = wish, _pushed(flight, wish, intrusion, wanted[2])
        intrusion = _check(flight, grid, wish, ALL)
        if not intrusion.depth:
            return _approach(flight, grid, wish, unsafe), True
    # It brakes then, if it can with the pilot's climb, which may lead under or over the hazard.
    hard, gentle = braking(flight, flight.drone, HARD), braking(flight, flight.drone, GENTLE)
    for brake in (hard[0], hard[1], wanted[2]), hard, gentle:
        if not _check(flight, grid, brake, ALL).depth:
            return _approach(flight, grid, brake, wish), True
    return wish, False


@inline_kernel
def _unsaturated(flight: Flight, wish: Vector) -> Vector:
    """A wish that acts the same at first, and to whose changes the vehicle answers at once."""
    velocity, most = flight.drone.velocity, flight.vehicle.acceleration / flight.vehicle.gain
    north, east = shortened(wish[0] - velocity[0], wish[1] - velocity[1], most)
    return velocity[0] + north, velocity[1] + east, wish[2]


@inline_kernel
def _pushed(flight: Flight, wish: Vector, intrusion: Intrusion, wanted_climb: float) -> Vector:
    """Each m/s of a wish moves the path by about a step's flight, once the drone has answered."""
    hold = hold_seconds(flight)
    answered = min(intrusion.seconds / (hold + 2 * flight.vehicle.lag), 1.0)
    change = (intrusion.depth + OVERSHOOT) / (hold * max(answered, 1 / 3))
    north, east, down = intrusion.away
    north, east, climb = within_limits(flight, along(wish, (north, east, -down), change))
    # It may withhold a climb, and cancel a lift. Sinking any more would take it among people.
    velocity = flight.drone.velocity
    lifted = lift(flight.vehicle, math.sqrt((north - velocity[0]) ** 2 + (east - velocity[1]) ** 2))
    return within_limits(flight, (north, east, max(climb, min(wanted_climb, -lifted))))


@kernel
def _approach(flight: Flight, grid: Grid, safe: Vector, unsafe: Vector) -> Vector:
    """A safe wish between the two, as near to the second as a few tries find."""
    for _ in range(HALVINGS):
        middle = within_limits(flight, along(safe, minus(unsafe, safe), 0.5))
        if _check(flight, grid, middle, ALL).depth:
            unsafe = middle
        else:
            safe = middle
    return safe


@kernel
def _least_harm(flight: Flight, grid: Grid, wanted: Vector, pushed: Vector) -> Vector:
    """Even braking is not safe: something has come into view, or the drone is not its model."""
    brake = braking(flight, flight.drone, HARD)
    best, least = brake, math.inf
    for tried in range(WAYS + 3):
        if tried < WAYS:
            way = cmath.rect(ESCAPE, math.tau * tried / WAYS)
            wish = within_limits(flight, (brake[0] + way.real, brake[1] + way.imag, brake[2]))
        else:
            wish = (brake, braking(flight, flight.drone, GENTLE), pushed)[tried - WAYS]
        harm = _check(flight, grid, wish, ALL).depth + RELUCTANCE * _distance(wish, wanted)
        if harm >= least:
            continue
        # So what is known to be there counts twice.
        harm += _check(flight, grid, wish, KNOWN).depth
        if harm < least:
            best, least = wish, harm
    return best


@kernel
def _clear_of_movers(flight: Flight, grid: Grid, movers: np.ndarray, given: Vector) -> Vector:
    """Pushing would only back it away along their path, so it tries commands all round.

    Only a collision that it sees coming lets it enter unseen space.
    """
    margin = flight.rules.margin + VOXEL_RADIUS  # as from anything in the map
    path = stopping_path(flight, given, HARD, DODGE_STEPS)
    best, least = given, danger_of(flight, movers, path, margin)
    if not least:
        return given
    would_collide = danger_of(flight, movers, path, 0.0) > 0
    for change in DODGES:
        for tried in range(WAYS + 1):
            way = cmath.rect(change, flight.drone.yaw + math.tau * tried / WAYS)
            if tried == WAYS:  # Slowing down to let it pass is often enough.
                way = capped(-complex(given[0], given[1]), change)
            wish = within_limits(flight, (given[0] + way.real, given[1] + way.imag, given[2]))
            path = stopping_path(flight, wish, HARD, DODGE_STEPS)
            cost = danger_of(flight, movers, path, margin) + RELUCTANCE * _distance(wish, given)
            if cost < least:
                cost += _cost_in_the_map(flight, grid, wish, would_collide)
            if cost < least:
                best, least = wish, cost
        if least <= RELUCTANCE * change + 1e-9:
            break
    return best


@kernel
def _cost_in_the_map(flight: Flight, grid: Grid, dodge: Vector, may_enter_unknown: bool) -> float:
    depth = _check(flight, grid, dodge, ALL).depth
    if not depth:
        return 0.0
    if may_enter_unknown and not _check(flight, grid, dodge, KNOWN).depth:
        return UNKNOWN_WEIGHT * depth
    return math.inf


@inline_kernel
def _between_floor_and_ceiling(flight: Flight, room: Headroom, climb: float) -> float:
    """m/s. It levels off in good time, and rises over people, who are not in the map."""
    z, climb_rate = flight.drone.position[2], -flight.drone.velocity[2]
    gap = needed_clearance(flight) + LAYER / 2  # The height law may overshoot a little.
    if room.floor < math.inf:
        climb = max(climb, climb_to(flight.vehicle, z - room.floor + gap, climb_rate))
    if room.roof > -math.inf:
        climb = min(climb, climb_to(flight.vehicle, z - room.roof - gap, climb_rate))
    return climb


@inline_kernel
def _ground_that_leaves_it_alone(flight: Flight) -> float:
    """The nearest z for the ground at which the drone would be within its band of heights."""
    z = flight.drone.position[2]
    return float(min(max(flight.ground, z + flight.limits.low), z + flight.limits.high))


@inline_kernel
def _distance(a: Vector, b: Vector) -> float:
    return math.sqrt(dot(minus(a, b), minus(a, b)))


@kernel
def _filter_one(
    sticks: np.ndarray, flight: Flight, grid: Grid, room: Headroom, movers: np.ndarray
) -> float:
    """Changes the sticks, and returns the z of the ground that the height law is to go by."""
    drone, max_climb = flight.drone, flight.rules.max_climb
    to_world = cmath.rect(flight.limits.max_speed, drone.yaw)
    move = complex(sticks[FORWARD], sticks[RIGHT]) * to_world
    climb = max_climb * sticks[CLIMB]
    if max_climb:
        climb = _between_floor_and_ceiling(flight, room, climb)
    wanted = within_limits(flight, (move.real, move.imag, climb))
    wish, is_safe = _clear_of_the_map(flight, grid, wanted)
    ground = _ground_that_leaves_it_alone(flight)
    if not is_safe and ground != flight.ground:  # The height law may be what drives it into danger.
        _, _, limits, vehicle, sluggish, rules, scratch = flight
        flight = Flight(drone, ground, limits, vehicle, sluggish, rules, scratch)
        wish, is_safe = _clear_of_the_map(flight, grid, wanted)
    if not is_safe:
        wish = _least_harm(flight, grid, wanted, wish)
    if len(movers):
        wish = _clear_of_movers(flight, grid, movers, wish)

    safe = complex(wish[0], wish[1]) / to_world
    is_slow = math.sqrt(drone.velocity[0] ** 2 + drone.velocity[1] ** 2) < HELD
    wants_ahead = sticks[FORWARD] > abs(sticks[RIGHT])
    drone.is_held = is_slow and wants_ahead and safe.real < sticks[FORWARD] - 1e-6
    sticks[FORWARD], sticks[RIGHT] = safe.real, safe.imag
    if max_climb and flight.limits.low < flight.limits.high:
        sticks[CLIMB] = wish[2] / max_climb
    return flight.ground


@kernel
def _filter_member(
    sticks: np.ndarray, parts: Parts, limits: np.ndarray, rules: Rules, scratch: np.ndarray, i: int
) -> float:
    vehicle = vehicle_of(limits[i].vehicle)
    flight = Flight(
        drone=parts.drones[i],
        ground=parts.grounds[i].beneath,
        limits=limits[i],
        vehicle=vehicle,
        sluggish=slowed(vehicle, 1 + rules.lag_margin),
        rules=rules,
        scratch=scratch[i],
    )
    movers = parts.movers[i, : parts.motions[i].mover_count]
    return _filter_one(sticks[i], flight, parts.grids[i], parts.headrooms[i], movers)


@batch_kernel
def _filter(
    sticks: np.ndarray,
    grounds: np.ndarray,
    parts: Parts,
    limits: np.ndarray,
    rules: Rules,
    scratch: np.ndarray,
) -> None:
    for i in numba.prange(len(sticks)):
        grounds[i] = _filter_member(sticks, parts, limits, rules, scratch, i)


def made_safe(
    sticks: np.ndarray, parts: Parts, limits: np.ndarray, rules: Rules
) -> tuple[np.ndarray, np.ndarray]:
    """The `sticks` (B, 4) after the filter, and the z (B,) of the ground for the height law.

    It also tells each drone whether it `is_held`.
    """
    safe, grounds = sticks.copy(), np.empty(len(sticks))
    _filter(safe, grounds, parts, limits, rules, np.empty(len(sticks), _MOTION))
    return safe, grounds
