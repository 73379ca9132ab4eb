"""From what a user names as POLICY to a pilot and the configuration that it flies with."""

import functools
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from agents.parts import Observation, map_parts, named_parts
from agents.runs.run import Run
from tracking.common.plugins import import_named, is_code_name
from tracking.config.checks import check_consistent
from tracking.config.merge import configure, merge
from tracking.config.saved import check_honoured, flying_config, unhonoured
from tracking.config.schema import Config
from tracking.config.sources import ConfigSource, option_changes
from tracking.envs.loop import TaskLoop
from tracking.perception.observer import observation_space
from tracking.pilots.baselines import BASELINES, baseline_config
from tracking.pilots.exported import DESCRIPTION, Export, export_folder
from tracking.pilots.pilot import (
    MapPilot,
    Pilot,
    PolicyPilot,
    PrivilegedPilot,
    QPilot,
    StatelessPilot,
    restart,
)
from tracking.pilots.trained import PolicyName, find_policy, open_learner
from unreal_blocks.inputs import InputError

AnyPolicy = PolicyName | Pilot | Callable[[Observation], np.ndarray]


@dataclass(frozen=True, repr=False)
class Policy:
    """A pilot with its name and configuration. It loads when first used, which may take seconds."""

    name: str
    kind: Literal["baseline", "trained", "own"]
    config: Config
    make_pilot: Callable[[Config], Pilot]
    run: Run | None = None
    _attached: list[TaskLoop] = field(default_factory=list, init=False)  # at most one

    def __repr__(self) -> str:
        return f"Policy({self.name!r})"

    def training_loss(self) -> float | None:
        """DQN's, in the last epoch of its run."""
        if self.run is None or self.config.family != "dqn" or not self.run.log_file.exists():
            return None
        loss = float(self.run.read_log("td_loss")["td_loss"][-1])
        return None if math.isnan(loss) else loss

    @functools.cached_property
    def pilot(self) -> Pilot:
        return self.make_pilot(self.config)

    @functools.cached_property
    def _space(self) -> Any:
        return observation_space(self.config)

    def reset(self, seeds: Sequence[int] | None = None) -> None:
        """Forget the episodes so far. `seeds` has one for each member."""
        size = self._attached[0].world.batch_size if self._attached else 1
        self.pilot.reset(range(size) if seeds is None else seeds)

    def attach(self, env: Any) -> None:
        """Fly in this environment of ours, from TF-Agents or Gymnasium.

        A policy with memory then knows when an episode starts, and the planner has its maps.
        """
        loop = getattr(getattr(env, "unwrapped", env), "loop", None)
        if not isinstance(loop, TaskLoop):
            raise InputError("attach: give an environment from make_env or gymnasium.make.")
        timing_and_filter = "control.step_seconds", "control.safety_filter"
        if key := unhonoured(self.config, loop.config, *timing_and_filter):
            raise InputError(f"attach: the environment has another {key}. Give it policy.config.")
        if isinstance(self.pilot, PrivilegedPilot):
            raise InputError(f"{self.name}: plans whole flights. Give it to evaluate or watch.")
        self._attached[:] = [loop]
        self.reset()
        if isinstance(self.pilot, MapPilot):
            self.pilot.attach(loop.perception)

    def act(self, observation: Observation) -> np.ndarray:
        """The action for one observation, or one for each of a batch."""
        for loop in self._attached:
            restart(self.pilot, loop.starting)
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
    Code that it names as module:name is imported only with `allow_code`.
    """
    user: ConfigSource = [config, option_changes(options)]
    if isinstance(policy, Policy):
        return _changed(policy, user, allow_code)
    if not isinstance(policy, str | os.PathLike):
        return _own(getattr(policy, "__name__", type(policy).__name__), policy, user, allow_code)

    name, path = os.fspath(policy), export_folder(policy)
    if isinstance(policy, str) and name.lower() in BASELINES:
        settings = baseline_config(name.lower(), user, allow_code)
        return Policy(name, "baseline", settings, BASELINES[name.lower()].make)
    if is_code_name(name) and not path.exists():
        return _own(name, import_named(name, "policy", object), user, allow_code)
    if (path / DESCRIPTION).is_file():
        export = Export(path)
        settings = export.config(user, allow_code)
        return Policy(name, "trained", settings, lambda it: PolicyPilot(export.policy(it)))

    saved, weights_file = find_policy(path)
    settings, make = (
        flying_config(saved, user, allow_code),
        functools.partial(_trained, weights_file),
    )
    return Policy(name, "trained", settings, make, Run(weights_file.parent))


def _changed(policy: Policy, user: ConfigSource, allow_code: bool) -> Policy:
    """A baseline is made anew for the new settings. Any other pilot stays the same."""
    user = [policy.config, user]
    if policy.kind == "baseline":
        return replace(policy, config=baseline_config(policy.name.lower(), user, allow_code))
    config = merge(user=user, allow_code=allow_code)
    if policy.kind == "trained":
        check_honoured(policy.config, config)
    return replace(policy, config=check_consistent(config), make_pilot=lambda _: policy.pilot)


def _trained(weights_file: Path, config: Config) -> Pilot:
    learner: Any = open_learner(config, weights_file)
    if config.family == "dqn" and "q_mean" in config.task_class.scores:
        return QPilot(learner.policy, learner.action_values)
    return PolicyPilot(learner.policy)


def _own(name: str, pilot: Any, user: ConfigSource, allow_code: bool) -> Policy:
    pilot = pilot() if isinstance(pilot, type) else pilot
    if not isinstance(pilot, Pilot) and not callable(pilot):
        raise InputError(f"policy: {name} is no function, and has no `reset` and `act`.")
    ready = pilot if isinstance(pilot, Pilot) else StatelessPilot(pilot)
    return Policy(name, "own", configure(user, allow_code=allow_code), lambda _: ready)
