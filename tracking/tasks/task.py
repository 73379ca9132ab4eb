"""A task's rules: its aim, rewards, endings and scores. It steps no world."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from msgspec import Meta

from agents.settings import CodeName, Settings, Weight
from tracking.control.actions import Controls
from tracking.control.settings import StackConfig
from tracking.perception.observer import observation_table
from tracking.perception.pipeline import Perception
from tracking.perception.settings import Metres
from tracking.tasks.failures import collision_cause
from tracking.tasks.scores import CURVES, Measures, successes
from tracking.tasks.step import COLLISION, SUCCESS, TIMEOUT, Outcome, Step
from unreal_blocks.inputs import InputError
from unreal_blocks.scene import Placement, Scene
from unreal_blocks.world import Truth

Steps = Annotated[int, Meta(ge=1, le=100_000)]


class TaskSettings(Settings, frozen=True):
    steps: Steps = 500
    reward: CodeName = ""  # training only: takes a `Step`, and replaces the shaped reward
    failure_penalty: Weight = 60.0  # training only
    jerk_penalty: Weight = 0.05  # training only, per squared change of the sticks
    filter_penalty: Weight = 0.3  # training only, per squared change that the safety filter makes
    near_penalty: Weight = 0.0  # training only, at contact with an obstacle
    near_margin: Metres = 1.2  # the gap at which that has fallen to 0


class Task(ABC):
    """The rules for a batch of episodes. `TaskLoop` flies them, and asks these about each step.

    A subclass declares what is its own, in the attributes and methods below.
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

    def __init__(self, config: StackConfig, perception: Perception, batch_size: int) -> None:
        self.config = config
        self.rules: Any = getattr(config, self.name)
        self.perception = perception
        self.scenes: list[Scene | None] = [None] * batch_size  # being flown
        self.goals = np.zeros((batch_size, 3))  # (B, 3) m, world; unless the task `follows`
        self.state = np.zeros(batch_size, self.state_fields)

    def start(self, member: int, scene: Scene | None) -> None:
        """Begin a member's episode."""
        self.scenes[member] = scene
        if not self.follows:
            self.goals[member] = self.goal(scene)

    def aim(self, truth: Truth) -> np.ndarray:
        """(B, 2) m, world: where the target or the goal truly is."""
        if self.follows:
            return truth.people[:, 0]
        return self.goals[:, :2].copy()  # Earlier steps keep theirs.

    def cue(self, truth: Truth, first: np.ndarray) -> np.ndarray:
        """All that perception is told beyond the frames: the target's first box, or the goal."""
        if self.follows:
            return truth.target_box * first[:, None]
        return self.goals.copy()

    @abstractmethod
    def judge(self, step: Step) -> Outcome:
        """The endings and the unshaped reward. Those of members in `step.first` are ignored."""

    def ending_at_time_limit(self) -> np.ndarray | int:
        """How each episode would end if its time were up, now that its step has been judged."""
        return self.at_time_limit

    def reward_terms(self, step: Step) -> dict[str, np.ndarray]:
        """What agents train on: named, weighted terms, each (B,), which are summed."""
        rules = self.rules
        failed = step.terminal & (step.end != SUCCESS)
        change = step.wanted - step.wanted_before
        terms = {
            "task": step.reward,
            "failure": -rules.failure_penalty * failed,
            "jerk": -rules.jerk_penalty * np.square(change).sum(axis=1),
            "filter": -rules.filter_penalty * np.square(step.wanted - step.sticks).sum(axis=1),
        }
        if rules.near_penalty:  # Crashes alone are too rare to learn from.
            intrusion = (1 - step.gap / rules.near_margin).clip(0, 1)
            terms["near"] = -rules.near_penalty * intrusion**2
        return terms

    def goal(self, scene: Scene | None) -> tuple[float, float, float]:
        """Where an episode in this scene aims (m, world), unless the task `follows`."""
        return 0.0, 0.0, -self.config.control.usual_height

    def columns(self, step: Step) -> dict[str, np.ndarray]:
        """What steps.csv has for this task alone."""
        return {}

    def spec_sheet(self) -> str:
        """The class's docstring, with this configuration's observation."""
        return f"{inspect.getdoc(self)}\n\n## Observation\n\n{observation_table(self.config)}"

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
