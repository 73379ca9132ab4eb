"""Training on a task: the environment and the validation that `agents` is given."""

import contextlib
import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from agents import check_keras
from agents.runs.files import write_whole
from agents.runs.run import Row, Run, check_unused
from tracking.common.outputs import output_path
from tracking.common.plugins import check_allowed, import_named
from tracking.common.progress import announce_duration, progress_bar
from tracking.config.merge import AirSims, ConfigSource, changes_only, configure
from tracking.config.runs import new_settings, resumed_settings
from tracking.config.schema import Config
from tracking.envs.scenes import Scenes, at_random, split_scenes
from tracking.evaluation.metrics import validation_score
from tracking.pilots.flights import fly_scenes
from tracking.pilots.pilot import Pilot, StatelessPilot
from tracking.pilots.trained import PolicyName, find_policy, open_learner
from tracking.tasks import TASKS
from tracking.worlds import open_world, world_for_episodes
from unreal_blocks.inputs import InputError
from unreal_blocks.scene import scene_files
from unreal_blocks.world import World

if TYPE_CHECKING:
    from agents.algorithms.learner import Learner

STAGGER_FROM = 16  # worlds; fewer make no waves, and need every episode for their log


def train(
    config: ConfigSource = None,
    *,
    out: str | Path | None = None,
    agent: str | None = None,
    task: str | None = None,
    observation: str | None = None,
    level: str | Sequence[str] | None = None,
    scenes: str | Path | None = None,
    noisy: bool | None = None,
    seed: int | None = None,
    epochs: int | None = None,
    minutes: float | None = None,
    start_from: PolicyName | None = None,
    airsim: AirSims = None,
    target: str | None = None,
    resume: bool = False,
    allow_code: bool = False,
    on_epoch: Callable[[Run], object] = lambda run: None,
    progress: bool = True,
) -> Run:
    """Train an agent into the new folder `out`, or with `resume` go on with the run in it.

    The other options override `config`. `start_from` is a run to fine-tune: its policy's weights
    and its settings. Code that a saved run names is imported only with `allow_code`.
    """
    check_keras()
    options: dict[str, Any] = {"agent": agent, "task": task, "level": level, "scenes": scenes}
    options |= {"observation": observation, "seed": seed, "epochs": epochs, "minutes": minutes}
    options |= {"airsim": airsim, "target": target, "noisy": noisy}
    saved, weights_file = (None, None) if start_from is None else find_policy(start_from)
    if resume:
        if out is None:
            raise InputError("resume: which run? Add --out RUN.")
        run = Run(out)
        settings = resumed_settings(run, config, **options)
    else:
        settings = new_settings(saved, config, **options)
        run = Run(output_path(out, settings.agent))
        check_unused(run.folder)
    check_allowed(settings, changes_only(config), allow_code)
    import_named(settings.rules.reward, f"{settings.task}.reward")
    import_named(settings.agent_settings.network, f"{settings.family}.network")
    own_scenes = run.folder / "scenes"
    training_set, validation = split_scenes(
        configure(settings, scenes=own_scenes) if own_scenes.is_dir() else settings
    )
    # Whatever can be wrong with the input shows before there is a folder. Without weights to
    # check, the folder comes first, so that a run can be resumed even if it dies while loading.
    learner = None if weights_file is None else open_learner(settings, weights_file)

    with (
        contextlib.closing(open_world(settings, settings.training.batch_size, airsim)) as world,
        run.locked(),
        progress_bar(settings.agent.upper(), settings.training.epochs, progress) as report,
    ):
        announce_duration(world, *_workload(settings, run, len(validation)), progress)
        text = f"{settings.to_toml()}\n# Trained on the {world.backend} backend.\n"
        if not resume:
            run.start(text)
        if settings.scenes.path and not own_scenes.is_dir():
            _keep_copies(settings.scenes.path, own_scenes)

        learner = learner or open_learner(settings, None)
        rows = _epochs(learner, settings, world, run, training_set, validation)
        if resume:  # Only now is it known that the run can go on.
            write_whole(run.config_file, text.encode())
        shown: Row = {}
        for row in rows:
            shown |= {name: value for name, value in row.items() if not math.isnan(value)}
            report(row["epoch"], _status(shown, settings))
            on_epoch(run)
    return run


def _workload(config: Config, run: Run, validation_scenes: int) -> tuple[int, int]:
    """The episodes and the steps that are left to fly, validation included."""
    budget, length = config.training, config.rules.steps
    epochs = max(budget.epochs - _epochs_logged(run), 1)
    tests = math.ceil(epochs / budget.validate_every) * validation_scenes
    steps = epochs * budget.epoch_steps + tests * length
    return math.ceil(steps / length), steps


def _epochs_logged(run: Run) -> int:
    return len(run.log_file.read_bytes().splitlines()[1:]) if run.log_file.exists() else 0


def _keep_copies(scenes: str, folder: Path) -> None:
    """So that the run can be resumed wherever it is moved."""
    (draft := folder.with_name("scenes.part")).mkdir(exist_ok=True)
    files = scene_files(scenes)
    for file in files:
        shutil.copyfile(file, draft / (file.name if len(files) > 1 else "scene.toml"))
    draft.rename(folder)


def _epochs(
    learner: "Learner",
    config: Config,
    world: World,
    run: Run,
    training_set: Scenes,
    validation: Scenes,
) -> Iterator[Row]:
    from agents import training
    from tracking.envs.tf_env import TaskEnv

    logged = _epochs_logged(run)
    next_scene = at_random(training_set, config.seed, start=logged)
    # Only following ends at a fixed time, and so in waves.
    stagger = config.task == "follow" and world.batch_size >= STAGGER_FROM
    task = TASKS[config.task](config, world, next_scene, stagger=stagger, skip_lone_clothes=True)

    def score(policy: Callable[[np.ndarray], np.ndarray]) -> float:
        if config.airsim.addresses:  # There are no other simulators to validate in.
            task.abandon()
            return _validate(StatelessPilot(policy), config, world, validation)
        with world_for_episodes(config, len(validation)) as spare:
            return _validate(StatelessPilot(policy), config, spare, validation)

    return training.train(learner, TaskEnv(task), run, config.training, score)


def _validate(pilot: Pilot, config: Config, world: World, scenes: Scenes) -> float:
    flights = [flight for _, flight in fly_scenes(pilot, config, world, scenes)]
    return validation_score(flights, config)


def _status(row: Row, config: Config) -> str:
    parts = []
    if "reward_mean" in row and config.task == "follow":
        parts.append(f"reward {row['reward_mean']:.0f}/{config.follow.steps}")
    elif "success" in row:
        parts.append(f"success {row['success']:.2f}")
    if "validation_score" in row:
        parts.append(f"validation {row['validation_score']:.1f}")
    return "  ".join([*parts, f"{row['steps_per_second']:,.0f} steps/s"])
