"""`evaluate`: fly test episodes, and keep what they show."""

import itertools
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tracking.common.outputs import output_path
from tracking.common.progress import announce_duration, progress_bar
from tracking.config.schema import Config
from tracking.config.sources import AirSims, ConfigSource
from tracking.envs.scenes import evaluation_scenes
from tracking.evaluation.recording import recorded_at_once, recording
from tracking.evaluation.results import FAILURES, SUMMARY, Evaluation, assess
from tracking.pictures.plots import figure_kind
from tracking.pilots.flights import fly_scenes
from tracking.pilots.loading import AnyPolicy, load
from tracking.worlds import world_for_episodes
from unreal_blocks.inputs import InputError

DEFAULT_EPISODES = 100
DEFAULT_REAL_TIME_STEPS = 1500  # in all, for each simulator: over 6 minutes at 4 steps/s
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
    record: bool = False,
    figures: str = "png",
    seed: int | None = None,
    airsim: AirSims = None,
    target: str | None = None,
    allow_code: bool = False,
    progress: bool = True,
) -> Evaluation:
    """Fly `episodes` test scenes of `level`, or each file of `scenes` once. `out` saves it all.

    `policy` is anything that `load` takes.
    With `failures`, `out` also gets a map and a clip of each failed episode's last seconds.
    With `record`, it gets each episode's frames, boxes, actions and rewards as arrays.
    `figures` is the kind of file for charts and maps: "png", "pdf" or "svg".
    If the flight is cut short, the batches that have ended are saved: in `out`, or in its folder
    `partial` if `out` holds earlier results.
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
    if (failures or record) and folder is None:
        raise InputError("failures, record: they write files. Give a folder as `out`.")
    figures = figure_kind(figures)
    named = evaluation_scenes(settings, check_episodes(episodes, settings))
    _check_size(len(named), settings)

    pilot, count = loaded.pilot, len(named)
    at_once = min(count, recorded_at_once(count, settings)) if record else count
    flown: dict[int, np.ndarray] = {}
    with (
        world_for_episodes(settings, at_once, airsim) as world,
        recording(folder if record else None) as recorder,
        progress_bar("Episodes", count, progress) as report,
    ):
        announce_duration(world, count, count * settings.rules.steps, progress)
        scenes_in_order = [scene for _, scene in named]
        on_step = recorder.add if recorder else None
        try:
            for number, flight in fly_scenes(
                pilot, settings, world, scenes_in_order, report, on_step
            ):
                flown[number] = flight
                if recorder:
                    recorder.save(number % world.batch_size, number)
        except BaseException:
            # Failures end first, so only a batch that has ended altogether gives a true score.
            whole = next(it for it in itertools.count() if it not in flown)
            if folder is not None and (whole := whole - whole % world.batch_size):
                cut_short = assess(
                    loaded, world, named, [flown[it] for it in range(whole)], figures
                )
                _keep(cut_short, folder)
            raise
        evaluation = assess(loaded, world, named, [flown[it] for it in range(count)], figures)
        if folder is not None:
            evaluation.save(folder)
    if failures and folder is not None:
        from tracking.evaluation.failures import save_failures  # It loads OpenCV and FFmpeg.

        save_failures(folder / FAILURES, evaluation, named, settings, figures, progress)
    return evaluation


def _keep(cut_short: Evaluation, folder: Path) -> None:
    """Save the start of an evaluation, but never in place of earlier results."""
    folder = cut_short.save(folder / "partial" if (folder / SUMMARY).exists() else folder)
    logging.getLogger(__name__).warning(
        f"{folder} has the first {len(cut_short.flights)} episodes."
    )


def check_episodes(episodes: int | None, config: Config, pilots: int = 1) -> int:
    """How many scenes to draw for each of so many pilots, unless there are files."""
    if config.scenes.path and episodes is not None:
        raise InputError("episodes, scenes: each scene file is flown once. Leave episodes out.")
    count = DEFAULT_EPISODES if episodes is None else episodes
    if episodes is None and (world := config.capabilities).real_time:
        count = min(
            count,
            (world.copies or 1) * max(DEFAULT_REAL_TIME_STEPS // (pilots * config.rules.steps), 1),
        )
    if not config.scenes.path:
        _check_size(count, config)
    return count


def _check_size(episodes: int, config: Config) -> None:
    if not 1 <= episodes <= MAX_EPISODES:
        raise InputError(f"episodes: found {episodes:,}. Choose from 1 to {MAX_EPISODES:,}.")
    if episodes * config.rules.steps > MAX_STEPS:
        raise InputError(f"episodes, steps: over {MAX_STEPS:,} steps in all. Lower one of them.")
