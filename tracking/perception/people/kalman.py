"""A Kalman filter of one person's place and velocity on the ground.

People mostly go on steadily, and now and then veer: they stop, or turn sharply. Each detection
tells how likely that was, and the filter loosens by as much. A veer is as large as the speed was,
so the filter stays stiff for someone who stands still.
"""

import math

import numpy as np

from tracking.common.records import array
from tracking.perception.people.finding.detection import Detection
from tracking.perception.people.track import TOP_SPEED, Course, coast
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.vectors import shortened

# How fast the variance of a steady velocity grows: m^2/s^3, and more for each (m/s)^2 of speed.
AGILITY, RUNNING = 0.3, 0.15
VEERS, VEER = 0.2, 2.0  # in a second; and the variance that one adds, for each (m/s)^2 of speed
VEERING = 1.0  # s unseen, at most, in which a veer is looked for. After that, AGILITY covers it.
FIRST_SPEED = 1.2  # m/s: the standard deviation of a newcomer's velocity
WIDEST = 5.0  # m^2: the variance along a place's surer axis, at which it stops growing


class Filter(Course):
    covariance: np.ndarray = array(4, 4)  # of the place and the velocity


@kernel
def start_filter(it: Filter, found: Detection) -> None:
    it.x, it.y = found.x, found.y
    it.vx = it.vy = it.unseen = 0.0
    p = it.covariance
    p.fill(0.0)
    p[0, 0], p[1, 1] = found.covariance[0], found.covariance[2]
    p[0, 1] = p[1, 0] = found.covariance[1]
    p[2, 2] = p[3, 3] = FIRST_SPEED**2


@inline_kernel
def place_variance(it: Filter) -> float:
    """m^2, along the direction in which the place is surest."""
    north, both, east = it.covariance[0, 0], it.covariance[0, 1], it.covariance[1, 1]
    return float((north + east) / 2 - math.sqrt(((north - east) / 2) ** 2 + both**2))


@inline_kernel
def _loosen(it: Filter, variance: float, seconds: float) -> None:
    """The velocity has changed by this `variance` (m^2/s^2), at any time in the last `seconds`."""
    for axis in range(2):
        it.covariance[axis, axis] += variance * seconds**2 / 3
        it.covariance[axis, axis + 2] += variance * seconds / 2
        it.covariance[axis + 2, axis] += variance * seconds / 2
        it.covariance[axis + 2, axis + 2] += variance


@kernel
def predict(it: Filter, seconds: float) -> None:
    p = it.covariance
    if place_variance(it) < WIDEST:
        for axis in range(2):
            for other in range(4):
                p[axis, other] += seconds * p[axis + 2, other]
        for axis in range(2):
            for other in range(4):
                p[other, axis] += seconds * p[other, axis + 2]
        _loosen(it, (AGILITY + RUNNING * (it.vx**2 + it.vy**2)) * seconds, seconds)
    coast(it, seconds)


@inline_kernel
def _inverse(north: float, both: float, east: float) -> tuple[float, float, float, float]:
    """Of a place's covariance, in the same order; and its determinant."""
    determinant = north * east - both**2
    return east / determinant, -both / determinant, north / determinant, determinant


@inline_kernel
def _normal(it: Filter, found: Detection, more: float) -> float:
    """The density (per m^2) at the detection, if the place had so much `more` variance (m^2)."""
    p, r = it.covariance, found.covariance
    nn, ne, ee, determinant = _inverse(p[0, 0] + r[0] + more, p[0, 1] + r[1], p[1, 1] + r[2] + more)
    north, east = found.x - it.x, found.y - it.y
    misfit = nn * north**2 + 2 * ne * north * east + ee * east**2
    return math.exp(-misfit / 2) / (math.tau * math.sqrt(determinant))


@inline_kernel
def _veer(it: Filter) -> tuple[float, float]:
    """The variance that one would add to the velocity, and the time (s) in which it may lie."""
    return VEER * (it.vx**2 + it.vy**2), min(it.unseen, VEERING)


@inline_kernel
def _densities(it: Filter, found: Detection) -> tuple[float, float]:
    """Per m^2, of their having come to the detection's place: steadily, and by a veer."""
    variance, seconds = _veer(it)
    chance = VEERS * seconds
    veering = _normal(it, found, variance * seconds**2 / 3)
    return (1 - chance) * _normal(it, found, 0.0), chance * veering


@inline_kernel
def density(it: Filter, found: Detection) -> float:
    """Per m^2, of the person's being where the detection is."""
    steady, veering = _densities(it, found)
    return steady + veering


@kernel
def correct(it: Filter, found: Detection, certainty: float) -> None:
    """A detection counts for less if it may be of someone else. Its `density` must exceed 0."""
    (steady, veering), (variance, seconds) = _densities(it, found), _veer(it)
    _loosen(it, variance * veering / (steady + veering), seconds)

    p, r = it.covariance, found.covariance
    nn, ne, ee, _ = _inverse(
        p[0, 0] + r[0] / certainty, p[0, 1] + r[1] / certainty, p[1, 1] + r[2] / certainty
    )
    rows = (p[0, 0], p[0, 1], p[0, 2], p[0, 3]), (p[1, 0], p[1, 1], p[1, 2], p[1, 3])
    north, east = found.x - it.x, found.y - it.y
    north, east = nn * north + ne * east, ne * north + ee * east
    it.x += rows[0][0] * north + rows[1][0] * east
    it.y += rows[0][1] * north + rows[1][1] * east
    it.vx += rows[0][2] * north + rows[1][2] * east
    it.vy += rows[0][3] * north + rows[1][3] * east
    it.vx, it.vy = shortened(it.vx, it.vy, TOP_SPEED)
    for i in range(4):
        gain = rows[0][i] * nn + rows[1][i] * ne, rows[0][i] * ne + rows[1][i] * ee
        for j in range(4):
            p[i, j] -= gain[0] * rows[0][j] + gain[1] * rows[1][j]
    it.unseen = 0.0
