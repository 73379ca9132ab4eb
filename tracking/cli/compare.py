"""The `compare` command."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import tracking
from tracking.cli.console import say
from tracking.cli.options import (
    AGENTS,
    AirSim,
    AllowCode,
    Changes,
    Episodes,
    Epochs,
    Gazebo,
    Levels,
    Noisy,
    Observation,
    Scenes,
    Steps,
    Target,
    Task,
    sources,
    sweeps,
)

Many = list[str] | None


def compare(
    agents: Annotated[Many, Option("--agent", help=f"{AGENTS}. Repeat it.")] = None,
    configs: Annotated[Many, Option("--config", help="A file or a name. Repeat it.")] = None,
    sweep: Annotated[
        Many, Option(metavar="KEY=A,B", help="Try each value, as in ppo.clip=0.1,0.2. Repeat it.")
    ] = None,
    seeds: Annotated[int, Option(help="Runs of each combination.")] = 5,
    out: Annotated[Path | None, Option(help="A new folder, or an earlier comparison's.")] = None,
    task: Task = None,
    observation: Observation = None,
    levels: Levels = None,
    scenes: Scenes = None,
    noisy: Noisy = None,
    epochs: Epochs = None,
    test_levels: Annotated[
        Many, Option("--test-level", help="Default: what evaluate would fly.")
    ] = None,
    test_scenes: Annotated[Path | None, Option(help="Scene files to test on.")] = None,
    episodes: Episodes = None,
    steps: Steps = None,
    airsim: AirSim = None,
    gazebo: Gazebo = None,
    target: Target = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Train on this Dask cluster.")
    ] = None,
    workers: Annotated[int | None, Option(help="Runs at once. Default: one for each core.")] = None,
    allow_code: AllowCode = False,
    changes: Changes = None,
) -> None:
    """Train agents or settings with several seeds, and tabulate their tests with intervals.

    --episodes, --steps, --airsim, --gazebo and --target are for the tests alone.
    --noisy is for both.
    """
    comparison = tracking.compare(
        sources(None, changes),
        out=out,
        agent=agents,
        configs=configs or (),
        sweep=sweeps(sweep),
        seeds=seeds,
        task=task,
        observation=observation,
        level=levels,
        scenes=scenes,
        noisy=noisy,
        epochs=epochs,
        test_level=test_levels,
        test_scenes=test_scenes,
        episodes=episodes,
        steps=steps,
        airsim=airsim,
        gazebo=gazebo,
        target=target,
        scheduler=scheduler,
        workers=workers,
        allow_code=allow_code,
    )
    from tracking.cli.report import print_table

    for table in comparison.tables():
        print_table(table)
    say(f"\nThe tables, curves and runs are in {comparison.folder}")
    if comparison.failures:
        raise Exit(1)
