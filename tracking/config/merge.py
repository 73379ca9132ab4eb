"""The one merge: the defaults, then what a policy saved, then what the user set."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from tracking.common.plugins import is_code_name
from tracking.config.backends import SIMULATORS, WHEREABOUTS
from tracking.config.checks import check_consistent
from tracking.config.defaults import HARDWARE, default_values, defaults_for
from tracking.config.schema import CHOICES, Config, Layer, build, flatten, full_key
from tracking.config.sources import Changes, ConfigSource, Source, option_changes, read_sources
from unreal_blocks.inputs import InputError


def configure(source: ConfigSource = None, *, allow_code: bool = False, **options: Any) -> Config:
    """The defaults, changed by `source` and then by the options that are not None.

    A source is a `Config`, a TOML file, the name of a shipped one, a dict, or a list of them to
    apply in turn. An option is a top-level key, or a short name: level, test_level, scenes, airsim,
    gazebo, target, epochs, minutes, batch_size or steps. A run's file may name code only with
    `allow_code`.
    """
    return check_consistent(merge(user=[source, option_changes(options)], allow_code=allow_code))


def merge(
    *,
    defaults: Changes | None = None,
    saved: Source | None = None,
    user: ConfigSource = None,
    allow_code: bool = False,
) -> Config:
    """From the weakest to the strongest, the layers are:

    1. the defaults of the task, the agent and the other `CHOICES`;
    2. the resolved settings of the first source that has any, which is `saved` if that is given;
    3. `defaults`, which are a command's own;
    4. what the maker of `saved` chose, and then what each of `user` chose.

    The result has not been through `check_consistent`.
    """
    sources = list(_redirected(list(read_sources([saved, user]))))
    _check_trust(sources, allow_code)
    stored = next((it for it in sources if it.resolved), Source("", {}, {}))
    commands_own = ("defaults", flatten(defaults or {}))

    choices = _choices(stored, [commands_own, *((it.name, it.chosen) for it in sources)])
    chosen = [(it.name, _chosen_for(it, choices.observation)) for it in sources]
    config = build(
        [
            ("defaults", defaults_for(choices)),
            (stored.name, _still_holding(stored, choices)),
            commands_own,
            *chosen,
        ]
    )
    keys = {full_key(key, config.task_class) for _, it in chosen for key in it}
    return config.with_chosen(keys if keys.isdisjoint(WHEREABOUTS) else keys | {"backend"})


def _redirected(sources: Sequence[Source]) -> Iterator[Source]:
    """A run's own simulator is dropped once a later source says where to fly."""
    for index, source in enumerate(sources):
        is_said = any(key in it.chosen for it in sources[index + 1 :] for key in WHEREABOUTS)
        yield source.without(*WHEREABOUTS) if source.foreign and is_said else source


def _stored_choices(stored: Source) -> dict[str, Any]:
    return {key: value for key, value in stored.resolved.items() if key in CHOICES}


def _choices(stored: Source, changes: Sequence[Layer]) -> Config:
    """A configuration in which the `CHOICES` are final, though their defaults are not applied."""
    earlier = _stored_choices(stored)
    hardware = build([(stored.name, earlier), *changes]).hardware
    if hardware != earlier.get("hardware", Config().hardware):
        earlier.pop("vehicle.preset", None)  # The new hardware names its own.
    return build([("defaults", HARDWARE[hardware]), (stored.name, earlier), *changes])


def _still_holding(stored: Source, choices: Config) -> dict[str, Any]:
    """The resolved settings, without those for which a new choice brings another default."""
    if not stored.resolved:
        return {}
    before = default_values(build([(stored.name, _stored_choices(stored))]))
    now = default_values(choices)
    return {key: it for key, it in stored.resolved.items() if before.get(key) == now.get(key)}


def _chosen_for(source: Source, observation: str) -> dict[str, Any]:
    """Terms belong to the observation that is named beside them."""
    if str(source.chosen.get("observation", observation)).lower() == observation:
        return source.chosen
    return source.without("terms").chosen


def _check_trust(sources: Sequence[Source], allow_code: bool) -> None:
    """A run may be a stranger's, and must not make us import code, run a program or connect."""
    own = {name for it in sources if not it.foreign for name in code_in(it.items())}
    for index, source in enumerate(sources):
        if not source.foreign:
            continue
        overridden = {key for later in sources[index + 1 :] for key in later.chosen}
        # A task and terms are imported to read the file. A reward or a network only if it is used.
        used = [(key, it) for key, it in source.items() if "." not in key or key not in overridden]
        for name, it in SIMULATORS.items():
            if any(key == it.where and value for key, value in used):
                raise InputError(
                    f"{source.name}: this run was trained in {it.title}. Say where with --{name}, "
                    "or add --set backend=builtin for the built-in world."
                )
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
