"""The records of a task's step."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from agents.parts import Observation
from unreal_blocks.world import Frames, Truth

ENDINGS = ("", "success", "collision", "lost", "timeout", "off_height")
FLYING, SUCCESS, COLLISION, LOST, TIMEOUT, OFF_HEIGHT = range(len(ENDINGS))


class Outcome(NamedTuple):
    """What a task makes of a step."""

    end: np.ndarray  # (B,) index into ENDINGS; the time limit is applied later
    reward: np.ndarray  # (B,) unshaped
    details: dict[str, np.ndarray] = {}  # noqa: RUF012 - the task's own, such as `visible`


@dataclass
class Step:
    """One step of every member. A policy sees `observation`, and nothing else.

    The aim is the person to follow, or the goal. The task's `details` are attributes too.
    """

    observation: Observation  # see `Observer`
    first: np.ndarray  # (B,) bool: the member has just started; its action was ignored
    partial: np.ndarray  # (B,) bool: `stagger` gave this episode less than the full time
    aim: np.ndarray  # (B, 2) m, world, true
    distance: np.ndarray  # (B,) m to the aim, horizontal
    bearing: np.ndarray  # (B,) rad; positive when the aim is to the right
    action: np.ndarray  # (B, ...) the pilot's, which led to this step
    wanted: np.ndarray  # (B, 4) forward, right, turn and climb, in shares of their limits
    wanted_before: np.ndarray  # (B, 4) the same, one step earlier
    sticks: np.ndarray  # (B, 4) `wanted` as flown, after the safety filter
    frames: Frames
    truth: Truth
    cue: np.ndarray  # all that perception is told beyond the frames; see `Perception.update`
    details: dict[str, np.ndarray] = field(default_factory=dict)
    # The rest is filled in once the task has judged the step.
    end: np.ndarray = field(init=False)  # (B,) index into ENDINGS
    terminal: np.ndarray = field(init=False)  # (B,) bool: it has ended, and not for want of time
    reward: np.ndarray = field(init=False)  # (B,) what logs and reports show
    reward_terms: dict[str, np.ndarray] = field(init=False, repr=False)  # (B,) each, weighted
    shaped_reward: np.ndarray = field(init=False, repr=False)  # (B,) their sum, to train on
    # (B,) m to the ground or any body but the target, if a critic or `near_penalty` needs it
    gap: np.ndarray = field(init=False, repr=False)
    privileged: np.ndarray = field(init=False, repr=False)  # (B, P) float32, if a critic wants it

    @property
    def height(self) -> np.ndarray:
        """(B,) m above the ground beneath the drone, true."""
        return -self.frames.drone.position[:, 2] - self.truth.ground

    def __getattr__(self, name: str) -> np.ndarray:
        if name not in vars(self).get("details", ()):
            raise AttributeError(f"a step has no {name!r}")
        return self.details[name]
