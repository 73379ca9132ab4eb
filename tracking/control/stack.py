"""The one way from frames to a command. Training, evaluation and `Follower` all run it."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from agents.parts import Observation
from tracking.control.actions import Actions, Controls
from tracking.control.safety import make_safe
from tracking.control.settings import StackConfig
from tracking.perception.observer import Observer
from tracking.perception.pipeline import COLOUR, FREE_SPACE, MAPS, MOTION, SPACE, TARGET, Perception
from unreal_blocks.world import Command, DroneState, Frames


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
        seen, max_climb = self.perception, self._control.max_climb
        safe = sticks.copy()
        make_safe(safe, memories, seen.movers, seen.limits, max_climb * (SPACE in seen.needs))
        return safe

    def filtered(self, sticks: complex, drone: DroneState) -> complex:
        """Forward + i * right after the safety filter, for one drone that has had no new frame."""
        memories = self.perception.memories.copy()
        memories["position"], memories["velocity"] = drone.position, drone.velocity
        memories["yaw"], memories["acceleration"] = drone.yaw, 0
        return complex(*self._safe(np.array([[sticks.real, sticks.imag, 0, 0]]), memories)[0, :2])
