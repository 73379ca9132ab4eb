"""The parts' own settings, composed into one configuration. See docs/configuration.md."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, cast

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
from tracking.config.backends import Backend, backend_after
from tracking.control.actions import Actions
from tracking.control.settings import StackConfig
from tracking.tasks import TASKS, find_task
from tracking.tasks.follow import FollowSettings
from tracking.tasks.goals import GoalSettings
from tracking.tasks.task import Task
from unreal_blocks.airsim.settings import AirSimSettings
from unreal_blocks.builtin.paints import Wardrobe
from unreal_blocks.gazebo.settings import GazeboSettings
from unreal_blocks.inputs import InputError, convert
from unreal_blocks.sensors.noise import Sensor
from unreal_blocks.world import Capabilities

FORMAT = 4
Agent = Literal["ppo", "sac", "dqn", "nature-dqn", "dueling-dqn", "mb-dqn", "rq-dqn"]
Hardware = Literal["ideal", "field", "narrow-field"]
Writer = Literal["configure", "train", "export"]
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

_HOW_TO_EDIT = "# To change a setting, put it under [chosen], which wins over [resolved].\n"

Layer = tuple[str, Mapping[str, Any]]  # a name for errors, and settings by dotted keys


class Stored(Settings, frozen=True, omit_defaults=True):
    """A `Config` as a run, an export or `to_toml` holds it."""

    format: int
    written_by: Writer
    chosen: dict[str, Any]  # what its maker set
    resolved: dict[str, Any]  # every setting, as it came out then
    backend: str = ""  # that a run was trained on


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


class Config(StackConfig, frozen=True, dict=True):
    """Every setting, resolved. `tracking.configure` makes one, and records what was `chosen`."""

    task: str = "follow"  # one of ours, or module:name
    agent: Agent = "ppo"
    teacher: str = ""  # a policy that PPO imitates at first
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    noisy: bool | Share = False  # the benchmark's noisy sensors, in all episodes or in a share
    hardware: Hardware = "ideal"  # It sets the defaults of the vehicle, camera and sensor.
    backend: Backend = "builtin"  # Saying where a simulator is sets it too.
    scenes: SceneSettings = SceneSettings()
    sensor: Sensor = Sensor()
    follow: FollowSettings = FollowSettings()
    escape: GoalSettings = GoalSettings()
    reach: GoalSettings = GoalSettings()
    airsim: AirSimSettings = AirSimSettings()
    gazebo: GazeboSettings = GazeboSettings()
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
    def min_range(self) -> float:
        return self.sensor.min_range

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
    def simulator(self) -> AirSimSettings | GazeboSettings | None:
        """The backend's own table. The built-in world has none."""
        return getattr(self, self.backend, None)

    @property
    def capabilities(self) -> Capabilities:
        """Of the world that `open_world` gives for it."""
        return self.simulator.capabilities if self.simulator else Capabilities()

    @property
    def character(self) -> str:
        """Whom it follows in a simulator's own level, if it stages no scenes."""
        return self.airsim.target

    @property
    def hull(self) -> float:
        return self.capabilities.hull

    @property
    def chosen(self) -> dict[str, Any]:
        """What its maker set, by dotted keys. It is no setting, so `==` ignores it."""
        if "_chosen" not in vars(self):
            raise InputError(
                "configuration: this Config was built or changed by hand, so it does not know what "
                "you set. Give a dict of those keys, or the result of tracking.configure."
            )
        return dict(vars(self)["_chosen"])

    def with_chosen(self, keys: Iterable[str]) -> "Config":
        """The same settings, of which the maker set these keys."""
        values = flatten(self)
        config = msgspec.structs.replace(self)
        vars(config)["_chosen"] = {key: values[key] for key in sorted(keys)}
        return config

    def to_table(self, written_by: Writer = "configure", backend: str = "") -> dict[str, Any]:
        """As files hold it. See `Stored`."""
        resolved = {"task": self.task, "agent": self.agent} | msgspec.to_builtins(self)
        stored = Stored(FORMAT, written_by, nested(self.chosen), resolved, backend)
        return msgspec.to_builtins(stored)

    def to_toml(self, written_by: Writer = "configure", backend: str = "") -> str:
        return _HOW_TO_EDIT + tomli_w.dumps(self.to_table(written_by, backend))

    def __copy__(self) -> "Config":
        """msgspec's own copy would lose `chosen`."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle cannot name the class that is made for a user's own task."""
        return _rebuilt, (self.task, msgspec.to_builtins(self), vars(self))


def _rebuilt(task: str, table: dict[str, Any], attributes: dict[str, Any]) -> Config:
    config = msgspec.convert(table, schema_for(find_task(task)))
    vars(config).update(attributes)
    return config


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


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `flatten`."""
    table: dict[str, Any] = {}
    for key, value in flat.items():
        _put(table, key, value)
    return table


def _put(table: dict[str, Any], key: str, value: Any) -> None:
    name, dot, rest = key.partition(".")
    if not dot:
        table[name] = value
        return
    if not isinstance(table.get(name), dict):
        table[name] = {}
    _put(table[name], rest, value)


def full_key(key: str, task: type[Task]) -> str:
    """Two keys have a short name."""
    return {"steps": f"{task.name}.steps", "vehicle": "vehicle.preset"}.get(key, key)


def build(layers: Sequence[Layer]) -> Config:
    """The schema's defaults, with each layer checked and applied in turn."""
    task_name = Config().task
    for _, settings in layers:
        task_name = settings.get("task", task_name)
    task = find_task(str(task_name))
    config = schema_for(task)()
    for name, settings in layers:
        if settings:
            table = msgspec.to_builtins(config)
            table["backend"] = backend_after(config.backend, settings)
            for key, value in settings.items():
                _put(table, full_key(key, task), value)
            config = convert(table, type(config), name)
    return config


def in_effect(config: Config) -> dict[str, Any]:
    """`flatten`, without what makes no difference: other tasks', agents' and observations' keys."""
    tables = {*TASKS, *FAMILIES} - {config.task_class.name, config.family}
    unread = [f"{table}." for table in tables]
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
