"""Tracking everyone: a Kalman filter and a look for each person, matched to detections jointly."""

import math

import numpy as np

from tracking.common.records import dtype_of
from tracking.perception.people.finding.clothes import Look, clear_look, learn, likeness
from tracking.perception.people.finding.detection import CHEST, Detection, is_before
from tracking.perception.people.kalman import (
    Filter,
    correct,
    density,
    place_variance,
    predict,
    start_filter,
)
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.rays import View, look_at
from unreal_blocks.kernels.tables import largest_first
from unreal_blocks.kernels.vectors import Vector, into, minus

KEPT = 64  # people; the longest unseen make room
# The chance of a detection: in plain view, behind something or who knows where, and out of view.
PLAIN, HIDDEN, OUTSIDE = 0.9, 0.3, 0.02
NEWCOMERS = 0.003  # per m^2 and frame
LOOKALIKE = 0.6  # what each stranger adds to those, times the odds of looking like them
FADING = 4.0  # s unseen in which a person's chance of being around falls by e
LEARNING = 3.0  # s over which a person's look is averaged
CAUTION = 6.0  # A match of probability p counts for p to this power.
AROUND = 3.0  # s for which someone out of sight is thought to walk on, and may be in the way
GLIMPSE = 0.8  # s unseen for which their track still tells which pixels are theirs
FAINT = 1e-3  # a probability that is as good as none
ROUNDS = 6  # of belief propagation


class Person(Look, Filter):
    detections: int  # so far
    match: int  # the index of their detection in this frame, or -1
    chance: float  # that this frame would show them
    continuity: float  # the probability that the matches lead from the target to them
    is_stranger: bool  # whether they have been seen beside the target
    belief: float  # the probability that they are the target, and in this frame


PERSON = dtype_of(Person)


@inline_kernel
def is_around(person: Person) -> bool:
    return person.detections > 0 and person.unseen < AROUND


@inline_kernel
def is_confirmed(person: Person) -> bool:
    """Whether they are more than a false detection or two."""
    return person.detections > 2


@inline_kernel
def is_in_sight(person: Person) -> bool:
    return person.detections > 0 and person.unseen < GLIMPSE


@kernel
def start_person(person: Person, found: Detection) -> None:
    start_filter(person, found)
    clear_look(person)
    learn(person, found, 1.0)
    person.continuity = person.belief = 0.0
    person.is_stranger = False
    person.detections = 0
    person.match = -1


@inline_kernel
def _is_in_view(view: View, point: Vector) -> bool:
    ahead, right, down = into(view.axes, minus(point, view.position))
    return 2 * view.focal * max(abs(right) / view.width, abs(down) / view.height) < ahead


@kernel
def _look_for(person: Person, view: View, depth: np.ndarray, seconds: float) -> None:
    predict(person, seconds)
    person.match = -1
    chest, there = (person.x, person.y, -CHEST), OUTSIDE
    if _is_in_view(view, chest):
        seen, ahead = look_at(view, depth, chest)
        there = HIDDEN if seen <= 0 or is_before(seen, ahead) else PLAIN
    # The less sure their place is, the less it matters what shows there.
    person.chance = HIDDEN + (there - HIDDEN) / (1 + place_variance(person))


@kernel
def _odds(people: np.ndarray, detections: np.ndarray) -> np.ndarray:
    """(people, detections): each pairing, against that person missed and that detection new."""
    odds = np.zeros((len(people), len(detections)))
    newcomers = np.full(len(detections), NEWCOMERS)
    for i, person in enumerate(people):
        chance = person.chance * max(person.continuity, math.exp(-person.unseen / FADING))
        is_known = person.is_stranger and is_confirmed(person)
        for j, found in enumerate(detections):
            odds[i, j] = chance / (1 - chance) * density(person, found)
            if odds[i, j] < FAINT**2 * NEWCOMERS and not is_known:  # No clothes make up for that.
                continue
            alike = math.exp(likeness(person, found))
            odds[i, j] *= alike
            if is_known:  # Where strangers are dressed like this, so are newcomers.
                newcomers[j] += NEWCOMERS * LOOKALIKE * max(alike - 1, 0.0)
    for i in range(len(people)):
        for j in range(len(detections)):
            odds[i, j] /= newcomers[j]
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
def track_everyone(
    people: np.ndarray,
    count: int,
    detections: np.ndarray,
    view: View,
    depth: np.ndarray,
    seconds: float,
) -> int:
    """Update the first `count` of `people`, and return the new count.

    Each one's `continuity` passes to whoever they may have become.
    """
    for person in people[:count]:
        _look_for(person, view, depth, seconds)
    chances = pairing_chances(_odds(people[:count], detections))
    owners = _owners(chances)
    continuities = _pass_continuities(people[:count], chances)
    for j, found in enumerate(detections):
        if owners[j] >= 0:
            index = owners[j]
            _update(people[index], found, chances[index, j] ** CAUTION)
        else:
            index = _room(people, count, owners)
            if index < 0:
                continue
            count = max(count, index + 1)
            start_person(people[index], found)
        person = people[index]
        person.continuity = continuities[j]
        person.match = j
        person.detections += 1
    return count


@kernel
def _owners(chances: np.ndarray) -> np.ndarray:
    """For each detection, the person whom it most likely shows, or -1 for a newcomer."""
    people, detections = chances.shape
    best = np.zeros(detections)
    for i in range(people):
        for j in range(detections):
            best[j] = max(best[j], chances[i, j])
    owners, is_taken = np.full(detections, -1), np.zeros(people, np.bool_)
    for j in largest_first(best):
        most = max(1 - chances[:, j].sum(), FAINT)  # The chances are not exact.
        for i in range(people):
            if chances[i, j] > most and not is_taken[i]:
                owners[j], most = i, chances[i, j]
        if owners[j] >= 0:
            is_taken[owners[j]] = True
    return owners


@kernel
def _pass_continuities(people: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Each detection's. Someone who gets none keeps the part in which they were missed."""
    continuities = np.zeros(chances.shape[1])
    for i, person in enumerate(people):
        for j in range(chances.shape[1]):
            continuities[j] += person.continuity * chances[i, j]
        person.continuity *= 1 - chances[i].sum()
    return continuities


@kernel
def _update(person: Person, found: Detection, certainty: float) -> None:
    rate = max(min(person.unseen / LEARNING, 0.3), 1 / (person.detections + 1))
    learn(person, found, certainty * rate)
    correct(person, found, certainty)


@kernel
def _room(people: np.ndarray, count: int, owners: np.ndarray) -> int:
    """The index for a newcomer, or -1."""
    if count < len(people):
        return count
    chosen, longest = -1, 0.0
    for index, person in enumerate(people):
        if person.unseen > longest and person.continuity < 0.05 and not (owners == index).any():
            chosen, longest = index, person.unseen
    return chosen
