"""Which of the tracked people is the target. When that is in doubt, nobody is.

Two things speak for a person: the trail that leads from the first box to them, and how like the
target's their clothes have lately been.
"""

import math

import numpy as np

from tracking.perception.people.clothes import Look, learn, likeness
from tracking.perception.people.detection import Detection
from tracking.perception.people.everyone import Person, start_person
from tracking.perception.people.track import Track, coast, miss, start_track, take
from unreal_blocks.kernels import kernel
from unreal_blocks.kernels.rays import View, pixel_ray
from unreal_blocks.kernels.vectors import along

FIRST_GUESS = 4.0  # m along the ray, if the first box does not point at the ground
WAIST = 0.9  # m above the ground
SURE = 0.7  # the belief from which a person is the target
LEADING = 0.55  # and from which the others' trails fade
SETTLING = 0.6  # s in which they fade by e
RULED_OUT = 1e-5  # the least trail of a person
ELSEWHERE = 3e-3  # the least trail of the target's being none of the tracked people
VANISHING = 0.7  # s unseen in plain view in which a trail fades by e
VANISHED = 0.03  # the trail at which it fades no more, as the detector may be at fault
NEWCOMER, NEW = 1e-3, 3  # the least trail of one who looks right in so many first detections
MATCHING, MISMATCHING = 0.4, 1.8  # s over which clothes that speak for and against are averaged
REMEMBERING = 4.0  # s over which the target's look is averaged
COMPANY = 1.6  # m within which another person may take the target's place unnoticed
UNBROKEN = 1.0  # s in plain view and alone, from which a change of colour is the light's
BLINK = 0.6  # s unseen that break that


class Identity(Look):
    """The look is the target's."""

    person_count: int
    elsewhere: float  # the trail of the target's being none of them
    leader: int  # the index of the person who was last taken for the target
    unbroken: float  # s
    anyone: bool  # The first box was empty, and nobody has been seen since.
    in_doubt: bool  # The target is probably in view, but it is not clear who.


@kernel
def _overlap(a: np.ndarray, b: np.ndarray) -> float:
    """Intersection over union of two boxes."""
    width, height = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
    shared = max(width, 0) * max(height, 0)
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


@kernel
def choose_target(
    track: Track,
    identity: Identity,
    people: np.ndarray,
    detections: np.ndarray,
    view: View,
    box: np.ndarray,
) -> None:
    """Start on whoever best fits the first box. If nobody does, the box alone gives a guess."""
    ray = pixel_ray(view, (box[1] + box[3] - 1) / 2, (box[0] + box[2] - 1) / 2)
    depth = (-WAIST - view.position[2]) / ray[2]
    if not box[2]:
        ray, depth = view.axes[0], FIRST_GUESS
    x, y, _ = along(view.position, ray, depth if 0 < depth < 50 else FIRST_GUESS)
    start_track(track, x, y)
    identity.anyone, identity.elsewhere, identity.shown[:] = not box[2], ELSEWHERE, 0.0
    identity.shades[:] = 0.0
    chosen, best = -1, 0.0
    for index, person in enumerate(people[: identity.person_count]):
        overlap = _overlap(detections[person.detection].box, box)
        if overlap > best:
            chosen, best = index, overlap
    identity.unbroken = UNBROKEN * (chosen >= 0)
    if chosen < 0:
        chosen = min(identity.person_count, len(people) - 1)
        identity.person_count = chosen + 1
        start_person(people[chosen], x, y, (0.1 * min(abs(depth), 10)) ** 2)
    identity.leader, people[chosen].trail = chosen, 1.0


@kernel
def _weigh(identity: Identity, people: np.ndarray, detections: np.ndarray, seconds: float) -> int:
    """Update each person's belief, and return the index of the greatest."""
    total = identity.elsewhere
    for index, person in enumerate(people):
        if person.detection >= 0:
            odds = likeness(identity, detections[person.detection])
            if index == identity.leader and identity.unbroken >= UNBROKEN:
                odds = max(odds, person.evidence)
            # A poor sight of the target is common, and a good match by chance is not.
            lag = MATCHING if odds > person.evidence else MISMATCHING
            rate = max(min(person.gap / lag, 1.0), 1 / person.detections)
            person.evidence += rate * (odds - person.evidence)
            if odds > 0 and person.detections <= NEW:
                person.trail = max(person.trail, NEWCOMER)
        elif person.trail > VANISHED:
            person.trail *= math.exp(-seconds * person.chance / VANISHING)
        person.belief = person.trail * math.exp(person.evidence)
        total += person.belief
    leader = 0
    for index, person in enumerate(people):
        person.belief /= total
        leader = index if person.belief > people[leader].belief else leader
    return leader


@kernel
def _settle(identity: Identity, people: np.ndarray, leader: Person, seconds: float) -> None:
    """Whoever is seen beside the likeliest person is someone else."""
    fade = math.exp(-seconds / SETTLING) if leader.detection >= 0 and leader.belief > LEADING else 1
    trail = 1 - (1 - leader.trail) * fade
    for person in people:
        person.trail = max(person.trail * fade, RULED_OUT)
    leader.trail = trail
    identity.elsewhere = max(identity.elsewhere * math.exp(-seconds / SETTLING), ELSEWHERE)


@kernel
def _has_company(found: Detection, people: np.ndarray, chosen: int) -> bool:
    for index, other in enumerate(people):
        near = math.hypot(other.x - found.x, other.y - found.y) < COMPANY
        if near and index != chosen and other.unseen < BLINK:
            return True
    return False


@kernel
def _stay_among(track: Track, people: np.ndarray) -> bool:
    """If the target is probably one of those in view, keep the track between them."""
    total = x = y = vx = vy = 0.0
    for it in people:
        weight = it.belief * (it.detection >= 0)
        total, x, y = total + weight, x + weight * it.x, y + weight * it.y
        vx, vy = vx + weight * it.vx, vy + weight * it.vy
    if total > 0.5:
        track.x, track.y, track.vx, track.vy = x / total, y / total, vx / total, vy / total
    return total > 0.5


@kernel
def follow_target(
    track: Track, identity: Identity, people: np.ndarray, detections: np.ndarray, seconds: float
) -> None:
    """Update the target's `track` from `people`, who have just been matched to `detections`."""
    if identity.anyone and len(detections):
        for person in people:
            person.trail = 1.0 * (person.detection == len(detections) - 1)
        identity.anyone = False
    chosen = _weigh(identity, people, detections, seconds)
    leader = people[chosen]
    _settle(identity, people, leader, seconds)
    coast(track, seconds)
    identity.in_doubt = False
    identity.unbroken *= track.unseen < BLINK
    if leader.detection < 0 or leader.belief < SURE:
        miss(track, seconds)
        identity.in_doubt = _stay_among(track, people)
        return

    found = detections[leader.detection]
    if chosen != identity.leader:  # Someone else's motion is no guide.
        track.x, track.y, track.vx, track.vy = found.x, found.y, leader.vx, leader.vy
    take(track, found)
    alone = chosen == identity.leader and not _has_company(found, people, chosen)
    identity.unbroken = (identity.unbroken + seconds * (leader.evidence >= 0)) * alone
    identity.leader = chosen
    learn(identity, found, min(seconds / REMEMBERING, 1.0) * (identity.unbroken >= UNBROKEN))
