"""The ground: whatever joins the target's footing by slopes or steps.

The grid keeps its height in each column. A roof, a table or the bed of a ditch is level too, but
nothing joins it to the ground, and so it is left out. One thing counts unjoined: a surface as high
as the lowest ground that the drone has flown over. From a terrace, the stairs down may be hidden.
"""

import math

import numpy as np

from tracking.common.records import Record, array, dtype_of
from tracking.perception.map.fusion.carving import DEPTH_ERROR
from tracking.perception.map.grid import (
    WEIGHT,
    WEIGHTED_Z,
    Grid,
    cell_of,
    contains,
    ground_z,
    slot_of,
)
from tracking.perception.map.surfaces import COLUMNS, Samples, sample_level_surfaces
from tracking.perception.map.terrain import POINT, STEP, ground_near, z_among
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.rays import View
from unreal_blocks.kernels.vectors import Vector

QUORUM, UNANIMOUS = 16, 0.85  # samples of known ground, and the share that must show a drift
UNDERFOOT = 1.5  # m round the target within which a surface may be the one that they stand on
TOLERANCE = 0.1  # m of error that is left alone, as an altimeter is smoother than depth
SHARED_ERROR = DEPTH_ERROR / 3  # m for each m^2 of range, by which a whole stereo frame may be off
SPARSE = 4  # times fewer samples are enough while all the ground is flat

_GOLDEN = (math.sqrt(5) - 1) / 2  # Its multiples spread most evenly between 0 and 1.


class Ground(Record):
    """Each z is in m, world."""

    beneath: float  # z under the drone. That is 0 until frames show otherwise.
    underfoot: float  # z under the target
    lowest: float  # the greatest z of the two, and of the ground in view less a STEP
    lowest_flown: float  # the greatest z of the ground that it has seen and then flown over
    footing: np.ndarray = array(3)  # m, world: the target's feet; z is NaN unless just seen
    is_found: bool
    # Most training is on flat ground at a z of 0, where few samples and no fits are needed.
    is_uneven: bool  # whether it has ever been seen off that
    may_be_uneven: bool  # whether the last frame left any doubt
    shift: float  # of the last frame's samples. A drone that hovers still samples new places.


class Spot(Record):
    """A sample of a level surface."""

    x: float  # m, world
    y: float
    z: float
    known: float  # the ground's z in its column before this frame, or NaN
    weight: float  # as a `Point`'s
    index: int  # among the samples


GROUND, SPOT = dtype_of(Ground), dtype_of(Spot)


@kernel
def start_ground(ground: Ground, position: np.ndarray) -> None:
    ground.beneath = ground.underfoot = ground.lowest = ground.shift = 0.0
    ground.lowest_flown = -math.inf
    ground.footing[0], ground.footing[1], ground.footing[2] = position[0], position[1], np.nan
    ground.is_found = ground.is_uneven = False
    ground.may_be_uneven = True


@kernel
def update_ground(
    ground: Ground, grid: Grid, view: View, depth: np.ndarray, position: np.ndarray, reach: float
) -> None:
    ground.shift = (ground.shift + _GOLDEN) % 1
    stride = 1 if ground.is_uneven or ground.may_be_uneven else SPARSE
    samples = sample_level_surfaces(view, depth, reach, stride, ground.shift)
    spots = _on_the_map(grid, view.position, samples)
    found = _joined(ground, spots)
    drift = _drift_shown(found)
    grid.drift += drift
    ground.lowest_flown += drift
    _record(grid, found)

    feet = ground.footing[2]
    ground.is_found |= len(found) > 0
    if not ground.is_found:  # The ground may be out of view, but the target stands on it.
        ground.beneath = ground.underfoot = _settled(ground.beneath, feet, STEP)
    ground.may_be_uneven = not len(found) or abs(feet) > STEP or _is_off_zero(spots)
    ground.is_uneven |= ground.beneath != 0 or _is_off_zero(found)
    if ground.is_uneven:
        beneath = _z_at(grid, found, position[0], position[1])
        underfoot = _z_at(grid, found, ground.footing[0], ground.footing[1])
        ground.beneath = _settled(ground.beneath, beneath, TOLERANCE)
        ground.underfoot = _settled(ground.underfoot, underfoot, TOLERANCE)

    ground.lowest = max(ground.beneath, ground.underfoot)
    for it in found:
        ground.lowest = max(ground.lowest, it.z - STEP)
    seen_beneath = ground_z(grid, cell_of(position[0]), cell_of(position[1]))
    if seen_beneath > ground.lowest_flown:
        ground.lowest_flown = seen_beneath


