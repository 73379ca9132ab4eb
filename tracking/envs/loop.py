"""The loop that runs a task: a batch of episodes, each flown from its start to an ending."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tracking.common.plugins import import_named
from tracking.config.schema import Config
from tracking.control.stack import Stack
from tracking.tasks.privileged import Privileged, Reality
from tracking.tasks.step import FLYING, Step
from tracking.tasks.variety import vary
from unreal_blocks.inputs import InputError
from unreal_blocks.scene import Scene
from unreal_blocks.world import World

NextScene = Callable[[int], tuple[Scene | None, int]]  # a member -> its next scene and seed

_EPISODE = [
    ("age", np.int64),  # steps flown
    ("limit", np.int64),  # steps
    ("ended", bool),
    ("wanted", float, 4),  # the last sticks
]


class TaskLoop:
    """Steps a world and the stack, and has the configuration's task judge each step.

    A member whose episode has ended restarts on its next step, as in TF-Agents. The options are:

    - `stagger`: whole episodes start at evenly spread turns, so that they never end in waves. A
      member that is out of turn flies a partial episode until its turn comes.
    - `colour`: each step's frames have the whole colour image.
    - `skip_lone_clothes`: a scene's only person is left uncoloured.
    - `privileged`: each step also has the vector of `privileged_terms`.
    - `varied`: each episode draws its limits and its vehicle, as `variety` says.
    - `shaped`: each step has the reward that agents train on, and its terms.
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
        privileged: bool = False,
        varied: bool = False,
        shaped: bool = True,
    ) -> None:
        self.config = config
        self.world = world
        self.colour = colour
        self._next_scene = next_scene
        self._stagger = stagger
        self._skip_lone_clothes = skip_lone_clothes
        self._shaped = shaped

        size = world.batch_size
        task_class = config.task_class
        self._privileged = Privileged(config) if privileged else None
        needs = self._privileged.needs if self._privileged else ()
        self.stack = Stack(config, task_class.controls, task_class.follows, size, needs)
        self.perception = self.stack.perception
        self.task = task_class(config, self.perception, size)
        self._own_reward = self._import_own_reward()

        self._reality: Reality | None = None
        if privileged or (shaped and config.rules.near_penalty):
            self._reality = Reality(size, config.vehicle.radius)
        self._usual_limits: Any = None  # unless they are varied
        if varied and config.variety.share:
            self._usual_limits = config.limits(1)[0]
        self._episodes = np.zeros(size, _EPISODE)
        self._clothes = np.zeros(size, bool)  # (B,) whether the world colours the member's people
        self._clock = 0  # steps of the batch

    def __getstate__(self) -> dict[str, Any]:
        """The user's reward may be a lambda, which pickle cannot name. A copy imports it again."""
        return vars(self) | {"_own_reward": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._own_reward = self._import_own_reward()

    @property
    def starting(self) -> np.ndarray:
        """(B,) bool: the members whose latest step was an episode's first."""
        return self._episodes["age"] == 0

    def reset(self, members: np.ndarray | None = None) -> Step:
        """Restart all members, or those marked in `members` (B,).

        The others fly on at the next step as if nothing had happened. Their rows of this step mean
        nothing, except for the frames.
        """
        size = self.world.batch_size
        if members is None:
            members = np.ones(size, bool)
            self._clock = 0
        kept = [array[~members] for array in self._member_state()]
        self._restart(members)
        no_action = np.zeros((size, *self.stack.actions.shape))
        centred = np.zeros((size, 4))
        step = self._observe(members, no_action, wanted=centred, sticks=centred, seconds=0.0)
        self._judge(step)
        for array, rows in zip(self._member_state(), kept, strict=True):
            array[~members] = rows
        return step

    def step(self, actions: np.ndarray) -> Step:
        actions = np.array(actions)
        shape = (self.world.batch_size, *self.stack.actions.shape)
        if actions.shape != shape:
            raise InputError(f"The actions must have the shape {shape}, not {actions.shape}.")
        ended = self._episodes["ended"].copy()
        wanted, sticks, command = self.stack.decide(actions, idle=ended)
        self.world.step(command)
        self._clock += 1
        if ended.any():
            self._restart(ended)
        step = self._observe(ended, actions, wanted, sticks, self.config.control.step_seconds)
        self._judge(step)
        return step

    def picture(self) -> np.ndarray:
        """(B, H, W, 3) uint8 RGB: what the cameras see now."""
        frames, _ = self.world.sense(colour=True)
        assert frames.colour is not None
        return frames.colour

    def abandon(self) -> None:
        """Someone else has used the world: every member restarts on its next step."""
        self._episodes["ended"] = True

    def _member_state(self) -> list[np.ndarray]:
        return [self._episodes, self.task.state, *self.stack.state()]

    def _restart(self, chosen: np.ndarray) -> None:
        members = np.flatnonzero(chosen).tolist()
        scenes, seeds = zip(*map(self._next_scene, members), strict=True)
        self.world.reset(members, scenes, seeds)
        for member, scene in zip(members, scenes, strict=True):
            self._episodes["limit"][member] = self._time_limit(member)
            self._clothes[member] = self._needs_clothes(scene)
            self.task.start(member, scene)
            if self._reality:
                self._reality.start(member, scene)
        if self._usual_limits is not None:
            self._vary(members, scenes, seeds)

    def _time_limit(self, member: int) -> int:
        """Steps, for an episode that starts now."""
        steps = self.task.rules.steps
        if not self._stagger:
            return steps
        period = steps + 1  # The restart takes a step too.
        turn = member * period // self.world.batch_size
        until_turn = (turn - self._clock - 1) % period
        return until_turn or steps

    def _needs_clothes(self, scene: Scene | None) -> bool:
        if self._skip_lone_clothes and scene is not None and len(scene.people) < 2:
            return False
        return self.perception.reads_clothes

    def _vary(self, members: list[int], scenes: Sequence[Any], seeds: Sequence[int]) -> None:
        limits = self.perception.limits
        for member, scene, seed in zip(members, scenes, seeds, strict=True):
            limits[member] = self._usual_limits
            vary(limits[member], self.config.variety, scene, seed)
        self.world.refit(members, limits["vehicle"][members])
        if not self.world.capabilities.repeatable:  # It keeps its own vehicle.
            limits["vehicle"] = self.config.vehicle.model

    def _observe(
        self,
        first: np.ndarray,
        action: np.ndarray,
        wanted: np.ndarray,
        sticks: np.ndarray,
        seconds: float,  # since the last look
    ) -> Step:
        """The step as it is before the task has judged it."""
        colour = self.colour or self.stack.needs_colour
        frames, truth = self.world.sense(colour, self._clothes)
        self.perception.coloured[:] = True if colour else self._clothes
        aim = self.task.aim(truth)
        cue = self.task.cue(truth, first)
        north, east = (aim - frames.drone.position[:, :2]).T
        return Step(
            observation=self.stack.observe(frames, first, cue, seconds),
            first=first,
            partial=self._episodes["limit"] < self.task.rules.steps,
            aim=aim,
            distance=np.hypot(north, east),
            bearing=(np.arctan2(east, north) - frames.drone.yaw + math.pi) % math.tau - math.pi,
            action=action,
            wanted=wanted,
            wanted_before=self._episodes["wanted"].copy(),
            sticks=sticks,
            frames=frames,
            truth=truth,
            cue=cue,
        )

    def _judge(self, step: Step) -> None:
        """Fill in the rest of the step, and count it toward each member's episode."""
        episodes = self._episodes
        flown = ~step.first
        outcome = self.task.judge(step)
        age = np.where(flown, episodes["age"] + 1, 0)
        at_limit = np.where(age >= episodes["limit"], self.task.ending_at_time_limit(), FLYING)
        step.details = outcome.details
        step.reward = outcome.reward * flown
        step.terminal = (outcome.end != FLYING) & flown
        step.end = np.where(step.terminal, outcome.end, at_limit)
        if self._reality:
            self._reality.update(step, age * self.config.control.step_seconds, self.task.follows)
            step.gap = self._reality.gaps
            if self._privileged:
                step.privileged = self._privileged.observe(self.perception, self._reality)
        if self._shaped:
            self._shape(step, flown)
        episodes["age"] = age
        episodes["ended"] = step.end != FLYING
        episodes["wanted"] = step.wanted

    def _shape(self, step: Step, flown: np.ndarray) -> None:
        terms = self.task.reward_terms(step)
        rewards = np.array(list(terms.values())) * flown
        step.reward_terms = dict(zip(terms, rewards, strict=True))
        step.shaped_reward = rewards.sum(0)
        if self._own_reward:
            step.shaped_reward = self._checked(self._own_reward(step)) * flown

    def _import_own_reward(self) -> Any:
        return import_named(self.config.rules.reward, f"{self.config.task_class.name}.reward")

    def _checked(self, own_reward: Any) -> np.ndarray:
        reward = np.asarray(own_reward, float)
        size = self.world.batch_size
        if reward.shape != (size,) or not np.isfinite(reward).all():
            raise InputError(
                f"{self.task.name}.reward: {self.task.rules.reward} must return a finite number "
                f"for each of the {size} worlds."
            )
        return reward
