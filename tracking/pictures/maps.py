"""Bodies as seen from above: their outlines and kinds, and those on Matplotlib's axes."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from unreal_blocks.bodies import BOX, DOORWAY, PERSON, Body, underside_of

Colour = tuple[int, int, int]  # RGB
INK, DRONE, TARGET, GOAL = (40, 44, 52), (31, 119, 220), (230, 110, 20), (250, 214, 110)
ALARM = 215, 25, 30
MARGIN = 4.0  # m that a map shows round a flight

_SQUARE = np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j])
_CIRCLE = np.exp(1j * np.linspace(0, math.tau, 24, endpoint=False))


class Kind(NamedTuple):
    label: str
    colour: Colour
    opacity: float = 1.0


KINDS = OVERHEAD, LOW, SOLID, MOVING, BYSTANDER = (  # in the order in which they are drawn
    Kind("overhead", (70, 165, 110), 0.22),
    Kind("below", (214, 218, 222)),
    Kind("obstacle", (150, 157, 170)),
    Kind("moving", (140, 105, 200)),
    Kind("person", (200, 45, 120)),
)


def kind_of(body: Body, height: float, radius: float) -> Kind:
    """For a drone of this radius at this height (m). What people walk under is always overhead."""
    if body["kind"] == PERSON:
        return BYSTANDER
    if body["speed"]:
        return MOVING
    if underside_of(body) >= min(height + radius, DOORWAY):
        return OVERHEAD
    return LOW if -body["z"] + body["half_height"] < height - radius - 0.1 else SOLID


def outline_of(body: Body) -> np.ndarray:
    """(N, 2) m, world."""
    unit = _SQUARE if body["kind"] == BOX else _CIRCLE
    points = unit.real * body["half_length"] + 1j * unit.imag * body["half_width"]
    points = complex(body["x"], body["y"]) + points * complex(body["cos"], body["sin"])
    return np.column_stack([points.real, points.imag])


def outlines(
    bodies: np.ndarray, height: float, radius: float
) -> Iterator[tuple[Kind, list[np.ndarray]]]:
    """Each kind that is there, with its bodies' outlines."""
    found: dict[Kind, list[np.ndarray]] = {}
    for body in bodies[bodies["z"] < bodies["half_height"]]:  # Absent people are underground.
        found.setdefault(kind_of(body, height, radius), []).append(outline_of(body))
    return ((kind, found[kind]) for kind in KINDS if kind in found)


def tint(colour: Colour, opacity: float = 1.0) -> tuple[float, ...]:
    """As Matplotlib takes it."""
    return *np.divide(colour, 255), opacity


def draw_bodies(axes: Any, bodies: np.ndarray, height: float, radius: float) -> dict[str, Patch]:
    """With north up. Returns the legend's entries."""
    entries = {}
    for kind, shapes in outlines(bodies, height, radius):
        look: dict[str, Any] = {"facecolor": tint(kind.colour, kind.opacity), "linewidth": 0.5}
        look["edgecolor"] = tint(kind.colour)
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
