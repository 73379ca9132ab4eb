"""The field level `terraces`: four terraces round a square, with stairs and ramps up to them.

People are routed on a plan of it, in which a thin wall stands along every drop.
Places and directions are complex here: north + i * east.
"""

import cmath
import itertools
import math
from typing import NamedTuple

import numpy as np

from unreal_blocks.levels.outdoors import STRANGERS_GAP, STROLL
from unreal_blocks.levels.parts.fields import CLEARANCE, Field, rounded, strew
from unreal_blocks.levels.parts.starts import start_behind
from unreal_blocks.scene import Obstacle, Person, Point, Scene

HALF_SQUARE = 21.0  # m from the origin to the terraces' outer edges
RISE, TREAD = 0.15, 0.3  # m of one stair
RAMP_SLOPE, RAMP_SHARE = 0.25, 0.36  # and the share of the ways up that are ramps
WAY_OFFSET = 2.5  # m from the middle of a terrace's edge to that of its way up
OVERLAP = 0.01  # m by which solids reach into each other, so that nobody falls through a crack


class _Terrace(NamedTuple):
    centre: complex  # m
    half: complex  # m: half its sides
    stairs: int  # its height, in stairs

    def holds(self, place: Point) -> bool:
        off = complex(*place) - self.centre
        return abs(off.real) < self.half.real and abs(off.imag) < self.half.imag


def draw_terraces(random: np.random.Generator, distance: float) -> Scene:
    terraces, solids, drops = [], [], []
    hand = 1 if random.random() < 0.5 else -1
    for north, east in itertools.product((1, -1), repeat=2):
        length, width = random.uniform(10, 13, 2).round(1).tolist()
        centre = complex(north * (HALF_SQUARE - length / 2), east * (HALF_SQUARE - width / 2))
        terrace = _Terrace(centre, complex(length, width) / 2, int(random.integers(4, 15)))
        terraces.append(terrace)
        size = length, width, round(terrace.stairs * RISE, 2)
        solids.append(Obstacle("box", size, rounded(centre), walkable=True))
        for out, depth, span in (north, length, width), (east * 1j, width, length):
            along = out * 1j * span / 2
            drops.append(_drop(centre + out * depth / 2 - along, centre + out * depth / 2 + along))
            # Every way is set off to the same hand, so two that face each other pass side by side.
            way, sides = _way_up(centre - out * depth / 2, -out, span, hand, terrace.stairs, random)
            solids += way
            drops += sides
    posts = [Obstacle("cylinder", (0.2, 0.2, 7.0), (x, y)) for x, y in strew(12, random)]
    field = Field(posts + drops, random, speeds=STROLL)

    def another_terrace(place: Point) -> Point:
        others = [it for it in terraces if not it.holds(place)]
        centre, half, _ = others[random.integers(len(others))]
        inner = np.array([half.real, half.imag]) - CLEARANCE
        while not field.is_free(goal := rounded(centre + complex(*random.uniform(-inner, inner)))):
            pass
        return goal

    def walker() -> Person | None:
        return field.walker(field.free_point(), True, another_terrace)

    scene = start_behind(walker, solids + posts, random, distance, drops)
    return field.with_bystanders(scene, 8, STRANGERS_GAP, another_terrace)


def _way_up(
    middle: complex, down: complex, span: float, hand: int, stairs: int, random: np.random.Generator
) -> tuple[list[Obstacle], list[Obstacle]]:
    """The solids of a ramp or of stairs, and the drops along them and their terrace's edge.

    That edge is `span` (m) long about `middle`. `down` is the way's direction, of length 1.
    """
    width, across = round(random.uniform(3.5, 5), 2), down * 1j
    top, heading = middle + hand * WAY_OFFSET * across, math.degrees(cmath.phase(-down)) % 360
    if random.random() < RAMP_SHARE:
        going = RISE / RAMP_SLOPE  # m in which it falls by one stair
        size = round(stairs * going, 2), width, round(stairs * RISE, 2)
        place = rounded(top + down * (size[0] / 2 - OVERLAP))
        solids = [Obstacle("ramp", size, place, heading, walkable=True)]
    else:
        going, solids = TREAD, []
        for index in range(stairs):
            size = round(TREAD + 2 * OVERLAP, 2), width, round((stairs - index) * RISE, 2)
            place = rounded(top + down * (index + 0.5) * TREAD)
            solids.append(Obstacle("box", size, place, heading, walkable=True))
    drops = []
    for side in across, -across:
        corner = top + side * width / 2
        drops.append(_drop(corner, middle + side * span / 2))
        # The last stair's height is no drop: people step onto it from the side too.
        drops.append(_drop(corner, corner + down * ((stairs - 1) * going + OVERLAP)))
    return solids, drops


def _drop(start: complex, end: complex) -> Obstacle:
    """A wall of no thickness, for routing alone."""
    middle, (length, heading) = (start + end) / 2, cmath.polar(end - start)
    return Obstacle("box", (length, 0.0, 1.0), (middle.real, middle.imag), math.degrees(heading))
