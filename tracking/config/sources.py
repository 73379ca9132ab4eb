"""Where settings come from: dicts, `Config` objects, files, names, and a command's options."""

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict

from agents.runs.run import Run
from tracking.config.schema import FAMILIES, FORMAT, Config, flatten
from unreal_blocks.inputs import InputError, as_plain, read_text, read_toml

NAMED = dict(sorted((it.stem, it) for it in Path(__file__).parents[1].glob("configs/*.toml")))
RUN_MARK = "# Trained on the "  # begins the last line of a run's config.toml

Changes = Mapping[str, Any]  # nested like the file, or with dotted keys: {"ppo.clip": 0.1}
ConfigSource = Config | Changes | str | Path | list["ConfigSource"] | None
AirSims = Any  # "HOST:PORT" or an official `MultirotorClient`, a list of them, or None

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

_FEATURES_1 = [
    *("seen", "hidden_for", "distance", "direction", "target", "target_velocity", "velocity"),
    *("acceleration", "yaw_rate", "height", "nearest", "unseen", "obstacles"),
]
_TERMS_1 = {  # what policies observed in format 1, which did not say
    ("follow", "vector"): _FEATURES_1,
    ("escape", "vector"): [*_FEATURES_1, "bystanders"],
    ("reach", "vector"): [*_FEATURES_1, "goal_height", "climb_rate", "beams", "bystanders"],
    ("follow", "pixels"): ["depth", "people", "box"],
    ("escape", "pixels"): ["depth", "goal"],
    ("reach", "pixels"): ["grey", "goal"],
}
_ABSENT_FROM_1 = {
    **{"privileged_terms": [], "ppo.memory": 0, "ppo.auxiliary": 0.0},
    **{f"{family}.mirror": False for family in FAMILIES},
    **{f"{task}.near_penalty": 0.0 for task, _ in _TERMS_1},
}


class Source(NamedTuple):
    """Settings by dotted keys."""

    name: str  # for errors
    table: dict[str, Any]
    foreign: bool = False  # It is a run's or an export's, and so may be a stranger's.

    @property
    def is_whole(self) -> bool:
        """Whether it declares that it holds defaults too."""
        return "explicit" in self.table or "defaults_of" in self.table

    def without(self, *prefixes: str) -> "Source":
        kept = {key: it for key, it in self.table.items() if not key.startswith(prefixes)}
        return self._replace(table=kept)


def read_sources(source: ConfigSource) -> Iterator[Source]:
    if isinstance(source, list):
        yield from itertools.chain.from_iterable(map(read_sources, source))
    elif isinstance(source, Config | Mapping):
        yield _source("configuration", msgspec.to_builtins(_changes(source), enc_hook=as_plain))
    elif source is not None:
        table = read_toml(path := _file(source), FORMAT)
        if "drone" in table and table.keys() & {"person", "obstacle", "goal"}:
            raise InputError(f"{path}: drone: this is a scene. Give it to --scenes.")
        run = Run(path.parent)
        in_run = path.name.lower() == run.config_file.name and any(
            file.exists() for file in (run.log_file, run.best_file, run.latest_file)
        )
        is_saved = in_run or RUN_MARK in read_text(path)
        yield (saved_source if is_saved else _source)(str(source), table)


def _changes(source: Config | Changes) -> Any:
    """Of a table of settings inside a dict, only what is no default counts as set."""
    if isinstance(source, Config):
        return source
    return {
        name: {key: it for key, it in asdict(table).items() if it != getattr(type(table)(), key)}
        if isinstance(table, msgspec.Struct)
        else table
        for name, table in source.items()
    }


def run_source(run: Run) -> Source:
    return saved_source(str(run.config_file), read_toml(run.config_file, FORMAT))


def saved_source(name: str, table: Changes) -> Source:
    """The configuration that a run or an export holds, in today's format."""
    added: dict[str, Any] = {"explicit": []}
    choices = (
        str(table.get(key, getattr(Config(), key))).lower() for key in ("task", "observation")
    )
    if table.get("format", 1) == 1 and (terms := _TERMS_1.get((next(choices), next(choices)))):
        added["terms"] = terms
    if table.get("format", 1) == 1:
        added |= _ABSENT_FROM_1
    return _source(name, {**added, **table})._replace(foreign=True)


def _source(name: str, table: Changes) -> Source:
    flat = flatten(table)
    if (version := flat.pop("format", FORMAT)) not in range(1, FORMAT + 1):
        raise InputError(
            f"{name}: format: this version reads 1 to {FORMAT}. Correct it, or upgrade."
        )
    source = Source(name, flat)
    if version < 3 and _has_airsims_old_default(source):
        del flat["vehicle.acceleration"]
    return source


def _has_airsims_old_default(source: Source) -> bool:
    """Up to format 2, the preset `airsim` had no limit on its acceleration."""
    table = source.table
    if not source.is_whole or table.get("vehicle.acceleration") != 0:
        return False
    explicit = table.get("explicit", [])
    choices = table.get("defaults_of", [table.get("vehicle.preset", "airsim")])
    if not isinstance(explicit, list | tuple) or not isinstance(choices, list | tuple):
        return False  # The merge will say what is wrong with them.
    return "airsim" in choices and "vehicle.acceleration" not in explicit


def _file(source: str | Path) -> Path:
    path = Path(source)
    if path.is_file() or path.suffix or len(path.parts) > 1:
        return path
    if path.name.lower() not in NAMED:
        raise InputError(f"{source}: no such configuration. Name a file, or {', '.join(NAMED)}.")
    return NAMED[path.name.lower()]


def option_changes(options: Mapping[str, Any]) -> dict[str, Any]:
    """What a command's options set, by their keys. `steps` stays: it is in the task's table."""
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


def endpoints_of(airsim: AirSims) -> list[Any]:
    if airsim is None:
        return []
    return list(airsim) if isinstance(airsim, list | tuple) else [airsim]
