"""A clip of one episode, as GIF or MP4."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from agents.run import replacing
from tracking.config import AirSims, ConfigSource
from tracking.flights import episode_seed, fly
from tracking.outputs import file_kind, output_path
from tracking.pictures.panels import SIDE, Panels
from tracking.pilots.loading import AnyPolicy, load
from tracking.pilots.pilot import Pilot
from tracking.progress import progress_bar
from tracking.scenes import evaluation_scene
from tracking.settings import Config
from tracking.tasks import TASKS
from tracking.worlds import open_world
from unreal_blocks.inputs import InputError
from unreal_blocks.scene import Scene

SPEED_UP = 2.5  # times faster than the flight
MAX_STEPS = 2000
OVERSAMPLING = 1.5  # Colour is drawn about this much finer than shown, to smooth its edges.

ENCODERS = {
    "gif": {
        "codec": "gif",
        "pix_fmt_out": "pal8",
        "quality": None,
        # One palette for the whole clip keeps colours steady; dithering would triple the size.
        "output_params": ["-vf", "split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none"],
    },
    "mp4": {"codec": "libx264", "quality": 7},
}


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
    steps: int | None = None,
    seed: int | None = None,
    airsim: AirSims = None,
    target: str | None = None,
    allow_code: bool = False,
    progress: bool = True,
) -> Path:
    """Film the episode that `evaluate` gives this number, into a .gif or an .mp4 file."""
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
    path = output_path(out, "clip", ".gif")
    file_kind(path, tuple(ENCODERS))
    if settings.rules.steps > MAX_STEPS:
        raise InputError(f"steps: a clip holds at most {MAX_STEPS:,}. Ask for fewer.")
    scene = evaluation_scene(settings, episode)
    with progress_bar("Steps", settings.rules.steps, progress) as report:
        film(loaded.pilot, settings, scene, episode, path, airsim, lambda step: report(step, ""))
    return path


def film(
    pilot: Pilot,
    config: Config,
    scene: Scene | None,
    episode: int,
    path: Path,
    airsim: AirSims = None,
    report: Callable[[int], None] = lambda step: None,
    start: int = 0,
) -> None:
    """One episode, from the step `start` on."""
    seed, rate = episode_seed(config, episode), SPEED_UP / config.control.step_seconds
    # Odd, so that perception finds the middle of each of its own pixels in it.
    scale = math.ceil(OVERSAMPLING * SIDE / config.camera.height - 1) | 1
    with contextlib.closing(open_world(config, 1, airsim, colour_scale=scale)) as world:
        task = TASKS[config.task](config, world, lambda member: (scene, seed), colour=start < 2)
        panels = Panels(scene, task)

        def pictures() -> Iterator[np.ndarray]:
            for number, step in enumerate(fly(pilot, task, [seed])):
                panels.add(step)
                task.colour = number + 2 >= start  # Noisy frames are taken a step before they show.
                if number >= start:
                    yield (picture := panels.draw(step))
                report(number)
            yield from [picture] * math.ceil(rate)  # Hold the ending for a second.

        _encode(pictures(), rate, path, file_kind(path, tuple(ENCODERS)))


def _encode(pictures: Iterator[np.ndarray], rate: float, path: Path, kind: str) -> None:
    first = next(pictures)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.touch()  # If it cannot be written, Python says why more clearly than FFmpeg.
        video = imageio_ffmpeg.write_frames(
            str(draft.resolve()),
            first.shape[1::-1],
            fps=rate,
            macro_block_size=1,
            ffmpeg_log_level="error",
            **ENCODERS[kind],
        )
        with contextlib.closing(video):
            video.send(None)
            for picture in itertools.chain([first], pictures):
                video.send(picture)
