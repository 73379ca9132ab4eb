"""From what a user names as POLICY to a pilot and the configuration that it flies with."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agents.run import Run, load_weights
from tracking.config import Config, ConfigSource, configure
from tracking.pilots.baselines import BASELINES
from tracking.pilots.pilot import Pilot, Reflex
from unreal_blocks.inputs import InputError

PolicyName = str | os.PathLike[str]  # a baseline, a run folder, or a policy file in one


def choose_pilot(
    policy: PolicyName, source: ConfigSource, **options: Any
) -> tuple[Config, Callable[[], Pilot]]:
    """The configuration, and a function that makes the pilot, which may take seconds.

    A run starts from its saved configuration, which `source` and `options` may change.
    """
    if isinstance(policy, str) and (baseline := BASELINES.get(policy.lower())):
        config = configure(source, **options, agent="ppo", actions="continuous")
        return config, lambda: baseline(config)

    path = Path(policy)
    run = Run(path.parent if path.is_file() else path)
    if not run.config_file.is_file():
        raise InputError(
            f"{path}: is neither a run nor a baseline. "
            f"Name a folder that `train` wrote, or one of {', '.join(BASELINES)}."
        )
    # A run's seed and scene files were for training; a test shares neither.
    config = configure([run.config_file, {"seed": 0, "scenes.path": ""}, source], **options)
    if not path.is_file():
        path = run.best_file if run.best_file.exists() else run.latest_file
    return config, lambda: _trained(path, config)


def _trained(path: Path, config: Config) -> Pilot:
    weights = load_weights(path)

    from agents.training import make_learner  # Baselines fly without TensorFlow.
    from tracking.tf_env import specs

    learner = make_learner(config.agent_settings, *specs(config), config.seed)
    try:
        learner.set_weights(weights)
    except ValueError:
        raise InputError(
            f"{path}: does not fit the configuration. "
            "Keep agent, actions, layers, dueling and perception.sectors as they were in training."
        ) from None
    return Reflex(learner.act)