@kernel
def _is_off_zero(spots: np.ndarray) -> bool:
    """Whether any is a STEP from a z of 0, or many a little. A few may lie on a wall's foot."""
    count = 0
    for it in spots:
        if abs(it.z) > STEP:
            return True
        count += abs(it.z) > TOLERANCE
    return count >= QUORUM // 2


@inline_kernel
def _settled(known: float, measured: float, tolerance: float) -> float:
    """The `known` z, moved no more than the new measure demands."""
    if math.isnan(measured):
        return known
    return min(max(known, measured - tolerance), measured + tolerance)


@kernel
def _on_the_map(grid: Grid, eye: Vector, samples: Samples) -> np.ndarray:
    """A SPOT for each level sample."""
    spots, count = np.empty(len(samples.down), SPOT), 0
    for index, down in enumerate(samples.down):
        if math.isnan(down):
            continue
        it = spots[count]
        it.x, it.y, it.z = (
            eye[0] + samples.north[index],
            eye[1] + samples.east[index],
            eye[2] + down,
        )
        it.weight = 1 / (samples.depth[index] ** 2) ** 2
        it.index = index
        it.known = ground_z(grid, cell_of(it.x), cell_of(it.y))
        count += 1
    return spots[:count]


@kernel
def _joined(ground: Ground, spots: np.ndarray) -> np.ndarray:
    """The spots that known ground leads to, step by step."""
    is_ground = np.empty(len(spots), np.bool_)
    for rank, it in enumerate(spots):
        is_ground[rank] = _is_known_ground(ground, it)
    if is_ground.all():
        return spots

    ranks = np.full(spots[-1].index + COLUMNS + 1, -1)  # of each sample among the spots
    queue, count = np.empty(len(spots), np.int64), 0
    for rank, it in enumerate(spots):
        ranks[it.index] = rank
        queue[count] = rank
        count += is_ground[rank]
    found, done = np.empty_like(spots), 0
    while done < count:
        it = spots[queue[done]]
        found[done] = it
        done += 1
        row, column = divmod(it.index, COLUMNS)
        for up, across in (0, -1), (0, 1), (-1, 0), (1, 0):
            if row + up < 0 or not 0 <= column + across < COLUMNS:
                continue
            beside = (row + up) * COLUMNS + column + across
            rank = ranks[beside]
            if rank >= 0 and not is_ground[rank] and abs(spots[rank].z - it.z) < STEP:
                is_ground[rank] = True
                queue[count] = rank
                count += 1
    return found[:count]


@inline_kernel
def _is_known_ground(ground: Ground, it: Spot) -> bool:
    if abs(it.z - ground.lowest_flown) < STEP:
        return True
    x, y, feet = ground.footing[0], ground.footing[1], ground.footing[2]
    # At the start, the target's feet are a better guide than the altimeter.
    usual = ground.beneath if ground.is_found or math.isnan(feet) else feet
    if abs(it.z - (usual if math.isnan(it.known) else it.known)) < STEP:
        return True
    return bool(abs(it.z - feet) < STEP and (it.x - x) ** 2 + (it.y - y) ** 2 < UNDERFOOT**2)


@kernel
def _drift_shown(found: np.ndarray) -> float:
    """m. If all the known ground seems to have moved, it is the altimeter that has."""
    total, weight, count, lower = 0.0, 0.0, 0, 0
    for it in found:
        # Whether a column is known is hard to predict, so there is no branch.
        is_known = not math.isnan(it.known)
        moved = min(max(it.z - it.known, -STEP), STEP) if is_known else 0.0
        total += it.weight * moved
        weight += it.weight * is_known
        count += is_known
        lower += moved > 0
    if count < QUORUM or max(lower, count - lower) <= UNANIMOUS * count:
        return 0.0
    doubt = TOLERANCE / 2 + SHARED_ERROR / math.sqrt(weight / count)
    return total / weight if abs(total / weight) > doubt else 0.0


@kernel
def _record(grid: Grid, found: np.ndarray) -> None:
    for it in found:
        row, column = cell_of(it.x), cell_of(it.y)
        if contains(grid, row, column):
            north, east = slot_of(row, column)
            grid.ground[north, east, WEIGHT] += it.weight
            grid.ground[north, east, WEIGHTED_Z] += it.weight * (it.z - grid.drift)


@kernel
def _z_at(grid: Grid, found: np.ndarray, x: float, y: float) -> float:
    """By the grid, or else by the ground in view beyond it. NaN if neither tells."""
    z = z_among(ground_near(grid, x, y))
    if not math.isnan(z):
        return z
    points = np.empty(len(found), POINT)
    for index, it in enumerate(found):
        point = points[index]
        point.north, point.east, point.z = it.x - x, it.y - y, it.z
        point.weight = it.weight
    return z_among(points)
