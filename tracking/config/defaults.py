"""Defaults that depend on a choice, such as the task, the agent or the hardware."""

from typing import Any

from tracking.config.schema import Config, Hardware, build, flatten
from tracking.control.settings import ControlSettings
from unreal_blocks.sensors.noise import NOISY, STEREO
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

_FIELD = flatten(
    {
        "vehicle.preset": "px4",
        "camera": {"width": 112, "height": 64, "fov": 90.0}
        | {"pitch": -10.0, "offset": 0.2, "bolted": True},
        "sensor": STEREO | {"misses": 0.1, "jitter": 0.05, "false_boxes": 0.05},
    }
)
HARDWARE: dict[Hardware, dict[str, Any]] = {
    "ideal": {},
    "field": _FIELD,
    "narrow-field": _FIELD | {"camera.height": 80, "camera.fov": 69.0},
}
# A real camera and detector have errors of their own, in place of those that `NOISY` makes up.
_NOISY_IN_FIELD = {key: NOISY[key] for key in ("delay", "lag_error", "drift")} | {"misses": 0.2}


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
    changes |= HARDWARE[config.hardware]
    changes |= flatten({"vehicle": PRESETS[config.vehicle.preset]})
    if config.noisy:
        changes |= flatten({"sensor": NOISY if config.hardware == "ideal" else _NOISY_IN_FIELD})
    # Durations keep their length in seconds.
    stretch = ControlSettings().step_seconds / config.control.step_seconds
    for name in task.durations:
        usual = changes.get(key := f"{task.name}.{name}", getattr(task.Settings(), name))
        changes[key] = max(round(usual * stretch), 1)
    return changes


def default_values(config: Config) -> dict[str, Any]:
    """Every key's default, under `config`'s choices."""
    return flatten(build([("defaults", {"task": config.task} | defaults_for(config))]))
