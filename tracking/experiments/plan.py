"""Which combinations a comparison trains, under which names and on what budget."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tracking.config import ConfigSource, configure
from tracking.settings import Config
from unreal_blocks.inputs import InputError

MAX_RUNS = 2000
MAX_COMBINATIONS = 100
SHARED = ("seed", "task", "training.epochs", "training.epoch_steps", "training.minutes")

Configs = Mapping[str, ConfigSource] | Sequence[str | Path]  # by label, or files and names
Sweep = Mapping[str, Sequence[Any]]  # a setting's key, and the values to try


def combinations(
    config: ConfigSource,
    configs: Configs,
    agents: Sequence[str],
    sweep: Sweep,
    seeds: int,
    **options: Any,
) -> dict[str, Config]:
    """Each of `configs`, changed by `config`, with each agent and each swept value. By label."""
    if shared := [key for key in sweep if key in SHARED or key.startswith("airsim.")]:
        raise InputError(f"sweep: all combinations share {shared[0]}. Compare once for each value.")
    if empty := [key for key, values in sweep.items() if not len(values)]:
        raise InputError(f"sweep: {empty[0]} has no values. Write KEY=VALUE,VALUE.")
    named = (
        configs.items() if isinstance(configs, Mapping) else [(Path(c).stem, c) for c in configs]
    )
    axes: list[list[tuple[str, Any]]] = [
        [(label if len(configs) > 1 else "", [source, config]) for label, source in named]
        or [("", config)],
        [(agent.lower(), {"agent": agent}) for agent in agents] or [("", None)],
        *([(f"{key}={value}", {key: value}) for value in values] for key, values in sweep.items()),
    ]
    count = math.prod(map(len, axes))
    if count > MAX_COMBINATIONS or not 1 <= count * seeds <= MAX_RUNS:
        raise InputError(
            f"seeds, sweep: found {count:,} combinations of {seeds:,} seeds. Choose at most "
            f"{MAX_COMBINATIONS} combinations, and from 1 to {MAX_RUNS:,} runs in all."
        )

    chosen: dict[str, Config] = {}
    for choices in itertools.product(*axes):
        settings = configure([source for _, source in choices], **options)
        label = " ".join(filter(None, (name for name, _ in choices))) or settings.agent
        if folder_name(label) in map(folder_name, chosen):
            raise InputError(f"{label}: is asked for twice. Leave one out, or rename its file.")
        chosen[label] = settings
    return _with_one_budget(chosen)


def folder_name(label: str) -> str:
    """Safe on every file system, those that ignore letter case included."""
    return re.sub(r"[^\w.=-]+", "_", label.lower()).strip("._") or "_"


def _with_one_budget(chosen: dict[str, Config]) -> dict[str, Config]:
    """The smallest budget, in epochs that every batch size divides."""
    budgets = [config.training for config in chosen.values()]
    if any(budget.minutes for budget in budgets):
        raise InputError("training.minutes: all runs get the same steps. Set --epochs instead.")
    if len({(config.task, config.seed) for config in chosen.values()}) > 1:
        raise InputError("task, seed: the configurations differ in these. Give them all the same.")
    least = min(budgets, key=lambda budget: budget.epochs * budget.epoch_steps)
    unit = math.lcm(*(budget.batch_size for budget in budgets))
    budget = {"epochs": least.epochs, "epoch_steps": math.ceil(least.epoch_steps / unit) * unit}
    return {label: configure(config, training=budget) for label, config in chosen.items()}
