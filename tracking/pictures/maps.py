"""Bodies as seen from above: their outlines and kinds, and those on Matplotlib's axes."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from unreal_blocks.bodies import (
    BOX,
    CONE,
    DOORWAY,
    PERSON,
    RAMP,
    WALKABLE,
    Body,
    grounds_under,
    underside_of,
)

Colour = tuple[int, int, int]  # RGB
INK, DRONE, TARGET, GOAL = (40, 44, 52), (31, 119, 220), (230, 110, 20), (250, 214, 110)
ALARM = 215, 25, 30
MARGIN = 4.0  # m that a map shows round a flight
EARTH = (248, 243, 228), (196, 168, 118)  # of the lowest ground and the highest
SHADES, DARKENING = 16, 4.0  # between those two; and m in which it gets most of the way
CONTOUR, CONTOUR_LINE = 0.5, (156, 132, 94)  # m of height between two lines, and their colour
MOST_CONTOURS = 40  # of one solid; a higher one has them farther apart

_SQUARE = np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j])
_CIRCLE = np.exp(1j * np.linspace(0, math.tau, 24, endpoint=False))
_FINE_CIRCLE = np.exp(1j * np.linspace(0, math.tau, 96, endpoint=False))  # A hill is large.


class Kind(NamedTuple):
    label: str
    colour: Colour
    opacity: float = 1.0


KINDS = GROUND, OVERHEAD, LOW, SOLID, MOVING, BYSTANDER = (  # in the order of drawing
    Kind("ground", (222, 204, 168)),
    Kind("overhead", (70, 165, 110), 0.22),
    Kind("below", (214, 218, 222)),
    Kind("obstacle", (150, 157, 170)),
    Kind("moving", (140, 105, 200)),
    Kind("person", (200, 45, 120)),
)


def ground_kind(height: float) -> Kind:
    """Ground is the darker, the higher (m) it is. A few shades do for all of it."""
    share = math.ceil(SHADES * (1 - math.exp(-height / DARKENING))) / SHADES
    red, green, blue = (round(low + share * (high - low)) for low, high in zip(*EARTH, strict=True))
    return GROUND._replace(colour=(red, green, blue))


def kinds_of(bodies: np.ndarray, height: float, radius: float) -> list[Kind]:
    """Of each body, for a drone of this radius at this height (m) above the ground."""
    grounds = grounds_under(bodies)
    return [_kind_of(*pair, height, radius) for pair in zip(bodies, grounds, strict=True)]


def _kind_of(body: Body, ground: float, height: float, radius: float) -> Kind:
    """What people walk under is always overhead."""
    if body["footing"] == WALKABLE:
        return GROUND
    if body["kind"] == PERSON:
        return BYSTANDER
    if body["speed"]:
        return MOVING
    if underside_of(body) - ground >= min(height + radius, DOORWAY):
        return OVERHEAD
    return LOW if body["half_height"] - body["z"] - ground < height - radius - 0.1 else SOLID


def outline_of(body: Body, share: float = 0.0) -> np.ndarray:
    """(N, 2) m, world. Of a ramp or a cone, where it is at least this share of its height."""
    unit = _SQUARE if body["kind"] in (BOX, RAMP) else _CIRCLE
    if body["kind"] == RAMP:
        unit = np.maximum(unit.real, 2 * share - 1) + 1j * unit.imag
    elif body["kind"] == CONE:
        unit = (1 - share) * _FINE_CIRCLE
    points = unit.real * body["half_length"] + 1j * unit.imag * body["half_width"]
    points = complex(body["x"], body["y"]) + points * complex(body["cos"], body["sin"])
    return np.column_stack([points.real, points.imag])


def _contours(body: Body) -> Iterator[tuple[float, np.ndarray]]:
    """A walkable solid's outlines, each with the height (m) that the ground inside it reaches."""
    bottom, height = underside_of(body), 2 * body["half_height"]
    if body["kind"] not in (RAMP, CONE):
        yield bottom + height, outline_of(body)
        return
    step = CONTOUR * math.ceil(height / CONTOUR / MOST_CONTOURS)
    for level in np.arange(step * math.floor(bottom / step), bottom + height, step).tolist():
        yield level + step / 2, outline_of(body, max(level - bottom, 0.0) / height)


def ground_outlines(bodies: np.ndarray) -> Iterator[tuple[Kind, list[np.ndarray]]]:
    """Each shade of the ground with its contours, from the lowest up."""
    bodies = _above_zero(bodies)
    layers = [it for body in bodies[bodies["footing"] == WALKABLE] for it in _contours(body)]
    found: dict[Kind, list[np.ndarray]] = {}
    for top, outline in sorted(layers, key=lambda it: it[0]):
        found.setdefault(ground_kind(max(top, 0.0)), []).append(outline)
    yield from found.items()


def body_outlines(
    bodies: np.ndarray, height: float, radius: float
) -> Iterator[tuple[Kind, list[np.ndarray]]]:
    """Each kind but the ground, with its bodies' outlines, in the order in which to draw them."""
    bodies = _above_zero(bodies)
    kinds = kinds_of(bodies, height, radius)
    for kind in KINDS[1:]:
        if kind in kinds:
            yield kind, [outline_of(it) for it in bodies[[kind == own for own in kinds]]]


def outlines(
    bodies: np.ndarray, height: float, radius: float
) -> Iterator[tuple[Kind, list[np.ndarray]]]:
    """The ground's, and then those of all that is on it."""
    yield from ground_outlines(bodies)
    yield from body_outlines(bodies, height, radius)


def _above_zero(bodies: np.ndarray) -> np.ndarray:
    """That leaves out absent people, who wait underground."""
    return bodies[bodies["z"] < bodies["half_height"]]


def edge_of(kind: Kind) -> Colour:
    """The colour of its outlines. Those of the ground are its contours and steps."""
    return CONTOUR_LINE if kind.label == GROUND.label else kind.colour


def tint(colour: Colour, opacity: float = 1.0) -> tuple[float, ...]:
    """As Matplotlib takes it."""
    return *np.divide(colour, 255), opacity


def draw_bodies(axes: Any, bodies: np.ndarray, height: float, radius: float) -> dict[str, Patch]:
    """With north up. Returns the legend's entries."""
    entries = {}
    for kind, shapes in outlines(bodies, height, radius):
        look: dict[str, Any] = {"facecolor": tint(kind.colour, kind.opacity), "linewidth": 0.5}
        look["edgecolor"] = tint(edge_of(kind))
        if kind == SOLID:  # A thin post must not vanish.
            look["linewidth"] = 1.8
        axes.add_collection(PolyCollection([it[:, ::-1] for it in shapes], **look))
        entries[kind.label] = Patch(**look)
    axes.autoscale_view()
    return entries


def frame_map(axes: Any, places: np.ndarray | None = None) -> None:
    """Add a scale bar. With `places` (N, 2) m, world, show a square round them."""
    if places is not None:
        middle, half = (places.max(0) + places.min(0)) / 2, np.ptp(places, axis=0).max() / 2
        low, high = middle - half - MARGIN, middle + half + MARGIN
        axes.set(xlim=(low[1], high[1]), ylim=(low[0], high[0]))
    metres = MaxNLocator(8, steps=[1, 2, 5]).tick_values(0, np.ptp(axes.get_xlim()))[1]
    bar = AnchoredSizeBar(
        axes.transData, metres, f"{metres:g} m", "lower left", 0.3, 0.3, 3, label_top=True
    )
    bar.patch.set(alpha=0.8, linewidth=0)
    axes.add_artist(bar)
    axes.set_aspect("equal")
