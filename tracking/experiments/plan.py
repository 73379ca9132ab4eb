"""Which combinations a comparison trains, under which names and on what budget."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence, Sized
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import asdict

from tracking.config.backends import is_about_backend
from tracking.config.checks import check_trainable
from tracking.config.merge import configure, merge
from tracking.config.schema import Config, in_effect
from tracking.config.sources import ConfigSource, option_changes
from unreal_blocks.inputs import InputError

MAX_RUNS = 2000
MAX_COMBINATIONS = 100
SHARED = ("seed", "task", "training.epochs", "training.epoch_steps", "training.minutes")

Configs = Mapping[str, ConfigSource] | Sequence[str | Path]  # by label, or files and names
Sweep = Mapping[str, Sequence[Any]]  # a setting's key, and the values to try


class Plan(NamedTuple):
    combinations: dict[str, Config]  # by label
    test_config: Config  # the first, without the sweep: it sets the test's scenes and rules


def make_plan(
    config: ConfigSource,
    configs: Configs,
    agents: Sequence[str],
    sweep: Sweep,
    seeds: int,
    allow_code: bool = False,
    **options: Any,
) -> Plan:
    """Each of `configs`, changed by `config` and `options`, with each agent and swept value."""
    named = (
        configs.items() if isinstance(configs, Mapping) else [(Path(c).stem, c) for c in configs]
    )
    bases: list[tuple[str, ConfigSource, str]] = [
        (agent if agent and len(configs) < 2 else f"{label} {agent}".strip(), source, agent)
        for label, source in named or [("", None)]
        for agent in [agent.lower() for agent in agents] or [""]
    ]
    _check_size(len(bases), sweep, seeds)

    chosen: list[tuple[str, Config]] = []
    sources: list[ConfigSource] = []
    unread = set(sweep)
    for label, source, agent in bases:
        sources.append([source, config, option_changes(options | {"agent": agent or None})])
        swept: dict[str, Config] = {}
        for values in itertools.product(*sweep.values()):
            changes = dict(zip(sweep, values, strict=True))
            settings = check_trainable(configure([sources[-1], changes], allow_code=allow_code))
            # DQN is trained once, however many values of PPO's clip are tried beside it.
            read = [key for key in sweep if key in in_effect(settings)]
            unread -= set(read)
            words = [label or settings.agent, *(f"{key}={changes[key]}" for key in read)]
            swept[" ".join(words)] = settings
        chosen += swept.items()
    if unread:
        raise InputError(f"sweep: no combination reads {min(unread)}. Add the --agent that does.")
    _check_distinct(chosen)
    combinations = _with_one_budget(dict(chosen))
    budget = {"training": asdict(next(iter(combinations.values())).training)}
    return Plan(combinations, merge(user=[sources[0], budget], allow_code=allow_code))


def _check_size(bases: int, sweep: Sweep, seeds: int) -> None:
    for key, values in sweep.items():
        if key == "agent":
            raise InputError("sweep: agents have an option of their own. Repeat --agent.")
        if key in SHARED or is_about_backend(key) or key == "scenes.test_levels":
            raise InputError(f"sweep: all combinations share {key}. Compare once for each value.")
        if isinstance(values, str) or not isinstance(values, Sized) or not len(values):
            raise InputError(f"sweep: {key} has no values. List them, as in KEY=VALUE,VALUE.")
    count = bases * math.prod(map(len, sweep.values()))
    if count > MAX_COMBINATIONS or not 1 <= count * seeds <= MAX_RUNS:
        raise InputError(
            f"seeds, sweep: found {count:,} combinations of {seeds:,} seeds. Choose at most "
            f"{MAX_COMBINATIONS} combinations, and from 1 to {MAX_RUNS:,} runs in all."
        )
    for key, values in sweep.items():
        if twice := [one for one, other in itertools.combinations(values, 2) if one == other]:
            raise InputError(f"sweep: {key} has {twice[0]!r} twice. Leave one out.")


def _check_distinct(chosen: list[tuple[str, Config]]) -> None:
    found = [(label, in_effect(it) | {"agent": it.family}) for label, it in chosen]
    for (label, settings), (other, others) in itertools.combinations(found, 2):
        if folder_name(label) == folder_name(other):
            raise InputError(f"{label}: is asked for twice. Leave one out, or rename its file.")
        if settings == others:
            raise InputError(f"{label}, {other}: their settings come out the same. Leave one out.")


def folder_name(label: str) -> str:
    """Safe on every file system, those that ignore letter case included."""
    return re.sub(r"[^\w.=-]+", "_", label.lower()).strip("._") or "_"


def _with_one_budget(chosen: dict[str, Config]) -> dict[str, Config]:
    """The smallest budget, in epochs that every batch size divides."""
    budgets = [config.training for config in chosen.values()]
    if any(budget.minutes for budget in budgets):
        raise InputError("training.minutes: all runs get the same steps. Set --epochs instead.")
    if len({(it.task, it.seed, it.control.step_seconds) for it in chosen.values()}) > 1:
        raise InputError("task, seed, control.step_seconds: give all combinations the same ones.")
    least = min(budgets, key=lambda budget: budget.epochs * budget.epoch_steps)
    unit = math.lcm(*(budget.batch_size for budget in budgets))
    steps = math.ceil(least.epoch_steps / unit) * unit
    epochs = max(round(least.epochs * least.epoch_steps / steps), 1)
    # With one batch size, that rounding is `train`'s own, and the epochs stay as asked.
    budget = {"epochs": least.epochs if unit == least.batch_size else epochs, "epoch_steps": steps}
    return {label: configure(config, training=budget) for label, config in chosen.items()}
