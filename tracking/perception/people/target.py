"""Which of the tracked people is the target. When that is in doubt, nobody is.

Two things speak for a person: the matches that lead from the first box to them, and how like the
target's their clothes have lately been. Against them stands the chance that the target is hidden.
"""

import math

import numpy as np

from tracking.perception.people.everyone import Person, is_confirmed, start_person
from tracking.perception.people.finding.boxes import find_in_box
from tracking.perception.people.finding.clothes import Look, clear_look, learn, likeness
from tracking.perception.people.finding.detection import (
    DETECTION,
    SAME_BOX,
    Detection,
    Images,
    clear,
    overlap,
    set_covariance,
)
from tracking.perception.people.track import Track, coast, copy_box
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.rays import View, pixel_ray
from unreal_blocks.kernels.vectors import along

FIRST_GUESS = 4.0  # m along the ray, if the first box shows nobody
LIKELY, SURE = 0.5, 0.7  # beliefs: from the second, a person is the target
SETTLING = 1.5  # s in which all the continuity passes to that person
SAME_CLOTHES = 2.5  # log odds, at most: others may be dressed alike
SLIP = 0.01  # the least chance that the matches have led astray
VANISHING = 3.0  # s unseen in which the chance that a track still leads to the target falls by e
# The odds against a newcomer's being the lost target: in an empty place, and for each stranger.
ALONE, STRANGER = 0.1, 3.0
FORGETTING = 15.0  # s unseen in which a stranger comes to count less by e
MISTAKEN = 0.1  # the chance that a stranger is the target after all
LEAP, PACE = 2.0, 2.0  # m from their track that a lost target may be, and m more for each second
REMEMBERING = 8.0  # s over which the target's look is averaged


class Identity(Look):
    """The look is the target's."""

    person_count: int
    leader: int  # the index of the person who was last taken for the target
    anyone: bool  # The first box was empty, and nobody has been seen since.
    in_doubt: bool  # The target is probably in view, but it is not clear who.


@kernel
def start_target(
    track: Track,
    identity: Identity,
    people: np.ndarray,
    detections: np.ndarray,
    view: View,
    images: Images,
    box: np.ndarray,
) -> None:
    """Start a track on whoever the first box shows. It is then matched like any other.

    So it does not matter if the detector misses them at first, or boxes them with a neighbour.
    """
    _start_on_first(people[0], _in_first_box(detections, view, images, box))
    people[0].continuity = 1.0
    identity.person_count = 1
    identity.leader = 0
    identity.anyone = not box[2]
    clear_look(identity)
    learn(identity, people[0], 1.0)
    _copy_motion(track, people[0])
    track.unseen = 0.0
    track.detections = 0


@kernel
def _in_first_box(
    detections: np.ndarray, view: View, images: Images, box: np.ndarray
) -> np.ndarray:
    """The first of these is the target. A detection is best, as it leaves out people in front."""
    for index, it in enumerate(detections):
        if overlap(it.box, box) > SAME_BOX:
            return detections[index:]
    found = np.empty(2, DETECTION)
    if not find_in_box(found, 0, box.astype(np.float64), view, images):
        _guess(found[0], view, box)
    return found


@kernel
def _start_on_first(person: Person, found: np.ndarray) -> None:
    """A record does not keep its array alive, but this call does."""
    start_person(person, found[0])


@kernel
def _guess(found: Detection, view: View, box: np.ndarray) -> None:
    ray = view.axes[0]
    if box[2]:
        ray = pixel_ray(view, (box[1] + box[3] - 1) / 2, (box[0] + box[2] - 1) / 2)
    clear(found)
    found.x, found.y, _ = along(view.position, ray, FIRST_GUESS)
    set_covariance(found, view, FIRST_GUESS**2, 0.0)


@inline_kernel
def _copy_motion(track: Track, person: Person) -> None:
    track.x, track.y = person.x, person.y
    track.vx, track.vy = person.vx, person.vy


