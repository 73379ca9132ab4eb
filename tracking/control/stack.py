"""The one way from frames to a command. Training, evaluation and `Follower` all run it."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from agents.parts import Observation
from tracking.control.actions import Actions, Controls
from tracking.control.safety import make_safe
from tracking.control.settings import StackConfig
from tracking.perception.observer import Observer
from tracking.perception.pipeline import COLOUR, FREE_SPACE, MAPS, MOTION, SPACE, TARGET, Perception
from unreal_blocks.world import Command, Frames


class Decision(NamedTuple):
    wanted: np.ndarray  # (B, 4) sticks, as the pilot asked for them
    sticks: np.ndarray  # (B, 4) after the safety filter
    command: Command


class Stack:
    """`observe` gives a pilot its observation, and `decide` turns its action into a command.

    With `follows`, the aim is a person in the frames. Otherwise it is a goal that is given.
    `needs` are parts of perception to run even if the pilot does not need them.
    """

    def __init__(
        self,
        config: StackConfig,
        controls: Controls,
        follows: bool,
        batch_size: int,
        needs: Collection[str] = (),
    ) -> None:
        self._control, self._observer = config.control, Observer(config, batch_size)
        self.actions, self._step_seconds = Actions(controls, config), config.control.step_seconds
        needs = {*needs, *self._observer.needs, *(TARGET, MAPS) * follows}
        needs |= {MAPS, FREE_SPACE, MOTION} if config.control.safety_filter else set()
        needs |= {MAPS, SPACE} if config.control.climbs and not self.actions.free else set()
        self.needs_colour, limits = COLOUR in needs, config.limits(batch_size)
        self.maps_heights, self.max_climb = SPACE in needs, config.control.max_climb
        self.perception = Perception(config, limits, needs, self.actions.free, self._step_seconds)

    def state(self) -> list[np.ndarray]:
        """All that it carries from one step to the next, as arrays over the batch."""
        return self.perception.state() + self._observer.state()

    def observe(
        self, frames: Frames, first: np.ndarray, cue: np.ndarray, seconds: float | None = None
    ) -> Observation:
        """See `Perception.update`. Unless `seconds` is given, one step has passed."""
        self.perception.update(
            frames, first, cue, self._step_seconds if seconds is None else seconds
        )
        self._drone = frames.drone
        return self._observer.observe(self.perception, first)

    def decide(self, actions: np.ndarray, idle: np.ndarray | bool = False) -> Decision:
        """The members marked in `idle` (B,) get centred sticks, whatever their actions."""
        wanted = self.actions.to_sticks(actions)
        sticks = self._safe(wanted, self.perception.memories)
        sticks[idle] = wanted[idle] = 0
        self.perception.sticks[:] = sticks
        vars(self.perception).pop("frames", None)  # The next ones then reuse cached memory.
        command = self.actions.to_command(sticks, self._drone, self.perception.limits)
        return Decision(wanted, sticks, command)

    def _safe(self, sticks: np.ndarray, memories: np.ndarray) -> np.ndarray:
        if not self._control.safety_filter:
            return sticks
        seen, safe = self.perception, sticks.copy()
        max_climb = self.max_climb if self.maps_heights else 0.0
        make_safe(safe, memories, seen.movers, seen.limits, max_climb)
        return safe

    def ceiling(self) -> float:
        """m above the ground: the lowest thing over a single drone, if it maps that."""
        return float(self.perception.memories[0]["ceiling"]) if self.maps_heights else math.inf

    def filtered(
        self, command: complex, position: np.ndarray, velocity: complex, seconds: float
    ) -> complex:
        """A single drone's `command` after the safety filter, `seconds` after its last frame.

        Velocities are north + i * east, in m/s. `position` (3,) is in m, world.
        """
        memories, top_speed = (
            self.perception.memories.copy(),
            self.perception.limits[0]["max_speed"],
        )
        memories["position"], memories["velocity"] = position, (velocity.real, velocity.imag, 0)
        memories["yaw"], memories["acceleration"] = 0, 0  # So its sticks are along north and east.
        memories["age"] += seconds
        sticks = np.array([[command.real, command.imag, 0, 0]]) / top_speed
        safe = complex(*self._safe(sticks, memories)[0, :2])
        return complex(safe / max(abs(safe), 1.0) * top_speed)
