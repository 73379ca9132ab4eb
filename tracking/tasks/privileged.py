"""What a critic may see in training: any term of an observation, and terms made from the truth."""

import math
from typing import Any

import numba
import numpy as np

from agents.networks.mirror import signed
from tracking.perception.observation import (
    CLOSENESS,
    LIMIT,
    METRES,
    METRES_PER_SECOND,
    closeness,
    put_pair,
)
from tracking.perception.pipeline import Perception
from tracking.perception.settings import PerceptionConfig
from tracking.perception.terms import Term, around, find_term, vector_functions
from tracking.tasks.step import Step
from unreal_blocks.bodies import BODY, WALKABLE, Body, distance_to, layout_of, move, stand
from unreal_blocks.inputs import InputError
from unreal_blocks.kernels import batch_kernel, kernel
from unreal_blocks.kernels.tables import store
from unreal_blocks.scene import Scene

FORESIGHT = 0.0, 1.0, 2.5  # s ahead at which the target's place is told
SECTORS = 12
NEAR = 5.0  # m: obstacles that are farther do not count
SOON = 1.0  # s ahead at which those that move count too
PROBE = 0.01  # m to the side at which a gap is measured again, to find its direction


class Reality:
    """Each member's scene as it is now, for training. Any backend that stages scenes has it."""

    aim: np.ndarray  # (B, len(FORESIGHT), 2) float32
    around: np.ndarray  # (B, SECTORS) float32
    gaps: np.ndarray  # (B,) m from the drone's side to the ground or any body but the target

    def __init__(self, batch_size: int, radius: float) -> None:
        self._radius = radius
        self._bodies, self._routes = np.zeros((batch_size, 0), BODY), np.zeros((batch_size, 0, 4))
        self._counts = np.zeros(batch_size, np.int64)

    def start(self, member: int, scene: Scene | None) -> None:
        self._counts[member] = 0
        if scene is not None:
            layout = layout_of(scene)
            self._bodies = store(self._bodies, member, layout.bodies)
            self._routes = store(self._routes, member, layout.routes)
            self._counts[member] = len(layout.bodies)

    def update(self, step: Step, seconds: np.ndarray, follows: bool) -> None:
        """`seconds` (B,) have passed in each episode."""
        size, drone = len(seconds), step.frames.drone
        self.aim = np.empty((size, len(FORESIGHT), 2), np.float32)
        self.around = np.zeros((size, SECTORS), np.float32)
        self.gaps = -drone.position[:, 2] - self._radius  # Raised ground is among the bodies.
        scenes = self._bodies, self._counts, self._routes, seconds, follows, self._radius
        _describe(*scenes, step.aim, drone.position, drone.yaw, self.aim, self.around, self.gaps)


@kernel
def _mark(out: np.ndarray, body: Body, position: np.ndarray, yaw: float, radius: float) -> float:
    """Put the body's closeness in the two sectors beside its nearest point. Returns its gap."""
    x, y, z = position[0], position[1], position[2]
    if (body.x - x) ** 2 + (body.y - y) ** 2 > (body.radius + NEAR) ** 2:
        return np.inf
    gap = distance_to(body, (x, y, z))
    north = gap - distance_to(body, (x + PROBE, y, z))
    east = gap - distance_to(body, (x, y + PROBE, z))
    place = (math.atan2(east, north) - yaw) / math.tau % 1 * SECTORS
    near = closeness(gap - radius) - closeness(NEAR - radius)
    if body.footing == WALKABLE:  # Level ground beneath lies in no direction, and a wall in one.
        near *= math.hypot(north, east) / PROBE
    for sector in int(place), int(place) + 1:
        share = min(2 * (1 - abs(place - sector)), 1.0)
        out[sector % SECTORS] = max(out[sector % SECTORS], near * share)
    return gap - radius


@batch_kernel
def _describe(
    bodies: np.ndarray,
    counts: np.ndarray,
    routes: np.ndarray,
    seconds: np.ndarray,
    follows: bool,
    radius: float,
    aims: np.ndarray,
    positions: np.ndarray,
    yaws: np.ndarray,
    aim: np.ndarray,
    ring: np.ndarray,
    gaps: np.ndarray,
) -> None:
    for i in numba.prange(len(bodies)):
        walks, here = follows and counts[i] > 0, positions[i]
        cos, sin = math.cos(yaws[i]), math.sin(yaws[i])
        north, east = aims[i, 0] - here[0], aims[i, 1] - here[1]
        put_pair(aim[i, 0], 0, north / METRES, east / METRES, cos, sin)
        for index in range(1, len(FORESIGHT)):
            north = east = 0.0
            if walks:
                move(bodies[i, 0], routes[i], seconds[i] + FORESIGHT[index])
                scale = 1 / (FORESIGHT[index] * METRES_PER_SECOND)
                north = (bodies[i, 0].x - aims[i, 0]) * scale
                east = (bodies[i, 0].y - aims[i, 1]) * scale
            put_pair(aim[i, index], 0, north, east, cos, sin)
        for index in range(walks, counts[i]):
            for ahead in range(1 + (bodies[i, index].speed > 0)):
                move(bodies[i, index], routes[i], seconds[i] + SOON * ahead)
                stand(bodies[i, index], bodies[i, : counts[i]])
                gap = _mark(ring[i], bodies[i, index], here, yaws[i], radius)
                gaps[i] = gaps[i] if ahead else min(gaps[i], gap)


_TRUE_TERMS = [
    Term(
        "true_aim",
        lambda real: real.aim.reshape(len(real.aim), -1).clip(-LIMIT, LIMIT),
        (2 * len(FORESIGHT),),
        "where the target or goal is, and its mean velocity over the next 1 and 2.5 s",
        f"{METRES:g} m, {METRES_PER_SECOND:g} m/s",
        needs=(),
        mirror=lambda size: signed(*(1, -1) * len(FORESIGHT)),
    ),
    Term(
        "true_obstacles",
        lambda real: real.around,
        (SECTORS,),
        "obstacles and bystanders, seen or not, clockwise from ahead",
        CLOSENESS,
        needs=(),
        mirror=around,
    ),
]
TRUE_TERMS = {term.name: term for term in _TRUE_TERMS}


def privileged_terms(config: PerceptionConfig) -> list[Term]:
    """In the order of the critic's vector, which has those of the truth last."""
    names = sorted(config.privileged_terms, key=TRUE_TERMS.__contains__)
    terms = [TRUE_TERMS.get(name) or find_term(name) for name in names]
    for term in terms:
        if len(term.shape_in(config)) != 1:
            raise InputError(f"privileged_terms: {term.name} is no vector. Remove it.")
    return terms


class Privileged:
    """The critic's vector."""

    def __init__(self, config: PerceptionConfig) -> None:
        self._config, terms = config, privileged_terms(config)
        self.needs = {need for term in terms for need in term.needs}
        self._functions = vector_functions([it for it in terms if it.name not in TRUE_TERMS])
        self._true = [it.function for it in terms if it.name in TRUE_TERMS]

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle cannot name the terms' functions, so a copy looks them up again."""
        return Privileged, (self._config,)

    def observe(self, seen: Perception, reality: Reality) -> np.ndarray:
        parts = [function(seen) for function in self._functions]
        parts += [function(reality) for function in self._true]
        return np.concatenate(parts, axis=1, dtype=np.float32)
