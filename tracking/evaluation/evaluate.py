"""`evaluate`: fly test episodes, and keep what they show."""

import logging
from collections.abc import Sequence
from pathlib import Path

from tracking.common.outputs import output_path
from tracking.common.progress import announce_duration, progress_bar
from tracking.config.merge import AirSims, ConfigSource
from tracking.config.schema import Config
from tracking.envs.scenes import evaluation_scenes
from tracking.evaluation.results import Evaluation, assess
from tracking.pilots.flights import fly_scenes
from tracking.pilots.loading import AnyPolicy, load
from tracking.tasks.scores import FAILURES
from tracking.worlds import world_for_episodes
from unreal_blocks.inputs import InputError

DEFAULT_EPISODES = 100
DEFAULT_AIRSIM_STEPS = 1500  # in all, for each simulator: over 6 minutes at 4 steps/s
MAX_EPISODES = 20_000
MAX_STEPS = 10_000_000  # over all episodes


def evaluate(
    policy: AnyPolicy,
    config: ConfigSource = None,
    *,
    out: str | Path | None = None,
    task: str | None = None,
    level: str | Sequence[str] | None = None,
    scenes: str | Path | None = None,
    noisy: bool | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    failures: bool = False,
    seed: int | None = None,
    airsim: AirSims = None,
    target: str | None = None,
    allow_code: bool = False,
    progress: bool = True,
) -> Evaluation:
    """Fly `episodes` test scenes of `level`, or each file of `scenes` once. `out` saves it all.

    `policy` is anything that `load` takes.
    With `failures`, `out` also gets a map and a clip of each failed episode's last seconds.
    If the flight is cut short, `out` gets the episodes flown until then.
    """
    loaded = load(
        policy,
        config,
        task=task,
        test_level=level,
        scenes=scenes,
        noisy=noisy,
        steps=steps,
        seed=seed,
        airsim=airsim,
        target=target,
        allow_code=allow_code,
    )
    settings = loaded.config
    folder = None if out is None else output_path(out, "evaluation")
    if failures and folder is None:
        raise InputError("failures: their pictures are files. Give a folder as `out`.")
    named = evaluation_scenes(settings, check_episodes(episodes, settings))
    _check_size(len(named), settings)

    pilot, flown = loaded.pilot, {}
    with (
        world_for_episodes(settings, len(named), airsim) as world,
        progress_bar("Episodes", len(named), progress) as report,
    ):
        announce_duration(world, len(named), len(named) * settings.rules.steps, progress)
        flights = fly_scenes(
            pilot, settings, world, [scene for _, scene in named], lambda done: report(done, "")
        )
        try:
            for number, flight in flights:
                flown[number] = flight
        finally:  # AirSim is slow, so keep what there is, however it ended.
            if 0 in flown:
                evaluation = assess(loaded, world, named, flown)
                if folder is not None:
                    evaluation.save(folder)
                    if (kept := len(evaluation.flights)) < len(named):
                        logging.getLogger(__name__).warning(
                            f"{folder} has the first {kept} episodes."
                        )
    if failures and folder is not None:
        from tracking.pictures.failures import save_failures  # It loads OpenCV and FFmpeg.

        episodes_flown = evaluation.causes, evaluation.flights, [scene for _, scene in named]
        save_failures(folder / FAILURES, *episodes_flown, settings, progress)
    return evaluation


def check_episodes(episodes: int | None, config: Config, pilots: int = 1) -> int:
    """How many scenes to draw for each of so many pilots, unless there are files."""
    if config.scenes.path and episodes is not None:
        raise InputError("episodes, scenes: each scene file is flown once. Leave episodes out.")
    count = DEFAULT_EPISODES if episodes is None else episodes
    if episodes is None and (simulators := len(config.airsim.addresses)):
        count = min(
            count, simulators * max(DEFAULT_AIRSIM_STEPS // (pilots * config.rules.steps), 1)
        )
    if not config.scenes.path:
        _check_size(count, config)
    return count


def _check_size(episodes: int, config: Config) -> None:
    if not 1 <= episodes <= MAX_EPISODES:
        raise InputError(f"episodes: found {episodes:,}. Choose from 1 to {MAX_EPISODES:,}.")
    if episodes * config.rules.steps > MAX_STEPS:
        raise InputError(f"episodes, steps: over {MAX_STEPS:,} steps in all. Lower one of them.")
