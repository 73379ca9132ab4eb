"""Opening a run's policy: finding its files, and making a learner with its weights."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from agents.errors import RunError
from agents.networks.mirror import Symmetry, joined
from agents.runs.run import Run, load_arrays
from tracking.common.plugins import import_named
from tracking.config.schema import Config
from tracking.config.sources import Source, run_source
from tracking.perception.terms import mirrors_of, terms_of
from tracking.pilots.baselines import BASELINES
from tracking.pilots.exported import SHIPPED
from tracking.tasks.privileged import privileged_terms
from unreal_blocks.inputs import InputError

if TYPE_CHECKING:
    from agents.algorithms.learner import Learner

PolicyName = str | os.PathLike[str]  # a run or a policy file in one, an export, or a baseline


def find_policy(policy: PolicyName) -> tuple[Source, Path]:
    """A run's saved settings, and the file that was named or else the run's best."""
    path = Path(policy)
    run = Run(path.parent if path.is_file() else path)
    if not run.config_file.is_file():
        raise InputError(
            f"{path}: is not a run. Name a folder that `train` wrote; to fly, an export or one of "
            f"{', '.join([*SHIPPED, *BASELINES])} will also do."
        )
    if not path.is_file():
        path = run.best_file if run.best_file.exists() else run.latest_file
    return run_source(run), path


def symmetry_of(config: Config) -> Symmetry | None:
    """None unless the task, its actions and every term say what a mirror does to them."""
    parts, action = mirrors_of(terms_of(config), config), config.action_space.mirror()
    # A subclass or a reward of the user's may prefer one side.
    symmetric = vars(config.task_class).get("symmetric") and not config.rules.reward
    if not (symmetric and parts and action):
        return None
    privileged = mirrors_of(privileged_terms(config), config)
    observation = parts if config.observation == "pixels" else joined(*parts.values())
    return Symmetry(observation, action, joined(*privileged.values()) if privileged else None)


def open_learner(config: Config, weights_file: Path | None, taught: bool = False) -> "Learner":
    weights = None if weights_file is None else load_arrays(weights_file)[0]

    from agents.algorithms import make_learner  # Baselines and exports fly without TensorFlow.
    from agents.algorithms.learner import Setup
    from tracking.envs.tf_env import sight_spec, specs

    own = import_named(config.agent_settings.network, f"{config.family}.network")
    spaces = sight_spec(config, taught), specs(config, config.action_space)[1]
    setup = Setup(own, config.history, symmetry_of(config))
    learner = make_learner(config.agent_settings, *spaces, config.seed, setup)
    try:
        if weights is not None:
            learner.set_weights(weights)
    except RunError:
        raise InputError(
            f"{weights_file}: does not fit the configuration. "
            "Keep the agent, its network, its actions and its observation as they were in training."
        ) from None
    return learner
