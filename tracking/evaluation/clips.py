"""A clip of one episode, as GIF or MP4."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from tracking.common.outputs import file_kind, output_path
from tracking.common.progress import announce_duration, progress_bar
from tracking.config.schema import Config
from tracking.config.sources import AirSims, ConfigSource
from tracking.envs.loop import TaskLoop
from tracking.envs.scenes import evaluation_scene
from tracking.pictures.chase import OVERSAMPLING
from tracking.pictures.overview import USUAL_SIZE
from tracking.pictures.panels import USUAL_VIEWS, VIEWS, Panels
from tracking.pictures.video import ENCODERS, save_video
from tracking.pilots.flights import episode_seed, fly
from tracking.pilots.loading import AnyPolicy, load
from tracking.pilots.pilot import Pilot
from tracking.rules import Rules, rules_of
from tracking.worlds import open_world
from unreal_blocks.inputs import InputError
from unreal_blocks.scene import Scene

SPEED_UP = 2.5  # times faster than the flight
MAX_STEPS = 2000
MAX_GIF_PIXELS = 620_000_000  # FFmpeg holds every frame until it has chosen the colours.
SIZES = range(160, 2161)  # pixels of height


def watch(
    policy: AnyPolicy,
    config: ConfigSource = None,
    *,
    out: str | Path | None = None,
    task: str | None = None,
    level: str | Sequence[str] | None = None,
    scenes: str | Path | None = None,
    noisy: bool | None = None,
    episode: int = 0,
    view: str | Sequence[str] = USUAL_VIEWS,
    size: int = USUAL_SIZE,
    steps: int | None = None,
    seed: int | None = None,
    airsim: AirSims = None,
    gazebo: str | Path | None = None,
    target: str | None = None,
    allow_code: bool = False,
    progress: bool = True,
) -> Path:
    """Film the episode that `evaluate` gives this number, into a .gif or an .mp4 file.

    `view` is any of "chase", "camera", "depth" and "map", side by side and `size` pixels high.
    """
    views = [*dict.fromkeys(it.lower() for it in ([view] if isinstance(view, str) else view))]
    if not views or set(views) - set(VIEWS):
        raise InputError(f"view: found {view!r}. Choose from {', '.join(VIEWS)}.")
    if size not in SIZES:
        raise InputError(f"size: found {size}. Choose from {SIZES[0]} to {SIZES[-1]:,} pixels.")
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
    path = output_path(out, "clip", ".gif")
    is_gif = file_kind(path, tuple(ENCODERS)) == "gif"
    if settings.rules.steps > MAX_STEPS:
        raise InputError(f"steps: a clip holds at most {MAX_STEPS:,}. Ask for fewer.")
    if is_gif and settings.rules.steps * len(views) * size**2 > MAX_GIF_PIXELS:
        raise InputError("size, steps: too much for a GIF. Lower one, or end --out in .mp4.")
    scene = evaluation_scene(settings, episode)
    rules = rules_of(settings)
    film(loaded.pilot, settings, rules, scene, episode, path, airsim, progress, 0, views, int(size))
    return path


def film(
    pilot: Pilot,
    config: Config,
    rules: Rules,
    scene: Scene | None,
    episode: int,
    path: Path,
    airsim: AirSims = None,
    progress: bool = False,
    start: int = 0,
    views: Sequence[str] = USUAL_VIEWS,
    size: int = USUAL_SIZE,
) -> None:
    """One episode, from the step `start` on. `rules` are for its caption."""
    seed, rate = episode_seed(config, episode), SPEED_UP / config.control.step_seconds
    # Odd, so that perception finds the middle of each of its own pixels in it.
    scale = math.ceil(OVERSAMPLING * size / config.camera.height - 1) | 1
    with (
        contextlib.closing(open_world(config, 1, airsim, colour_scale=scale)) as world,
        progress_bar("Steps", config.rules.steps, progress) as report,
    ):
        announce_duration(world, 1, config.rules.steps, progress)
        first_colour = start - 2 if "camera" in views else math.inf  # Noisy frames come late.
        loop = TaskLoop(
            config, world, lambda _: (scene, seed), colour=first_colour < 0, shaped=False
        )
        caption = f"{rules.brief}, {world.backend}" if config.simulator else rules.brief
        panels = Panels(scene, loop.task, seed, views, size, caption)

        def pictures() -> Iterator[np.ndarray]:
            for number, step in enumerate(fly(pilot, loop, [seed])):
                panels.add(step)
                loop.colour = number >= first_colour
                if number >= start:
                    yield (picture := panels.draw(step))
                report(number, "")
            yield from [picture] * math.ceil(rate)  # Hold the ending for a second.

        save_video(pictures(), rate, path)
