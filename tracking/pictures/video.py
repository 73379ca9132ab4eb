"""Pictures to a GIF or an MP4, through FFmpeg."""

import contextlib
import itertools
import subprocess
from collections.abc import Iterator
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from agents.runs.files import replacing
from tracking.common.outputs import file_kind

ENCODERS = {
    # One palette for the whole clip keeps colours steady; dithering would triple the size.
    "gif": "-f gif -vf split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none",
    "mp4": "-f mp4 -vcodec libx264 -pix_fmt yuv420p -crf 15",
}


def save_video(pictures: Iterator[np.ndarray], rate: float, path: Path) -> None:
    """`pictures` are (H, W, 3) uint8 RGB, `rate` to the second."""
    first, encoder = next(pictures), ENCODERS[file_kind(path, tuple(ENCODERS))]
    source = f"-f rawvideo -pix_fmt rgb24 -s {first.shape[1]}x{first.shape[0]} -r {rate} -i -"
    options = f"-y -loglevel fatal {source} {encoder}".split()
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.touch()  # If it cannot be written, Python says why more clearly than FFmpeg.
        command = [imageio_ffmpeg.get_ffmpeg_exe(), *options, str(draft.resolve())]
        with (
            contextlib.suppress(BrokenPipeError),  # Its status tells.
            subprocess.Popen(command, stdin=subprocess.PIPE) as ffmpeg,
        ):
            assert ffmpeg.stdin is not None
            ffmpeg.stdin.writelines(it.tobytes() for it in itertools.chain([first], pictures))
        if ffmpeg.returncode:
            raise OSError(f"{path}: FFmpeg could not write it. Is the disk full?")
