"""Training on the Follow task: the environment and the validation that `agents` is given."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from agents.run import Row, Run, check_unused
from tracking.config import ConfigSource, configure
from tracking.flights import fly_scenes
from tracking.metrics import validation_score
from tracking.outputs import output_path
from tracking.pilots.pilot import Reflex
from tracking.progress import progress_bar
from tracking.scenes import at_random, split_scenes
from tracking.tasks.follow import Follow
from tracking.worlds import open_world

STAGGER_FROM = 16  # worlds; fewer make no waves, and need every episode for their log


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
    progress: bool = True,
) -> Run:
    """Train an agent into the new folder `out`. The other options override `config`."""
    settings = configure(
        config,
        agent=agent,
        task=task,
        level=level,
        scenes=scenes,
        seed=seed,
        epochs=epochs,
        minutes=minutes,
    )
    folder = output_path(out, settings.agent)
    check_unused(folder)

    with progress_bar(settings.agent.upper(), settings.training.epochs, progress) as report:
        practice, validation = split_scenes(settings)

        from agents import training  # TensorFlow loads only once the input has proved good.
        from tracking.tf_env import FollowEnv, specs

        def score(policy: Callable[[np.ndarray], np.ndarray]) -> float:
            batches = fly_scenes(Reflex(policy), settings, validation)
            flights = [flight for batch in batches for flight in batch]
            return validation_score(flights, settings.follow.steps)

        learner = training.make_learner(settings.agent_settings, *specs(settings), settings.seed)
        world = open_world(settings, settings.training.batch_size)
        stagger = world.batch_size >= STAGGER_FROM
        follow = Follow(settings, world, at_random(practice, settings.seed), stagger=stagger)
        with FollowEnv(follow) as env:
            run = Run.create(folder, settings.to_toml())
            shown: Row = {}
            for row in training.train(learner, env, run, settings.training, score):
                shown |= {name: value for name, value in row.items() if not math.isnan(value)}
                report(int(row["epoch"]), _status(shown, settings.follow.steps))
    return run


def _status(row: Row, steps: int) -> str:
    parts = []
    if "reward_mean" in row:
        parts.append(f"reward {row['reward_mean']:.0f}/{steps}")
    if "validation_score" in row:
        parts.append(f"validation {row['validation_score']:.1f}")
    return "  ".join([*parts, f"{row['steps_per_second']:,.0f} steps/s"])
