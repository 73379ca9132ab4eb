"""Telling people apart by the colours above and below their waist.

A garment's shade is the mean logarithm of its red, green and blue. A change of light adds the
same to every garment, so that is told from a change of person. Black is a shade like any other.
"""

import math
from typing import Any

import numpy as np

from unreal_blocks.kernels import inline_kernel, kernel

GARMENTS = np.array([(0.98, 1.48), (0.1, 0.75)])  # m above the ground: a shirt, and trousers
MURK = 25.0  # of 255: haze and noise, beneath which differences count for less
LOGARITHMS = np.log(np.arange(256) + MURK)
CONVINCING = 4.0  # pixels of a garment

# Standard deviations, in brightness and in each of two hues.
FOLDS = 0.13, 0.05  # between two sights of one garment
GRAIN = 0.25, 0.08  # of one pixel
SHADOW = 0.2, 0.02  # of the light, from one frame to the next
NEW_LIGHT = 0.5, 0.25  # of the light, when a cloud or the white balance changes it
NEW_LIGHT_DOUBT = 2.5  # log odds against that
MATCH = 2.2  # log odds that one garment's perfect match gives
MISMATCH = -7.0  # log odds, at worst

LOOK = [  # fields of a record
    ("shades", float, (len(GARMENTS), 3)),
    ("shown", float, len(GARMENTS)),  # pixels; at 0 the shade is unknown
]
Look = Any  # a record with those fields


@inline_kernel
def add_pixel(look: Look, height: float, colour: np.ndarray, row: float, column: float) -> None:
    """`row` and `column` are shares of the picture, as `colour` has a size of its own."""
    for garment in range(len(GARMENTS)):
        if colour.size and GARMENTS[garment, 0] < height < GARMENTS[garment, 1]:
            y, x = int(row * colour.shape[0]), int(column * colour.shape[1])
            look.shown[garment] += 1
            for channel in range(3):
                change = LOGARITHMS[colour[y, x, channel]] - look.shades[garment, channel]
                look.shades[garment, channel] += change / look.shown[garment]


@inline_kernel
def _apart(a: Look, b: Look, garment: int, axis: int) -> float:
    """In brightness, in red against green, or in yellow against blue."""
    red = a.shades[garment, 0] - b.shades[garment, 0]
    green = a.shades[garment, 1] - b.shades[garment, 1]
    blue = a.shades[garment, 2] - b.shades[garment, 2]
    return ((red + green + blue) / 3, red - green, (red + green) / 2 - blue)[axis]


@kernel
def likeness(a: Look, b: Look) -> float:
    """The log odds that the colours give for these being one person. 0 if they tell nothing."""
    reward = usual = relit = 0.0
    for axis in range(3):
        kind, squares, pull, weights = min(axis, 1), 0.0, 0.0, 0.0
        for garment in range(len(GARMENTS)):
            pixels = min(a.shown[garment], b.shown[garment])
            weight = pixels / (pixels * FOLDS[kind] ** 2 + GRAIN[kind] ** 2)
            apart = _apart(a, b, garment, axis)
            squares, pull = squares + weight * apart**2, pull + weight * apart
            weights, reward = weights + weight, reward + MATCH / 3 * min(pixels / CONVINCING, 1.0)
        if not weights:
            return 0.0
        # What is left of the squares, once the light has explained what it can.
        usual += squares - pull**2 / (weights + SHADOW[kind] ** -2)
        relit += squares - pull**2 / (weights + NEW_LIGHT[kind] ** -2)
    misfit = min(usual / 2, relit / 2 + NEW_LIGHT_DOUBT)
    return max(reward - 8 * math.log1p(misfit / 8), MISMATCH)  # Long tails: bags, arms, patterns.


@kernel
def learn(known: Look, seen: Look, rate: float) -> None:
    """Move `known` toward `seen` by this share. A garment not yet known is taken as it is."""
    for garment in range(len(GARMENTS)):
        pixels = seen.shown[garment]
        if pixels:
            share = rate * min(pixels / CONVINCING, 1.0) if known.shown[garment] else 1.0
            known.shown[garment] = max(known.shown[garment], pixels)
            for channel in range(3):
                change = seen.shades[garment, channel] - known.shades[garment, channel]
                known.shades[garment, channel] += share * change
