"""Where settings come from: dicts, `Config` objects, files, names, and a command's options."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from agents.runs.run import Run
from tracking.config.backends import SIMULATORS
from tracking.config.migration import migrated
from tracking.config.schema import FORMAT, Config, Stored, Writer, flatten
from unreal_blocks.inputs import InputError, as_plain, convert, read_text, read_toml

NAMED = dict(sorted((it.stem, it) for it in Path(__file__).parents[1].glob("configs/*.toml")))

Changes = Mapping[str, Any]  # nested like the file, or with dotted keys: {"ppo.clip": 0.1}
AirSims = Any  # "HOST:PORT" or an official `MultirotorClient`, a list of them, or None

_OPTION_KEYS = {
    **{name: it.where for name, it in SIMULATORS.items()},
    "target": "airsim.target",
    "level": "scenes.levels",
    "test_level": "scenes.test_levels",
    "scenes": "scenes.path",
    "epochs": "training.epochs",
    "minutes": "training.minutes",
    "batch_size": "training.batch_size",
}


class Source(NamedTuple):
    """Settings by dotted keys. A dict or an ordinary file chooses every key in it."""

    name: str  # for errors
    chosen: dict[str, Any]  # what its maker set
    resolved: dict[str, Any]  # every setting as it came out, if this is a stored configuration
    written_by: Writer | None = None  # None for a dict or an ordinary file
    foreign: bool = False  # It is a run's or an export's, and so may be a stranger's.

    def get(self, key: str, default: Any = None) -> Any:
        return self.chosen.get(key, self.resolved.get(key, default))

    def items(self) -> list[tuple[str, Any]]:
        """Every key and value that it holds, also those that it overrides itself."""
        return [*self.resolved.items(), *self.chosen.items()]

    def without(self, *prefixes: str) -> "Source":
        def kept(table: dict[str, Any]) -> dict[str, Any]:
            return {key: it for key, it in table.items() if not key.startswith(prefixes)}

        return self._replace(chosen=kept(self.chosen), resolved=kept(self.resolved))


ConfigSource = Config | Source | Changes | str | Path | list["ConfigSource"] | None


def read_sources(source: ConfigSource) -> Iterator[Source]:
    if isinstance(source, list):
        for part in source:
            yield from read_sources(part)
    elif isinstance(source, Source):
        yield source
    elif isinstance(source, Config):
        yield config_source(source)
    elif isinstance(source, Mapping):
        yield _dict_source(source)
    elif source is not None:
        yield _file_source(str(source), _file(source))


def config_source(config: Config) -> Source:
    return Source("configuration", config.chosen, flatten(config), "configure")


def run_source(run: Run) -> Source:
    table = read_toml(run.config_file, FORMAT)
    return saved_source(str(run.config_file), table, read_text(run.config_file))


def saved_source(name: str, table: Changes, text: str = "") -> Source:
    """The configuration that a run or an export holds. `text` is its file's, if that is TOML."""
    return _source(name, migrated(name, table, text, of_policy=True))._replace(foreign=True)


def _dict_source(changes: Changes) -> Source:
    for key, value in flatten(changes).items():
        if isinstance(value, msgspec.Struct):
            raise InputError(
                f"{key}: a {type(value).__name__} does not know which of its values you set. "
                "Give a dict of those."
            )
    table = msgspec.to_builtins(dict(changes), enc_hook=as_plain)
    return _source("configuration", migrated("configuration", table))


def _file_source(name: str, path: Path) -> Source:
    table = read_toml(path, FORMAT)
    if "drone" in table and table.keys() & {"person", "obstacle", "goal"}:
        raise InputError(f"{path}: drone: this is a scene. Give it to --scenes.")
    run = Run(path.parent)
    has_results = any(file.exists() for file in (run.log_file, run.best_file, run.latest_file))
    if has_results and path.name.lower() == run.config_file.name:
        return saved_source(name, table, read_text(path))
    return _source(name, migrated(name, table, read_text(path)))


def _source(name: str, table: Changes) -> Source:
    """Of a table in today's format."""
    if "written_by" in table:
        stored = convert(dict(table), Stored, name)
        foreign = stored.written_by != "configure"
        chosen, resolved = flatten(stored.chosen), flatten(stored.resolved)
        return Source(name, chosen, resolved, stored.written_by, foreign)
    chosen = flatten(table)
    chosen.pop("format", None)
    return Source(name, chosen, {})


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
