"""The one training loop."""

import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from agents.algorithms.learner import Learner
from agents.errors import DivergedError, RunError
from agents.policy import Policy
from agents.runs.checkpoints import Checkpointer
from agents.runs.episodes import EpisodeStatistics
from agents.runs.run import Row, Run
from agents.runs.tensorboard import tensorboard
from agents.settings import TrainingSettings

# isort: split
from tf_agents.environments import BatchedPyEnvironment, PyEnvironment
from tf_agents.trajectories import StepType


def train(
    learner: Learner,
    env: PyEnvironment,
    run: Run,
    settings: TrainingSettings,
    score: Callable[[Policy], float],
) -> Iterator[Row]:
    """Train from the run's last checkpoint on, yielding each row of the log once it is written.

    `score` rates a policy on validation problems; the run keeps the one it rates highest.
    A run that cannot go on raises at once, before the first row is asked for.
    """
    checkpointer = Checkpointer(run, learner)
    if checkpointer.epoch > settings.epochs:
        raise RunError(f"epochs: the run has done {checkpointer.epoch} already. Ask for more.")
    return _epochs(learner, env, run, settings, score, checkpointer)


def _epochs(
    learner: Learner,
    env: PyEnvironment,
    run: Run,
    settings: TrainingSettings,
    score: Callable[[Policy], float],
    checkpointer: Checkpointer,
) -> Iterator[Row]:
    if not env.batched:
        env = BatchedPyEnvironment([env], multithreading=False)
    epoch_length = math.ceil(settings.epoch_steps / env.batch_size)  # in steps of the batch
    episodes = EpisodeStatistics()
    bounds = env.action_spec().minimum, env.action_spec().maximum
    time_step = env.reset()
    began, earlier_seconds = time.perf_counter(), checkpointer.seconds

    with tensorboard(run, checkpointer.rows()) as plot:
        for epoch in range(checkpointer.epoch + 1, settings.epochs + 1):
            losses: list[np.ndarray] = []
            epoch_began = time.perf_counter()
            for step in range((epoch - 1) * epoch_length, epoch * epoch_length):
                progress = step / (settings.epochs * epoch_length)
                action = _finite(learner.explore(time_step, progress), epoch)
                next_time_step = env.step(np.clip(action, *bounds))
                # `score` may have borrowed the environment. Its episodes then hit a time limit.
                kinds = np.where(next_time_step.is_first(), StepType.LAST, time_step.step_type)
                time_step = time_step._replace(step_type=kinds)
                losses += _finite(learner.learn(time_step, action, next_time_step, progress), epoch)
                episodes.add(next_time_step, _info(env))
                time_step = next_time_step
            now = time.perf_counter()
            for weights in learner.weights().values():
                _finite(weights, epoch)

            last = epoch == settings.epochs or 0 < settings.minutes * 60 <= now - began
            due = last or epoch % settings.validate_every == 0
            validation = score(learner.policy) if due else math.nan
            row = {
                "epoch": epoch,
                "steps": epoch * epoch_length * env.batch_size,
                "seconds": earlier_seconds + time.perf_counter() - began,
                "steps_per_second": epoch_length * env.batch_size / (now - epoch_began),
                **episodes.take(),
                **_mean_losses(learner.loss_names, losses),
                "validation_score": validation,
            }
            checkpointer.add(row, last)
            plot(row)
            yield row
            if last:
                return


def _finite(values: Any, epoch: int) -> Any:
    if not np.isfinite(values).all():
        raise DivergedError(
            f"Training turned NaN in epoch {epoch}, and stopped. The run keeps its last good "
            "checkpoint. Start a new one with a lower learning rate or smaller rewards."
        )
    return values


def _info(env: PyEnvironment) -> dict[str, np.ndarray]:
    try:
        return env.get_info()
    except NotImplementedError:
        return {}


def _mean_losses(names: tuple[str, ...], losses: list[np.ndarray]) -> Row:
    means = np.mean(losses, axis=0, dtype=float) if losses else [math.nan] * len(names)
    return dict(zip(names, means, strict=True))
