"""Defaults that depend on the task, the agent, the observation or the length of a step."""

from typing import Any

from tracking.config.schema import Config, flatten
from tracking.control.settings import ControlSettings
from unreal_blocks.sensors.noise import NOISY
from unreal_blocks.vehicle import PRESETS

_ONE_STEP = {"double": True, "dueling": True, "branches": 1, "revise": 1.0, "n_step": 1}
DQN_VARIANTS: dict[str, dict[str, Any]] = {
    "nature-dqn": _ONE_STEP | {"double": False, "dueling": False},
    "dueling-dqn": _ONE_STEP,
    "mb-dqn": _ONE_STEP | {"branches": 3},
    "rq-dqn": _ONE_STEP | {"revise": 0.95},
}
DEFAULTS: dict[str, dict[str, Any]] = {  # for every task, like `Task.defaults`
    "pixels": {
        "training": {"epoch_steps": 32_768, "batch_size": 256},
        "scenes.validation": 64,
        "ppo": {"rollout": 8, "passes": 2, "minibatch": 256},
        "dqn": {"replay": 200_000, "minibatch": 128},
        "sac": {"replay": 200_000, "minibatch": 128},
    },
    **{name: {"dqn": settings} for name, settings in DQN_VARIANTS.items()},
}


def defaults_for(config: Config) -> dict[str, Any]:
    """The changes to the schema's defaults that `config`'s choices bring, by dotted keys."""
    task = config.task_class
    terms = task.terms.get(config.observation, ())
    changes: dict[str, Any] = {"scenes.levels": task.levels, "terms": terms}
    both = f"{config.family} {config.observation}"
    choices = ["", config.family, config.observation, both, config.agent]
    choices += ["climbing", f"climbing {config.observation}"] * config.control.climbs
    for choice in dict.fromkeys(choices):
        changes |= flatten(DEFAULTS.get(choice, {})) | flatten(task.defaults.get(choice, {}))
    changes = {key.replace("rules.", f"{task.name}."): value for key, value in changes.items()}
    changes |= flatten({"vehicle": PRESETS[config.vehicle.preset]})
    if config.noisy:
        changes |= flatten({"sensor": NOISY})
    # Durations keep their length in seconds.
    stretch = ControlSettings().step_seconds / config.control.step_seconds
    for name in task.durations:
        usual = changes.get(key := f"{task.name}.{name}", getattr(task.Settings(), name))
        changes[key] = max(round(usual * stretch), 1)
    return changes
