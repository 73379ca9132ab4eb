"""Training's own stack and a policy, run on one drone's frames."""

import math

import numpy as np

from agents.policy import Policy
from tracking.config.schema import Config
from tracking.control.stack import Stack
from tracking.deploy.moment import Sighting
from tracking.deploy.sensing.model import Velocity
from tracking.pilots.pilot import PolicyPilot
from unreal_blocks.world import Frames

EARLY = 0.9  # share of a step after which a policy that remembers frames may have the next


class Pursuit:
    """Of the person in `first_box` (4,). `limits` (1,) are shared with the caller."""

    def __init__(
        self, config: Config, policy: Policy, limits: np.ndarray, first_box: np.ndarray
    ) -> None:
        self.stack = Stack(config, config.task_class.controls, follows=True, batch_size=1)
        self.stack.perception.limits = limits
        self.sighting: Sighting | None = None
        self._pilot, self._first_box = PolicyPilot(policy), first_box[None]
        self._observed = -math.inf  # s: when it last had a frame
        # Remembered frames must lie as far apart as in training.
        remembers = config.history > 1 or policy.state_size
        self._least_wait = EARLY * config.control.step_seconds if remembers else 0.0

    def waited(self, now: float) -> float:
        """s since its last frame."""
        return round(now - self._observed, 9)

    def wants_frame(self, now: float) -> bool:
        return self.waited(now) >= self._least_wait

    def observe(self, frames: Frames, now: float, origin: float) -> Sighting:
        """`origin` (m) is the autopilot's z of the frames' 0."""
        stack, is_first = self.stack, self.sighting is None
        seconds, self._observed = None if is_first else self.waited(now), now
        observation = stack.observe(frames, np.array([is_first]), self._first_box, seconds)
        track, ground = stack.perception.tracks[0], stack.perception.grounds[0]
        self.sighting = Sighting(
            found=track["detections"] > 0,
            unseen=track["unseen"],
            in_doubt=stack.perception.crowds[0]["in_doubt"],
            box=track["box"].copy(),
            has_depth=track["has_depth"],
            distance=math.dist((track["x"], track["y"]), frames.position[0, :2]),
            had_colour=frames.colour is not None,
            has_ground=ground["is_found"] or ground["beneath"] != 0,
            ground=origin + ground["beneath"],
            lowest_ground=origin + ground["lowest"],
            command=self._command_for(self._pilot.act(observation)),
        )
        return self.sighting

    def overrule(self, flown: Velocity) -> None:
        """The policy's command was not flown, so it must not remember it as its last move."""
        self.stack.perception.drones["command"] = flown.north, flown.east
        self._pilot.reset(())
        self.stack.perception.sticks[:] = 0

    def _command_for(self, action: np.ndarray) -> Velocity | None:
        if not np.isfinite(action).all():
            return None
        command = self.stack.decide(action).command
        north, east, down = command.velocity[0].tolist()
        return Velocity(north, east, down, float(command.yaw_rate[0]))
