"""The parts' own settings, composed into one configuration. See docs/configuration.md."""

import functools
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, cast

import msgspec
import tomli_w
from msgspec import Meta

from agents.settings import (
    AgentSettings,
    DQNSettings,
    PPOSettings,
    SACSettings,
    Settings,
    Share,
    TrainingSettings,
)
from tracking.control.actions import Actions
from tracking.control.settings import StackConfig
from tracking.tasks import TASKS, find_task
from tracking.tasks.follow import FollowSettings
from tracking.tasks.goals import GoalSettings
from tracking.tasks.task import Task
from unreal_blocks.airsim.settings import AirSimSettings
from unreal_blocks.builtin.paints import Wardrobe
from unreal_blocks.inputs import InputError
from unreal_blocks.sensors.noise import Sensor
from unreal_blocks.vehicle import Preset
from unreal_blocks.world import Capabilities

FORMAT = 3
Agent = Literal["ppo", "sac", "dqn", "nature-dqn", "dueling-dqn", "mb-dqn", "rq-dqn"]
Hardware = Literal["ideal", "field", "narrow-field"]
FAMILIES = "ppo", "dqn", "sac"  # the tables of agents' settings
# The keys that defaults depend on.
CHOICES = (
    "task",
    "agent",
    "observation",
    "control.step_seconds",
    "noisy",
    "control.climbs",
    "vehicle.preset",
    "hardware",
)
Seconds = Annotated[float, Meta(gt=0)]


class Choices(NamedTuple):
    """The values of `CHOICES`. A file that was written before a choice existed has its default."""

    task: str
    agent: Agent
    observation: Literal["vector", "pixels"]
    step_seconds: Seconds
    noisy: bool | Share
    climbs: bool
    vehicle: Preset
    hardware: Hardware = "ideal"


class SceneSettings(Settings, frozen=True):
    levels: Annotated[tuple[str, ...], Meta(min_length=1)] = ("blocks", "clutter", "dense")
    test_levels: tuple[str, ...] = ()  # none: the same
    path: str = ""  # a scene file or a folder of them, in place of the levels
    training: Annotated[int, Meta(ge=1, le=100_000)] = 750  # scenes drawn from the levels
    validation: Annotated[int, Meta(ge=1, le=10_000)] = 256
    clothes: Wardrobe = "bright"  # of people whose scene states none

    def __post_init__(self) -> None:
        for key in "levels", "test_levels":
            msgspec.structs.force_setattr(self, key, tuple(map(str.lower, getattr(self, key))))


class Config(StackConfig, frozen=True):
    task: str = "follow"  # one of ours, or module:name
    agent: Agent = "ppo"
    teacher: str = ""  # a policy that PPO imitates at first
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    noisy: bool | Share = False  # the benchmark's noisy sensors, in all episodes or in a share
    hardware: Hardware = "ideal"  # It sets the defaults of the vehicle, camera and sensor.
    explicit: tuple[str, ...] = ()  # the keys that its maker set
    # The `CHOICES` that its other values are the defaults of. They differ once a choice is edited.
    defaults_of: Choices = Choices("follow", "ppo", "vector", 0.25, False, False, "airsim")
    scenes: SceneSettings = SceneSettings()
    sensor: Sensor = Sensor()
    follow: FollowSettings = FollowSettings()
    escape: GoalSettings = GoalSettings()
    reach: GoalSettings = GoalSettings()
    airsim: AirSimSettings = AirSimSettings()
    training: TrainingSettings = TrainingSettings()
    ppo: PPOSettings = PPOSettings()
    dqn: DQNSettings = DQNSettings()
    sac: SACSettings = SACSettings()

    def __post_init__(self) -> None:
        if ":" not in self.task:
            msgspec.structs.force_setattr(self, "task", self.task.lower())

    @property
    def task_class(self) -> type[Task]:
        return find_task(self.task)

    @property
    def rules(self) -> Any:
        """The task's own table."""
        return getattr(self, self.task_class.name)

    @property
    def standoff(self) -> float:
        return getattr(self.rules, "standoff", super().standoff)

    @property
    def family(self) -> str:
        """The table that holds the agent's settings: ppo, dqn or sac."""
        return self.agent.rpartition("-")[2]

    @property
    def agent_settings(self) -> AgentSettings:
        return getattr(self, self.family)

    @property
    def discrete(self) -> bool:
        return self.family == "dqn" or self.actions == "discrete"

    @property
    def action_space(self) -> Actions:
        return Actions(self.task_class.controls, self)

    @property
    def test_levels(self) -> tuple[str, ...]:
        return self.scenes.test_levels or self.scenes.levels

    @property
    def capabilities(self) -> Capabilities:
        """Of the world that `open_world` gives for it."""
        return self.airsim.capabilities if self.airsim.addresses else Capabilities()

    def to_table(self) -> dict[str, Any]:
        """As files hold it."""
        return {"format": FORMAT, "task": self.task, "agent": self.agent} | msgspec.to_builtins(
            self
        )

    def to_toml(self) -> str:
        return tomli_w.dumps(self.to_table())

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle cannot name the class that is made for a user's own task."""
        return _rebuilt, (self.task, msgspec.to_builtins(self))


def _rebuilt(task: str, table: dict[str, Any]) -> Config:
    return msgspec.convert(table, schema_for(find_task(task)))


@functools.cache
def schema_for(task: type[Task]) -> type[Config]:
    """`Config`, with a table for the user's own task."""
    if task in TASKS.values():
        return Config
    if hasattr(Config, task.name) and task.name not in TASKS:
        raise InputError(f"task: the name {task.name!r} is taken. Give your task's `name` another.")
    table = task.name, task.Settings, task.Settings()
    return cast(type[Config], msgspec.defstruct("Config", [table], bases=(Config,), frozen=True))


def flatten(table: Config | Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """By dotted keys."""
    flat: dict[str, Any] = {}
    for name, value in (msgspec.to_builtins(table) if isinstance(table, Config) else table).items():
        key = f"{prefix}{name}"
        flat |= flatten(value, f"{key}.") if isinstance(value, Mapping) else {key: value}
    return flat


def in_effect(config: Config) -> dict[str, Any]:
    """`flatten`, without what makes no difference: other tasks', agents' and observations' keys."""
    tables = {*TASKS, *FAMILIES} - {config.task_class.name, config.family}
    unread = ["explicit", "defaults_of", *(f"{table}." for table in tables)]
    if config.observation != "pixels":
        unread += ["pixels.", f"{config.family}.convolutions"]
    unread += ["variety.max_speed", "variety.standoff"] * (not config.variety.share)
    unread += ["ppo.imitation"] * (not config.teacher)
    used, limits = config.action_space.settings(), ("max_yaw_rate", "max_climb", "discrete_turn")
    unread += {f"control.{key}" for key in limits} - set(used)
    unread += [f"{config.task_class.name}.filter_penalty"] * (not config.control.safety_filter)
    flat = flatten(config) | {"actions": "discrete" if config.discrete else "continuous"}
    return {key: value for key, value in flat.items() if not key.startswith(tuple(unread))}


def differences(config: Config, other: Config) -> dict[str, Any]:
    """`config`'s value for each key in effect at which `other` has another."""
    others = flatten(other) | in_effect(other)
    return {key: value for key, value in in_effect(config).items() if value != others.get(key)}
