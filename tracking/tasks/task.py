"""What all tasks share: a batch of episodes, each flown from its start to an ending."""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from msgspec import Meta

from agents.settings import CodeName, Settings, Weight
from tracking.common.plugins import import_named
from tracking.control.actions import Controls
from tracking.control.settings import StackConfig
from tracking.control.stack import Stack
from tracking.perception.observer import observation_table
from tracking.perception.settings import Metres
from tracking.tasks.failures import collision_cause
from tracking.tasks.privileged import Privileged, Reality
from tracking.tasks.scores import CURVES, Measures, successes
from tracking.tasks.step import COLLISION, FLYING, SUCCESS, TIMEOUT, Outcome, Step
from tracking.tasks.variety import vary
from unreal_blocks.inputs import InputError
from unreal_blocks.scene import Placement, Scene
from unreal_blocks.world import Truth, World

NextScene = Callable[[int], tuple[Scene | None, int]]  # a member -> its next scene and seed
Steps = Annotated[int, Meta(ge=1, le=100_000)]

_EPISODE = [
    ("age", np.int64),  # steps flown
    ("limit", np.int64),  # steps
    ("ended", bool),
    ("wanted", float, 4),  # the last sticks
]


class TaskSettings(Settings, frozen=True):
    steps: Steps = 500
    reward: CodeName = ""  # training only: takes a `Step`, and replaces the shaped reward
    failure_penalty: Weight = 60.0  # training only
    jerk_penalty: Weight = 0.05  # training only, per squared change of the sticks
    filter_penalty: Weight = 0.3  # training only, per squared change that the safety filter makes
    near_penalty: Weight = 0.0  # training only, at contact with an obstacle
    near_margin: Metres = 1.2  # the gap at which that has fallen to 0


