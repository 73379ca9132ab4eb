"""From a pilot's action to a world's command: the action table, limits, axes and height."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracking.config.schema import Config
from unreal_blocks.inputs import InputError
from unreal_blocks.kernels import kernel
from unreal_blocks.world import Command, DroneState

FORWARD, RIGHT, TURN, CLIMB = range(4)  # the sticks

HEIGHT_GAIN = 3.0  # 1/s
HEIGHT_DAMPING = 0.4
MAX_HOLDING_CLIMB = 2.0  # m/s


class Controls(NamedTuple):
    sticks: tuple[int, ...]  # that a continuous action moves, in order
    table: Sequence[Sequence[int]]  # where each discrete action puts those
    at_rest: tuple[int, ...] = (0, 0, 0, 0)  # all four


CONTROLS = {
    "follow": Controls((FORWARD, RIGHT, TURN), list(itertools.product((-1, 0, 1), repeat=3))),
    "escape": Controls((FORWARD, RIGHT), [(1, 0), (-1, 0), (0, -1), (0, 1), (0, 0)]),
    "reach": Controls((TURN, CLIMB), list(itertools.product((-1, 0, 1), repeat=2)), (1, 0, 0, 0)),
}


def action_table(config: Config) -> np.ndarray:
    """The continuous action that each discrete one stands for."""
    controls = CONTROLS[config.task]
    shares = np.where(np.equal(controls.sticks, TURN), config.control.discrete_turn, 1)
    return shares * controls.table


def action_shape(config: Config) -> tuple[int, ...]:
    return () if config.discrete else (len(CONTROLS[config.task].sticks),)


def to_sticks(actions: np.ndarray, config: Config) -> np.ndarray:
    """(B, 4): forward, right, turn and climb, as shares of their limits and within them."""
    if not np.isfinite(actions).all():
        members = np.unique(np.argwhere(~np.isfinite(actions))[:, 0]).tolist()
        raise InputError(f"The actions of members {members} hold NaN or infinity; none was flown.")
    if config.discrete:
        table = action_table(config)
        if actions.dtype.kind not in "iu" or not 0 <= actions.min() <= actions.max() < len(table):
            raise InputError(f"A discrete action is an integer from 0 to {len(table) - 1}.")
        actions = table[actions]
    controls = CONTROLS[config.task]
    sticks = np.full((len(actions), 4), controls.at_rest, float)
    sticks[:, controls.sticks] = actions
    return _limited(sticks)


def to_command(sticks: np.ndarray, drone: DroneState, config: Config) -> Command:
    limits = config.control
    velocity = _velocity(
        sticks, drone.position, drone.velocity, drone.yaw, limits.max_speed, limits.height
    )
    if CLIMB in CONTROLS[config.task].sticks:
        velocity[:, 2] = -limits.max_climb * sticks[:, CLIMB]
    return Command(velocity, math.radians(limits.max_yaw_rate) * sticks[:, TURN])


@kernel
def _limited(sticks: np.ndarray) -> np.ndarray:
    for i in range(len(sticks)):
        excess = max(math.hypot(sticks[i, 0], sticks[i, 1]), 1.0)
        sticks[i, 0] /= excess
        sticks[i, 1] /= excess
        for stick in TURN, CLIMB:
            sticks[i, stick] = min(max(sticks[i, stick], -1.0), 1.0)
    return sticks


@kernel
def _velocity(
    sticks: np.ndarray,
    position: np.ndarray,
    velocity: np.ndarray,
    yaw: np.ndarray,
    max_speed: float,
    height: float,
) -> np.ndarray:
    """(B, 3) m/s, world: the move that the sticks ask for, and the climb that holds `height`."""
    wanted = np.empty((len(sticks), 3))
    for i in range(len(sticks)):
        forward, right = max_speed * sticks[i, 0], max_speed * sticks[i, 1]
        cos, sin = math.cos(yaw[i]), math.sin(yaw[i])
        climb = HEIGHT_GAIN * (height + position[i, 2]) + HEIGHT_DAMPING * velocity[i, 2]
        wanted[i, 0] = forward * cos - right * sin
        wanted[i, 1] = forward * sin + right * cos
        wanted[i, 2] = -min(max(climb, -MAX_HOLDING_CLIMB), MAX_HOLDING_CLIMB)
    return wanted
