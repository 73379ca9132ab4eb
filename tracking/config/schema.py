"""Every setting, with its type and range. docs/configuration.md explains each."""

from typing import Annotated, Literal, get_args

import msgspec
import tomli_w
from msgspec import Meta

from agents.settings import (
    AgentSettings,
    CodeName,
    DQNSettings,
    Positive,
    PPOSettings,
    SACSettings,
    Settings,
    Share,
    TrainingSettings,
    Weight,
)
from unreal_blocks.airsim.settings import AirSimSettings
from unreal_blocks.camera import Camera
from unreal_blocks.catalogue import AwkwardField, Field, FurnishedRoom, Level, RoomWithExit

Agent = Literal["ppo", "sac", "dqn", "nature-dqn", "dueling-dqn", "mb-dqn", "rq-dqn"]
FAMILIES = "ppo", "dqn", "sac"  # the tables of agents' settings
Steps = Annotated[int, Meta(ge=1, le=100_000)]
Metres = Annotated[float, Meta(gt=0, le=100)]

TASK_LEVELS = {
    "follow": get_args(Field) + get_args(AwkwardField),
    "escape": get_args(RoomWithExit),
    "reach": get_args(FurnishedRoom),
}


class SceneSettings(Settings, frozen=True):
    levels: Annotated[tuple[Level, ...], Meta(min_length=1)] = ("blocks", "clutter", "dense")
    test_levels: tuple[Level, ...] = ()  # none: the same
    path: str = ""  # a scene file or a folder of them, in place of the levels
    training: Annotated[int, Meta(ge=1, le=100_000)] = 1500  # scenes drawn from the levels
    validation: Annotated[int, Meta(ge=1, le=10_000)] = 256


class TaskSettings(Settings, frozen=True):
    steps: Steps = 500
    reward: CodeName = ""  # training only: takes a `Step`, and replaces the shaped reward
    failure_penalty: Weight = 60.0  # training only
    jerk_penalty: Weight = 0.05  # training only, per squared change of the sticks
    filter_penalty: Weight = 0.3  # training only, per squared change that the safety filter makes


class FollowSettings(TaskSettings, frozen=True):
    standoff: Metres = 4.0
    distance_tolerance: Metres = 4.0  # this far from the standoff, the reward reaches 0
    bearing_tolerance: Annotated[float, Meta(gt=0, le=180)] = 45.0  # degrees
    visible_pixels: Annotated[int, Meta(ge=1)] = 4
    lost_steps: Steps = 20
    blind_penalty: Weight = 0.2  # training only, per (m/s)^2 toward each place never seen


class GoalSettings(TaskSettings, frozen=True):
    steps: Steps = 200
    failure_penalty: Weight = 30.0  # training only, like the next three in metres of progress
    jerk_penalty: Weight = 0.02
    goal_bonus: Weight = 5.0
    step_cost: Weight = 0.02
    shaped: bool = True  # or else agents train on the paper's reward


class ControlSettings(Settings, frozen=True):
    step_seconds: Annotated[float, Meta(ge=0.01, le=0.5)] = 0.25
    max_speed: Annotated[float, Meta(gt=0, le=20)] = 3.0  # m/s
    max_yaw_rate: Annotated[float, Meta(gt=0, le=360)] = 90.0  # degrees/s
    max_climb: Annotated[float, Meta(gt=0, le=20)] = 0.6  # m/s, where the pilot sets the height
    height: Annotated[float, Meta(gt=0.5, le=100)] = 3.0  # m
    discrete_turn: Positive = 0.5  # share of `max_yaw_rate` in a discrete turn
    safety_filter: bool = False  # whether commands are bent away from obstacles and the unseen


class PerceptionSettings(Settings, frozen=True):
    sectors: Annotated[int, Meta(ge=8, le=256, multiple_of=8)] = 32
    reach: Metres = 8.0  # obstacles farther than this are neither seen nor remembered
    unknown_places: bool = True  # whether the observation tells which were never seen
    clothes: bool = True  # whether to tell people apart by colour
    search: bool = True  # whether a hidden target's track leaves places that are seen to be empty


class PixelSettings(Settings, frozen=True):
    size: Annotated[int, Meta(ge=8, le=512)] = 28  # pixels each way
    frames: Annotated[int, Meta(ge=1, le=16)] = 4  # stacked
    depth_range: Metres = 12.0  # Anything farther is black.


class Config(Settings, frozen=True):
    format: Literal[1] = 1
    task: Literal["follow", "escape", "reach"] = "follow"
    agent: Agent = "ppo"
    observation: Literal["vector", "pixels"] = "vector"
    actions: Literal["auto", "continuous", "discrete"] = "auto"
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    noisy: bool | Share = False  # the benchmark's noisy sensors, in all episodes or in a share
    scenes: SceneSettings = SceneSettings()
    follow: FollowSettings = FollowSettings()
    escape: GoalSettings = GoalSettings()
    reach: GoalSettings = GoalSettings()
    camera: Camera = Camera()
    control: ControlSettings = ControlSettings()
    perception: PerceptionSettings = PerceptionSettings()
    pixels: PixelSettings = PixelSettings()
    airsim: AirSimSettings = AirSimSettings()
    training: TrainingSettings = TrainingSettings()
    ppo: PPOSettings = PPOSettings()
    dqn: DQNSettings = DQNSettings()
    sac: SACSettings = SACSettings()

    @property
    def family(self) -> str:
        """The table that holds the agent's settings: ppo, dqn or sac."""
        return self.agent.rpartition("-")[2]

    @property
    def discrete(self) -> bool:
        return self.family == "dqn" or self.actions == "discrete"

    @property
    def agent_settings(self) -> AgentSettings:
        return getattr(self, self.family)

    @property
    def rules(self) -> TaskSettings:
        return getattr(self, self.task)

    @property
    def test_levels(self) -> tuple[str, ...]:
        return self.scenes.test_levels or self.scenes.levels

    @property
    def history(self) -> int:
        """How many frames an observation stacks."""
        return self.pixels.frames if self.observation == "pixels" else 1

    def to_toml(self) -> str:
        return tomli_w.dumps(msgspec.to_builtins(self))
