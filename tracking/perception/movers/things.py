"""Things that are seen to move.

A thing has moved if part of it stands where an earlier frame saw empty space. Its velocity leads
from its earlier outline to the part that has come farthest. Errors of depth can look the same for a
moment, so a thing is only a suspect until it has moved in the same way twice.
"""

import math

import numpy as np

from tracking.perception.map.fusion.carving import DEPTH_ERROR
from tracking.perception.movers.state import MOST_SUSPECTS, MOST_THINGS, SceneMotion
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.rays import View, look_at, view_of
from unreal_blocks.kernels.vectors import Vector, along, vector

INTERVAL = 0.2  # s between two frames that are compared, at least
PAST = 0.3  # m by which a frame must see past a place, and the errors of two frames more
BLUR = 1 / 42  # rad by which a place may be off between two frames, if a pixel is no larger
JOINED = 0.7  # m between neighbouring points of one thing, at most
NARROWEST = 0.5  # m. A pole may fall between the pixels of one frame, and seem to have moved.
FEWEST = 4  # points of a thing
ALIKE = 0.5  # share of a speed by which two velocities of one thing may differ
NEARBY = 1.5  # m by which a thing may be off where it was expected
RECEDING = 0.9  # the cosine between a move and the line of sight, from which it leads away
FASTEST = 12.0  # m/s
SPACING = 0.4  # m between the points that are kept of a thing
COASTING = 3.0  # s for which a thing that is out of sight is thought to move on
RADIUS = 0.9  # m round each point, with room for errors and for what is hidden


@kernel
def coast_things(
    motion: SceneMotion, movers: np.ndarray, view: View, depth: np.ndarray, seconds: float
) -> None:
    """Move them on, and forget those whose place is seen to be empty."""
    motion.since += seconds
    kept = 0
    for index in range(motion.thing_count):
        mover = movers[index]
        mover.place += mover.velocity * seconds
        mover.unseen += seconds
        point = mover.place.real, mover.place.imag, mover.z
        if mover.unseen < COASTING and not _is_seen_empty(point, view, depth):
            movers[kept] = mover
            kept += 1
    motion.thing_count = kept


@kernel
def find_things(
    motion: SceneMotion,
    movers: np.ndarray,
    outline: np.ndarray,
    earlier_depth: np.ndarray,
    focal: float,
) -> None:
    """Compare each unbroken stretch of the `outline` (N, 3) with the earlier frame."""
    view = view_of(motion.position, motion.rotation, focal, earlier_depth)
    earlier = motion.outline[: motion.outline_count]
    suspects = motion.suspects[: motion.suspect_count].copy()
    motion.suspect_count = start = 0
    for end in range(1, len(outline) + 1):
        if end < len(outline) and abs(_place(outline, end) - _place(outline, end - 1)) <= JOINED:
            continue
        thing, start = outline[start:end], end
        place, shift = _farthest_move(thing, earlier, view, earlier_depth)
        velocity = shift / motion.since
        if not 0 < abs(velocity) < FASTEST:
            continue
        if _was_expected(place, velocity, suspects, movers[: motion.thing_count], motion.since):
            _keep(motion, movers, thing, velocity)
        elif motion.suspect_count < MOST_SUSPECTS:
            motion.suspects[motion.suspect_count, 0] = place
            motion.suspects[motion.suspect_count, 1] = velocity
            motion.suspect_count += 1


@inline_kernel
def _was_expected(
    place: complex, velocity: complex, suspects: np.ndarray, things: np.ndarray, seconds: float
) -> bool:
    """Whether a known thing, or a suspect of `seconds` ago, should now be moving like this."""
    for index in range(len(things)):
        if _is_alike(place, velocity, things[index].place, things[index].velocity):
            return True
    for index in range(len(suspects)):
        expected = suspects[index, 0] + suspects[index, 1] * seconds
        if _is_alike(place, velocity, expected, suspects[index, 1]):
            return True
    return False


@inline_kernel
def _is_alike(place: complex, velocity: complex, expected: complex, earlier: complex) -> bool:
    fastest = max(abs(velocity), abs(earlier))
    return abs(place - expected) < NEARBY and abs(velocity - earlier) < ALIKE * fastest


