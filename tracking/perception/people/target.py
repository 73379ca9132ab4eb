"""Which of the people in a frame is the target, by their motion and their clothes."""

import math
from typing import Any

import numpy as np

from tracking.perception.people.clothes import Outfit, learn, likeness, looks_of
from tracking.perception.people.detection import find_people
from tracking.perception.people.track import GATE, Track, coast, miss, start_track, take
from unreal_blocks.kernels import kernel
from unreal_blocks.kernels.rays import View, pixel_ray
from unreal_blocks.kernels.vectors import along

FIRST_GUESS = 4.0  # m along the ray, if the first box does not point at the ground
WAIST = 0.9  # m above the ground
GATE_GROWTH = 4.0  # m/s since the last detection
SPREAD, SPREAD_GROWTH = 0.4, 1.0  # m and m/s: how far off the expected place usually is
MATCH = 0.85  # share of the target's usual odds; two people who have merged fall short of it
FAR_BETTER = 1.5  # log odds from the clothes
BLINK = 0.6  # s unseen after which it may be someone else
COMPANY = 1.5  # m within which another person may take the target's place unnoticed
SURE = 6  # matches in a row, with no blink and no company
STRANGERS = 16  # that are kept in mind

IDENTITY = [  # fields of a record
    ("matches", np.int64),  # From SURE on, a change of colour is the light's, and is learnt.
    ("odds", float),  # from the clothes of the last detection
    ("anyone", np.bool_),  # The first box was empty, and nobody has been seen since.
    ("strangers", complex, STRANGERS),  # m, north + i * east: people known not to be the target
    ("stranger_count", np.int64),
]
Identity = Any  # a record with those fields


@kernel
def _overlap(a: np.ndarray, b: np.ndarray) -> float:
    """Intersection over union of two boxes."""
    width, height = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
    shared = max(width, 0) * max(height, 0)
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


@kernel
def _start(track: Track, view: View, detections: np.ndarray, box: np.ndarray) -> int:
    """The detection that best fits the first box, or -1. The box alone gives a guess."""
    ray = pixel_ray(view, (box[1] + box[3] - 1) / 2, (box[0] + box[2] - 1) / 2)
    depth = (-WAIST - view.position[2]) / ray[2]
    if not box[2]:
        ray, depth = view.axes[0], FIRST_GUESS
    x, y, _ = along(view.position, ray, depth if 0 < depth < 50 else FIRST_GUESS)
    start_track(track, x, y)
    chosen, best = -1, 0.0
    for index in range(len(detections)):
        overlap = _overlap(detections[index].box, box)
        if overlap > best:
            chosen, best = index, overlap
    return chosen


@kernel
def _gap(track: Track, detection: Any) -> float:
    return math.hypot(detection.x - track.x, detection.y - track.y)


@kernel
def _gate(track: Track) -> float:
    """How far (m) from the expected place the target can have got."""
    return GATE + GATE_GROWTH * track.unseen


@kernel
def _is_stranger(identity: Identity, detection: Any) -> bool:
    for place in identity.strangers[: identity.stranger_count]:
        if abs(complex(detection.x, detection.y) - place) < GATE:
            return True
    return False


@kernel
def _note_strangers(identity: Identity, detections: np.ndarray, chosen: int) -> None:
    """Whoever is seen beside the target is someone else, for as long as they stay in view."""
    known = [
        complex(it.x, it.y)
        for index, it in enumerate(detections)
        if index != chosen and (chosen >= 0 or _is_stranger(identity, it))
    ]
    identity.stranger_count = min(len(known), STRANGERS)
    for index in range(identity.stranger_count):
        identity.strangers[index] = known[index]


@kernel
def _choose(track: Track, identity: Identity, detections: np.ndarray, odds: np.ndarray) -> int:
    """The likeliest detection that may be the target, or -1."""
    spread = SPREAD + SPREAD_GROWTH * track.unseen
    chosen, best = -1, -np.inf
    for index in range(len(detections)):
        gap = _gap(track, detections[index])
        # Where colours tell nothing, one who was elsewhere all along is still ruled out.
        elsewhere = odds[index] == 0 and gap > COMPANY and _is_stranger(identity, detections[index])
        reachable = (gap < _gate(track) or identity.anyone) and odds[index] >= 0 and not elsewhere
        unbroken = gap < GATE and identity.matches >= SURE
        mistaken = odds[index] > max(identity.odds, 0) + FAR_BETTER  # It had the wrong one.
        score = odds[index] - 1.5 * math.log1p((gap / spread) ** 2)  # Long tails: people turn back.
        if (reachable or unbroken or mistaken) and score > best:
            chosen, best = index, score
    return chosen


@kernel
def follow_target(
    track: Track,
    identity: Identity,
    outfit: Outfit,
    view: View,
    images: tuple[np.ndarray, np.ndarray, np.ndarray],  # depth, people and colour
    first: bool,
    first_box: np.ndarray,
    seconds: float,  # since the last images
) -> None:
    depth, mask, colour = images
    detections, marks = find_people(view, depth, mask)
    if first:
        for garment in outfit:
            garment.count = 0
    looks, odds = looks_of(len(detections), marks, view, colour, outfit), np.empty(len(detections))
    for index in range(len(detections)):
        odds[index] = likeness(looks[index], outfit)
    if first:
        chosen = _start(track, view, detections, first_box)
        identity.matches, identity.odds = SURE * (chosen >= 0), 0.0
        identity.anyone, identity.stranger_count = first_box[2] == 0, 0
    else:
        coast(track, seconds)
        identity.matches *= track.unseen < BLINK
        chosen = _choose(track, identity, detections, odds)
    if len(detections) > 1 or (len(detections) and identity.stranger_count):  # Masks may drop out.
        _note_strangers(identity, detections, chosen)
    if chosen < 0:
        miss(track, seconds)
        return

    if _gap(track, detections[chosen]) > _gate(track):  # Someone else's motion is no guide.
        start_track(track, 0.0, 0.0)
    take(track, detections[chosen])
    identity.odds, identity.anyone = odds[chosen], False
    if identity.matches < SURE:
        matched = identity.odds >= MATCH * likeness(outfit, outfit)
        identity.matches = (identity.matches + 1) * matched
    for index, other in enumerate(detections):
        if index != chosen and _gap(track, other) < COMPANY:
            identity.matches = 0
    learn(outfit, looks[chosen], identity.matches >= SURE)
