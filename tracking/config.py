"""The one configuration: a TOML file, a command's options and a Python argument.

docs/configuration.md explains every key.
"""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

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
from unreal_blocks.airsim.settings import AirSimSettings, parse_address
from unreal_blocks.camera import Camera
from unreal_blocks.inputs import InputError, convert, read_toml

FORMAT = 1
MAX_BATCH_PIXELS = 200_000_000  # 1 GB of depth and mask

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
    blind_penalty: Weight = 0.0  # training only, per (m/s)^2 toward each place never seen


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


class Config(Settings, frozen=True):
    format: Literal[1] = 1
    task: Literal["follow"] = "follow"
    agent: Literal["ppo", "dqn"] = "ppo"
    actions: Literal["auto", "continuous", "discrete"] = "auto"
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    scenes: SceneSettings = SceneSettings()
    follow: FollowSettings = FollowSettings()
    camera: Camera = Camera()
    control: ControlSettings = ControlSettings()
    perception: PerceptionSettings = PerceptionSettings()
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

    def to_toml(self) -> str:
        return tomli_w.dumps(msgspec.to_builtins(self))


Changes = Mapping[str, Any]  # nested like the file, or with dotted keys: {"ppo.clip": 0.1}
ConfigSource = Config | Changes | str | Path | list["ConfigSource"] | None
AirSims = Any  # "HOST:PORT" or an `airsim.MultirotorClient`, a list of them, or None

_OPTION_KEYS = {
    "airsim": "airsim.addresses",
    "target": "airsim.target",
    "level": "scenes.levels",
    "scenes": "scenes.path",
    "epochs": "training.epochs",
    "minutes": "training.minutes",
    "batch_size": "training.batch_size",
    "steps": "follow.steps",
}


def configure(source: ConfigSource = None, **options: Any) -> Config:
    """The defaults, changed by `source` and then by the options that are not None.

    A source is a `Config`, a TOML file, a dict, or a list of them to apply in turn. An option is
    a top-level key, or a short name: level, scenes, airsim, target, epochs, minutes, batch_size
    or steps.
    """
    config = _apply(Config(), [source, _option_changes(options)])
    # Keys that depend on each other are checked last, since any source may settle them.
    if config.agent == "dqn" and config.actions == "continuous":
        raise InputError('actions: DQN needs discrete ones. Use "discrete" or "auto".')
    if config.camera.width * config.camera.height * config.training.batch_size > MAX_BATCH_PIXELS:
        raise InputError(
            f"training.batch_size: its frames exceed {MAX_BATCH_PIXELS:,} pixels. "
            "Lower it, or the camera's size."
        )
    airsim = config.airsim
    if len(set(map(parse_address, airsim.addresses))) < len(airsim.addresses):
        raise InputError("airsim: an address is given twice. Each needs a simulator of its own.")
    if airsim.target and not airsim.addresses:
        raise InputError("target: it names a character in AirSim. Add --airsim HOST:PORT.")
    if airsim.target and config.scenes.path:
        raise InputError("target, scenes: a character walks in its own level. Give only one.")
    return config


def changes_only(source: ConfigSource) -> Config:
    """`source` over the defaults, without the checks that need the other sources."""
    return _apply(Config(), source)


def endpoints_of(airsim: AirSims) -> list[Any]:
    if airsim is None:
        return []
    return list(airsim) if isinstance(airsim, list | tuple) else [airsim]


def _apply(config: Config, source: ConfigSource) -> Config:
    if source is None:
        return config
    if isinstance(source, list):
        return functools.reduce(_apply, source, config)
    if isinstance(source, Config | Mapping):
        changes, name = msgspec.to_builtins(source, enc_hook=_plain), "configuration"
    else:
        changes, name = read_toml(Path(source), FORMAT), str(source)
    return convert(_merge(msgspec.to_builtins(config), changes), Config, name)


def _plain(value: Any) -> Any:
    """Paths and NumPy's numbers, as a file would hold them."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _option_changes(options: dict[str, Any]) -> Changes:
    given = {name: value for name, value in options.items() if value is not None}
    if "level" in given and "scenes" in given:
        raise InputError("level, scenes: both choose the scenes. Give only one of them.")
    if "level" in given:
        levels = [given["level"]] if isinstance(given["level"], str) else given["level"]
        given |= {"level": list(levels), "scenes": ""}
    if "airsim" in given:
        given["airsim"] = [
            endpoint if isinstance(endpoint, str) else f"official-client-{number}"
            for number, endpoint in enumerate(endpoints_of(given["airsim"]))
        ]
    return {_OPTION_KEYS.get(name, name): value for name, value in given.items()}


def _merge(table: dict[str, Any], changes: Changes) -> dict[str, Any]:
    for dotted, change in changes.items():
        key, *inner = dotted.split(".")
        value = functools.reduce(lambda value, name: {name: value}, reversed(inner), change)
        if isinstance(value, Mapping) and isinstance(table.get(key), dict):
            value = _merge(table[key], value)
        table[key] = value
    return table
