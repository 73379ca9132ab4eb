"""People who are in the way: where the nearest are, and where they are going."""

import math

import numpy as np

from tracking.perception.observation import METRES, closeness, directions, put_pair
from tracking.perception.people.everyone import is_around, is_confirmed
from unreal_blocks.kernels import kernel

TOLD = 2  # people
FEATURES = 5  # of each: closeness, position (forward, right) and velocity (forward, right)
PATHS, PACE = 16, 1.5  # straight flights that are tried against them, and their m/s
COMPANY = 20.0  # s for which someone who was seen makes the place a busy one
BERTH = 1.1  # m between the drone's middle and a person's that count as meeting
_HEADINGS = directions(PATHS)


@kernel
def describe_bystanders(people: np.ndarray, crowds: np.ndarray, drones: np.ndarray) -> np.ndarray:
    """(B, TOLD * FEATURES) float32, from each member's tracked `people` (B, KEPT)."""
    out = np.zeros((len(people), TOLD, FEATURES), np.float32)
    for i, drone in enumerate(drones):
        _describe(out[i], people[i, : crowds[i].person_count], drone.position, drone.yaw)
    return out.reshape(len(people), -1)


@kernel
def _describe(out: np.ndarray, people: np.ndarray, position: np.ndarray, yaw: float) -> None:
    gaps = np.full(len(people) + 1, np.inf)
    for index, person in enumerate(people):
        if is_around(person):
            gaps[index] = math.hypot(person.x - position[0], person.y - position[1])
    cos, sin = math.cos(yaw), math.sin(yaw)
    for rank in range(len(out)):
        nearest = gaps.argmin()
        if gaps[nearest] < np.inf:
            told, person = out[rank], people[nearest]
            north, east = person.x - position[0], person.y - position[1]
            told[0], gaps[nearest] = closeness(gaps[nearest]), np.inf
            put_pair(told, 1, north / METRES, east / METRES, cos, sin)
            put_pair(told, 3, person.vx, person.vy, cos, sin)


@kernel
def describe_crossings(people: np.ndarray, crowds: np.ndarray, drones: np.ndarray) -> np.ndarray:
    """(B, PATHS) float32: the closeness of where each path would meet someone who walks on."""
    out = np.zeros((len(people), PATHS), np.float32)
    for i, drone in enumerate(drones):
        turn = complex(math.cos(drone.yaw), math.sin(drone.yaw))
        for person in people[i, : crowds[i].person_count]:
            if not is_around(person):
                continue
            apart = complex(person.x - drone.position[0], person.y - drone.position[1])
            for path in range(PATHS):
                flight = PACE * turn * complex(_HEADINGS[0, path], _HEADINGS[1, path])
                closing = flight - complex(person.vx, person.vy)
                speed = max(abs(closing), 1e-6)
                offset = apart * closing.conjugate() / speed  # along the approach, and across it
                if offset.real > 0 and abs(offset.imag) < BERTH:
                    seconds = (offset.real - math.sqrt(BERTH**2 - offset.imag**2)) / speed
                    out[i, path] = max(out[i, path], closeness(PACE * seconds))
    return out


@kernel
def describe_company(people: np.ndarray, crowds: np.ndarray) -> np.ndarray:
    """(B, 1) float32. Where there are others, one may come from behind."""
    out = np.zeros((len(people), 1), np.float32)
    for i in range(len(people)):
        others = 0
        for index, person in enumerate(people[i, : crowds[i].person_count]):
            if index != crowds[i].leader and is_confirmed(person) and person.unseen < COMPANY:
                others += 1
        out[i] = min(others, 4) / 2
    return out
