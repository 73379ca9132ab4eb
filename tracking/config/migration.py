"""Converting configurations that were stored before format 4.

Those held one table of resolved settings. Formats 2 and 3 listed the keys that were set, but
counted a later edit too, and format 1 did not say. So here, and nowhere else, we have to guess.
"""

from collections.abc import Mapping
from typing import Any

import msgspec

from tracking.config.defaults import default_values
from tracking.config.schema import FAMILIES, FORMAT, Config, Stored, Writer, build, flatten
from tracking.tasks import TASKS
from unreal_blocks.inputs import InputError, convert

_RUN_MARK = "# Trained on the "  # began the last line of a run's config.toml
_DEFAULTS_OF = (  # the keys whose values that list had; format 2 lacked the last
    *("task", "agent", "observation", "control.step_seconds", "noisy", "control.climbs"),
    *("vehicle.preset", "hardware"),
)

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
_ABSENT_BEFORE_4 = {"dqn.memory": 0, "dqn.auxiliary": 0.0}


class _Notes(msgspec.Struct):
    """What formats 2 and 3 said of their settings."""

    explicit: tuple[str, ...] = ()  # the keys that were set
    defaults_of: tuple[str | float | bool, ...] = ()  # the choices, before any edit


def migrated(
    name: str, table: Mapping[str, Any], text: str = "", of_policy: bool = False
) -> Mapping[str, Any]:
    """`table` in today's format. An ordinary file has stayed the same. No code is imported.

    `text` is the file's. With `of_policy`, the table is known to be a run's or an export's.
    """
    version = table.get("format", 1)
    if version not in range(1, FORMAT + 1):
        raise InputError(
            f"{name}: format: this version reads 1 to {FORMAT}. Correct it, or upgrade."
        )
    if version >= 4 or "written_by" in table:
        return table
    written_by: Writer = "train" if _RUN_MARK in text else "configure"
    of_policy = of_policy or written_by == "train"
    if not (of_policy or "explicit" in table or "defaults_of" in table):
        return table

    notes = convert(dict(table), _Notes, name)
    values = flatten(table)
    for key in "format", "explicit", "defaults_of":
        values.pop(key, None)
    choices = _choices_when_written(values, notes)
    if version < 3 and _has_airsims_old_acceleration(values, notes, choices):
        del values["vehicle.acceleration"]
    chosen = _guess_chosen(name, values, notes, choices)
    resolved = _ABSENT_BEFORE_4 | values | choices
    if version == 1 and of_policy:
        resolved = _implied_by_format_1(values) | resolved
    return msgspec.structs.asdict(Stored(FORMAT, written_by, chosen, resolved))


def _choices_when_written(values: dict[str, Any], notes: _Notes) -> dict[str, Any]:
    choices = {key: values[key] for key in _DEFAULTS_OF if key in values}
    if notes.defaults_of:
        choices = dict(zip(_DEFAULTS_OF, notes.defaults_of, strict=False))
    if str(choices.get("task")) not in TASKS:  # Only the task in use is checked for trust.
        choices["task"] = values.get("task", Config().task)
    return choices


def _has_airsims_old_acceleration(
    values: dict[str, Any], notes: _Notes, choices: dict[str, Any]
) -> bool:
    """Up to format 2, the preset `airsim` had no limit on it."""
    return (
        values.get("vehicle.acceleration") == 0
        and choices.get("vehicle.preset", "airsim") == "airsim"
        and "vehicle.acceleration" not in notes.explicit
    )


def _guess_chosen(
    name: str, values: dict[str, Any], notes: _Notes, choices: dict[str, Any]
) -> dict[str, Any]:
    """The keys that are listed, the choices that were edited, and any value that is no default."""
    defaults = values  # Those of a user's own task are unknown, since it is not imported.
    if str(choices["task"]) in TASKS:
        defaults = default_values(build([(name, choices)]))
    defaults = defaults | {"task": Config().task}
    chosen = {}
    for key, value in values.items():
        is_default = _as_lists(value) == _as_lists(defaults.get(key))
        is_edited_choice = value != choices.get(key, value)
        if key in notes.explicit or is_edited_choice or not is_default:
            chosen[key] = value
    return chosen


def _as_lists(value: Any) -> Any:
    """A file has lists where the schema has tuples."""
    return [_as_lists(it) for it in value] if isinstance(value, list | tuple) else value


def _implied_by_format_1(values: dict[str, Any]) -> dict[str, Any]:
    task = str(values.get("task", Config().task)).lower()
    observation = str(values.get("observation", Config().observation)).lower()
    if (task, observation) not in _TERMS_1:
        return _ABSENT_FROM_1
    return _ABSENT_FROM_1 | {"terms": _TERMS_1[task, observation]}
