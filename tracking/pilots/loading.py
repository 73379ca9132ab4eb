"""From what a user names as POLICY to a pilot and the configuration that it flies with."""

import functools
import math
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from agents.parts import Observation, map_parts, named_parts
from agents.run import Run, RunError, load_arrays
from tracking.config import BUILT_IN, ConfigSource, changes_only, configure, option_changes
from tracking.pilots.baselines import BASELINES, OWN_SETTINGS, SCRIPTED, find_baseline
from tracking.pilots.exported import (
    DESCRIPTION,
    PRETRAINED,
    export_folder,
    exported_policy,
    exported_settings,
)
from tracking.pilots.pilot import Pilot, Reflex, Valuing
from tracking.plugins import check_allowed, import_named
from tracking.settings import TASK_LEVELS, Config
from tracking.spaces import observation_space
from unreal_blocks.inputs import InputError

if TYPE_CHECKING:
    from agents.learner import Learner

PolicyName = str | os.PathLike[str]  # a run or a policy file in one, an export, or a baseline
AnyPolicy = PolicyName | Pilot | Callable[[Observation], np.ndarray]

# What a saved run does not pass on: a test shares no seed or scene with training, and nobody
# connects to an address because a file names it.
NOT_INHERITED = {"seed": 0, "scenes.path": "", "noisy": False} | BUILT_IN
TRAINING_ONLY = {f"{task}.reward": "" for task in TASK_LEVELS}


class Policy:
    """A pilot with its name and configuration. It loads when first used, which may take seconds."""

    def __init__(
        self, name: str, config: Config, make_pilot: Callable[[], Pilot], run: Run | None = None
    ) -> None:
        self.name, self.config, self._make_pilot, self.run = name, config, make_pilot, run
        self._space = observation_space(config)

    def training_loss(self) -> float | None:
        """DQN's, in the last epoch of its run."""
        if self.run is None or self.config.family != "dqn" or not self.run.log_file.exists():
            return None
        loss = float(self.run.read_log("td_loss")["td_loss"][-1])
        return None if math.isnan(loss) else loss

    @functools.cached_property
    def pilot(self) -> Pilot:
        return self._make_pilot()

    def reset(self, seeds: Sequence[int]) -> None:
        self.pilot.reset(seeds)

    def act(self, observation: Observation) -> np.ndarray:
        """The action for one observation, or one for each of a batch."""
        parts = map_parts(lambda it, part: np.asarray(part, it.dtype), self._space, observation)
        name, example = next(iter(named_parts(self._space).items()))
        if named_parts(parts)[name].ndim > len(example.shape):
            return self.pilot.act(parts)
        return self.pilot.act(map_parts(lambda part: part[None], parts))[0]


def load(
    policy: AnyPolicy, config: ConfigSource = None, *, allow_code: bool = False, **options: Any
) -> Policy:
    """A run, an export, "pretrained", a baseline's name, or a pilot or function of your own.

    A run or export starts from its saved configuration, which `config` and `options` may change.
    A network that a run names as module:function is imported only with `allow_code`.
    """
    if isinstance(policy, Policy):
        settings = _changed(policy.config, config, options)
        return Policy(policy.name, settings, lambda: policy.pilot, policy.run)
    if not isinstance(policy, str | os.PathLike):
        return _own(getattr(policy, "__name__", type(policy).__name__), policy, config, options)

    name, path = os.fspath(policy), export_folder(policy)
    if isinstance(policy, str) and name.lower() in BASELINES:
        settings = configure([OWN_SETTINGS.get(name.lower()), config], **options | SCRIPTED)
        baseline = find_baseline(name.lower(), settings)
        return Policy(name, settings, lambda: baseline(settings))
    if re.fullmatch(r"[\w.]{2,}:[\w.]+", name) and not path.exists():
        return _own(name, import_named(name, "policy"), config, options)
    if (path / DESCRIPTION).is_file():
        saved = exported_settings(path)
        settings = _changed([saved, NOT_INHERITED], config, options)
        return Policy(name, settings, lambda: Reflex(exported_policy(path, settings)))

    settings, weights_file = trained_settings(path, config, allow_code, **options)
    return Policy(
        name, settings, lambda: _trained(settings, weights_file), Run(weights_file.parent)
    )


def _trained(config: Config, weights_file: Path) -> Pilot:
    learner: Any = open_learner(config, weights_file)
    if config.family == "dqn" and config.task != "follow":  # Their papers measure Q.
        return Valuing(learner.act, learner.action_values)
    return Reflex(learner.act)


def _own(name: str, pilot: Any, config: ConfigSource, options: dict[str, Any]) -> Policy:
    pilot = pilot() if isinstance(pilot, type) else pilot
    if not isinstance(pilot, Pilot) and not callable(pilot):
        raise InputError(f"policy: {name} is no function, and has no `reset` and `act`.")
    ready = pilot if isinstance(pilot, Pilot) else Reflex(pilot)
    return Policy(name, configure(config, **options), lambda: ready)


def trained_settings(
    policy: PolicyName, config: ConfigSource, allow_code: bool, **options: Any
) -> tuple[Config, Path]:
    """The configuration to fly a run's policy with, and the file of its weights."""
    saved, weights_file = find_policy(policy)
    settings = _changed(saved, config, options)
    check_allowed(settings, changes_only(config), allow_code)
    return settings, weights_file


def _changed(saved: ConfigSource, config: ConfigSource, options: dict[str, Any]) -> Config:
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
    from tracking.tf_env import specs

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
