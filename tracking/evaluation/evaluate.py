"""`evaluate`: fly test episodes, and keep what they show."""

import dataclasses
import itertools
import logging
from collections.abc import Container, Sequence
from pathlib import Path

import numpy as np

from agents.runs.files import drafts_in, numbered
from tracking.common.interrupts import uninterrupted
from tracking.common.outputs import output_path
from tracking.common.progress import announce_duration, progress_bar
from tracking.config.schema import Config
from tracking.config.sources import AirSims, ConfigSource
from tracking.envs.scenes import Named, evaluation_scenes
from tracking.evaluation.files.folder import ResultsFolder
from tracking.evaluation.files.layout import (
    FAILURES,
    PARTIAL,
    RECORDINGS,
    STEPS,
    SUMMARY,
    failure_name,
    recording_name,
)
from tracking.evaluation.files.recording import recorded_at_once, recording
from tracking.evaluation.results import Evaluation, assess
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
    gazebo: str | Path | None = None,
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
    `partial` if `out` holds earlier results. Only what an evaluation wrote is ever replaced.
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
        gazebo=gazebo,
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

    count = len(named)
    at_once = min(count, recorded_at_once(count, settings)) if record else count
    results = None if folder is None else ResultsFolder(folder)
    names = _file_names(settings, count, figures, record, failures)
    if results:
        results.ledger.check(names)

    pilot = loaded.pilot
    flown: dict[int, np.ndarray] = {}
    with (
        world_for_episodes(settings, at_once, airsim) as world,
        recording(folder if record else None) as recorder,
        progress_bar("Episodes", count, progress) as report,
    ):

        def finish(episodes: int, place: ResultsFolder | None) -> Evaluation:
            """Assess the first episodes, and save them with their recordings."""
            flights = [flown[episode] for episode in range(episodes)]
            evaluation = assess(loaded, world, named, flights, figures)
            if place is None:
                return evaluation
            recordings = recorder.files(episodes) if recorder else ()
            summary = place.save(evaluation.files(figures), evaluation.summary, recordings)
            return dataclasses.replace(evaluation, summary=summary)

        announce_duration(world, count, count * settings.rules.steps, progress)
        scenes_in_order = [scene for _, scene in named]
        on_step = recorder.add if recorder else None
        try:
            for number, flight in fly_scenes(
                pilot, settings, world, scenes_in_order, report, on_step
            ):
                if recorder:
                    recorder.save(number % world.batch_size, number)
                flown[number] = flight  # Only now, so that it never counts without its recording.
            if results:
                results.ledger.check(names)  # Something may have been put there meanwhile.
        except BaseException:
            with uninterrupted():
                if results and (whole := _in_whole_batches(flown, count, world.batch_size)):
                    place = _beside_earlier(results, names)
                    place.warn_of_earlier(finish(whole, place).summary)
                    logging.getLogger(__name__).warning(
                        f"{place.path} has the first {whole} episodes"
                        f"{', with their recordings' if record else ''}."
                    )
            raise
        with uninterrupted():
            evaluation = finish(count, results)
    if results:
        try:
            if failures and any(evaluation.causes):
                evaluation = _add_failures(results, evaluation, named, settings, progress)
        finally:
            results.warn_of_earlier(evaluation.summary)
    return evaluation


def _file_names(
    config: Config, episodes: int, figures: str, record: bool, failures: bool
) -> list[str]:
    """All that the evaluation may write, since which episodes will fail is not known."""
    task = config.task_class
    names = [SUMMARY, STEPS, f"{task.chart}.{figures}", f"flights.{figures}"]
    if record:
        names += [f"{RECORDINGS}/{recording_name(episode)}" for episode in range(episodes)]
    if failures:
        pictures = itertools.product(range(episodes), task.causes, (figures, "gif"))
        names += [f"{FAILURES}/{failure_name(*picture)}" for picture in pictures]
    return names


def _in_whole_batches(flown: Container[int], episodes: int, batch_size: int) -> int:
    """How many episodes give a true score. Failures end first, so half a batch does not."""
    ended = next(it for it in itertools.count() if it not in flown)
    return ended if ended == episodes else ended - ended % batch_size


def _beside_earlier(results: ResultsFolder, names: list[str]) -> ResultsFolder:
    """Where the start of an evaluation takes the place of no results, and of no user's file."""
    places = map(ResultsFolder, numbered(results.path / PARTIAL))
    first = [] if results.holds_results() else [results]
    return next(it for it in itertools.chain(first, places) if not it.ledger.in_the_way(names))


def _add_failures(
    results: ResultsFolder, evaluation: Evaluation, named: Named, config: Config, progress: bool
) -> Evaluation:
    from tracking.evaluation.failures import save_failures  # It loads OpenCV and FFmpeg.

    with drafts_in(results.path) as drafts:
        save_failures(drafts, evaluation, named, config, evaluation.summary["figures"], progress)
        summary = results.add_failures(sorted(drafts.iterdir()), evaluation.summary)
    return dataclasses.replace(evaluation, summary=summary)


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
