"""From what a user names as POLICY to a pilot and the configuration that it flies with."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agents.run import Run, load_weights
from tracking.config import Config, ConfigSource, configure
from tracking.pilots.baselines import BASELINES
from tracking.pilots.pilot import Pilot, Reflex
from unreal_blocks.inputs import InputError

if TYPE_CHECKING:
    from agents.learner import Learner

PolicyName = str | os.PathLike[str]  # a baseline, a run folder, or a policy file in one

# What a saved run does not pass on: a test shares no seed or scene with training, and nobody
# connects to an address because a file names it.
NOT_INHERITED = {"seed": 0, "scenes.path": "", "airsim.addresses": [], "airsim.target": ""}


def choose_pilot(
    policy: PolicyName, source: ConfigSource, **options: Any
) -> tuple[Config, Callable[[], Pilot]]:
    """The configuration, and a function that makes the pilot, which may take seconds.

    A run starts from its saved configuration, which `source` and `options` may change.
    """
    if isinstance(policy, str) and (baseline := BASELINES.get(policy.lower())):
        config = configure(source, **options, agent="ppo", actions="continuous")
        return config, lambda: baseline(config)
    saved, weights_file = find_policy(policy)
    config = configure([saved, source], **options)
    return config, lambda: Reflex(open_learner(config, weights_file).act)


def find_policy(policy: PolicyName) -> tuple[ConfigSource, Path]:
    """A run's settings, and the file that was named or else the run's best."""
    path = Path(policy)
    run = Run(path.parent if path.is_file() else path)
    if not run.config_file.is_file():
        raise InputError(
            f"{path}: is neither a run nor a baseline. "
            f"Name a folder that `train` wrote, or one of {', '.join(BASELINES)}."
        )
    if not path.is_file():
        path = run.best_file if run.best_file.exists() else run.latest_file
    return [run.config_file, NOT_INHERITED], path


def open_learner(config: Config, weights_file: Path | None) -> "Learner":
    weights = None if weights_file is None else load_weights(weights_file)

    from agents.training import make_learner  # Baselines fly without TensorFlow.
    from tracking.tf_env import specs

    learner = make_learner(config.agent_settings, *specs(config), config.seed)
    try:
        if weights is not None:
            learner.set_weights(weights)
    except ValueError:
        raise InputError(
            f"{weights_file}: does not fit the configuration. "
            "Keep agent, actions, layers, dueling and perception.sectors as they were in training."
        ) from None
    return learner
