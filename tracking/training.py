"""Training on the Follow task: the environment and the validation that `agents` is given."""

import contextlib
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from agents.run import Row, Run, check_unused
from agents.settings import TrainingSettings
from tracking.config import AirSims, Config, ConfigSource, configure
from tracking.flights import fly_scenes
from tracking.metrics import validation_score
from tracking.outputs import output_path
from tracking.pilots.loading import PolicyName, find_policy, open_learner
from tracking.pilots.pilot import Pilot, Reflex
from tracking.progress import progress_bar
from tracking.scenes import Scenes, at_random, split_scenes
from tracking.tasks.follow import Follow
from tracking.worlds import open_world, world_for_episodes
from unreal_blocks.world import World

STAGGER_FROM = 16  # worlds; fewer make no waves, and need every episode for their log

# Defaults for two special cases. What the user sets still wins.
FINE_TUNING = {
    "ppo.learning_rate": 5e-5,
    "dqn": {"learning_rate": 5e-5, "epsilon": 0.02},
}
IN_AIRSIM = {  # At ten steps a second, this is about an hour.
    "training": {"epochs": 16, "epoch_steps": 2048, "validate_every": 8},
    "scenes": {"training": 200, "validation": 4},
    "ppo": {"rollout": 1024, "minibatch": 256},
    "dqn": {"warm_up": 2048, "minibatch": 64},
}


def train(
    config: ConfigSource = None,
    *,
    out: str | Path | None = None,
    agent: str | None = None,
    task: str | None = None,
    level: str | Sequence[str] | None = None,
    scenes: str | Path | None = None,
    seed: int | None = None,
    epochs: int | None = None,
    minutes: float | None = None,
    start_from: PolicyName | None = None,
    airsim: AirSims = None,
    target: str | None = None,
    progress: bool = True,
) -> Run:
    """Train an agent into the new folder `out`. The other options override `config`.

    `start_from` is a run to fine-tune: its policy's weights and settings, and nothing of its log.
    """
    saved, weights_file = (None, None) if start_from is None else find_policy(start_from)
    settings = _settings(
        saved,
        config,
        agent=agent,
        task=task,
        level=level,
        scenes=scenes,
        seed=seed,
        epochs=epochs,
        minutes=minutes,
        airsim=airsim,
        target=target,
    )
    folder = output_path(out, settings.agent)
    check_unused(folder)
    practice, validation = split_scenes(settings)

    with (
        progress_bar(settings.agent.upper(), settings.training.epochs, progress) as report,
        contextlib.closing(open_world(settings, settings.training.batch_size, airsim)) as world,
    ):
        from agents import training  # TensorFlow loads only once the input has proved good.
        from tracking.tf_env import FollowEnv

        stagger = world.batch_size >= STAGGER_FROM
        follow = Follow(settings, world, at_random(practice, settings.seed), stagger=stagger)

        def score(policy: Callable[[np.ndarray], np.ndarray]) -> float:
            if settings.airsim.addresses:  # There are no other simulators to validate in.
                follow.abandon()
                return _validate(Reflex(policy), settings, world, validation)
            with world_for_episodes(settings, len(validation)) as spare:
                return _validate(Reflex(policy), settings, spare, validation)

        learner = open_learner(settings, weights_file)
        footer = f"\n# Trained on the {world.backend} backend.\n"
        run = Run.create(folder, settings.to_toml() + footer)
        shown: Row = {}
        for row in training.train(learner, FollowEnv(follow), run, settings.training, score):
            shown |= {name: value for name, value in row.items() if not math.isnan(value)}
            report(row["epoch"], _status(shown, settings.follow.steps))
    return run


def _validate(pilot: Pilot, config: Config, world: World, scenes: Scenes) -> float:
    flights = [flight for _, flight in fly_scenes(pilot, config, world, scenes)]
    return validation_score(flights, config.follow.steps)


def _settings(saved: ConfigSource, config: ConfigSource, **options: Any) -> Config:
    defaults: list[ConfigSource] = []
    if saved is not None:
        defaults += [saved, {"training": TrainingSettings()}, FINE_TUNING]
    if simulators := len(configure([*defaults, config], **options).airsim.addresses):
        return configure([*defaults, IN_AIRSIM, config], **options, batch_size=simulators)
    return configure([*defaults, config], **options)


def _status(row: Row, steps: int) -> str:
    parts = []
    if "reward_mean" in row:
        parts.append(f"reward {row['reward_mean']:.0f}/{steps}")
    if "validation_score" in row:
        parts.append(f"validation {row['validation_score']:.1f}")
    return "  ".join([*parts, f"{row['steps_per_second']:,.0f} steps/s"])
