"""A Kalman filter of one person's place and velocity on the ground."""

import math

import numpy as np

from tracking.common.records import Record, array
from tracking.perception.people.finding.detection import Detection
from tracking.perception.people.track import COAST, TOP_SPEED
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.vectors import shortened

AGILITY = 0.7  # m^2/s^3: how fast the variance of a steady walker's velocity grows
# Corrections that keep going one way show a turn, and the filter then loosens. Noise cancels out.
SWERVE, SWERVE_LAG = 0.3, 0.6  # s: what their square adds to AGILITY; and their time constant
FIRST_SPEED = 1.2  # m/s: the standard deviation of a newcomer's velocity
WIDEST = 5.0  # m^2: the variance along a place's surer axis, at which it stops growing
TAIL = 12.0  # degrees of freedom of a place's error, as people turn abruptly


class Filter(Record):
    x: float  # m, world
    y: float
    vx: float  # m/s, world
    vy: float
    ax: float  # m/s^2, world: how the velocity has had to be corrected lately
    ay: float
    covariance: np.ndarray = array(4, 4)  # of the place and the velocity
    unseen: float  # s since the last detection


@kernel
def start_filter(it: Filter, found: Detection) -> None:
    it.x, it.y = found.x, found.y
    it.vx = it.vy = it.ax = it.ay = it.unseen = 0.0
    p = it.covariance
    p.fill(0.0)
    p[0, 0], p[1, 1] = found.covariance[0], found.covariance[2]
    p[0, 1] = p[1, 0] = found.covariance[1]
    p[2, 2] = p[3, 3] = FIRST_SPEED**2


@inline_kernel
def place_variance(it: Filter) -> float:
    """m^2, along the surer of the two axes."""
    return float(min(it.covariance[0, 0], it.covariance[1, 1]))


@kernel
def predict(it: Filter, seconds: float) -> None:
    p = it.covariance
    agility = AGILITY + SWERVE * (it.ax**2 + it.ay**2)
    if place_variance(it) < WIDEST:
        for axis in range(2):
            for other in range(4):
                p[axis, other] += seconds * p[axis + 2, other]
        for axis in range(2):
            for other in range(4):
                p[other, axis] += seconds * p[other, axis + 2]
            p[axis, axis] += agility * seconds**3 / 3
            p[axis, axis + 2] += agility * seconds**2 / 2
            p[axis + 2, axis] += agility * seconds**2 / 2
            p[axis + 2, axis + 2] += agility * seconds
    if it.unseen:
        fade = math.exp(-seconds / COAST)
        it.vx, it.vy = it.vx * fade, it.vy * fade
    it.ax *= math.exp(-seconds / SWERVE_LAG)
    it.ay *= math.exp(-seconds / SWERVE_LAG)
    it.x += it.vx * seconds
    it.y += it.vy * seconds
    it.unseen += seconds


@inline_kernel
def _innovation(it: Filter, found: Detection, scale: float) -> tuple[float, float, float, float]:
    """The inverse of its covariance (north, both, east), and that covariance's determinant.

    The detection's own covariance counts `scale` times.
    """
    north = it.covariance[0, 0] + scale * found.covariance[0]
    both = it.covariance[0, 1] + scale * found.covariance[1]
    east = it.covariance[1, 1] + scale * found.covariance[2]
    determinant = north * east - both**2
    return east / determinant, -both / determinant, north / determinant, determinant


@inline_kernel
def _misfit(it: Filter, found: Detection) -> tuple[float, float]:
    """Mahalanobis' distance squared, and the determinant."""
    nn, ne, ee, determinant = _innovation(it, found, 1.0)
    north, east = found.x - it.x, found.y - it.y
    return nn * north**2 + 2 * ne * north * east + ee * east**2, determinant


@inline_kernel
def density(it: Filter, found: Detection) -> float:
    """Per m^2, of the person's being where the detection is. It is Student's t."""
    misfit, determinant = _misfit(it, found)
    return float((1 + misfit / TAIL) ** -(1 + TAIL / 2) / (math.tau * math.sqrt(determinant)))


@kernel
def correct(it: Filter, found: Detection, certainty: float) -> None:
    """A detection counts for less if it may be of someone else, or is far from where it should be.

    So one frame alone gives nobody a great velocity.
    """
    surprise = max(_misfit(it, found)[0] / TAIL, 1.0)
    nn, ne, ee, _ = _innovation(it, found, surprise / certainty)
    p, north, east = it.covariance, found.x - it.x, found.y - it.y
    rows = (p[0, 0], p[0, 1], p[0, 2], p[0, 3]), (p[1, 0], p[1, 1], p[1, 2], p[1, 3])
    change = np.empty(4)
    for i in range(4):
        gain = rows[0][i] * nn + rows[1][i] * ne, rows[0][i] * ne + rows[1][i] * ee
        change[i] = gain[0] * north + gain[1] * east
        for j in range(4):
            p[i, j] -= gain[0] * rows[0][j] + gain[1] * rows[1][j]
    change[2] /= surprise
    change[3] /= surprise
    it.x, it.y = it.x + change[0], it.y + change[1]
    it.vx, it.vy = shortened(it.vx + change[2], it.vy + change[3], TOP_SPEED)
    it.ax += change[2] / SWERVE_LAG
    it.ay += change[3] / SWERVE_LAG
    it.unseen = 0.0
