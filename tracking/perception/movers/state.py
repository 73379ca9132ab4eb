"""The movers that one drone knows of."""

import numpy as np

from tracking.common.records import Record, array, dtype_of
from tracking.perception.movers.outline import MOST_POINTS

MOST_THINGS, CAPACITY = 48, 80  # points of things; and with the people, all movers
MOST_SUSPECTS = 8


class Mover(Record):
    """A person, or one point of a thing. Pairs are north + i * east."""

    place: complex  # m, world
    velocity: complex  # m/s, world
    radius: float  # m
    z: float  # m, world
    unseen: float  # s


class SceneMotion(Record):
    """How many of a drone's movers are in use, and the earlier frame that motion is judged by."""

    thing_count: int  # They come first.
    mover_count: int  # with the people who follow them
    suspects: np.ndarray = array(MOST_SUSPECTS, 2, dtype=complex)  # a place and a velocity each
    suspect_count: int
    since: float  # s since the earlier frame; infinite if there is none
    position: np.ndarray = array(3)  # m, world: its camera's
    rotation: np.ndarray = array(3, 3)  # camera to world
    outline: np.ndarray = array(MOST_POINTS, dtype=complex)  # m, world
    outline_count: int


MOVER, SCENE_MOTION = dtype_of(Mover), dtype_of(SceneMotion)
