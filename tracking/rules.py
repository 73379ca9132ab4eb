"""The name of the rules that a configuration flies by, for whatever shows a score."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from agents.runs.run import Run
from tracking.config.merge import merge
from tracking.config.schema import CHOICES, Config, flatten, in_effect
from tracking.config.sources import run_source
from tracking.control.actions import CLIMB
from tracking.tasks import TASKS

RULE_SETS = "classic", "wild", "field", "narrow-field"  # the named configurations that state rules
CHANGED = "changed "  # before the name of the nearest set
MOST_SHOWN = 3  # changes in a line of text

# With the task's own table, these keys say what is flown and how it is scored.
_KEYS = "camera.", "control.", "vehicle.", "sensor.", "scenes.clothes"
_PILOTS_OWN = (
    "control.safety_filter",
    "control.margin",
    "control.lag_margin",
    "control.climbs",
    "control.discrete_turn",
)


class Rules(NamedTuple):
    """The fields are keys of summary.json."""

    rule_set: str  # such as "wild", or "changed wild"
    rule_changes: dict[str, Any]  # from that set, by dotted keys
    safety_filter: bool

    @classmethod
    def of_summary(cls, summary: Mapping[str, Any]) -> "Rules":
        return cls(*(summary[key] for key in cls._fields))

    @property
    def changes(self) -> list[str]:
        """As `--set` takes them."""
        return [f"{key}={_shown(value)}" for key, value in self.rule_changes.items()]

    @property
    def name(self) -> str:
        """With the changes, as in "changed wild rules (control.max_speed=2)"."""
        changes = self.changes
        if len(changes) > MOST_SHOWN:
            changes[MOST_SHOWN:] = [f"{len(changes) - MOST_SHOWN} more"]
        return f"{self.rule_set} rules" + (f" ({', '.join(changes)})" if changes else "")

    @property
    def filter_state(self) -> str:
        return "on" if self.safety_filter else "off"

    @property
    def brief(self) -> str:
        """Without the changes, for a small picture."""
        return str(self._replace(rule_changes={}))

    def __str__(self) -> str:
        return f"{self.name}, safety filter {self.filter_state}"


def rules_of(config: Config) -> Rules:
    """The set of rules that it differs from least. A task without one has its defaults."""
    changes = {name: _changes(config, name) for name in _sets_for(config.task)}
    changes = changes or {config.task_class.name: _changes(config, None)}
    name = min(changes, key=lambda it: len(changes[it]))
    title = CHANGED + name if changes[name] else name
    return Rules(title, changes[name], config.control.safety_filter)


def rules_of_run(run: Run) -> Rules | None:
    """Those that it was trained by. None of the code that it names is imported."""
    if not run.config_file.exists():
        return None
    saved = run_source(run).without("terms", "extra_terms", "privileged_terms")
    for key, value in saved.items():
        if key == "task" and str(value) not in TASKS:
            return Rules(str(value), {}, bool(saved.get("control.safety_filter")))
    return rules_of(merge(saved=saved._replace(foreign=False)))


def level_notes(config: Config) -> list[str]:
    """Of levels that were made for other rules, by which their published scores were flown."""
    if config.scenes.path or config.character:
        return []
    sets, flown = _sets_for(config.task), rules_of(config).rule_set.removeprefix(CHANGED)
    notes, settled = [], set(sets[flown].scenes.levels if sets else ())
    for name, other in sets.items():  # A level that several sets have belongs to the first.
        theirs = set(other.scenes.levels) - settled
        settled |= theirs
        if levels := [level for level in dict.fromkeys(config.test_levels) if level in theirs]:
            notes.append(
                f"{', '.join(levels)}: made for the {name} rules (--config {name}), but flown by "
                f"the {flown} ones. Compare only scores by the same rules."
            )
    return notes


def title_and_labels(labels: Sequence[str], rules: Sequence[Rules | None]) -> tuple[str, list[str]]:
    """For a chart of several pilots. The title has what all share, and each label the rest."""
    parts = [
        (it.name, f"safety filter {it.filter_state}") if it else ("unknown rules", "filter unknown")
        for it in rules
    ]
    shared = [part for part in parts[0] if all(part in each for each in parts)] if parts else []
    return ", ".join(shared), [
        ", ".join([label, *(part for part in own if part not in shared)])
        for label, own in zip(labels, parts, strict=True)
    ]


def _sets_for(task: str) -> dict[str, Config]:
    sets = {name: merge(user=name) for name in RULE_SETS}
    return {name: config for name, config in sets.items() if config.task == task}


def _changes(config: Config, rule_set: str | None) -> dict[str, Any]:
    """A choice such as the vehicle is one change, whatever defaults it brings with it."""
    values = _rule_values(config)

    def differing(choices: dict[str, Any]) -> dict[str, Any]:
        usual = merge(user=[rule_set, {"task": config.task, "noisy": config.noisy}, choices])
        others = flatten(usual) | _rule_values(usual)
        return {key: value for key, value in values.items() if value != others[key]}

    choices = {key: value for key, value in differing({}).items() if key in CHOICES}
    return choices | differing(choices)


def _rule_values(config: Config) -> dict[str, Any]:
    """Noise and the number of steps are no part of the rules: a score states them beside those."""
    task, (low, high) = config.task_class, config.control.band
    left_out = {*_PILOTS_OWN, *(f"{task.name}.{key}" for key in ("steps", *task.training_only))}
    if low == high and CLIMB not in task.controls.sticks:
        left_out.add("control.max_climb")  # It holds one height, whatever its pilot asks for.
    values = in_effect(config) | {"control.height": low if low == high else (low, high)}
    keys = *_KEYS, f"{task.name}."
    return {key: it for key, it in values.items() if key.startswith(keys) and key not in left_out}


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_shown, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:g}" if isinstance(value, float) else str(value)
