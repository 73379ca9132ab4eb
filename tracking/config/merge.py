"""The one configuration, from TOML files, names, a command's options and Python arguments."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from tracking.config.checks import check_consistent
from tracking.config.defaults import defaults_for
from tracking.config.schema import FAMILIES, TASK_LEVELS, Config
from unreal_blocks.inputs import InputError, convert, read_toml

FORMAT = 1
NAMED = {
    file.stem: file for file in sorted(Path(__file__).parents[1].joinpath("configs").glob("*.toml"))
}

Changes = Mapping[str, Any]  # nested like the file, or with dotted keys: {"ppo.clip": 0.1}
ConfigSource = Config | Changes | str | Path | list["ConfigSource"] | None
Layer = tuple[str, Changes]  # with where it came from, for errors
AirSims = Any  # "HOST:PORT" or an `airsim.MultirotorClient`, a list of them, or None

CHOICES = ("task", "agent", "observation")  # that other defaults depend on
BUILT_IN = {"airsim.addresses": [], "airsim.target": ""}

_OPTION_KEYS = {
    "airsim": "airsim.addresses",
    "target": "airsim.target",
    "level": "scenes.levels",
    "test_level": "scenes.test_levels",
    "scenes": "scenes.path",
    "epochs": "training.epochs",
    "minutes": "training.minutes",
    "batch_size": "training.batch_size",
}


class Defaults(dict[str, Any]):
    """A source that a command puts below the user's. Unlike others, it outlasts a whole one."""


def configure(source: ConfigSource = None, **options: Any) -> Config:
    """The defaults, changed by `source` and then by the options that are not None.

    A source is a `Config`, a TOML file, the name of a shipped one, a dict, or a list of them to
    apply in turn. An option is a top-level key, or a short name: level, test_level, scenes, airsim,
    target, epochs, minutes, batch_size or steps.
    """
    steps = options.pop("steps", None)
    config = changes_only([source, option_changes(options)])
    if steps is not None:
        config = _apply(config, _layers({f"{config.task}.steps": steps}))
    check_consistent(config)
    return config


def changes_only(source: ConfigSource) -> Config:
    """`source` over the defaults, without the checks that need the other sources."""
    layers: list[Layer] = []
    for name, changes in _layers(source):
        if _flat(changes).keys() >= flatten(Config()).keys():
            # A whole configuration replaces the user's earlier ones. Its values that are mere
            # defaults still follow the command, and a later choice of task, agent or observation.
            layers = [layer for layer in layers if isinstance(layer[1], Defaults)]
            changes = _own_values(_apply(Config(), [(name, changes)]))
        layers.append((name, changes))
    return _apply(_defaults(_apply(Config(), layers)), layers)


def flatten(config: Config) -> dict[str, Any]:
    """By dotted keys."""
    return _flat(msgspec.to_builtins(config))


def in_effect(config: Config) -> dict[str, Any]:
    """`flatten`, without the settings of other tasks, agents and observations."""
    tables = {*TASK_LEVELS, *FAMILIES} - {config.task, config.family}
    unread = [f"{table}." for table in tables]
    if config.observation != "pixels":
        unread += ["pixels.", f"{config.family}.convolutions"]
    return {key: it for key, it in flatten(config).items() if not key.startswith(tuple(unread))}


def endpoints_of(airsim: AirSims) -> list[Any]:
    if airsim is None:
        return []
    return list(airsim) if isinstance(airsim, list | tuple) else [airsim]


def _defaults(chosen: Config) -> Config:
    return _apply(Config(), [("defaults", changes) for changes in defaults_for(chosen)])


def _own_values(config: Config) -> Changes:
    usual = flatten(_defaults(config))
    return {key: it for key, it in flatten(config).items() if it != usual[key] or key in CHOICES}


def _flat(changes: Changes) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in changes.items():
        is_table = isinstance(value, Mapping)
        flat |= {f"{name}.{key}": value[key] for key in value} if is_table else {name: value}
    return flat


def _layers(source: ConfigSource) -> Iterator[Layer]:
    if isinstance(source, list):
        yield from itertools.chain.from_iterable(map(_layers, source))
    elif isinstance(source, Defaults):
        yield "defaults", source
    elif isinstance(source, Config | Mapping):
        yield "configuration", msgspec.to_builtins(source, enc_hook=_plain)
    elif source is not None:
        yield str(source), read_toml(_file(source), FORMAT)


def _apply(config: Config, layers: Iterable[Layer]) -> Config:
    for name, changes in layers:
        if changes:
            config = convert(_merge(msgspec.to_builtins(config), changes), Config, name)
    return config


def _file(source: str | Path) -> Path:
    path = Path(source)
    if path.is_file() or path.suffix or len(path.parts) > 1:
        return path
    if path.name.lower() not in NAMED:
        raise InputError(f"{source}: no such configuration. Name a file, or {', '.join(NAMED)}.")
    return NAMED[path.name.lower()]


def _plain(value: Any) -> Any:
    """Paths and NumPy's numbers, as a file would hold them."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def option_changes(options: dict[str, Any]) -> Changes:
    given = {name: value for name, value in options.items() if value is not None}
    if levels := given.keys() & {"level", "test_level"}:
        if "scenes" in given:
            raise InputError("level, scenes: both choose the scenes. Give only one of them.")
        given |= {key: [it] if isinstance(it := given[key], str) else list(it) for key in levels}
        given["scenes"] = ""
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
