"""Tracking everyone: a Kalman filter and a look for each person, matched to detections jointly."""

import math

import numpy as np

from tracking.common.records import array, dtype_of
from tracking.perception.people.clothes import Look, learn, likeness
from tracking.perception.people.detection import Detection
from tracking.perception.people.track import COAST, TOP_SPEED
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.rays import View, look_at
from unreal_blocks.kernels.tables import largest_first
from unreal_blocks.kernels.vectors import shortened

KEPT = 64  # people; the longest unseen make room
CHEST = 1.2  # m above the ground
AGILITY = 1.5  # m^2/s^3: how fast the variance of a velocity grows
FIRST_SPEED = 1.2  # m/s: the standard deviation of a newcomer's velocity
WIDEST = 25.0  # m^2: the most that a place's variance grows to
TAIL = 4.0  # degrees of freedom of a place's error, as people turn abruptly
LEAP = 1.0  # m from the expected place that anyone may be; TOP_SPEED adds to it
# The chance of a detection: in plain view, behind something, out of view, and who knows where.
PLAIN, SCREENED, OUTSIDE, ANYWHERE = 0.9, 0.4, 0.1, 0.3
NEWCOMERS = 3e-4  # per m^2 and frame; and as many again for each known stranger who looks alike
FADING = 4.0  # s unseen in which a stranger's chance of being around falls by e
LEARNING = 1.4  # s over which a person's look is averaged
POOR_SIGHT = 0.03  # the odds of a person's looking like someone else for a moment
AROUND = 3.0  # s for which someone out of sight is thought to walk on, and may be in the way
GLIMPSE = 0.8  # s unseen for which their track still tells which pixels are theirs
ROUNDS = 6  # of belief propagation


class Person(Look):
    x: float  # m, world
    y: float
    vx: float  # m/s, world
    vy: float
    covariance: np.ndarray = array(3)  # along each axis: of place, of both, and of velocity
    unseen: float  # s since the last detection
    gap: float  # s between the last two
    detections: int  # so far
    detection: int  # its index in this frame, or -1
    chance: float  # that this frame would show them
    trail: float  # by motion and continuity: the weight of their being the target
    evidence: float  # log odds for that from the target's clothes, lately
    belief: float  # the probability of that, from both


PERSON = dtype_of(Person)


@inline_kernel
def is_around(person: Person) -> bool:
    return person.detections > 0 and person.unseen < AROUND


@inline_kernel
def is_in_sight(person: Person) -> bool:
    return person.unseen < GLIMPSE


@kernel
def start_person(person: Person, x: float, y: float, variance: float) -> None:
    person.x, person.y, person.vx, person.vy = x, y, 0.0, 0.0
    person.covariance[0], person.covariance[1], person.covariance[2] = variance, 0, FIRST_SPEED**2
    person.unseen, person.detections, person.detection = 0.0, 0, -1
    person.trail = person.evidence = person.belief = 0.0
    person.shades[:], person.shown[:] = 0.0, 0.0


@kernel
def _predict(person: Person, view: View, depth: np.ndarray, seconds: float) -> None:
    place, both, velocity = person.covariance
    if place < WIDEST:
        place += seconds * (2 * both + seconds * (velocity + seconds * AGILITY / 3))
        both += seconds * (velocity + seconds * AGILITY / 2)
        person.covariance[0], person.covariance[1] = place, both
        person.covariance[2] += seconds * AGILITY
    fade = math.exp(-seconds / COAST) if person.unseen else 1.0
    person.vx, person.vy = person.vx * fade, person.vy * fade
    person.x, person.y = person.x + person.vx * seconds, person.y + person.vy * seconds
    person.unseen, person.detection = person.unseen + seconds, -1
    seen, ahead = look_at(view, depth, (person.x, person.y, -CHEST))
    chance = OUTSIDE if not seen else SCREENED if seen < 0.95 * ahead - 0.5 else PLAIN
    person.chance = chance + (ANYWHERE - chance) * place / (place + 1)


