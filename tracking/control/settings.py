"""Control's settings. docs/configuration.md explains each."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta
from msgspec.structs import force_setattr

from agents.settings import Positive, Settings, Share
from tracking.perception.limits import LIMITS
from tracking.perception.settings import Metres, PerceptionConfig
from unreal_blocks.scene import Placement
from unreal_blocks.vehicle import VehicleSettings

Speed = Annotated[float, Meta(gt=0, le=20, description="m/s")]
Height = Annotated[float, Meta(gt=0.5, le=100, description="metres")]
# A tuple of fixed length beside a bounded number crashes msgspec.
Heights = Annotated[tuple[Height, ...], Meta(min_length=2, max_length=2)]


class ControlSettings(Settings, frozen=True):
    step_seconds: Annotated[float, Meta(ge=0.01, le=0.5, description="seconds")] = 0.25
    max_speed: Speed = 3.0
    max_yaw_rate: Annotated[float, Meta(gt=0, le=360, description="degrees/s")] = 90.0
    max_climb: Speed = 0.6  # where the pilot sets the height
    height: Height | Heights = 3.0  # that it holds, or a band that it stays within
    climbs: bool = False  # whether an action has a climb; a band of heights needs one
    discrete_turn: Positive = 0.5  # share of `max_yaw_rate` in a discrete turn
    safety_filter: bool = False  # whether commands are bent away from obstacles and the unseen
    margin: Annotated[float, Meta(ge=0, le=1, description="metres")] = 0.1  # that the filter keeps
    lag_margin: Share = 0.2  # by which the filter lets the drone be slower than its vehicle says

    def __post_init__(self) -> None:
        low, high = self.band
        if low > high:
            raise ValueError("give the lower height first")
        force_setattr(self, "climbs", self.climbs or low < high)

    @property
    def band(self) -> tuple[float, float]:
        heights = self.height if isinstance(self.height, tuple) else (self.height,)
        return heights[0], heights[-1]

    @property
    def usual_height(self) -> float:
        """m at which a flight starts."""
        return min(max(Placement().height, self.band[0]), self.band[1])


class Variety(Settings, frozen=True):
    share: Share = 0.0  # of training episodes in which each limit, and the vehicle, is drawn anew
    max_speed: tuple[Speed, Speed] = 2.0, 6.0  # from and to
    standoff: tuple[Metres, Metres] = 3.0, 7.0

    def __post_init__(self) -> None:
        if self.max_speed[0] > self.max_speed[1] or self.standoff[0] > self.standoff[1]:
            raise ValueError("give the lower end of a range first")


class StackConfig(PerceptionConfig, frozen=True):
    """The part of the configuration that leads from frames to a command."""

    actions: Literal["auto", "continuous", "discrete"] = "auto"
    control: ControlSettings = ControlSettings()
    vehicle: VehicleSettings = VehicleSettings()
    variety: Variety = Variety()

    @property
    def discrete(self) -> bool:
        return self.actions == "discrete"

    @property
    def standoff(self) -> float:
        return Placement().distance

    @property
    def hull(self) -> float:
        """m that the world's own drone reaches, if `vehicle.radius` cannot set that."""
        return 0.0

    @property
    def margin(self) -> float:
        """m that the safety filter keeps beyond `vehicle.radius`."""
        return float(self.control.margin + max(self.hull - self.vehicle.radius, 0.0))

    def limits(self, count: int) -> np.ndarray:
        """(count,) LIMITS."""
        values = self.control.max_speed, *self.control.band, self.standoff, self.vehicle.model
        return np.array([values], LIMITS).repeat(count)
