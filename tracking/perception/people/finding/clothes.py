"""Telling people apart by the colours above and below their waist.

Each garment has a histogram of its pixels' brightness and hue. Two sights of one person share most
of it, even when a bag, an arm or some background spoils the rest.
"""

import math

import numpy as np

from tracking.common.records import Record, array
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.lanes import WIDTH, load, spread, store, total
from unreal_blocks.kernels.vectors import Vector

GARMENTS = np.array([(0.93, 1.48), (0.12, 0.78)])  # m above the feet: a shirt, and trousers
SHADES, HUES = 5, 7  # bins of brightness, and along each of two axes of hue
BINS = math.ceil(SHADES * HUES**2 / WIDTH) * WIDTH
MURK = 25.0  # of 255: haze and noise, beneath which differences count for less
MUTED = 0.25  # The bins of hue are finest for colours that are within this of grey.
CONVINCING = 12.0  # pixels of a garment

# The log odds fall with the logarithm of the histograms' distance. These are fitted to real video.
EVEN, CLOSEST, STEEPNESS = 0.3, 0.12, 6.5
RELIT = 0.5  # log odds for another light
SHADOW = 0.5  # the standard deviation of the logarithm of its strength
TINT = 0.2  # likewise of its hue, as when a camera's white balance goes from sun to shade
RELIT_SPREAD = 0.15  # by which the garments' changes may differ

_LOGARITHMS = np.log1p(np.arange(256) / MURK)


class Look(Record):
    """Until `finish_look`, the first two are sums over the pixels."""

    roots: np.ndarray = array(len(GARMENTS), BINS, dtype=np.float32)  # of each bin's share
    means: np.ndarray = array(len(GARMENTS), 3)  # along the axes of `_axes`
    shown: np.ndarray = array(len(GARMENTS))  # pixels; at 0 the garment is unknown


@inline_kernel
def clear_look(look: Look) -> None:
    for garment in range(len(GARMENTS)):
        look.shown[garment] = 0.0


@inline_kernel
def _axes(red: int, green: int, blue: int) -> Vector:
    """Brightness, red against green, and yellow against blue. Light adds to these logarithms."""
    r, g, b = _LOGARITHMS[red], _LOGARITHMS[green], _LOGARITHMS[blue]
    return (r + g + b) / 3, r - g, (r + g) / 2 - b


@inline_kernel
def _between_bins(share: float, count: int) -> tuple[int, float]:
    """The bin below a `share` of their span, and how far it is toward the next."""
    place = min(max(share, 0.0), 1 - 1e-6) * (count - 1)
    return int(place), place - int(place)


@kernel
def add_pixel(look: Look, height: float, weight: float, colour: np.ndarray, at: int) -> None:
    """The pixel is `height` (m) above the feet. It begins at `colour[at]`, of a flat picture."""
    for garment in range(len(GARMENTS)):
        if GARMENTS[garment, 0] < height < GARMENTS[garment, 1]:
            _add(look, garment, weight, _axes(colour[at], colour[at + 1], colour[at + 2]))


@inline_kernel
def _add(look: Look, garment: int, weight: float, axes: Vector) -> None:
    if not look.shown[garment]:
        for start in range(0, BINS, WIDTH):
            store(look.roots, garment * BINS + start, spread(0))
        look.means[garment, 0] = look.means[garment, 1] = look.means[garment, 2] = 0.0
    look.shown[garment] += weight
    for axis in range(3):
        look.means[garment, axis] += weight * axes[axis]

    # It is shared among the eight bins round it, so that a small change of colour is a small one.
    scale = 0.6 / (MUTED + math.sqrt(axes[1] ** 2 + axes[2] ** 2))
    shade, lighter = _between_bins(axes[0] / _LOGARITHMS[255], SHADES)
    red, redder = _between_bins(0.5 + scale * axes[1], HUES)
    yellow, yellower = _between_bins(0.5 + scale * axes[2], HUES)
    for i, first in (shade, 1 - lighter), (shade + 1, lighter):
        for j, second in (red, 1 - redder), (red + 1, redder):
            at, share = (i * HUES + j) * HUES + yellow, weight * first * second
            look.roots[garment, at] += share * (1 - yellower)
            look.roots[garment, at + 1] += share * yellower


@kernel
def finish_look(look: Look) -> None:
    for garment in range(len(GARMENTS)):
        if look.shown[garment]:
            share = 1 / look.shown[garment]
            for at in range(garment * BINS, (garment + 1) * BINS, WIDTH):
                store(look.roots, at, math.sqrt(load(look.roots, at) * share))
            for axis in range(3):
                look.means[garment, axis] *= share


@inline_kernel
def _distance(a: Look, b: Look, garment: int) -> float:
    """Hellinger's, squared: 0 for the same histogram, and 1 if they share nothing."""
    shared = spread(0)
    for at in range(garment * BINS, (garment + 1) * BINS, WIDTH):
        shared = shared + load(a.roots, at) * load(b.roots, at)
    return max(1 - float(total(shared)), 0.0)


@kernel
def likeness(a: Look, b: Look) -> float:
    """The log odds that the colours give for these being one person. 0 if they tell nothing."""
    distance = known = 0.0  # The second counts the garments that both show well.
    for garment in range(len(GARMENTS)):
        weight = min(a.shown[garment], b.shown[garment], CONVINCING) / CONVINCING
        if weight:
            distance += weight * _distance(a, b, garment)
            known += weight
    if not known:
        return 0.0
    odds = STEEPNESS * math.log(EVEN / (CLOSEST + distance / known))
    # It takes both garments to show that it is they, and one to show that it is not.
    odds *= known / len(GARMENTS) if odds > 0 else min(known, 1.0)
    if odds > RELIT or known <= 1:
        return odds
    return max(odds, _relit(a, b))


@inline_kernel
def _relit(a: Look, b: Look) -> float:
    """The log odds for another light. That changes both garments alike."""
    misfit = 0.0
    for axis in range(3):
        shirt, trousers = a.means[0, axis] - b.means[0, axis], a.means[1, axis] - b.means[1, axis]
        together = 2 * (SHADOW if axis == 0 else TINT)
        misfit += ((shirt - trousers) / RELIT_SPREAD) ** 2 + ((shirt + trousers) / together) ** 2
    return RELIT - misfit / 2


@kernel
def learn(known: Look, seen: Look, rate: float) -> None:
    """Move `known` toward `seen` by this share. A garment not yet known is taken as it is."""
    for garment in range(len(GARMENTS)):
        pixels = seen.shown[garment]
        if not pixels:
            continue
        share = rate * min(pixels / CONVINCING, 1.0) if known.shown[garment] else 1.0
        known.shown[garment] += share * max(pixels - known.shown[garment], 0.0)
        for at in range(garment * BINS, (garment + 1) * BINS, WIDTH):
            old, new = load(known.roots, at), load(seen.roots, at)
            store(known.roots, at, math.sqrt((1 - share) * old * old + share * new * new))
        for axis in range(3):
            change = seen.means[garment, axis] - known.means[garment, axis]
            known.means[garment, axis] += share * change
