"""A target who runs: changes of pace, stops, and slowing for corners."""

import math
from typing import NamedTuple

import numpy as np

from unreal_blocks.kernels import kernel
from unreal_blocks.levels.parts.fields import WALK_SECONDS, Field, Goals, Range
from unreal_blocks.scene import Person

SPEEDING_UP, BRAKING = 2.0, 2.5  # m/s^2 of a runner
SWERVE = 1.2  # m/s: the most by which a runner's velocity changes at one corner
PACE_SECONDS, STOP_SECONDS = (4.0, 12.0), (2.0, 4.0)  # for which one pace lasts, and a stop
WARM_UP = 1.4, 3.0  # m/s and s with which a run begins, while the drone is still at rest
TICK, TICKS = 0.05, 10  # s; and how many lie between two points of a run


class Gait(NamedTuple):
    speeds: Range  # m/s
    stop_share: float = 0.2  # of the changes of pace
    pivot: float = 0.0  # m/s at which they take any corner, however sharp


def runner(
    field: Field, gait: Gait, random: np.random.Generator, goal: Goals | None = None
) -> Person | None:
    """A target who changes pace every few seconds, or stops. None if their start is shut in."""
    points = round(WALK_SECONDS / TICK / TICKS) + 3
    paces = np.full(round(WARM_UP[1] / TICK), WARM_UP[0])
    while len(paces) < points * TICKS:
        stops = random.random() < gait.stop_share
        pace = random.uniform(*gait.speeds)
        seconds = random.uniform(*(STOP_SECONDS if stops else PACE_SECONDS))
        paces = np.append(paces, np.full(round(seconds / TICK), 0.0 if stops else pace))
    paces = paces[: points * TICKS]
    if not (route := field.route(field.free_point(), 0.9 * TICK * paces.sum(), goal)):
        return None
    places = _run(np.array(route) @ (1, 1j), paces, gait.pivot).round(2)
    times = tuple((np.arange(points) * TICK * TICKS).tolist())
    return Person(
        tuple(zip(places.real.tolist(), places.imag.tolist(), strict=True)), None, True, times
    )


@kernel
def _run(route: np.ndarray, paces: np.ndarray, pivot: float) -> np.ndarray:
    """Where a runner is, every TICKS ticks, who wants each tick's pace and slows for corners."""
    legs = route[1:] - route[:-1]
    lengths, at_end = np.abs(legs) + 1e-9, np.zeros(len(legs))  # m; and m/s at each leg's end
    for leg in range(len(legs) - 2, -1, -1):
        bend = abs(legs[leg + 1] / lengths[leg + 1] - legs[leg] / lengths[leg])
        in_time = math.sqrt(at_end[leg + 1] ** 2 + 2 * BRAKING * lengths[leg + 1])
        at_end[leg] = min(max(SWERVE / (bend + 1e-9), pivot), in_time)
    places, leg, along, speed = np.empty(len(paces) // TICKS, np.complex128), 0, 0.0, 0.0
    for tick, pace in enumerate(paces):
        if tick % TICKS == 0:
            places[tick // TICKS] = route[leg] + legs[leg] * min(along / lengths[leg], 1.0)
        in_time = math.sqrt(at_end[leg] ** 2 + 2 * BRAKING * max(lengths[leg] - along, 0.0))
        speed = min(max(pace, speed - BRAKING * TICK), speed + SPEEDING_UP * TICK, in_time)
        along += speed * TICK
        while along > lengths[leg] and leg < len(legs) - 1:
            along, leg = along - lengths[leg], leg + 1
    return places