@kernel
def _correct(person: Person, found: Detection, certainty: float) -> None:
    place, both, velocity = person.covariance
    total, north, east = place + found.variance, found.x - person.x, found.y - person.y
    person.x, person.y = person.x + place / total * north, person.y + place / total * east
    person.vx, person.vy = person.vx + both / total * north, person.vy + both / total * east
    person.vx, person.vy = shortened(person.vx, person.vy, TOP_SPEED)
    person.covariance[0] = place * found.variance / total
    person.covariance[1] = both * found.variance / total
    person.covariance[2] = velocity - both**2 / total
    learn(person, found, certainty**2 * min(person.unseen / LEARNING, 0.3))
    person.gap, person.unseen, person.detections = person.unseen, 0.0, person.detections + 1


@inline_kernel
def _density(person: Person, found: Detection) -> float:
    """Per m^2, of the person's being where the detection is."""
    variance = person.covariance[0] + found.variance
    squared = (found.x - person.x) ** 2 + (found.y - person.y) ** 2
    if squared > (LEAP + TOP_SPEED * person.unseen) ** 2 + 9 * found.variance:
        return 0.0
    return (1 + squared / (TAIL * variance)) ** -(1 + TAIL / 2) / (math.tau * variance)


@kernel
def _odds(people: np.ndarray, detections: np.ndarray) -> np.ndarray:
    """(people, detections): each pairing, against that person missed and that detection new."""
    odds = np.zeros((len(people), len(detections)))
    for j, found in enumerate(detections):
        newcomers = NEWCOMERS
        for i, person in enumerate(people):
            alike = math.exp(likeness(person, found)) + POOR_SIGHT * (person.unseen < LEARNING)
            newcomers += NEWCOMERS * (1 - person.belief) * alike
            around = math.exp(-person.unseen / FADING) * min(person.detections / 2, 1.0)
            chance = person.chance * max(person.belief, around)
            odds[i, j] = chance / (1 - chance) * _density(person, found) * alike
        for i in range(len(people)):
            odds[i, j] /= newcomers
    return odds


@kernel
def pairing_chances(odds: np.ndarray) -> np.ndarray:
    """The probability of each pairing, given that nobody is in two places and no two are in one.

    This is belief propagation, after Williams and Lau (2014).
    """
    people, detections = odds.shape
    free, claims = np.ones_like(odds), np.empty_like(odds)
    for _ in range(ROUNDS if people > 1 else 0):
        for i in range(people):
            total = 1.0
            for j in range(detections):
                total += odds[i, j] * free[i, j]
            for j in range(detections):
                claims[i, j] = odds[i, j] / max(total - odds[i, j] * free[i, j], 1.0)
        for j in range(detections):
            total = 1 + claims[:, j].sum()
            for i in range(people):
                free[i, j] = 1 / max(total - claims[i, j], 1.0)
    free *= odds
    for row in free:
        row /= 1 + row.sum()
    return free


@kernel
def _room(people: np.ndarray, count: int) -> int:
    """The index for a newcomer, or -1."""
    if count < len(people):
        return count
    chosen, longest = -1, 0.0
    for index, person in enumerate(people):
        if person.unseen > longest and person.belief < 0.05:
            chosen, longest = index, person.unseen
    return chosen


@kernel
def track_everyone(
    people: np.ndarray,
    count: int,
    detections: np.ndarray,
    view: View,
    depth: np.ndarray,
    seconds: float,
) -> tuple[int, float]:
    """Update the first `count` of `people`. Each `trail` passes to whoever they may have become.

    Returns the new count, and the trail that was left with nobody.
    """
    for person in people[:count]:
        _predict(person, view, depth, seconds)
    chances = pairing_chances(_odds(people[:count], detections))
    trails, best = np.zeros(len(detections)), np.zeros(len(detections))
    for i, person in enumerate(people[:count]):
        for j in range(len(detections)):
            trails[j] += person.trail * chances[i, j]
            best[j] = max(best[j], chances[i, j])
        person.trail *= 1 - chances[i].sum()

    known, left = count, 0.0
    for j in largest_first(best):
        chosen, certainty = -1, 1 - chances[:, j].sum()  # of its being a newcomer
        for i in range(known):
            if people[i].detection < 0 and chances[i, j] > certainty:
                chosen, certainty = i, chances[i, j]
        if chosen < 0:
            chosen = _room(people, count)
            if chosen < 0:
                continue
            count = max(count, chosen + 1)
            start_person(people[chosen], detections[j].x, detections[j].y, WIDEST)
        person = people[chosen]
        _correct(person, detections[j], certainty)
        left += person.trail
        person.trail, person.detection = trails[j], j
    return count, left
