"""Where a hidden target may have gone: a fan of guesses, ruled out as the camera looks at them.

People vanish round corners and beneath the drone, and then seldom go straight on.
"""

import cmath
import math

import numpy as np

from tracking.common.records import array
from tracking.perception.people.finding.detection import CHEST
from tracking.perception.people.target import Identity
from tracking.perception.people.track import COAST, Track
from unreal_blocks.kernels import kernel
from unreal_blocks.kernels.rays import View, sees_past

TURNS = np.radians(np.arange(-180, 181, 15))  # that each guess makes
STRAIGHT_ON = len(TURNS) // 2
TURN_SECONDS = 1.5
SLOWEST = 0.8  # m/s: of someone who has turned
# A runner slows down to turn, and then speeds up again.
WALKING, HASTE = 1.8, 1.5  # m/s; and what each m/s of pace beyond that adds to SLOWEST
PACE_LAG = 5.0  # s
MISSED = 0.3  # s unseen that may be no more than a missed mask
PATIENCE = 0.6  # s unseen before any guess is ruled out; a mask may just have been missed
BEHIND = 0.6  # m: a guess is seen to be empty if the depth there is this much greater
WALL = 0.3  # m from an obstacle within which nobody walks
# Doubts are negative log odds.
TURN_DOUBT = 0.7  # per rad
EMPTY_DOUBT, WALL_DOUBT = 6.0, 12.0  # per second
LOOKING_DOUBT = 1.0  # per rad off the camera's heading, so that a sweep goes on the way it began
LOYALTY = 0.5  # less for the last favourite and its neighbours, so that the track does not flicker


class Search(Identity):
    """Places and velocities are north + i * east."""

    departure: complex  # m/s: the target's velocity when it was last seen
    pace: float  # m/s: their mean speed lately
    guesses: np.ndarray = array(len(TURNS), dtype=complex)  # m
    favourite: int  # the guess that the track follows
    doubts: np.ndarray = array(len(TURNS))


@kernel
def note_pace(track: Track, search: Search, seconds: float) -> None:
    if not track.unseen:
        speed = math.sqrt(track.vx**2 + track.vy**2)
        search.pace += (speed - search.pace) * min(seconds / PACE_LAG, 1.0)


@kernel
def may_step_out(track: Track, search: Search) -> bool:
    """Whether the target is a hidden runner, who may come out anywhere."""
    return track.unseen > MISSED and search.pace > WALKING


@kernel
def _velocity(search: Search, guess: int, unseen: float) -> complex:
    speed, heading = cmath.polar(search.departure)
    haste = HASTE * max(search.pace - WALKING, 0.0)
    heading += TURNS[guess] * min(unseen * (1 + haste) / TURN_SECONDS, 1.0)
    if guess != STRAIGHT_ON or haste > 0:
        speed = max(speed, SLOWEST + haste)
    return cmath.rect(speed * math.exp(-unseen / COAST), heading)


@kernel
def _is_in_a_wall(place: complex, points: np.ndarray) -> bool:
    for index in range(points.shape[1]):
        if (points[0, index] - place.real) ** 2 + (points[1, index] - place.imag) ** 2 < WALL**2:
            return True
    return False


@kernel
def guess_again(
    track: Track, search: Search, view: View, depth: np.ndarray, points: np.ndarray, seconds: float
) -> None:
    """Move the track of a target that is hidden to the least doubtful guess."""
    if not track.unseen or not track.detections or search.in_doubt:
        search.departure = complex(track.vx, track.vy)
        search.guesses[:], search.favourite = complex(track.x, track.y), STRAIGHT_ON
        for guess, turn in enumerate(TURNS):
            search.doubts[guess] = TURN_DOUBT * abs(turn)
        return

    eye = complex(view.position[0], view.position[1])
    facing = complex(view.axes[0][0], view.axes[0][1])
    best, least = 0, np.inf
    for guess in range(len(TURNS)):
        search.guesses[guess] += _velocity(search, guess, track.unseen - seconds / 2) * seconds
        place = search.guesses[guess]
        chest = place.real, place.imag, -CHEST
        empty = track.unseen > PATIENCE and sees_past(view, depth, chest, BEHIND)
        walled = _is_in_a_wall(place, points)
        search.doubts[guess] += seconds * (EMPTY_DOUBT * empty + WALL_DOUBT * walled)
        off = abs(cmath.phase((place - eye) * facing.conjugate()))
        doubt = search.doubts[guess] + LOOKING_DOUBT * off * (search.doubts[STRAIGHT_ON] > 0)
        doubt -= LOYALTY * max(1 - abs(guess - search.favourite) / 4, 0.0)
        if doubt < least:
            best, least = guess, doubt
    search.favourite = best
    place, velocity = search.guesses[best], _velocity(search, best, track.unseen)
    track.x, track.y, track.vx, track.vy = place.real, place.imag, velocity.real, velocity.imag
