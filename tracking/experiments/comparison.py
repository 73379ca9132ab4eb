"""`compare`: train what is missing, test it all on the same scenes, and write the results."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path

from agents import check_keras
from agents.run import Run, check_unused
from tracking.config import AirSims, ConfigSource
from tracking.experiments.job import Job
from tracking.experiments.plan import Configs, Sweep, combinations
from tracking.experiments.results import Comparison
from tracking.experiments.trials import Summary, Test, Trial, scene_parcel
from tracking.experiments.workers import cores, finished, open_executor
from tracking.outputs import output_path, save
from tracking.pilots.baselines import BASELINES
from tracking.progress import progress_bar
from unreal_blocks.airsim.settings import AirSimError
from unreal_blocks.inputs import InputError

FORMAT = 1
MARKER = "comparison.json"


def compare(
    config: ConfigSource = None,
    *,
    out: str | Path | None = None,
    agent: str | Sequence[str] | None = None,
    configs: Configs = (),
    sweep: Sweep | None = None,
    seeds: int = 5,
    task: str | None = None,
    observation: str | None = None,
    level: str | Sequence[str] | None = None,
    scenes: str | Path | None = None,
    epochs: int | None = None,
    test_level: str | Sequence[str] | None = None,
    test_scenes: str | Path | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    airsim: AirSims = None,
    target: str | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    progress: bool = True,
) -> Comparison:
    """Train every combination of `configs`, `agent` and `sweep` with each seed, and test them.

    `config` changes them all. `test_level` and what follows it, up to `target`, are for the tests.
    A run that fails is listed in the result's `failures`, and the others go on.
    """
    check_keras()
    if workers is not None and (workers < 1 or scheduler):
        raise InputError("workers: it is for this machine, and at least 1. A cluster has its own.")
    agents = [agent] if isinstance(agent, str) else agent or ()
    options = {"task": task, "observation": observation, "level": level, "scenes": scenes}
    chosen = combinations(config, configs, agents, sweep or {}, seeds, epochs=epochs, **options)
    first = next(iter(chosen.values()))
    test = Test.like(first, test_level, test_scenes, steps, episodes, airsim, target)
    parcels = {path: scene_parcel(path) for path in {it.scenes.path for it in chosen.values()}}
    folder = output_path(out, "comparison")
    if not (folder / MARKER).exists():
        check_unused(folder)

    trials = [  # Seed by seed, so that a comparison cut short has some of every combination.
        Trial(folder, label, settings, first.seed + number)
        for number in range(seeds)
        for label, settings in chosen.items()
    ]
    summaries: dict[Trial, Summary] = {}
    failures: dict[str, str] = {}

    def fail(trial: Trial, reason: object) -> None:
        failures[str(trial)] = str(reason)
        logging.getLogger(__name__).warning(f"{trial} failed: {reason}")

    def conclude(trial: Trial) -> None:
        try:
            summaries[trial] = test.summary(trial.run, trial.test_folder)
        except (AirSimError, ValueError) as error:
            fail(trial, error)

    with (
        open_executor(scheduler, workers or cores()) as executor,
        Run(folder).locked(),
        progress_bar("Runs", len(trials), progress) as report,
    ):
        save(folder / MARKER, json.dumps({"format": FORMAT}).encode())
        missing = [trial for trial in trials if not trial.is_trained()]
        # The baselines go first: whatever is wrong with the test shows before any training.
        baselines = {name: test.summary(name, folder / "baselines" / name) for name in BASELINES}
        for trial in (trial for trial in trials if trial not in missing):
            conclude(trial)
            report(len(summaries) + len(failures), "")

        threads = 1 if scheduler else max(cores() // min(workers or cores(), len(missing) or 1), 1)
        jobs = {
            it: Job(it.inputs(parcels[chosen[it.label].scenes.path]), threads) for it in missing
        }
        for trial, outcome in finished(executor, jobs):
            if isinstance(outcome, str):
                fail(trial, outcome)
            else:
                trial.keep(outcome)
                conclude(trial)
            report(len(summaries) + len(failures), f"last: {trial}")

        done = {trial: summaries[trial] for trial in trials if trial in summaries}
        comparison = Comparison(folder, first, done, baselines, failures)
        comparison.save()
    return comparison
