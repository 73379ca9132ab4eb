"""Training on a task: the environment and the validation that `agents` is given."""

import contextlib
import math
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agents import check_framework
from agents.policy import Policy
from agents.runs.files import drafts_in, write_whole
from agents.runs.run import Row, Run, check_unused
from tracking.common.outputs import output_path
from tracking.common.plugins import import_named
from tracking.common.progress import announce, announce_duration, progress_bar
from tracking.config.merge import configure
from tracking.config.saved import resumed_config, training_config
from tracking.config.schema import Config
from tracking.config.sources import AirSims, ConfigSource, option_changes
from tracking.envs.loop import TaskLoop
from tracking.envs.scenes import RandomScenes, Scenes, split_scenes
from tracking.pilots import loading
from tracking.pilots.flights import fly_scenes
from tracking.pilots.pilot import PolicyPilot
from tracking.pilots.teacher import Teacher, load_teacher
from tracking.pilots.trained import PolicyName, find_policy, open_learner
from tracking.rules import rules_of
from tracking.tasks.step import SUCCESS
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
    teacher: PolicyName | None = None,
    airsim: AirSims = None,
    gazebo: str | Path | None = None,
    target: str | None = None,
    resume: bool = False,
    allow_code: bool = False,
    on_epoch: Callable[[Run], object] = lambda run: None,
    progress: bool = True,
) -> Run:
    """Train an agent into the new folder `out`, or with `resume` go on with the run in it.

    The other options override `config`. `start_from` is a run to fine-tune: its policy's weights
    and its settings. `teacher` is a policy for PPO to imitate at first.
    Code that a saved run names is imported only with `allow_code`.
    """
    check_framework()
    options: dict[str, Any] = {"agent": agent, "task": task, "level": level, "scenes": scenes}
    options |= {"observation": observation, "seed": seed, "epochs": epochs, "minutes": minutes}
    options |= {"airsim": airsim, "gazebo": gazebo, "target": target, "noisy": noisy}
    if not isinstance(teacher, str | os.PathLike | None):
        raise InputError("teacher: a run keeps it by name. Give a folder, a name or module:name.")
    options |= {"teacher": teacher and os.fspath(teacher)}
    user: ConfigSource = [config, option_changes(options)]
    saved, weights_file = (None, None) if start_from is None else find_policy(start_from)
    if resume:
        if out is None:
            raise InputError("resume: which run? Add --out RUN.")
        run = Run(out)
        settings = resumed_config(run, user, allow_code)
    else:
        settings = training_config(saved, user, allow_code)
        run = Run(output_path(out, settings.agent))
        check_unused(run.folder)
    import_named(settings.rules.reward, f"{settings.task_class.name}.reward")
    import_named(settings.agent_settings.network, f"{settings.family}.network")
    is_taught = _has_teacher(settings, _epochs_logged(run))
    taught_by = load_teacher(settings, allow_code) if is_taught else None
    own_scenes = run.folder / "scenes"
    training_set, validation = split_scenes(
        configure(settings, scenes=own_scenes) if own_scenes.is_dir() else settings
    )
    # Whatever can be wrong with the input shows before there is a folder. Without weights to
    # check, the folder comes first, so that a run can be resumed even if it dies while loading.
    learner = None if weights_file is None else open_learner(settings, weights_file, is_taught)

    with (
        contextlib.closing(open_world(settings, settings.training.batch_size, airsim)) as world,
        run.locked(),
        progress_bar(settings.agent.upper(), settings.training.epochs, progress) as report,
    ):
        announce(f"{settings.agent.upper()} trains by the {rules_of(settings)}.", progress)
        announce_duration(world, *_workload(settings, run, len(validation)), progress)
        text = settings.to_toml("train", world.backend)
        if not resume:
            run.start(text)
        if settings.scenes.path and not own_scenes.is_dir():
            _keep_copies(settings.scenes.path, own_scenes)

        learner = learner or open_learner(settings, None, is_taught)
        rows = _epochs(learner, taught_by, settings, world, run, training_set, validation)
        if resume:  # Only now is it known that the run can go on.
            write_whole(run.config_file, text.encode())
        shown: Row = {}
        for row in rows:
            shown |= {name: value for name, value in row.items() if not math.isnan(value)}
            report(row["epoch"], _status(shown, settings))
            on_epoch(run)
    return run


def _has_teacher(config: Config, epochs_done: float) -> bool:
    return bool(config.teacher) and epochs_done < config.ppo.imitation * config.training.epochs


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
    with drafts_in(folder.parent) as scratch:
        (draft := scratch / folder.name).mkdir()
        files = scene_files(scenes)
        for file in files:
            shutil.copyfile(file, draft / (file.name if len(files) > 1 else "scene.toml"))
        draft.rename(folder)


def _epochs(
    learner: "Learner",
    teacher: loading.Policy | None,
    config: Config,
    world: World,
    run: Run,
    training_set: Scenes,
    validation: Scenes,
) -> Iterator[Row]:
    from agents import training
    from tracking.envs.tf_env import TrainingEnv, sight_spec

    task_class = config.task_class
    next_scene = RandomScenes(training_set, config.seed, start=_epochs_logged(run))
    # Episodes that succeed by lasting end together, and so in waves.
    stagger = task_class.at_time_limit == SUCCESS and world.batch_size >= STAGGER_FROM
    loop = TaskLoop(
        config,
        world,
        next_scene,
        stagger=stagger,
        skip_lone_clothes=True,
        varied=True,
        privileged=bool(config.privileged_terms),
    )

    def score(policy: Policy) -> float:
        with contextlib.ExitStack() as opened:
            if world.capabilities.copies is None:
                spare = opened.enter_context(world_for_episodes(config, len(validation)))
            else:  # There is no other to validate in.
                loop.abandon()
                spare = world
            flown = fly_scenes(PolicyPilot(policy), config, spare, validation)
            flights = [flight for _, flight in flown]
        return task_class.validation_score(flights, config)

    advise = Teacher(teacher, loop).advise if teacher else None
    env = TrainingEnv(loop, sight_spec(config, bool(teacher)), advise)

    def dismissing(row: Row) -> Row:
        if not _has_teacher(config, row["epoch"]):
            env.advise = None
        return row

    return map(dismissing, training.train(learner, env, run, config.training, score))


def _status(row: Row, config: Config) -> str:
    parts = [config.task_class.status(row, config)] if "reward_mean" in row else []
    if "validation_score" in row:
        parts.append(f"validation {row['validation_score']:.1f}")
    return "  ".join([*parts, f"{row['steps_per_second']:,.0f} steps/s"])
