"""The ground: whatever joins the target's footing by slopes or steps.

It is kept as a height for each tile of two by two columns. A roof, a table or the bed of a ditch is
level too, but nothing joins it to the ground, and so it is left out.
"""

import math

import numpy as np

from tracking.common.records import Record, array, dtype_of
from tracking.perception.map.grid import CELL, CELLS, cell_of, clear_entering
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.rays import View, pixel_ray, pixel_steps
from unreal_blocks.kernels.vectors import Vector, along, out_of

TILES = CELLS // 2  # each way
TILE = 2 * CELL  # m
SAMPLE_COLUMNS, SAMPLE_SPACING = 8, 0.06  # across the picture, and rad between their rows
STEEPEST = 0.9  # rise over run, of ground; stairs have 0.5, and noise adds to that
ROUGHNESS = 0.1  # share of the range by which a sample may be off the plane of its neighbours
UNANIMOUS = 0.85  # share of the samples that must show a drift
STEP = 0.35  # m: the most between neighbouring samples of the ground
UNDERFOOT = 1.5  # m round the target within which a surface may be the one that they stand on
TOLERANCE = 0.1  # m of error that is left alone, as an altimeter is smoother than depth
SHARED_ERROR = 0.003  # m for each m^2 of range, by which a whole stereo frame may be off
GENTLEST = 0.05  # rise over run, below which a slope may be only noise

_WRAP = TILES - 1


class Ground(Record):
    beneath: float  # m, world: its z under the drone. That is 0 until frames show otherwise.
    underfoot: float  # the same under the target
    lowest: float  # the greatest z of the two, and of the ground in view
    footing: np.ndarray = array(3)  # m, world: the target's feet; z is NaN unless just seen
    is_found: bool
    z: np.ndarray = array(TILES, TILES, dtype=np.float32)  # m, less `drift`
    weight: np.ndarray = array(TILES, TILES, dtype=np.float32)  # of that mean; 0 if never seen
    drift: float  # m by which the altimeter has drifted since the start
    first_row: int  # of tiles
    first_column: int


class Sample(Record):
    x: float  # m, world; like the rest, only if it `is_level`
    y: float
    z: float
    weight: float  # 1 / range^4, as a stereo camera's variance grows so
    known: float  # its tile's z before this frame, or NaN
    is_level: bool
    is_ground: bool


GROUND, SAMPLE = dtype_of(Ground), dtype_of(Sample)


@kernel
def start_ground(ground: Ground, position: np.ndarray) -> None:
    ground.beneath = ground.underfoot = ground.lowest = ground.drift = 0.0
    ground.footing[0], ground.footing[1], ground.footing[2] = position[0], position[1], np.nan
    ground.is_found = False
    ground.weight[:] = 0
    ground.z[:] = 0
    ground.first_row = _tile_of(position[0]) - TILES // 2
    ground.first_column = _tile_of(position[1]) - TILES // 2


@kernel
def update_ground(
    ground: Ground, view: View, depth: np.ndarray, position: np.ndarray, reach: float
) -> None:
    _roll(ground, position)
    samples = _sample(view, depth, reach)
    found = _join(ground, samples)
    _correct_drift(ground, samples, found)
    _record(ground, samples, found)
    ground.is_found |= len(found) > 0
    if not ground.is_found:  # The ground may be out of view, but the target stands on it.
        ground.beneath = ground.underfoot = _settled(ground.beneath, ground.footing[2], STEP)

    x, y = position[0], position[1]
    ground.beneath = _settled(ground.beneath, _z_at(ground, samples, found, x, y), TOLERANCE)
    x, y = ground.footing[0], ground.footing[1]
    ground.underfoot = _settled(ground.underfoot, _z_at(ground, samples, found, x, y), TOLERANCE)
    ground.lowest = max(ground.beneath, ground.underfoot)
    for index in found:
        ground.lowest = max(ground.lowest, samples[index].z - STEP)


@inline_kernel
def _settled(known: float, measured: float, tolerance: float) -> float:
    """The `known` z, moved no more than the new measure demands."""
    if math.isnan(measured):
        return known
    return min(max(known, measured - tolerance), measured + tolerance)


@inline_kernel
def _tile_of(metres: float) -> int:
    return cell_of(metres) >> 1