@kernel
def remember_frame(
    motion: SceneMotion,
    earlier_depth: np.ndarray,
    view: View,
    depth: np.ndarray,
    outline: np.ndarray,
) -> None:
    """Later frames will be compared with this one."""
    motion.since = 0.0
    for axis in range(3):
        motion.position[axis] = view.position[axis]
        motion.rotation[0, axis], motion.rotation[1, axis], motion.rotation[2, axis] = view.axes[
            axis
        ]
    motion.outline_count = len(outline)
    for index in range(len(outline)):
        motion.outline[index] = _place(outline, index)
    kept, given = earlier_depth.reshape(-1), depth.reshape(-1)
    for pixel in range(len(given)):
        kept[pixel] = given[pixel]


@inline_kernel
def _place(points: np.ndarray, index: int) -> complex:
    return complex(points[index, 0], points[index, 1])


@inline_kernel
def _is_seen_empty(point: Vector, view: View, depth: np.ndarray) -> bool:
    """Whether a frame sees past the point, and past the pixels round it."""
    seen, ahead = look_at(view, depth, point)
    past = ahead + PAST + 2 * DEPTH_ERROR * ahead**2
    if not seen or seen < past:
        return False
    blur = ahead * max(1 / view.focal, BLUR)  # m
    for right in -blur, 0.0, blur:
        for down in -blur, 0.0, blur:
            beside = along(along(point, view.axes[1], right), view.axes[2], down)
            if 0 < look_at(view, depth, beside)[0] < past:
                return False
    return True


@kernel
def _farthest_move(
    thing: np.ndarray, earlier: np.ndarray, view: View, depth: np.ndarray
) -> tuple[complex, complex]:
    """The point of a thing (N, 3) that has come farthest since that frame, and by how many m."""
    place = shift = 0j
    if len(thing) < FEWEST or not len(earlier):
        return place, shift
    if abs(_place(thing, len(thing) - 1) - _place(thing, 0)) < NARROWEST:
        return place, shift
    for index in range(len(thing)):
        if _is_on_a_surface(thing, index) and _is_seen_empty(vector(thing[index]), view, depth):
            move = _shortest_move(earlier, _place(thing, index))
            if abs(move) > abs(shift) and not _recedes(move, _place(thing, index), view):
                place, shift = _place(thing, index), move
    return place, shift


@inline_kernel
def _recedes(move: complex, place: complex, view: View) -> bool:
    """A thing's side seems to do so as it comes into view, since a glancing ray gets no return.

    What really recedes stays behind its earlier outline, and never enters space that was seen.
    """
    sight = place - complex(view.position[0], view.position[1])
    return (move * sight.conjugate()).real > RECEDING * abs(move) * abs(sight)


@inline_kernel
def _is_on_a_surface(thing: np.ndarray, index: int) -> bool:
    """A stereo camera scatters lone points between an edge and what lies behind it."""
    for beside in index - 1, index + 1:
        if 0 <= beside < len(thing) and abs(_place(thing, beside) - _place(thing, index)) < SPACING:
            return True
    return False


@inline_kernel
def _shortest_move(starts: np.ndarray, end: complex) -> complex:
    shortest, least = 0j, math.inf
    for index in range(len(starts)):
        move = end - starts[index]
        if move.real**2 + move.imag**2 < least:
            shortest, least = move, move.real**2 + move.imag**2
    return shortest


@kernel
def _keep(motion: SceneMotion, movers: np.ndarray, thing: np.ndarray, velocity: complex) -> None:
    """Put the thing's points in place of those that stood for it."""
    last = complex(np.inf, 0)
    for index in range(len(thing)):
        place = _place(thing, index)
        if abs(place - last) < SPACING and index < len(thing) - 1:
            continue
        last = place
        slot = motion.thing_count
        for old in range(motion.thing_count):
            if movers[old].unseen and abs(movers[old].place - place) < 2 * SPACING:
                slot = old
        if slot < MOST_THINGS:
            mover = movers[slot]
            mover.place = place
            mover.z = thing[index, 2]
            mover.velocity = velocity
            mover.radius = RADIUS
            mover.unseen = 0.0
            motion.thing_count = max(motion.thing_count, slot + 1)
