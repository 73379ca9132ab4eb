"""Control's settings. docs/configuration.md explains each."""

from typing import Annotated, Literal

from msgspec import Meta

from agents.settings import Positive, Settings
from tracking.perception.settings import PerceptionConfig
from unreal_blocks.vehicle import AIRSIM, Vehicle


class ControlSettings(Settings, frozen=True):
    step_seconds: Annotated[float, Meta(ge=0.01, le=0.5)] = 0.25
    max_speed: Annotated[float, Meta(gt=0, le=20)] = 3.0  # m/s
    max_yaw_rate: Annotated[float, Meta(gt=0, le=360)] = 90.0  # degrees/s
    max_climb: Annotated[float, Meta(gt=0, le=20)] = 0.6  # m/s, where the pilot sets the height
    height: Annotated[float, Meta(gt=0.5, le=100)] = 3.0  # m
    discrete_turn: Positive = 0.5  # share of `max_yaw_rate` in a discrete turn
    safety_filter: bool = False  # whether commands are bent away from obstacles and the unseen


class StackConfig(PerceptionConfig, frozen=True):
    """The part of the configuration that leads from frames to a command."""

    actions: Literal["auto", "continuous", "discrete"] = "auto"
    control: ControlSettings = ControlSettings()

    @property
    def discrete(self) -> bool:
        return self.actions == "discrete"

    @property
    def vehicle(self) -> Vehicle:
        return AIRSIM