@inline_kernel
def _contains(ground: Ground, row: int, column: int) -> bool:
    return bool(0 <= row - ground.first_row < TILES and 0 <= column - ground.first_column < TILES)


@inline_kernel
def _tile_z(ground: Ground, row: int, column: int) -> float:
    """m, world; NaN if it is unknown."""
    slot = row & _WRAP, column & _WRAP
    if not _contains(ground, row, column) or not ground.weight[slot]:
        return np.nan
    return float(ground.z[slot] + ground.drift)


@kernel
def _roll(ground: Ground, position: np.ndarray) -> None:
    new = _tile_of(position[0]) - TILES // 2, _tile_of(position[1]) - TILES // 2
    clear_entering(ground.weight, (ground.first_row, ground.first_column), new)
    ground.first_row, ground.first_column = new


@kernel
def _sample(view: View, depth: np.ndarray, reach: float) -> np.ndarray:
    """A grid of SAMPLE over the picture, row after row from its foot up."""
    stride = max(min(round(SAMPLE_SPACING * view.focal), view.height // 8), 1)  # pixels
    aside = max(min(stride, view.width // (2 * SAMPLE_COLUMNS)), 1)
    rows = (view.height - 2 - stride) // stride + 1
    samples = np.empty((rows + 1) * SAMPLE_COLUMNS, SAMPLE)  # A last row is never level.
    for sample in samples:
        sample.is_level = sample.is_ground = False
    per_column = pixel_steps(view)[1]
    for line in range(rows):
        row = view.height - 2 - line * stride
        first_ray = pixel_ray(view, row, 0)
        for across in range(SAMPLE_COLUMNS):
            column = (2 * across + 1) * view.width // (2 * SAMPLE_COLUMNS)
            column = min(max(column, aside), view.width - 1 - aside)
            ray, away = along(first_ray, per_column, column), depth[row, column]
            if (
                ray[2] > 0
                and 0 < away < reach
                and _is_level(view, depth, row, column, stride, aside)
            ):
                sample = samples[line * SAMPLE_COLUMNS + across]
                sample.x, sample.y, sample.z = along(view.position, ray, away)
                sample.weight = 1 / (away * away) ** 2
                sample.is_level = True
    return samples


@inline_kernel
def _is_level(view: View, depth: np.ndarray, row: int, column: int, up: int, aside: int) -> bool:
    """Whether a pixel and its neighbours, so many pixels away, lie on a plane that faces up."""
    down = min(up, view.height - 1 - row)
    # On a plane, the inverse of depth is linear in the pixels. Its slopes give the normal.
    own = 1 / depth[row, column]
    above, below = 1 / depth[row - up, column], 1 / depth[row + down, column]
    left, right = 1 / depth[row, column - aside], 1 / depth[row, column + aside]
    per_row, per_column = (below - above) / (up + down), (right - left) / (2 * aside)
    bend = max(abs(above + up * per_row - own), abs((left + right) / 2 - own))
    at_centre = own - per_row * (row + 0.5 - view.height / 2)
    at_centre -= per_column * (column + 0.5 - view.width / 2)
    north, east, sink = out_of(
        view.axes, (at_centre, per_column * view.focal, per_row * view.focal)
    )
    return bool(
        (bend < ROUGHNESS * own) & (north**2 + east**2 < (STEEPEST * sink) ** 2) & (sink > 0)
    )


@kernel
def _join(ground: Ground, samples: np.ndarray) -> np.ndarray:
    """The indices of the level samples that known ground leads to, step by step."""
    found, count, others = np.empty(len(samples), np.int64), 0, 0
    for index in range(len(samples)):
        sample = samples[index]
        if not sample.is_level:
            continue
        sample.known = _tile_z(ground, _tile_of(sample.x), _tile_of(sample.y))
        if _is_known_ground(ground, sample):
            sample.is_ground = True
            found[count] = index
            count += 1
        else:
            others += 1
    done, level = 0, count + others
    while done < count < level:
        index = found[done]
        done += 1
        left = index - 1 if index % SAMPLE_COLUMNS else index
        right = index + 1 if (index + 1) % SAMPLE_COLUMNS else index
        for beside in left, right, max(index - SAMPLE_COLUMNS, 0), index + SAMPLE_COLUMNS:
            neighbour = samples[beside]
            is_new = neighbour.is_level and not neighbour.is_ground
            if is_new and abs(neighbour.z - samples[index].z) < STEP:
                neighbour.is_ground = True
                found[count] = beside
                count += 1
    return found[:count]


@inline_kernel
def _is_known_ground(ground: Ground, sample: Sample) -> bool:
    x, y, feet = ground.footing[0], ground.footing[1], ground.footing[2]
    if abs(sample.z - feet) < STEP and (sample.x - x) ** 2 + (sample.y - y) ** 2 < UNDERFOOT**2:
        return True
    known = sample.known
    if math.isnan(known):
        # At the start, the target's feet are a better guide than the altimeter.
        known = ground.beneath if ground.is_found or math.isnan(feet) else feet
    return abs(sample.z - known) < STEP


@kernel
def _correct_drift(ground: Ground, samples: np.ndarray, found: np.ndarray) -> None:
    """If all the known ground seems to have moved, so has what is out of view beneath the drone."""
    total, weight, count, lower = 0.0, 0.0, 0, 0
    for index in found:
        sample = samples[index]
        moved = sample.z - sample.known
        if not math.isnan(moved):
            total += sample.weight * min(max(moved, -STEP), STEP)
            weight += sample.weight
            count += 1
            lower += moved > 0
    if count >= 2 * SAMPLE_COLUMNS and max(lower, count - lower) > UNANIMOUS * count:
        doubt = TOLERANCE / 2 + SHARED_ERROR / math.sqrt(weight / count)
        if abs(total / weight) > doubt:
            ground.drift += total / weight


@kernel
def _record(ground: Ground, samples: np.ndarray, found: np.ndarray) -> None:
    for index in found:
        sample = samples[index]
        row, column = _tile_of(sample.x), _tile_of(sample.y)
        if _contains(ground, row, column):
            slot = row & _WRAP, column & _WRAP
            ground.weight[slot] += sample.weight
            change = sample.z - ground.drift - ground.z[slot]
            ground.z[slot] += change * sample.weight / ground.weight[slot]


@kernel
def _z_at(ground: Ground, samples: np.ndarray, found: np.ndarray, x: float, y: float) -> float:
    """The ground's z at a place, by the tiles there, or else by the frame. NaN if neither tells."""
    row, column = _tile_of(x), _tile_of(y)
    own = _tile_z(ground, row, column)
    total, count = 0.0, 0
    for north in range(row - 1, row + 2):
        for east in range(column - 1, column + 2):
            z = _tile_z(ground, north, east)
            if not math.isnan(z) and not abs(z - own) > STEP:  # The rest is beyond an edge.
                total += z
                count += 1
    if count:
        return total / count
    if len(found) < SAMPLE_COLUMNS:
        return np.nan
    return _extrapolate(samples, found, x, y)


@kernel
def _extrapolate(samples: np.ndarray, found: np.ndarray, x: float, y: float) -> float:
    """The z at a place, of the plane that best fits the samples near it."""
    weights = np.empty(len(found))
    total, centre = 0.0, (0.0, 0.0, 0.0)
    for rank, index in enumerate(found):
        sample = samples[index]
        weights[rank] = 1 / (TILE**2 + (sample.x - x) ** 2 + (sample.y - y) ** 2) ** 2
        total += weights[rank]
        centre = along(centre, _offset(sample, (x, y, 0.0)), weights[rank])
    centre = x + centre[0] / total, y + centre[1] / total, centre[2] / total

    # A slope is believed only along a direction in which the samples are spread.
    nn = ee = total * (TILE / 2) ** 2
    ne = nz = ez = 0.0
    for rank, index in enumerate(found):
        north, east, down = _offset(samples[index], centre)
        nn += weights[rank] * north * north
        ee += weights[rank] * east * east
        ne += weights[rank] * north * east
        nz += weights[rank] * north * down
        ez += weights[rank] * east * down
    slope = complex(nz * ee - ez * ne, ez * nn - nz * ne) / (nn * ee - ne * ne)
    if abs(slope) < GENTLEST:
        return centre[2]
    return centre[2] + slope.real * (x - centre[0]) + slope.imag * (y - centre[1])


@inline_kernel
def _offset(sample: Sample, origin: Vector) -> Vector:
    return sample.x - origin[0], sample.y - origin[1], sample.z - origin[2]
