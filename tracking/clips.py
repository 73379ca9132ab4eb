"""A clip of one episode, as GIF or MP4."""

import contextlib
import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from agents.run import replacing
from tracking.config import AirSims, ConfigSource
from tracking.flights import episode_seed, fly
from tracking.outputs import file_kind, output_path
from tracking.panels import SIDE, Panels
from tracking.pilots.loading import AnyPolicy, load
from tracking.progress import progress_bar
from tracking.scenes import evaluation_scene
from tracking.tasks import TASKS
from tracking.worlds import open_world
from unreal_blocks.inputs import InputError

SPEED_UP = 2.5  # times faster than the flight
MAX_STEPS = 2000
OVERSAMPLING = 1.5  # The colour image is drawn this much finer than shown, to smooth its edges.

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
        steps=steps,
        seed=seed,
        airsim=airsim,
        target=target,
        allow_code=allow_code,
    )
    settings = loaded.config
    path = output_path(out, "clip", ".gif")
    kind = file_kind(path, tuple(ENCODERS))
    if settings.rules.steps > MAX_STEPS:
        raise InputError(f"steps: a clip holds at most {MAX_STEPS:,}. Ask for fewer.")
    start = evaluation_scene(settings, episode), episode_seed(settings, episode)
    seconds = settings.control.step_seconds
    pilot, scale = loaded.pilot, math.ceil(OVERSAMPLING * SIDE / settings.camera.height)

    with (
        contextlib.closing(open_world(settings, 1, airsim, colour_scale=scale)) as world,
        progress_bar("Steps", settings.rules.steps, progress) as report,
    ):
        flown = TASKS[settings.task](settings, world, lambda member: start, colour=True)
        panels = Panels(start[0], flown)

        def pictures() -> Iterator[np.ndarray]:
            for number, step in enumerate(fly(pilot, flown, [start[1]])):
                yield (picture := panels.draw(step))
                report(number, "")
            yield from [picture] * math.ceil(SPEED_UP / seconds)  # Hold the ending for a second.

        _encode(pictures(), SPEED_UP / seconds, path, kind)
    return path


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
