"""Telling people apart by the colours above and below their waist.

A garment's shade is the mean logarithm of its red, green and blue. A change of light moves
both garments alike, so that is told from a change of person. Black is a shade like any other.
"""

import math

import numpy as np

from tracking.common.records import Record, array
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.vectors import Vector, along, minus, vector

GARMENTS = np.array([(0.98, 1.48), (0.1, 0.75)])  # m above the ground: a shirt, and trousers
MURK = 25.0  # of 255: haze and noise, beneath which differences count for less
LOGARITHMS = np.log(np.arange(256) + MURK)
CONVINCING = 4.0  # pixels of a garment

# Standard deviations, in brightness and in each of two hues.
FOLDS = 0.13, 0.05  # between two sights of one garment
GRAIN = 0.25, 0.08  # of one pixel
SHADOW = 0.35  # of the light's strength, as people turn from the sun or step into shade
TINT = 0.25  # of its colour, when a cloud or the white balance changes it
NEW_LIGHT_DOUBT = 2.5  # log odds against that
MATCH = 2.4  # log odds that one garment's perfect match gives
MISMATCH = -7.0  # log odds, at worst


class Look(Record):
    shades: np.ndarray = array(len(GARMENTS), 3)
    shown: np.ndarray = array(len(GARMENTS))  # pixels; at 0 the shade is unknown


@inline_kernel
def add_pixel(look: Look, height: float, colour: np.ndarray, at: int) -> None:
    """The pixel begins at `colour.flat[at]`, unless there is no colour."""
    for garment in range(len(GARMENTS)):
        if colour.size and GARMENTS[garment, 0] < height < GARMENTS[garment, 1]:
            look.shown[garment] += 1
            share, values = 1 / look.shown[garment], colour.reshape(-1)
            for channel in range(3):
                change = LOGARITHMS[values[at + channel]] - look.shades[garment, channel]
                look.shades[garment, channel] += share * change


@inline_kernel
def _axes(a: Vector) -> Vector:
    """Brightness, red against green, and yellow against blue."""
    return (a[0] + a[1] + a[2]) / 3, a[0] - a[1], (a[0] + a[1]) / 2 - a[2]


@inline_kernel
def _compare(a: Look, b: Look, garment: int) -> tuple[Vector, Vector, Vector]:
    """Along each axis: how far apart two shades are, how much that counts, and how far more light
    would move them. Light moves a dark colour less, as that is mostly murk."""
    one, other = vector(a.shades[garment]), vector(b.shades[garment])
    red, green, blue = along(one, minus(other, one), 0.5)
    response = 1 - MURK * math.exp(-red), 1 - MURK * math.exp(-green), 1 - MURK * math.exp(-blue)
    pixels = min(a.shown[garment], b.shown[garment])
    bright = pixels / (pixels * FOLDS[0] ** 2 + GRAIN[0] ** 2)
    hue = pixels / (pixels * FOLDS[1] ** 2 + GRAIN[1] ** 2)
    return _axes(minus(one, other)), (bright, hue, hue), _axes(response)


@kernel
def likeness(a: Look, b: Look) -> float:
    """The log odds that the colours give for these being one person. 0 if they tell nothing."""
    reward = 0.0
    for garment in range(len(GARMENTS)):
        reward += MATCH * min(a.shown[garment], b.shown[garment], CONVINCING) / CONVINCING
    if not reward:
        return 0.0
    garments, pull, total = (_compare(a, b, 0), _compare(a, b, 1)), 0.0, SHADOW**-2
    for apart, weights, response in garments:
        for axis in range(3):
            pull += weights[axis] * response[axis] * apart[axis]
            total += weights[axis] * response[axis] ** 2
    light = pull / total  # the logarithm of how much brighter it is on one than on the other
    usual = relit = (light / SHADOW) ** 2
    for axis in range(3):
        squares = pull = total = 0.0
        for apart, weights, response in garments:
            left = apart[axis] - light * response[axis]
            squares, pull = squares + weights[axis] * left**2, pull + weights[axis] * left
            total += weights[axis]
        usual += squares
        relit += squares - pull**2 / (total + TINT**-2)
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
