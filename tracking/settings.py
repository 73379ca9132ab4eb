"""Every setting, with its type and range. docs/configuration.md explains each."""

from typing import Annotated, Literal

import msgspec
import tomli_w
from msgspec import Meta

from agents.settings import (
    AgentSettings,
    CodeName,
    DQNSettings,
    Positive,
    PPOSettings,
    Settings,
    TrainingSettings,
    Weight,
)
from unreal_blocks.airsim.settings import AirSimSettings
from unreal_blocks.camera import Camera

Level = Literal["open", "blocks", "clutter", "dense", "crowd"]
Steps = Annotated[int, Meta(ge=1, le=100_000)]
Metres = Annotated[float, Meta(gt=0, le=100)]


class SceneSettings(Settings, frozen=True):
    levels: Annotated[tuple[Level, ...], Meta(min_length=1)] = ("blocks", "clutter", "dense")
    path: str = ""  # a scene file or a folder of them, in place of the levels
    training: Annotated[int, Meta(ge=1, le=100_000)] = 1500  # scenes drawn from the levels
    validation: Annotated[int, Meta(ge=1, le=10_000)] = 256


class FollowSettings(Settings, frozen=True):
    steps: Steps = 500
    standoff: Metres = 4.0
    distance_tolerance: Metres = 4.0  # this far from the standoff, the reward reaches 0
    bearing_tolerance: Annotated[float, Meta(gt=0, le=180)] = 45.0  # degrees
    visible_pixels: Annotated[int, Meta(ge=1)] = 4
    lost_steps: Steps = 20
    reward: CodeName = ""  # training only: takes a `Step`, and replaces the shaped reward
    failure_penalty: Weight = 60.0  # training only, in steps' worth of reward
    jerk_penalty: Weight = 0.05  # training only, per squared change of the sticks
    blind_penalty: Weight = 0.2  # training only, per (m/s)^2 toward each place never seen


class ControlSettings(Settings, frozen=True):
    step_seconds: Annotated[float, Meta(ge=0.01, le=0.5)] = 0.25
    max_speed: Annotated[float, Meta(gt=0, le=20)] = 3.0  # m/s
    max_yaw_rate: Annotated[float, Meta(gt=0, le=360)] = 90.0  # degrees/s
    height: Annotated[float, Meta(gt=0.5, le=100)] = 3.0  # m
    discrete_turn: Positive = 0.5  # share of `max_yaw_rate` in a discrete turn


class PerceptionSettings(Settings, frozen=True):
    sectors: Annotated[int, Meta(ge=8, le=256, multiple_of=8)] = 32
    reach: Metres = 8.0  # obstacles farther than this are neither seen nor remembered
    unknown_places: bool = True  # whether the observation tells which were never seen


class PixelSettings(Settings, frozen=True):
    size: Annotated[int, Meta(ge=8, le=512)] = 28  # pixels each way
    frames: Annotated[int, Meta(ge=1, le=16)] = 4  # stacked
    depth_range: Metres = 12.0  # Anything farther is black.


class Config(Settings, frozen=True):
    format: Literal[1] = 1
    task: Literal["follow"] = "follow"
    agent: Literal["ppo", "dqn"] = "ppo"
    observation: Literal["vector", "pixels"] = "vector"
    actions: Literal["auto", "continuous", "discrete"] = "auto"
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    scenes: SceneSettings = SceneSettings()
    follow: FollowSettings = FollowSettings()
    camera: Camera = Camera()
    control: ControlSettings = ControlSettings()
    perception: PerceptionSettings = PerceptionSettings()
    pixels: PixelSettings = PixelSettings()
    airsim: AirSimSettings = AirSimSettings()
    training: TrainingSettings = TrainingSettings()
    ppo: PPOSettings = PPOSettings()
    dqn: DQNSettings = DQNSettings()

    @property
    def discrete(self) -> bool:
        return self.agent == "dqn" or self.actions == "discrete"

    @property
    def agent_settings(self) -> AgentSettings:
        return self.dqn if self.agent == "dqn" else self.ppo

    @property
    def history(self) -> int:
        """How many frames an observation stacks."""
        return self.pixels.frames if self.observation == "pixels" else 1

    def to_toml(self) -> str:
        return tomli_w.dumps(msgspec.to_builtins(self))
