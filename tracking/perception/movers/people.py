"""People as things to keep clear of: beside the drone if it is low, or else beneath it."""

import numpy as np

from tracking.perception.drone import Drone
from tracking.perception.movers.state import CAPACITY, SceneMotion
from tracking.perception.movers.things import JOINED
from tracking.perception.people.everyone import is_around, is_in_sight
from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.vectors import passing

RADIUS = 0.55  # m of a person, with room for errors
HEIGHT = 1.95  # m: what is lower than this, and within JOINED of a person, is that person
BERTH = 1.0  # m beside the drone within which someone counts as beneath it
SOON = 1.5  # s for which that is foreseen


@inline_kernel
def is_a_person(people: np.ndarray, x: float, y: float) -> bool:
    """Whether someone who is in sight stands at this place."""
    for index in range(len(people)):
        person = people[index]
        if is_in_sight(person) and (person.x - x) ** 2 + (person.y - y) ** 2 < JOINED**2:
            return True
    return False


@kernel
def without_people(outline: np.ndarray, people: np.ndarray) -> np.ndarray:
    """The `outline` (N, 3), changed in place. People have tracks, which are better."""
    count = 0
    for index in range(len(outline)):
        if not is_a_person(people, outline[index, 0], outline[index, 1]):
            for axis in range(3):
                outline[count, axis] = outline[index, axis]
            count += 1
    return outline[:count]


@kernel
def add_people(motion: SceneMotion, movers: np.ndarray, people: np.ndarray) -> None:
    """They come after the things."""
    motion.mover_count = motion.thing_count
    for person in people:
        if is_around(person) and motion.mover_count < CAPACITY:
            mover = movers[motion.mover_count]
            mover.place = complex(person.x, person.y)
            mover.velocity = complex(person.vx, person.vy)
            mover.radius = RADIUS
            motion.mover_count += 1


@kernel
def is_anyone_beneath(people: np.ndarray, drone: Drone, radius: float) -> bool:
    """Now or SOON."""
    for person in people:
        north, east = person.x - drone.position[0], person.y - drone.position[1]
        closing = SOON * (drone.velocity[0] - person.vx), SOON * (drone.velocity[1] - person.vy)
        if is_around(person) and passing(north, east, *closing)[1] < (radius + BERTH) ** 2:
            return True
    return False