@kernel
def follow_target(
    track: Track, identity: Identity, people: np.ndarray, detections: np.ndarray, seconds: float
) -> None:
    """Update the target's `track` from `people`, who have just been matched to `detections`."""
    if identity.anyone and len(detections):
        first = detections["pixels"].argmax()  # the largest, and so the nearest
        for person in people:
            person.continuity = 1.0 if person.match == first else 0.0
        identity.anyone = False
    chosen = _weigh(identity, people, detections, track)
    leader = people[chosen]
    if leader.belief < SURE:
        # A likely person who has no close rival gains slowly. Or the doubt might never end.
        if leader.belief > max(LIKELY, 2 * (people["belief"].sum() - leader.belief)):
            _settle(people, leader, seconds / 2)
        coast(track, seconds)
        track.box[:] = 0
        identity.in_doubt = _stay_among(track, people)
        return

    _settle(people, leader, seconds)
    found = detections[leader.match]
    _copy_motion(track, leader)
    copy_box(track.box, found.box)
    track.has_depth = found.pixels > 0
    track.unseen = 0.0
    track.detections += 1
    identity.leader = chosen
    identity.in_doubt = False
    rate = max(min(seconds / REMEMBERING, 1.0), 1 / (track.detections + 1))
    learn(identity, found, leader.belief**2 * rate)


@kernel
def _weigh(identity: Identity, people: np.ndarray, detections: np.ndarray, track: Track) -> int:
    """Update the belief in each person, and return the index of the greatest.

    It is 0 for those whom this frame does not show.
    """
    # A lost target may come back as anyone. The more strangers there are, the less likely it is
    # that a given person is the one.
    lost, rivals = 1.0, ALONE
    for person in people:
        lost -= person.continuity * math.exp(-person.unseen / VANISHING)
        if person.is_stranger and is_confirmed(person):
            rivals += STRANGER * math.exp(-person.unseen / FORGETTING)

    hidden, total = 1.0, 0.0
    for person in people:
        person.belief = 0.0
        if person.match >= 0:
            returned = max(lost, SLIP) / rivals * (MISTAKEN if person.is_stranger else 1.0)
            gap = math.hypot(person.x - track.x, person.y - track.y)
            returned /= 1 + (gap / (LEAP + PACE * track.unseen)) ** 4
            if not track.detections:  # Who was never seen cannot come back.
                returned = 0.0
            # Their look lately is steadier, and this sight tells if the match was a wrong one.
            lately = min(likeness(identity, person), SAME_CLOTHES)
            now = min(likeness(identity, detections[person.match]), SAME_CLOTHES)
            person.belief = (person.continuity + returned) * math.exp((lately + now) / 2)
            hidden -= person.continuity
            total += person.belief
    total += max(hidden, SLIP)

    leader = 0
    for index, person in enumerate(people):
        person.belief /= total
        if person.belief > people[leader].belief:
            leader = index
    return leader


@kernel
def _settle(people: np.ndarray, leader: Person, seconds: float) -> None:
    """Whoever is followed for a while is the target, and whoever is seen beside them is not."""
    share = min(seconds / SETTLING, 1.0)
    for person in people:
        person.continuity *= 1 - share
        if person.match >= 0:
            person.is_stranger = True
    leader.continuity += share
    leader.is_stranger = False


@kernel
def _stay_among(track: Track, people: np.ndarray) -> bool:
    """If the target is probably one of those in view, keep the track between them."""
    total = x = y = vx = vy = 0.0
    for it in people:
        total += it.belief
        x, y = x + it.belief * it.x, y + it.belief * it.y
        vx, vy = vx + it.belief * it.vx, vy + it.belief * it.vy
    if total > LIKELY:
        track.x, track.y, track.vx, track.vy = x / total, y / total, vx / total, vy / total
    return total > LIKELY
