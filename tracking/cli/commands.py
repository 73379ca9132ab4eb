"""The commands."""

import errno
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperGroup

import tracking
from agents.errors import DivergedError, ExportError, NotInstalledError, RunError
from tracking.cli.airsim import app as airsim_app
from tracking.cli.compare import compare
from tracking.cli.console import say
from tracking.cli.options import (
    AGENTS,
    AirSim,
    AllowCode,
    Changes,
    ConfigFile,
    Episodes,
    Epochs,
    Gazebo,
    Levels,
    NewFolder,
    Noisy,
    Observation,
    Policy,
    Scenes,
    Seed,
    Steps,
    Target,
    Task,
    sources,
)
from tracking.common.garbage import collect_seldom
from tracking.common.outputs import output_path, release_unused
from unreal_blocks.inputs import InputError
from unreal_blocks.world import WorldError


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except EOFError as error:  # Typer would take it for Ctrl-D at a prompt, and say "Aborted!".
            raise OSError(
                f"a file or a connection ended too soon ({error}). "
                "Check that the files that you named are whole, then repeat the command."
            ) from error


app = typer.Typer(
    cls=_Commands,
    help="Teach a drone to follow a walking person.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(airsim_app, name="airsim")


@app.command()
def demo(
    out: NewFolder = None,
    seed: Seed = None,
    epochs: Epochs = None,
    config: ConfigFile = None,
    changes: Changes = None,
    allow_code: AllowCode = False,
) -> None:
    """Train DQN and PPO briefly, test both, and leave plots and a clip."""
    from tracking.cli.report import print_comparison

    result = tracking.demo(
        sources(config, changes), out=out, seed=seed, epochs=epochs, allow_code=allow_code
    )
    print_comparison({name: each.summary for name, each in result.evaluations.items()})
    say("")
    for title, path in result.pictures.items():
        say(f"{title + ':':21}{path}")


@app.command()
def train(
    agent: Annotated[str | None, Option(help=f"{AGENTS}. Default: ppo.")] = None,
    out: NewFolder = None,
    task: Task = None,
    observation: Observation = None,
    levels: Levels = None,
    scenes: Scenes = None,
    noisy: Noisy = None,
    seed: Seed = None,
    epochs: Epochs = None,
    minutes: Annotated[float | None, Option(help="Stop early, after this long.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the run in --out.")] = False,
    start_from: Annotated[Path | None, Option("--from", help="A run to fine-tune.")] = None,
    teacher: Annotated[
        str | None,
        Option(metavar="POLICY", help="First imitate this: planner, pretrained or a run."),
    ] = None,
    airsim: AirSim = None,
    gazebo: Gazebo = None,
    target: Target = None,
    allow_code: AllowCode = False,
    config: ConfigFile = None,
    changes: Changes = None,
) -> None:
    """Train an agent into a run folder."""
    run = tracking.train(
        sources(config, changes),
        out=out,
        agent=agent,
        task=task,
        observation=observation,
        level=levels,
        scenes=scenes,
        noisy=noisy,
        seed=seed,
        airsim=airsim,
        gazebo=gazebo,
        target=target,
        allow_code=allow_code,
        epochs=epochs,
        minutes=minutes,
        resume=resume,
        start_from=start_from,
        teacher=teacher,
    )
    say(f"The run is in {run.folder}. Give that folder to evaluate, watch or plot.")


@app.command()
def evaluate(
    policy: Policy,
    out: Annotated[Path | None, Option(help="A folder. Default: a new one in runs/.")] = None,
    task: Task = None,
    levels: Levels = None,
    scenes: Scenes = None,
    noisy: Noisy = None,
    episodes: Episodes = None,
    steps: Steps = None,
    failures: Annotated[
        bool, Option("--failures", help="Save a map and a clip of each failure's last seconds.")
    ] = False,
    record: Annotated[
        bool, Option("--record", help="Save each episode's frames, boxes, actions and rewards.")
    ] = False,
    figures: Annotated[str, Option(help="Save the figures as png, pdf or svg.")] = "png",
    seed: Seed = None,
    airsim: AirSim = None,
    gazebo: Gazebo = None,
    target: Target = None,
    allow_code: AllowCode = False,
    config: ConfigFile = None,
    changes: Changes = None,
) -> None:
    """Fly test episodes, and print and save the scores."""
    from tracking.cli.report import print_summary
    from tracking.evaluation.files.layout import FAILURES, RECORDINGS

    folder = output_path(out, "evaluation")
    evaluation = tracking.evaluate(
        policy,
        sources(config, changes),
        out=folder,
        task=task,
        level=levels,
        scenes=scenes,
        noisy=noisy,
        episodes=episodes,
        failures=failures,
        record=record,
        figures=figures,
        steps=steps,
        seed=seed,
        airsim=airsim,
        gazebo=gazebo,
        target=target,
        allow_code=allow_code,
    )
    print_summary(evaluation.summary)
    kind = evaluation.summary["figures"]
    charts = " and ".join(f"{name}.{kind}" for name in evaluation.charts)
    say(f"summary.json, steps.csv, {charts} are in {folder}")
    if record:
        say(f"The episodes' arrays are in {folder / RECORDINGS}")
    if failures and any(evaluation.causes):
        say(f"The failures' pictures are in {folder / FAILURES}")


@app.command()
def watch(
    policy: Policy,
    out: Annotated[Path | None, Option(help="A .gif or .mp4. Default: a new GIF in runs/.")] = None,
    task: Task = None,
    levels: Levels = None,
    scenes: Scenes = None,
    noisy: Noisy = None,
    episode: Annotated[int, Option(help="Which of evaluate's episodes, counted from 0.")] = 0,
    views: Annotated[
        list[str], Option("--view", help="chase, camera, depth or map. Repeat it for more.")
    ] = ["camera", "depth", "map"],  # noqa: B006 - Typer copies it
    size: Annotated[int, Option(help="The clip's height in pixels.")] = 320,
    steps: Steps = None,
    seed: Seed = None,
    airsim: AirSim = None,
    gazebo: Gazebo = None,
    target: Target = None,
    allow_code: AllowCode = False,
    config: ConfigFile = None,
    changes: Changes = None,
) -> None:
    """Film an episode: from the drone's camera, from behind it, or on a map."""
    from tracking.rules import level_notes, rules_of

    loaded = tracking.load(
        policy,
        sources(config, changes),
        task=task,
        test_level=levels,
        scenes=scenes,
        noisy=noisy,
        steps=steps,
        seed=seed,
        airsim=airsim,
        gazebo=gazebo,
        target=target,
        allow_code=allow_code,
    )
    path = tracking.watch(loaded, out=out, episode=episode, view=views, size=size)
    say(f"{policy} flew by the {rules_of(loaded.config)}.")
    for note in level_notes(loaded.config):
        say(note)
    say(f"The clip is {path}")


@app.command()
def plot(
    runs: Annotated[list[Path], Argument(help="Run folders.")],
    show: Annotated[
        list[str],
        Option(help="reward, success, terms, or a column of log.csv. Repeat it for more."),
    ] = ["reward"],  # noqa: B006 - Typer copies it
    out: Annotated[
        Path | None, Option(help="A .png, .pdf or .svg. Default: a new PNG in runs/.")
    ] = None,
) -> None:
    """Draw some runs' curves: by default the minimum, maximum and mean reward per epoch."""
    say(f"The plot is {tracking.plot(*runs, show=show, out=out)}")


app.command()(compare)


@app.command()
def export(
    run: Annotated[Path, Argument(help="A run folder, or its latest.npz.")],
    out: NewFolder = None,
    allow_code: AllowCode = False,
) -> None:
    """Write a run's policy for TF-Agents, TensorFlow, LiteRT and ONNX, and check each."""
    folder = tracking.export(run, out=out, allow_code=allow_code)
    say(f"{folder} holds {', '.join(sorted(part.name for part in folder.iterdir()))}.")
    say("Each form gave the trained policy's actions on real observations.")
    if not (folder / "policy.onnx").exists():
        say("For policy.onnx too, install this package with its `onnx` extra.")


def main() -> None:
    """Exit with 0 when done, 2 on bad input, and 1 on any other failure."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Clean up, as for Ctrl-C.
    collect_seldom()
    try:
        app(prog_name="tracking-drone")
    except (InputError, RunError, NotInstalledError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except (WorldError, DivergedError, ExportError, OSError, MemoryError) as error:
        full = getattr(error, "errno", None) == errno.ENOSPC
        remedy = ". Free some, then repeat the command; `train` needs --resume." if full else ""
        print(f"Error: {error}{remedy}", file=sys.stderr)
        sys.exit(1)
    finally:
        release_unused()
