"""Two teams on a pitch: many people who dress alike, and keep crossing."""

import math

import numpy as np

from unreal_blocks.kernels import kernel
from unreal_blocks.levels.parts.fields import WALK_SECONDS
from unreal_blocks.scene import Drone, Person, Scene

PLAYERS, HALF_PITCH = 16, 9.0  # and m
KITS = ("#c02828", "#f0f0f0"), ("#2848b0", "#202020")  # shirt and trousers
PACES = 1.0, 3.0  # m/s, drawn anew for each run across the pitch
RELAXATION, ACCELERATION = 0.8, 3.8  # s to reach a wanted velocity; m/s^2 at most
PUSH, PUSH_RANGE = 12.0, 0.45  # m/s^2 between two players at one place; m in which it falls by e
FORESIGHT = 0.6  # s
TICK, TICKS = 0.1, 5  # s; and how many lie between two points of a route


def draw_team(random: np.random.Generator, distance: float) -> Scene:
    grid = np.arange(-8, 9, 4)
    starts = random.choice(np.add.outer(grid, 1j * grid).ravel(), PLAYERS, replace=False)
    times = tuple((np.arange(round(WALK_SECONDS / TICK / TICKS) + 3) * TICK * TICKS).tolist())
    aims = random.uniform(-HALF_PITCH, HALF_PITCH, (PLAYERS, len(times), 2)) @ np.array([1, 1j])
    places = _play(starts, aims, random.uniform(*PACES, aims.shape))
    routes = np.stack([places.real, places.imag], axis=2).round(2).tolist()
    people = [
        Person(tuple(map(tuple, route)), None, index == 0, times, *KITS[index % 2])
        for index, route in enumerate(routes)
    ]
    ahead = np.angle(places[0, 1] - starts[0]) + math.radians(random.uniform(-60, 60))
    drone = starts[0] - distance * random.uniform(0.75, 1.25) * np.exp(1j * ahead)
    position = round(float(drone.real), 2), round(float(drone.imag), 2)
    return Scene(Drone(position, round(math.degrees(ahead) % 360, 1)), tuple(people))


@kernel
def _push(apart: complex, closing: complex) -> complex:
    """m/s^2, away from where another player will pass nearest."""
    until = -(apart * closing.conjugate()).real / max(abs(closing) ** 2, 1e-6)
    nearest = apart + closing * min(max(until, 0.0), FORESIGHT)
    gap = abs(nearest)
    return PUSH * math.exp(-gap / PUSH_RANGE) * nearest / gap if 0 < gap < 6 * PUSH_RANGE else 0j


@kernel
def _play(starts: np.ndarray, aims: np.ndarray, paces: np.ndarray) -> np.ndarray:
    """(players, points) m, north + i * east. Each runs to its `aims`, pushed by the rest."""
    places, now = np.empty_like(aims), starts.copy()
    velocities, runs = np.zeros_like(now), np.zeros(len(now), np.int64)
    for tick in range(aims.shape[1] * TICKS):
        if tick % TICKS == 0:
            places[:, tick // TICKS] = now
        for i in range(len(now)):
            way = aims[i, runs[i]] - now[i]
            force = (paces[i, runs[i]] * way / max(abs(way), 1e-6) - velocities[i]) / RELAXATION
            runs[i] = (runs[i] + (abs(way) < 1)) % aims.shape[1]
            for other in range(len(now)):
                force += _push(now[i] - now[other], velocities[i] - velocities[other])
            velocities[i] += TICK * force / max(abs(force) / ACCELERATION, 1.0)
            velocities[i] /= max(abs(velocities[i]) / PACES[1], 1.0)
        now += TICK * velocities
    return places