class Task(ABC):
    """A subclass declares what is its own, in the attributes and class methods below.

    A member whose episode has ended restarts on its next step, as in TF-Agents. With `stagger`,
    whole episodes start at evenly spread turns, so that they never end in waves. A member that is
    out of turn flies a partial episode until its turn comes. `colour` adds the whole colour image
    to each step's frames. With `skip_lone_clothes`, a scene's only person is left uncoloured.
    With `privileged`, each step also has the vector of `privileged_terms`. With `varied`, each
    episode draws its limits and its vehicle, as the configuration's `variety` says. Without
    `shaped`, steps lack the reward that agents train on, and its terms.
    """

    name: ClassVar[str]  # of its table in the configuration
    Settings: ClassVar[type[TaskSettings]] = TaskSettings  # that table
    durations: ClassVar[tuple[str, ...]] = ("steps",)  # its keys that count steps of time
    unobserved: ClassVar[tuple[str, ...]] = ()  # its keys that a trained policy cannot adapt to
    training_only: ClassVar[tuple[str, ...]] = (  # its keys that change no score
        *("reward", "failure_penalty", "jerk_penalty", "filter_penalty"),
        *("near_penalty", "near_margin"),
    )
    # Changes to the configuration's defaults: under "" always, else for that agent or observation,
    # or for both, as in "ppo pixels". "climbing" stands for an agent if its actions have a climb.
    # The table `rules` stands for its own.
    defaults: ClassVar[dict[str, dict[str, Any]]] = {}
    levels: ClassVar[tuple[str, ...]]
    controls: ClassVar[Controls]
    terms: ClassVar[dict[str, tuple[str, ...]]]  # for "vector", and perhaps for "pixels"
    follows: ClassVar[bool] = False  # whether its aim is a person; if not, it is a goal
    symmetric: ClassVar[bool]  # whether a mirror changes no reward or ending; never inherited
    state_fields: ClassVar[list[Any]] = []  # of `state`, a NumPy record for each member
    at_time_limit: ClassVar[int] = TIMEOUT

    baselines: ClassVar[tuple[str, ...]] = ("hover", "random")
    # Keys of `scores.SCORES`. A comparison's table has room for `tabulated`, and ranks by the last.
    scores: ClassVar[tuple[str, ...]] = ("success", "collision", "timeout", "episode_reward")
    tabulated: ClassVar[tuple[str, ...]] = scores
    causes: ClassVar[tuple[str, ...]] = ("hit_person", "hit_in_view", "hit_out_of_view", "timeout")
    curves: ClassVar[dict[str, str]] = CURVES  # the log's columns to plot, with their titles
    chart: ClassVar[Literal["paths", "reward"]] = "paths"  # of an evaluation

    @abstractmethod
    def judge(self, step: Step) -> Outcome:
        """The endings and the unshaped reward. Those of members in `step.first` are ignored."""

    def ending_at_time_limit(self) -> np.ndarray | int:
        """How each episode would end if its time were up, now that its step has been judged."""
        return self.at_time_limit

    def reward_terms(self, step: Step) -> dict[str, np.ndarray]:
        """What agents train on: named, weighted terms, each (B,), which are summed."""
        rules, change = self.rules, step.wanted - self._episodes["wanted"]
        terms = {
            "task": step.reward,
            "failure": -rules.failure_penalty * (step.terminal & (step.end != SUCCESS)),
            "jerk": -rules.jerk_penalty * np.square(change).sum(axis=1),
            "filter": -rules.filter_penalty * np.square(step.wanted - step.sticks).sum(axis=1),
        }
        if self._reality and rules.near_penalty:  # Crashes alone are too rare to learn from.
            intrusion = (1 - self._reality.gaps / rules.near_margin).clip(0, 1)
            terms["near"] = -rules.near_penalty * intrusion**2
        return terms

    def goal(self, scene: Scene | None) -> tuple[float, float, float]:
        """Where an episode in this scene aims (m, world), unless the task `follows`."""
        return 0.0, 0.0, -self.config.control.usual_height

    def columns(self, step: Step) -> dict[str, np.ndarray]:
        """What steps.csv has for this task alone."""
        return {}

    @classmethod
    def aim_name(cls) -> str:
        return "target" if cls.follows else "goal"

    @classmethod
    def placement(cls, config: Any) -> Placement:
        """Where levels start the drone."""
        return Placement(config.control.usual_height, radius=config.vehicle.radius)

    @classmethod
    def check_scene(cls, scene: Scene, source: object) -> None:
        """Raise an InputError unless the scene has what this task needs."""
        if cls.follows and scene.target is None:
            raise InputError(
                f"{source}: person.target: there is nobody to follow. "
                "Add a [[person]] with target = true."
            )

    @classmethod
    def measure(cls, flights: Sequence[np.ndarray], config: Any) -> Measures:
        """The figures of an evaluation, from each flight's rows of steps.csv."""
        return Measures({"episode_reward": np.array([it["reward"].sum() for it in flights])})

    @classmethod
    def validation_score(cls, flights: Sequence[np.ndarray], config: Any) -> float:
        """Training keeps the policy that scores highest."""
        return float(np.mean([flight["reward"].sum() for flight in flights]))

    @classmethod
    def status(cls, row: dict[str, float], config: Any) -> str:
        """What a progress bar says of a row of the log in which episodes ended."""
        return f"success {row['success']:.2f}"

    @classmethod
    def cause_of(cls, flight: np.ndarray, scene: Scene | None, config: Any) -> str | None:
        """Why a flight failed, as one of `causes`. None for a success."""
        if flight["end"][-1] == COLLISION:
            return collision_cause(flight, scene, config)
        return None if successes([flight])[0] else "timeout"

    def __init__(
        self,
        config: StackConfig,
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
        size, self.config, self.world = world.batch_size, config, world
        self.rules: Any = getattr(config, self.name)
        self._privileged = Privileged(config) if privileged else None
        self._shaped, real = shaped, privileged or (shaped and self.rules.near_penalty)
        self._reality = Reality(size, config.vehicle.radius) if real else None
        needs = self._privileged.needs if self._privileged else ()
        self.stack = Stack(config, self.controls, self.follows, size, needs)
        self.perception = self.stack.perception
        self.next_scene, self._stagger, self.colour = next_scene, stagger, colour
        self.scenes: list[Scene | None] = [None] * size  # being flown
        self.state, self.goals = np.zeros(size, self.state_fields), np.zeros((size, 3))
        self._skip_lone_clothes, self._clothes = skip_lone_clothes, np.zeros(size, bool)
        self._own_reward = import_named(self.rules.reward, f"{self.name}.reward")
        self._episodes = np.zeros(size, _EPISODE)
        self._clock = 0  # steps of the batch
        self._usual_limits = config.limits(1)[0] if varied and config.variety.share else None

    def __getstate__(self) -> dict[str, Any]:
        """The user's reward may be a lambda, which pickle cannot name. A copy imports it again."""
        return vars(self) | {"_own_reward": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._own_reward = import_named(self.rules.reward, f"{self.name}.reward")

    def spec_sheet(self) -> str:
        """The class's docstring, with this configuration's observation."""
        return f"{inspect.getdoc(self)}\n\n## Observation\n\n{observation_table(self.config)}"

    def reset(self, members: np.ndarray | None = None) -> Step:
        """Restart all members, or those marked in `members` (B,).

        The others fly on at the next step as if nothing had happened. Their rows of this step mean
        nothing, except for the frames.
        """
        size = self.world.batch_size
        if members is None:
            members, self._clock = np.ones(size, bool), 0
        kept = [array[~members] for array in self._member_state()]
        self._restart(members)
        still, idle = np.zeros((size, 4)), np.zeros((size, *self.stack.actions.shape))
        step = self._observe(members, idle, still, still, seconds=0.0)
        for array, rows in zip(self._member_state(), kept, strict=True):
            array[~members] = rows
        return step

    @property
    def starting(self) -> np.ndarray:
        """(B,) bool: the members whose latest step was an episode's first."""
        return self._episodes["age"] == 0

    def _member_state(self) -> list[np.ndarray]:
        return [self._episodes, self.state, *self.stack.state()]

    def step(self, actions: np.ndarray) -> Step:
        actions, ended = np.array(actions), self._episodes["ended"].copy()
        if actions.shape != (shape := (self.world.batch_size, *self.stack.actions.shape)):
            raise InputError(f"The actions must have the shape {shape}, not {actions.shape}.")
        wanted, sticks, command = self.stack.decide(actions, idle=ended)
        self.world.step(command)
        self._clock += 1
        if ended.any():
            self._restart(ended)
        return self._observe(ended, actions, wanted, sticks, self.config.control.step_seconds)

    def picture(self) -> np.ndarray:
        """(B, H, W, 3) uint8 RGB: what the cameras see now."""
        colour = self.world.sense(colour=True)[0].colour
        assert colour is not None
        return colour

    def abandon(self) -> None:
        """Someone else has used the world: every member restarts on its next step."""
        self._episodes["ended"] = True

    def _restart(self, chosen: np.ndarray) -> None:
        members = chosen.nonzero()[0].tolist()
        scenes, seeds = zip(*map(self.next_scene, members), strict=True)
        self.world.reset(members, scenes, seeds)
        steps, limits = self.rules.steps, self._episodes["limit"]
        for member, scene in zip(members, scenes, strict=True):
            turn = member * (steps + 1) // self.world.batch_size  # The restart takes a step too.
            until_turn = (turn - self._clock - 1) % (steps + 1)
            limits[member] = until_turn if self._stagger and until_turn else steps
            self.scenes[member] = scene
            alone = self._skip_lone_clothes and scene is not None and len(scene.people) < 2
            self._clothes[member] = self.perception.reads_clothes and not alone
            if self._reality:
                self._reality.start(member, scene)
            if not self.follows:
                self.goals[member] = self.goal(scene)
        if self._usual_limits is not None:
            self._vary(members, scenes, seeds)

    def _vary(self, members: list[int], scenes: Sequence[Any], seeds: Sequence[int]) -> None:
        limits = self.perception.limits
        for member, scene, seed in zip(members, scenes, seeds, strict=True):
            limits[member] = self._usual_limits
            vary(limits[member], self.config.variety, scene, seed)
        self.world.refit(members, limits["vehicle"][members])
        if not self.world.capabilities.repeatable:  # It keeps its own vehicle.
            limits["vehicle"] = self.config.vehicle.model

    def _aim_and_cue(self, truth: Truth, first: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The aim is the truth. The cue is all that perception is told beyond the frames."""
        if self.follows:
            return truth.people[:, 0], truth.target_box * first[:, None]
        goals = self.goals.copy()  # Earlier steps keep theirs.
        return goals[:, :2], goals

    def _observe(
        self,
        first: np.ndarray,
        action: np.ndarray,
        wanted: np.ndarray,
        sticks: np.ndarray,
        seconds: float,  # since the last look
    ) -> Step:
        episodes, flown = self._episodes, ~first
        colour = self.colour or self.stack.needs_colour
        frames, truth = self.world.sense(colour, self._clothes)
        self.perception.coloured[:] = True if colour else self._clothes
        aim, cue = self._aim_and_cue(truth, first)
        north, east = (aim - frames.drone.position[:, :2]).T
        step = Step(
            observation=self.stack.observe(frames, first, cue, seconds),
            first=first,
            partial=episodes["limit"] < self.rules.steps,
            aim=aim,
            distance=np.hypot(north, east),
            bearing=(np.arctan2(east, north) - frames.drone.yaw + math.pi) % math.tau - math.pi,
            action=action,
            wanted=wanted,
            sticks=sticks,
            frames=frames,
            truth=truth,
            cue=cue,
        )
        end, reward, step.details = self.judge(step)
        episodes["age"] = age = (episodes["age"] + 1) * flown
        step.reward, step.terminal = reward * flown, (end != FLYING) & flown
        timed_out = self.ending_at_time_limit() * (age >= episodes["limit"])
        step.end = np.where(step.terminal, end, timed_out)
        if self._reality:
            self._reality.update(step, age * self.config.control.step_seconds, self.follows)
            if self._privileged:
                step.privileged = self._privileged.observe(self.perception, self._reality)
        if self._shaped:
            self._shape(step, flown)
        episodes["ended"], episodes["wanted"] = step.end != FLYING, wanted
        return step

    def _shape(self, step: Step, flown: np.ndarray) -> None:
        terms = self.reward_terms(step)
        rewards = np.array(list(terms.values())) * flown
        step.reward_terms = dict(zip(terms, rewards, strict=True))
        step.shaped_reward = rewards.sum(0)
        if self._own_reward:
            step.shaped_reward = self._checked(self._own_reward(step)) * flown

    def _checked(self, own_reward: Any) -> np.ndarray:
        reward, size = np.asarray(own_reward, float), self.world.batch_size
        if reward.shape != (size,) or not np.isfinite(reward).all():
            raise InputError(
                f"{self.name}.reward: {self.rules.reward} must return a finite number for each of "
                f"the {size} worlds."
            )
        return reward
