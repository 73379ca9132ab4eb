"""The commands. An option means the same in each."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import tracking
from agents.run import RunError
from tracking.cli.report import print_comparison, print_summary, say
from tracking.outputs import output_path
from unreal_blocks.inputs import InputError, parse_value

app = typer.Typer(
    help="Teach a drone to follow a walking person.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

LEVELS = "open, blocks, clutter, dense or crowd."
Policy = Annotated[
    str, Argument(help="A run folder, its best.npz or latest.npz, or hover, random or pid.")
]
ConfigFile = Annotated[Path | None, Option("--config", help="A TOML file of settings.")]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change one setting, such as ppo.clip=0.1."),
]
Levels = Annotated[list[str] | None, Option("--level", help=f"{LEVELS} Repeat it for a mix.")]
Scenes = Annotated[
    Path | None, Option(help="A scene file or a folder of them, in place of levels.")
]
Seed = Annotated[int | None, Option(help="Decides all that is random. Default: 0.")]
Epochs = Annotated[int | None, Option(help="How many epochs to train for.")]
Steps = Annotated[int | None, Option(help="Steps in an episode. Default: 500.")]
NewFolder = Annotated[Path | None, Option(help="A new folder. Default: one in runs/.")]


def _settings(file: Path | None, changes: list[str] | None) -> list[Any]:
    pairs = [change.partition("=") for change in changes or ()]
    for key, equals, _ in pairs:
        if not equals:
            raise InputError(f"--set {key}: no value. Write KEY=VALUE, such as ppo.clip=0.1.")
    return [file, {key.strip(): parse_value(value.strip()) for key, _, value in pairs}]


@app.command()
def demo(
    out: NewFolder = None,
    seed: Seed = None,
    epochs: Epochs = None,
    config: ConfigFile = None,
    changes: Changes = None,
) -> None:
    """Train DQN and PPO briefly, test both, and leave plots and a clip."""
    result = tracking.demo(_settings(config, changes), out=out, seed=seed, epochs=epochs)
    print_comparison({name: each.summary for name, each in result.evaluations.items()})
    say("")
    for title, path in result.pictures.items():
        say(f"{title + ':':21}{path}")


@app.command()
def train(
    agent: Annotated[str | None, Option(help="ppo (the default) or dqn.")] = None,
    out: NewFolder = None,
    task: Annotated[str | None, Option(help="follow.")] = None,
    levels: Levels = None,
    scenes: Scenes = None,
    seed: Seed = None,
    epochs: Epochs = None,
    minutes: Annotated[float | None, Option(help="Stop early, after this long.")] = None,
    config: ConfigFile = None,
    changes: Changes = None,
) -> None:
    """Train an agent into a run folder."""
    run = tracking.train(
        _settings(config, changes),
        out=out,
        agent=agent,
        task=task,
        level=levels,
        scenes=scenes,
        seed=seed,
        epochs=epochs,
        minutes=minutes,
    )
    say(f"The run is in {run.folder}. Give that folder to evaluate, watch or plot.")


@app.command()
def evaluate(
    policy: Policy,
    out: Annotated[Path | None, Option(help="A folder. Default: a new one in runs/.")] = None,
    levels: Levels = None,
    scenes: Scenes = None,
    episodes: Annotated[int | None, Option(help="Scenes to draw. Default: 100.")] = None,
    steps: Steps = None,
    seed: Seed = None,
    config: ConfigFile = None,
    changes: Changes = None,
) -> None:
    """Fly test episodes, and print and save the scores."""
    folder = output_path(out, "evaluation")
    evaluation = tracking.evaluate(
        policy,
        _settings(config, changes),
        out=folder,
        level=levels,
        scenes=scenes,
        episodes=episodes,
        steps=steps,
        seed=seed,
    )
    print_summary(evaluation.summary)
    say(f"summary.json, steps.csv and reward.png are in {folder}")


@app.command()
def watch(
    policy: Policy,
    out: Annotated[Path | None, Option(help="A .gif or .mp4. Default: a new GIF in runs/.")] = None,
    levels: Levels = None,
    scenes: Scenes = None,
    episode: Annotated[int, Option(help="Which of evaluate's episodes, counted from 0.")] = 0,
    steps: Steps = None,
    seed: Seed = None,
    config: ConfigFile = None,
    changes: Changes = None,
) -> None:
    """Film an episode: the camera with the box, depth, and a map."""
    path = tracking.watch(
        policy,
        _settings(config, changes),
        out=out,
        level=levels,
        scenes=scenes,
        episode=episode,
        steps=steps,
        seed=seed,
    )
    say(f"The clip is {path}")


@app.command()
def plot(
    runs: Annotated[list[Path], Argument(help="Run folders.")],
    out: Annotated[
        Path | None, Option(help="A .png, .pdf or .svg. Default: a new PNG in runs/.")
    ] = None,
) -> None:
    """Draw the minimum, maximum and mean reward per epoch of some runs."""
    say(f"The plot is {tracking.plot(*runs, out=out)}")


def main() -> None:
    """Exit with 0 when done, 2 on bad input, and 1 on any other failure."""
    try:
        app(prog_name="tracking-drone")
    except (InputError, RunError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except (OSError, MemoryError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
