"""The `airsim` commands."""

import contextlib
import time
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import tracking
from tracking.cli.console import say
from tracking.cli.options import AirSim, Changes, ConfigFile, Target, sources
from tracking.common.outputs import output_path, save
from unreal_blocks.airsim.settings import DEFAULT_PORT, settings_json
from unreal_blocks.inputs import InputError
from unreal_blocks.scene import load_scene

app = typer.Typer(help="Set up and check AirSim, or stand in for it.", no_args_is_help=True)

Port = Annotated[int, Option(min=0, max=65535, help="The port to listen on, on loopback.")]


@app.command()
def settings(
    out: Annotated[Path, Option(help="A new file.")] = Path("settings.json"),
    port: Port = DEFAULT_PORT,
    config: ConfigFile = None,
    changes: Changes = None,
) -> None:
    """Write a settings.json to start AirSim with."""
    content = settings_json(tracking.configure(sources(config, changes)).camera, port).encode()
    path = output_path(out, "settings", ".json")
    if path.exists() and path.read_bytes() != content:
        raise InputError(f"{path}: already exists, and stays as it is. Choose another --out.")
    path = save(path, content).resolve()
    say(f'The settings are in {path}. Start Blocks with the option\n\n  -settings="{path}"\n')
    say(f"and then run: tracking-drone airsim doctor --airsim 127.0.0.1:{port}")


@app.command()
def doctor(
    airsim: AirSim = None,
    target: Target = None,
    out: Annotated[Path | None, Option(help="A .png. Default: a new one in runs/.")] = None,
    config: ConfigFile = None,
    changes: Changes = None,
) -> None:
    """Check all that a flight depends on, by default at 127.0.0.1:41451."""
    tracking.doctor(
        sources(config, changes),
        airsim=airsim,
        target=target,
        out=out,
        report=_print_check,
    )


def _print_check(check: str, finding: str) -> None:
    say(f"{'!!' if check == 'Warning' else 'ok'}  {check:13}{finding}")


@app.command()
def serve(
    scene: Annotated[Path | None, Option(help="A scene file. Default: an empty floor.")] = None,
    port: Port = DEFAULT_PORT,
    settings: Annotated[Path | None, Option(help="An AirSim settings.json.")] = None,
    cosys: Annotated[bool, Option("--cosys", help="Speak Cosys-AirSim's dialect.")] = False,
) -> None:
    """Offer the built-in world through AirSim's API, until Ctrl-C."""
    from tracking.common.compiling import announce_compiling
    from unreal_blocks.server.stand_in import StandIn, read_settings

    given = load_scene(scene) if scene else None, read_settings(settings) if settings else None
    with announce_compiling():
        stand_in = StandIn(*given, cosys=cosys)
    with stand_in.serving(port) as address, contextlib.suppress(KeyboardInterrupt):
        say(f"Standing in for AirSim at {address}")
        while True:
            time.sleep(1)
