"""The one configuration, from TOML files, names, a command's options and Python arguments."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from tracking.consistency import check_consistent
from tracking.defaults import defaults_for
from tracking.settings import Config
from unreal_blocks.inputs import InputError, convert, read_toml

FORMAT = 1
NAMED = {file.stem: file for file in sorted(Path(__file__).with_name("configs").glob("*.toml"))}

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

    A source is a `Config`, a TOML file, the name of a shipped one, a dict, or a list of them to
    apply in turn. An option is a top-level key, or a short name: level, scenes, airsim, target,
    epochs, minutes, batch_size or steps.
    """
    sources: ConfigSource = [source, _option_changes(options)]
    config = _apply(Config(), [*defaults_for(changes_only(sources)), sources])
    check_consistent(config)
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
        changes, name = read_toml(_file(source), FORMAT), str(source)
    return convert(_merge(msgspec.to_builtins(config), changes), Config, name)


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
