"""`compare`: train what is missing, test it all on the same scenes, and write the results."""

import contextlib
import logging
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

from agents import check_framework
from agents.runs.run import Run, check_unused
from tracking.common.outputs import output_path, save
from tracking.common.progress import progress_bar
from tracking.config.sources import AirSims, ConfigSource
from tracking.experiments.plan import Configs, Sweep, make_plan
from tracking.experiments.reports.layout import file_names, ledger_of
from tracking.experiments.reports.results import Comparison
from tracking.experiments.trials import Benchmark, Summary, Trial, scene_files_for_job
from tracking.experiments.workers.job import Job
from tracking.experiments.workers.pool import cores, finished, open_executor
from tracking.pilots.baselines import baselines_for
from unreal_blocks.inputs import InputError

MARKER, MARK = "comparison.json", b'{"format": 1}'


def compare(
    config: ConfigSource = None,
    *,
    out: str | Path | None = None,
    agent: str | Sequence[str] | None = None,
    configs: Configs | str | Path = (),
    sweep: Sweep | None = None,
    seeds: int = 5,
    task: str | None = None,
    observation: str | None = None,
    level: str | Sequence[str] | None = None,
    scenes: str | Path | None = None,
    noisy: bool | None = None,
    epochs: int | None = None,
    test_level: str | Sequence[str] | None = None,
    test_scenes: str | Path | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    airsim: AirSims = None,
    gazebo: str | Path | None = None,
    target: str | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    allow_code: bool = False,
    progress: bool = True,
) -> Comparison:
    """Train every combination of `configs`, `agent` and `sweep` with each seed, and test them.

    `config` changes them all. `test_level` and what follows it, up to `target`, are for the tests.
    A run that fails is listed in the result's `failures`, and the others go on.
    """
    check_framework()
    if workers is not None and (workers < 1 or scheduler):
        raise InputError("workers: it is for this machine, and at least 1. A cluster has its own.")
    agents = [agent] if isinstance(agent, str) else agent or ()
    options = {"task": task, "observation": observation, "level": level, "scenes": scenes}
    configs = [configs] if isinstance(configs, str | Path) else configs
    chosen, first = make_plan(
        config,
        configs,
        agents,
        sweep or {},
        seeds,
        allow_code,
        epochs=epochs,
        noisy=noisy,
        **options,
    )
    test = Benchmark.like(
        first,
        level=test_level,
        scenes=test_scenes,
        steps=steps,
        episodes=episodes,
        airsim=airsim,
        gazebo=gazebo,
        target=target,
        runs=seeds * len(chosen),
        progress=progress,
    )
    own_scenes = {
        path: scene_files_for_job(path, first)
        for path in {it.scenes.path for it in chosen.values()}
    }
    folder = output_path(out, "comparison")
    if not (folder / MARKER).exists():
        check_unused(folder)
    elif (folder / MARKER).read_bytes().strip() != MARK:
        raise InputError(f"{folder}: is of a newer version, or damaged. Upgrade, or change --out.")
    ledger_of(folder).check(file_names(first.task_class.chart == "paths"))

    trials = [  # Seed by seed, so that a comparison cut short has some of every combination.
        Trial(folder, label, settings, first.seed + number)
        for number in range(seeds)
        for label, settings in chosen.items()
    ]
    summaries: dict[Trial, Summary] = {}
    failures: dict[str, str] = {}

    @contextlib.contextmanager
    def isolated(trial: Trial) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # The user's own code may raise anything.
            failures[str(trial)] = str(error) or type(error).__name__
            logging.getLogger(__name__).warning(f"{trial} failed: {failures[str(trial)]}")

    owner = uuid.uuid4().hex
    with open_executor(scheduler, workers or cores(), owner) as executor, Run(folder).locked():
        save(folder / MARKER, MARK)
        missing = [trial for trial in trials if not trial.is_trained()]
        # The baselines go first: whatever is wrong with the test shows before any training.
        names = baselines_for(test.config)
        baselines = {name: test.summary(name, folder / "baselines" / name) for name in names}

        threads = 1 if scheduler else max(cores() // min(workers or cores(), len(missing) or 1), 1)
        jobs = {
            it: Job(it.inputs(own_scenes[chosen[it.label].scenes.path]), threads, owner)
            for it in missing
        }
        # Tests wait: they can take hours in AirSim, and until a run is kept it is only in memory.
        with progress_bar("Runs", len(jobs), progress and bool(jobs)) as report:
            for done, (trial, outcome) in enumerate(finished(executor, jobs), start=1):
                with isolated(trial):
                    trial.keep(outcome.result())
                report(done, f"last: {trial}")

        trained = [trial for trial in trials if str(trial) not in failures]
        with progress_bar("Tests", len(trained), progress) as report:
            for done, trial in enumerate(trained, start=1):
                with isolated(trial):
                    summaries[trial] = test.summary(trial.run, trial.test_folder)
                report(done, "")
        comparison = Comparison(folder, test.config, summaries, baselines, failures)
        comparison.save()
    return comparison
