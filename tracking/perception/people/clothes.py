"""Telling people apart by the colours above and below their waist.

A shade is a colour's shares of red and green, which sun and shadow barely change, and a little
of its brightness.
"""

import math
from typing import Any

import numpy as np

from unreal_blocks.kernels import kernel
from unreal_blocks.kernels.rays import View

GARMENTS = np.array([(0.98, 1.48), (0.05, 0.7)])  # m above the ground: a shirt, and trousers
BRIGHTNESS = 0.06  # what a factor of e in brightness counts for
TOLERANCE = 0.025  # how far apart two shades of one bright garment usually lie
MURK = 6.0  # of 255: haze and rounding, which shift the shade of a dark one more
STRAY = 0.02  # the fit of a pixel that is no part of the garment
CHANCE = 0.25, 0.5  # how well a stranger's garments may fit; trousers are mostly dull
CONVINCING = 3  # pixels of a garment
AVERAGED = 12  # frames over which the target's shades are averaged

LOOK = np.dtype(  # of one garment
    [
        ("count", np.int64),  # of a detection, its pixels; of the target, the frames learnt from
        ("shade", float, 3),  # their mean
        ("fit", float),  # how like the target's shade its pixels are, from 0 to 1
    ]
)
Outfit = Any  # (garments,) LOOK


@kernel
def looks_of(
    people: int, marks: np.ndarray, view: View, colour: np.ndarray, target: Outfit
) -> np.ndarray:
    """An `Outfit` for each person. `colour` may be finer than the view, or black, or empty."""
    looks = np.zeros((people, len(GARMENTS)), LOOK)
    rows, columns = colour.shape[0] / view.height, colour.shape[1] / view.width
    for mark in marks[: len(marks) if colour.size else 0]:
        row, column = int((mark.row + 0.5) * rows), int((mark.column + 0.5) * columns)
        red, green = float(colour[row, column, 0]), float(colour[row, column, 1])
        total = red + green + colour[row, column, 2]
        for garment in range(len(GARMENTS)):
            if total and GARMENTS[garment, 0] < mark.height < GARMENTS[garment, 1]:
                look, apart = looks[mark.person, garment], 0.0
                look.count += 1
                for axis, value in enumerate((red / total, green / total, math.log(total))):
                    value *= BRIGHTNESS if axis == 2 else 1.0
                    look.shade[axis] += (value - look.shade[axis]) / look.count
                    apart += (value - target[garment].shade[axis]) ** 2
                fit = math.exp(-apart / (2 * (TOLERANCE + MURK / total) ** 2))
                look.fit += (fit - look.fit) / look.count
    return looks


@kernel
def likeness(outfit: Outfit, target: Outfit) -> float:
    """The log odds that the colours give for this being the target. 0 if they tell nothing.

    Pixels vote one by one, so two people who have merged still look like the target. A garment
    with a pattern fits itself poorly, and then counts for less.
    """
    odds = 0.0
    for garment in range(len(target)):
        seen, known = outfit[garment], target[garment]
        if known.count:
            weight = min(seen.count / CONVINCING, 1.0)
            odds += weight * math.log((STRAY + seen.fit) / (STRAY + CHANCE[garment] * known.fit))
    return odds


@kernel
def learn(target: Outfit, outfit: Outfit, sure: bool) -> None:
    """Unless it is `sure` that this is the target, only garments not yet known are learnt."""
    for garment in range(len(target)):
        seen, known = outfit[garment], target[garment]
        if seen.count >= CONVINCING and (sure or not known.count):
            known.count += 1
            rate = 1 / min(known.count, AVERAGED)
            known.fit += rate * ((seen.fit if known.count > 1 else 0.7) - known.fit)
            for axis in range(3):
                known.shade[axis] += rate * (seen.shade[axis] - known.shade[axis])
