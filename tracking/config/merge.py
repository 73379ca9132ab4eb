"""The one merge: the defaults, then what a policy saved, then what the user set."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

import msgspec

from tracking.common.plugins import is_code_name
from tracking.config.checks import check_consistent
from tracking.config.defaults import HARDWARE, defaults_for
from tracking.config.schema import CHOICES, Choices, Config, flatten, schema_for
from tracking.config.sources import Changes, ConfigSource, Source, option_changes, read_sources
from tracking.tasks import TASKS, find_task
from unreal_blocks.inputs import InputError, convert


def configure(source: ConfigSource = None, *, allow_code: bool = False, **options: Any) -> Config:
    """The defaults, changed by `source` and then by the options that are not None.

    A source is a `Config`, a TOML file, the name of a shipped one, a dict, or a list of them to
    apply in turn. An option is a top-level key, or a short name: level, test_level, scenes, airsim,
    target, epochs, minutes, batch_size or steps. A run's file may name code only with `allow_code`.
    """
    return check_consistent(merge(user=[source, option_changes(options)], allow_code=allow_code))


def merge(
    *,
    defaults: Changes | None = None,
    saved: Source | None = None,
    user: ConfigSource = None,
    allow_code: bool = False,
) -> Config:
    """`defaults` are a command's own. The result has not been through `check_consistent`."""
    sources = [*filter(None, [saved]), *read_sources(user)]
    _check_trust(sources, allow_code)
    layers = [Source("defaults", flatten(defaults or {})), *map(_set_by_its_maker, sources)]
    chosen = _apply(layers)
    if hardware := HARDWARE[chosen.hardware]:  # It names a vehicle, which has defaults in turn.
        chosen = _apply([Source("defaults", hardware), *layers])
    layers = [_for_observation(it, chosen.observation) for it in layers]
    config = _apply([Source("defaults", defaults_for(chosen)), *layers])
    explicit = {_resolve(key, config.task_class.name) for it in layers[1:] for key in it.table}
    choices = Choices(*attrgetter(*CHOICES)(config))
    return msgspec.structs.replace(config, explicit=tuple(sorted(explicit)), defaults_of=choices)


def _for_observation(source: Source, observation: str) -> Source:
    """Terms belong to the observation that is named beside them."""
    named = str(source.table.get("observation", observation)).lower()
    return source if named == observation else source.without("terms")


def _set_by_its_maker(source: Source) -> Source:
    """Of a whole configuration: the keys that it lists as explicit, and any that is no default."""
    if not source.is_whole:
        return source
    whole = _apply([source])
    values, choices = flatten(whole), dict(zip(CHOICES, whole.defaults_of, strict=True))
    if "defaults_of" not in source.table:
        choices = {key: values[key] for key in CHOICES}
    if choices["task"] not in TASKS:  # Only the task in use has been trusted.
        choices["task"] = whole.task
    chosen = _apply([Source(source.name, choices)])
    usual = flatten(type(whole)()) | flatten(
        _apply([Source("", {"task": chosen.task} | defaults_for(chosen))])
    )
    usual |= {"task": Config().task, "explicit": whole.explicit, "defaults_of": whole.defaults_of}
    keys = (key for key in source.table if key in whole.explicit or values[key] != usual[key])
    return source._replace(table={key: values[key] for key in keys})


def _apply(layers: Sequence[Source]) -> Config:
    """The schema's defaults, with each layer checked and applied in turn."""
    tasks = [Config().task, *(it.table["task"] for it in layers if "task" in it.table)]
    task_class = find_task(str(tasks[-1]))
    config = schema_for(task_class)()
    for layer in filter(lambda layer: layer.table, layers):
        table = msgspec.to_builtins(config)
        for key, value in layer.table.items():
            _put(table, _resolve(key, task_class.name), value)
        config = convert(table, type(config), layer.name)
    return config


def _resolve(key: str, task: str) -> str:
    return {"steps": f"{task}.steps", "vehicle": "vehicle.preset"}.get(key, key)


def _put(table: dict[str, Any], key: str, value: Any) -> None:
    name, dot, rest = key.partition(".")
    if dot and not isinstance(table.get(name), dict):
        table[name] = {}
    if dot:
        _put(table[name], rest, value)
    else:
        table[name] = value


def _check_trust(sources: Sequence[Source], allow_code: bool) -> None:
    """A run may be a stranger's, and must not make us import code or connect somewhere."""
    own = {name for it in sources if not it.foreign for name in code_in(it.table.items())}
    for index, source in enumerate(sources):
        if not source.foreign:
            continue
        later = [it for it in sources[index + 1 :] if not it.is_whole]
        overridden = {key for it in later for key in it.table}
        if source.table.get("airsim.addresses") and "airsim.addresses" not in overridden:
            raise InputError(
                f"{source.name}: this run was trained in AirSim. Say where with --airsim, or add "
                "--set airsim.addresses=[] for the built-in world."
            )
        # A task and terms are imported to read the file. A reward or a network only if it is used.
        used = [it for it in source.table.items() if "." not in it[0] or it[0] not in overridden]
        if not allow_code and (names := sorted(code_in(used) - own)):
            raise InputError(
                f"{source.name} names Python code to import: {', '.join(names)}. "
                "If you trust it, add --allow-code (allow_code=True in Python)."
            )


def code_in(settings: Iterable[tuple[str, Any]]) -> set[str]:
    """The module:name values among these keys and values."""
    return {
        str(name)
        for key, value in settings
        if key in ("task", "terms", "extra_terms", "privileged_terms", "teacher")
        or key.endswith((".reward", ".network"))
        for name in (value if isinstance(value, list | tuple) else [value])
        if ":" in str(name) and (key != "teacher" or is_code_name(str(name)))
    }
