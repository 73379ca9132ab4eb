"""Options that several commands share. Each means the same in all of them."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from unreal_blocks.inputs import InputError, parse_value

# Written out, so that --help need not load the simulator. A test compares them with the source.
LEVELS = (
    "For follow: open, blocks, clutter, dense, crowd, corridors, forest, pacing, jog, hide, park, "
    "indoor, team, hills, terraces, woods, market. "
    "For escape: shapes, woodland, moving, pillars, grove. "
    "For reach: office, library, canteen."
)
AGENTS = "ppo, sac, dqn, nature-dqn, dueling-dqn, mb-dqn, rq-dqn"
NAMED = (
    "classic, escape-paper, field, narrow-field, pretrained, pretrained-pixels, revise-q-paper, "
    "tracking-paper, wild"
)
Policy = Annotated[
    str,
    Argument(
        help="A run, its latest.npz, an export, pretrained, pretrained-pixels, "
        "a baseline such as pid, or module:name."
    ),
]
ConfigFile = Annotated[Path | None, Option("--config", help=f"A TOML file, or {NAMED}.")]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change one setting, such as ppo.clip=0.1."),
]
Levels = Annotated[list[str] | None, Option("--level", help=f"{LEVELS} Repeat it for a mix.")]
Scenes = Annotated[
    Path | None, Option(help="A scene file or a folder of them, in place of levels.")
]
Noisy = Annotated[
    bool | None, Option("--noisy", help="Noisy, late sensors and a drone that drifts.")
]
Observation = Annotated[str | None, Option(help="vector (the default) or pixels.")]
Seed = Annotated[int | None, Option(help="Decides all that is random. Default: 0.")]
Epochs = Annotated[int | None, Option(help="How many epochs to train for.")]
Episodes = Annotated[
    int | None, Option(help="Test scenes. Default: 100, or a few in AirSim or Gazebo.")
]
Task = Annotated[str | None, Option(help="follow (the default), escape, reach, or module:name.")]
Steps = Annotated[int | None, Option(help="Steps in an episode. Default: 500 to follow, else 200.")]
NewFolder = Annotated[Path | None, Option(help="A new folder. Default: one in runs/.")]
AirSim = Annotated[
    list[str] | None,
    Option(metavar="HOST:PORT", help="Fly in a running AirSim. Repeat it for a batch."),
]
Gazebo = Annotated[
    Path | None,
    Option(
        metavar="PATH", help="Fly in Gazebo: a Python that has it, or its environment's folder."
    ),
]
Target = Annotated[
    str | None, Option(metavar="NAME", help="With --airsim: follow this character of its level.")
]
AllowCode = Annotated[
    bool, Option("--allow-code", help="Import the Python code that a saved run names.")
]


def sources(file: Path | None, changes: list[str] | None) -> list[Any]:
    pairs = [change.partition("=") for change in changes or ()]
    for key, equals, _ in pairs:
        if not equals:
            raise InputError(f"--set {key}: no value. Write KEY=VALUE, such as ppo.clip=0.1.")
    return [file, {key.strip(): parse_value(value.strip()) for key, _, value in pairs}]


def sweeps(given: list[str] | None) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for key, _, text in (sweep.partition("=") for sweep in given or ()):
        values = parse_value(f"[{text}]")
        if not isinstance(values, list):  # Bare words.
            values = [parse_value(value.strip()) for value in text.split(",")]
        found.setdefault(key.strip(), []).extend(values)
    return found
