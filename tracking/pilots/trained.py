"""Opening a run's policy: the settings that it passes on, and a learner with its weights."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agents.errors import RunError
from agents.runs.run import Run, load_arrays
from tracking.common.plugins import check_allowed, import_named
from tracking.config.merge import BUILT_IN, ConfigSource, changes_only, configure, option_changes
from tracking.config.schema import TASK_LEVELS, Config
from tracking.pilots.baselines import BASELINES
from tracking.pilots.exported import PRETRAINED
from unreal_blocks.inputs import InputError

if TYPE_CHECKING:
    from agents.algorithms.learner import Learner

PolicyName = str | os.PathLike[str]  # a run or a policy file in one, an export, or a baseline

# What a saved run does not pass on: a test shares no seed or scene with training, and nobody
# connects to an address because a file names it.
NOT_INHERITED = {"seed": 0, "scenes.path": "", "noisy": False} | BUILT_IN
TRAINING_ONLY = {f"{task}.reward": "" for task in TASK_LEVELS}


def trained_settings(
    policy: PolicyName, config: ConfigSource, allow_code: bool, **options: Any
) -> tuple[Config, Path]:
    """The configuration to fly a run's policy with, and the file of its weights."""
    saved, weights_file = find_policy(policy)
    settings = changed_settings(saved, config, options)
    check_allowed(settings, changes_only(config), allow_code)
    return settings, weights_file


def changed_settings(saved: ConfigSource, config: ConfigSource, options: dict[str, Any]) -> Config:
    """A policy's settings, with the user's changes. Its actions mean nothing in another task."""
    task = changes_only(saved).task
    if changes_only([saved, config, option_changes({"task": options.get("task")})]).task != task:
        raise InputError(f"task: this policy was trained for {task}, and flies only that.")
    return configure([saved, TRAINING_ONLY, config], **options)


def find_policy(policy: PolicyName) -> tuple[ConfigSource, Path]:
    """A run's settings, and the file that was named or else the run's best."""
    path = Path(policy)
    run = Run(path.parent if path.is_file() else path)
    if not run.config_file.is_file():
        raise InputError(
            f"{path}: is not a run. Name a folder that `train` wrote; to fly, an export or one of "
            f"{', '.join([PRETRAINED, *BASELINES])} will also do."
        )
    if not path.is_file():
        path = run.best_file if run.best_file.exists() else run.latest_file
    return [run.config_file, NOT_INHERITED], path


def open_learner(config: Config, weights_file: Path | None) -> "Learner":
    weights = None if weights_file is None else load_arrays(weights_file)[0]

    from agents.training import make_learner  # Baselines and exports fly without TensorFlow.
    from tracking.envs.tf_env import specs

    body = import_named(config.agent_settings.network, f"{config.family}.network")
    learner = make_learner(config.agent_settings, *specs(config), config.seed, body, config.history)
    try:
        if weights is not None:
            learner.set_weights(weights)
    except RunError:
        raise InputError(
            f"{weights_file}: does not fit the configuration. "
            "Keep the agent, its network, its actions and its observation as they were in training."
        ) from None
    return learner
