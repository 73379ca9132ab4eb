"""The one way from frames to a command. Training, evaluation and `Follower` all run it."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from agents.parts import Observation
from tracking.control.actions import Actions, Controls
from tracking.control.paths import Rules
from tracking.control.safety import made_safe
from tracking.control.settings import StackConfig
from tracking.perception.observer import Observer
from tracking.perception.pipeline import COLOUR, MAPS, SAFETY, SPACE, TARGET, Perception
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
        control = self._control = config.control
        self._observer = Observer(config, batch_size)
        self.actions = Actions(controls, config)
        needs = {*needs, *self._observer.needs}
        if follows:
            needs |= {TARGET, MAPS}
        if control.safety_filter:
            needs |= {MAPS, SAFETY}
        if control.climbs and not self.actions.free:
            needs |= {MAPS, SPACE}
        self.needs_colour = COLOUR in needs
        self.maps_heights = SPACE in needs
        self.max_climb = control.max_climb
        self.rules = Rules(
            margin=config.margin,
            lag_margin=float(control.lag_margin),
            step_seconds=float(control.step_seconds),
            max_climb=float(control.max_climb) if control.climbs else 0.0,
        )
        self.perception = Perception(
            config,
            config.limits(batch_size),
            needs,
            free=self.actions.free,
            step_seconds=control.step_seconds,
            margin=config.margin,
        )

    def state(self) -> list[np.ndarray]:
        """All that it carries from one step to the next, as arrays over the batch."""
        return self.perception.state() + self._observer.state()

    def observe(
        self, frames: Frames, first: np.ndarray, cue: np.ndarray, seconds: float | None = None
    ) -> Observation:
        """See `Perception.update`. Unless `seconds` is given, one step has passed."""
        seconds = self._control.step_seconds if seconds is None else seconds
        self.perception.update(frames, first, cue, seconds)
        self._drone = frames.drone
        return self._observer.observe(self.perception, first)

    def decide(self, actions: np.ndarray, idle: np.ndarray | bool = False) -> Decision:
        """The members marked in `idle` (B,) get centred sticks, whatever their actions."""
        seen = self.perception
        wanted = self.actions.to_sticks(actions)
        sticks, ground = wanted, seen.grounds["beneath"]
        if self._control.safety_filter:
            sticks, ground = made_safe(wanted, seen.parts, seen.limits, self.rules)
        sticks[idle] = wanted[idle] = 0
        command = self.actions.to_command(sticks, self._drone, seen.limits, ground)
        seen.sticks[:] = sticks
        seen.drones["command"] = command.velocity[:, :2]
        vars(seen).pop("frames", None)  # The next ones then reuse cached memory.
        return Decision(wanted, sticks, command)

    def ceiling(self) -> float:
        """m above the ground: the lowest thing over a single drone, if it maps that."""
        if not self.maps_heights:
            return math.inf
        return float(
            self.perception.grounds[0]["beneath"] - self.perception.headrooms[0]["ceiling"]
        )

    def filtered(
        self,
        command: complex,
        position: np.ndarray,
        velocity: complex,
        thrust: complex,
        seconds: float,
    ) -> complex:
        """A single drone's `command` after the safety filter, `seconds` after its last frame.

        Pairs are north + i * east, in m/s and m/s^2. `position` (3,) is in m, world. The drone is
        taken to be told no climb, at whatever height it is.
        """
        if not self._control.safety_filter:
            return command
        limits = self.perception.limits.copy()
        limits["low"], limits["high"] = -math.inf, math.inf
        top_speed = limits[0]["max_speed"]
        drones = self.perception.drones.copy()
        drones["position"] = position
        drones["velocity"] = velocity.real, velocity.imag, 0
        drones["thrust"] = thrust.real, thrust.imag
        drones["yaw"] = 0  # So its sticks are along north and east.
        drones["age"] += seconds
        sticks = np.array([[command.real, command.imag, 0, 0]]) / top_speed
        parts = self.perception.parts._replace(drones=drones)
        safe = made_safe(sticks, parts, limits, self.rules._replace(max_climb=0.0))[0]
        return complex(*safe[0, :2]) * float(top_speed)
