"""What all tasks share: a batch of episodes, each flown from its start to an ending."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from agents.parts import Observation
from tracking.common.plugins import import_named
from tracking.config.schema import Config
from tracking.control import actions as control
from tracking.control.safety import filter_sticks
from tracking.perception.pipeline import Perception
from unreal_blocks.inputs import InputError
from unreal_blocks.scene import Scene
from unreal_blocks.world import DroneState, Frames, Truth, World

ENDINGS = ("", "success", "collision", "lost", "timeout")
FLYING, SUCCESS, COLLISION, LOST, TIMEOUT = range(len(ENDINGS))

NextScene = Callable[[int], tuple[Scene | None, int]]  # a member -> its next scene and seed


@dataclass(frozen=True)
class Step:
    """One step of every member. A policy sees `observation`, and nothing else.

    The aim is the person to follow, or the goal.
    """

    observation: Observation  # see `spaces.py`
    first: np.ndarray  # (B,) bool: the member has just started; its action was ignored
    end: np.ndarray  # (B,) index into ENDINGS
    terminal: np.ndarray  # (B,) bool: it has ended, and not merely for want of time
    partial: np.ndarray  # (B,) bool: `stagger` gave this episode less than the full time
    reward: np.ndarray  # (B,) what logs and reports show
    shaped_reward: np.ndarray  # (B,) what agents train on
    aim: np.ndarray  # (B, 2) m, world, true
    distance: np.ndarray  # (B,) m to the aim, horizontal
    bearing: np.ndarray  # (B,) rad; positive when the aim is to the right
    sticks: np.ndarray  # (B, 4) forward, right, turn and climb as flown, in shares of their limits
    frames: Frames
    truth: Truth


def range_and_bearing(drone: DroneState, aim: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    north, east = (aim - drone.position[:, :2]).T
    bearing = (np.arctan2(east, north) - drone.yaw + math.pi) % math.tau - math.pi
    return np.hypot(north, east), bearing


class Task(ABC):
    """A member whose episode has ended restarts on its next step, as in TF-Agents.

    With `stagger`, the members' whole episodes start at evenly spread turns, so they never end in
    waves. A member that is out of turn, at the start or after a failure, flies a partial episode
    until its turn comes. `colour` adds the whole colour image to each step's frames.
    With `skip_lone_clothes`, clothes are left uncoloured in scenes that have only one person.
    """

    def __init__(
        self,
        config: Config,
        world: World,
        next_scene: NextScene,
        *,
        stagger: bool = False,
        colour: bool = False,
        skip_lone_clothes: bool = False,
    ) -> None:
        self.config, self.world = config, world
        self.perception = Perception(config, world.batch_size)
        self.next_scene, self._stagger, self.colour = next_scene, stagger, colour
        self.scenes: list[Scene | None] = [None] * world.batch_size  # being flown
        self._skip_lone_clothes, self._clothes = skip_lone_clothes, np.zeros(world.batch_size, bool)
        self._own_reward = import_named(config.rules.reward, f"{config.task}.reward")
        self._age = np.zeros(world.batch_size, np.int64)  # steps flown in this episode
        self._limit = np.zeros_like(self._age)  # steps
        self._sticks = np.zeros((world.batch_size, 4))
        self._ended = np.ones(world.batch_size, bool)
        self._clock = 0  # steps of the batch
        self._prepare(world.batch_size)

    @staticmethod
    @abstractmethod
    def check_scene(scene: Scene, source: object) -> None:
        """Raise an InputError unless the scene has what this task needs."""

    @abstractmethod
    def columns(self, step: Any) -> dict[str, np.ndarray]:
        """What steps.csv has for this task alone."""

    @abstractmethod
    def _prepare(self, batch_size: int) -> None:
        """Make the task's own state."""

    @abstractmethod
    def _cue(self, truth: Truth, first: np.ndarray) -> np.ndarray:
        """All that perception is told beyond the frames."""

    @abstractmethod
    def _judge(self, out_of_time: np.ndarray, cost: np.ndarray, **known: Any) -> Step:
        """Add the rewards and endings to the `known` fields. `cost` is that of the sticks."""

    def reset(self) -> Step:
        everyone = np.ones(self.world.batch_size, bool)
        self._clock = 0
        self._restart(everyone)
        return self._observe(everyone, still := np.zeros_like(self._sticks), still)

    def step(self, actions: np.ndarray) -> Step:
        actions = np.asarray(actions)
        if actions.shape != (shape := (self.world.batch_size, *control.action_shape(self.config))):
            raise InputError(f"The actions must have the shape {shape}, not {actions.shape}.")
        wanted = control.to_sticks(actions, self.config)
        sticks = filter_sticks(wanted, self.perception.memories, self.config)
        sticks[self._ended] = wanted[self._ended] = 0
        self.world.step(control.to_command(sticks, self._drone, self.config))
        self._clock += 1
        if self._ended.any():
            self._restart(self._ended)
        return self._observe(self._ended, wanted, sticks)

    def picture(self) -> np.ndarray:
        """(B, H, W, 3) uint8 RGB: what the cameras see now."""
        colour = self.world.sense(colour=True)[0].colour
        assert colour is not None
        return colour

    def abandon(self) -> None:
        """Someone else has used the world: every member restarts on its next step."""
        self._ended = np.ones_like(self._ended)

    def _restart(self, chosen: np.ndarray) -> None:
        members = chosen.nonzero()[0].tolist()
        scenes, seeds = zip(*map(self.next_scene, members), strict=True)
        self.world.reset(members, scenes, seeds)
        steps = self.config.rules.steps
        for member, scene in zip(members, scenes, strict=True):
            turn = member * (steps + 1) // self.world.batch_size  # The restart takes a step too.
            until_turn = (turn - self._clock - 1) % (steps + 1)
            self._limit[member] = until_turn if self._stagger and until_turn else steps
            self.scenes[member] = scene
            alone = self._skip_lone_clothes and scene is not None and len(scene.people) < 2
            self._clothes[member] = self.perception.reads_clothes and not alone

    def _observe(self, first: np.ndarray, wanted: np.ndarray, sticks: np.ndarray) -> Step:
        rules = self.config.rules
        frames, truth = self.world.sense(self.colour or self.perception.needs_colour, self._clothes)
        self._age = (self._age + 1) * ~first
        step = self._judge(
            out_of_time=self._age >= self._limit,
            cost=rules.jerk_penalty * np.square(wanted - self._sticks).sum(axis=1)
            + rules.filter_penalty * np.square(wanted - sticks).sum(axis=1),
            observation=self.perception.observe(frames, first, self._cue(truth, first)),
            first=first,
            partial=self._limit < rules.steps,
            sticks=sticks,
            frames=frames,
            truth=truth,
        )
        self._drone, self._ended, self._sticks = frames.drone, step.end != FLYING, wanted
        return self._with_own_reward(step) if self._own_reward else step

    def _with_own_reward(self, step: Step) -> Step:
        reward = np.asarray(self._own_reward(step), float)
        if reward.shape != step.reward.shape or not np.isfinite(reward).all():
            raise InputError(
                f"{self.config.task}.reward: {self.config.rules.reward} must return a finite "
                f"number for each of the {len(step.reward)} worlds."
            )
        return replace(step, shaped_reward=reward * ~step.first)
