"""From a pilot's action to a world's command: the action table, limits, axes and height."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agents.networks.mirror import Mirror, permuted, signed
from tracking.control.height import climb_within
from tracking.control.settings import StackConfig
from unreal_blocks.inputs import InputError
from unreal_blocks.kernels import kernel
from unreal_blocks.kernels.vectors import shortened
from unreal_blocks.vehicle import vehicle_of
from unreal_blocks.world import Command, DroneState

FORWARD, RIGHT, TURN, CLIMB = range(4)  # the sticks


class Controls(NamedTuple):
    sticks: tuple[int, ...]  # that a continuous action moves, in order
    table: Sequence[Sequence[int]] = ()  # each discrete action; by default all of -1, 0 and 1
    at_rest: tuple[int, ...] = (0, 0, 0, 0)  # all four


class Actions:
    """A task's actions, under one configuration's limits."""

    def __init__(self, controls: Controls, config: StackConfig) -> None:
        self.free = CLIMB in controls.sticks  # Such a task knows no band of heights.
        if config.control.climbs and not self.free:
            controls = controls._replace(sticks=(*controls.sticks, CLIMB))
        self._config = config
        self.controls, self.discrete, self._limits = controls, config.discrete, config.control
        self.shape = () if self.discrete else (len(controls.sticks),)  # of one action
        # The continuous action that each discrete one stands for.
        table = controls.table or list(itertools.product((-1, 0, 1), repeat=len(controls.sticks)))
        self.table = (
            np.where(np.equal(controls.sticks, TURN), config.control.discrete_turn, 1) * table
        )

    def settings(self) -> list[str]:
        """The keys that give an action its meaning."""
        turns, climbs = (stick in self.controls.sticks for stick in (TURN, CLIMB))
        used = {"climbs": True, "max_speed": True, "max_yaw_rate": turns, "max_climb": climbs}
        used["discrete_turn"] = turns and self.discrete
        return ["actions", *(f"control.{key}" for key in used if used[key])]

    def to_sticks(self, actions: np.ndarray) -> np.ndarray:
        """(B, 4): forward, right, turn and climb, as shares of their limits and within them."""
        if not np.isfinite(actions).all():
            members = np.unique(np.argwhere(~np.isfinite(actions))[:, 0]).tolist()
            raise InputError(
                f"The actions of members {members} hold NaN or infinity; none was flown."
            )
        if self.discrete:
            count = len(self.table)
            if actions.dtype.kind not in "iu" or not 0 <= actions.min() <= actions.max() < count:
                raise InputError(f"A discrete action is an integer from 0 to {count - 1}.")
            actions = self.table[actions]
        sticks = np.full((len(actions), 4), self.controls.at_rest, float)
        sticks[:, self.controls.sticks] = actions
        return _limited(sticks)

    def nearest(self, sticks: np.ndarray) -> np.ndarray:
        """The actions that come closest to these sticks (B, 4)."""
        wanted = sticks[:, self.controls.sticks].astype(np.float32)
        if not self.discrete:
            return wanted
        flown = self.to_sticks(np.arange(len(self.table)))[:, self.controls.sticks]
        return np.square(wanted[:, None] - flown).sum(2).argmin(1).astype(np.int32)

    def mirror(self) -> Mirror | None:
        """What each action becomes when left and right swap, if there is such an action."""
        if any(self.controls.at_rest[stick] for stick in (RIGHT, TURN)):
            return None
        sticks = signed(*np.where(np.isin(self.controls.sticks, (RIGHT, TURN)), -1, 1))
        if not self.discrete:
            return sticks
        twins = (sticks(self.table)[:, None] == self.table).all(2)
        return permuted(twins.argmax(1)) if (twins.sum(1) == 1).all() else None

    def to_command(
        self,
        sticks: np.ndarray,
        drone: DroneState,
        limits: np.ndarray | None = None,
        ground: np.ndarray | float = 0.0,
    ) -> Command:
        """`limits` (B,) are each drone's own, if they are not the configuration's.

        `ground` (B,) is the z (m) of the ground beneath each.
        """
        limits = self._config.limits(len(sticks)) if limits is None else limits
        climb, heights = self._limits.max_climb * sticks[:, CLIMB], ground - drone.position[:, 2]
        velocity = _velocity(sticks, climb, heights, drone.velocity, drone.yaw, limits)
        if self.free:
            velocity[:, 2] = -climb
        return Command(velocity, math.radians(self._limits.max_yaw_rate) * sticks[:, TURN])


@kernel
def _limited(sticks: np.ndarray) -> np.ndarray:
    for i in range(len(sticks)):
        sticks[i, FORWARD], sticks[i, RIGHT] = shortened(sticks[i, FORWARD], sticks[i, RIGHT], 1.0)
        for stick in TURN, CLIMB:
            sticks[i, stick] = min(max(sticks[i, stick], -1.0), 1.0)
    return sticks


@kernel
def _velocity(
    sticks: np.ndarray,
    climbs: np.ndarray,
    heights: np.ndarray,
    velocity: np.ndarray,
    yaw: np.ndarray,
    limits: np.ndarray,
) -> np.ndarray:
    """(B, 3) m/s, world: the move that the sticks ask for, kept within the band of heights."""
    wanted = np.empty((len(sticks), 3))
    for i, own in enumerate(limits):
        forward, right = own.max_speed * sticks[i, FORWARD], own.max_speed * sticks[i, RIGHT]
        cos, sin = math.cos(yaw[i]), math.sin(yaw[i])
        north, east = forward * cos - right * sin, forward * sin + right * cos
        change = math.sqrt((north - velocity[i, 0]) ** 2 + (east - velocity[i, 1]) ** 2)
        vehicle = vehicle_of(own.vehicle)
        climb = climb_within(own, vehicle, climbs[i], heights[i], -velocity[i, 2], change)
        wanted[i, 0], wanted[i, 1], wanted[i, 2] = north, east, -climb
    return wanted
