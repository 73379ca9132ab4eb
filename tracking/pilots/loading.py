"""From what a user names as POLICY to a pilot and the configuration that it flies with."""

import functools
import math
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from agents.parts import Observation, map_parts, named_parts
from agents.runs.run import Run
from tracking.common.plugins import import_named
from tracking.config.merge import ConfigSource, configure
from tracking.config.schema import Config
from tracking.perception.observer import observation_space
from tracking.pilots.baselines import BASELINES, OWN_SETTINGS, SCRIPTED, find_baseline
from tracking.pilots.exported import DESCRIPTION, export_folder, exported_policy, exported_settings
from tracking.pilots.pilot import Pilot, QPilot, StatelessPilot
from tracking.pilots.trained import (
    NOT_INHERITED,
    PolicyName,
    changed_settings,
    open_learner,
    trained_settings,
)
from unreal_blocks.inputs import InputError

AnyPolicy = PolicyName | Pilot | Callable[[Observation], np.ndarray]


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
        settings = changed_settings(policy.config, config, options)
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
        settings = changed_settings([saved, NOT_INHERITED], config, options)
        return Policy(name, settings, lambda: StatelessPilot(exported_policy(path, settings)))

    settings, weights_file = trained_settings(path, config, allow_code, **options)
    return Policy(
        name, settings, lambda: _trained(settings, weights_file), Run(weights_file.parent)
    )


def _trained(config: Config, weights_file: Path) -> Pilot:
    learner: Any = open_learner(config, weights_file)
    if config.family == "dqn" and config.task != "follow":  # Their papers measure Q.
        return QPilot(learner.act, learner.action_values)
    return StatelessPilot(learner.act)


def _own(name: str, pilot: Any, config: ConfigSource, options: dict[str, Any]) -> Policy:
    pilot = pilot() if isinstance(pilot, type) else pilot
    if not isinstance(pilot, Pilot) and not callable(pilot):
        raise InputError(f"policy: {name} is no function, and has no `reset` and `act`.")
    ready = pilot if isinstance(pilot, Pilot) else StatelessPilot(pilot)
    return Policy(name, configure(config, **options), lambda: ready)
