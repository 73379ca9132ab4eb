"""The log once more, for TensorBoard."""

import contextlib
import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from agents.framework import tf
from agents.runs.run import Row, Run

# A file of ours begins with the log's first columns. A user's own writer gives the same file names.
_FIRST_TAGS = re.compile(rb"steps.*seconds.*steps_per_second", re.DOTALL)


@contextlib.contextmanager
def tensorboard(run: Run, earlier: list[Row]) -> Iterator[Callable[[Row], None]]:
    """Starts over from the `earlier` rows, to have each epoch once. Yields a way to add a row."""

    def add(row: Row) -> None:
        with writer.as_default(step=int(row["epoch"])):
            for name, value in row.items():
                if name != "epoch" and not math.isnan(value):
                    tf.summary.scalar(name, value)
        writer.flush()

    for file in run.tensorboard_folder.glob("events.out.tfevents.*.v2"):
        with contextlib.suppress(OSError):  # On Windows, TensorBoard may hold it.
            if _is_ours(file):
                file.unlink()
    try:
        writer = tf.summary.create_file_writer(str(run.tensorboard_folder))
        with contextlib.closing(writer):
            for row in earlier:
                add(row)
            yield add
    except tf.errors.OpError as error:
        if "tensorboard" not in error.message:
            raise
        raise OSError(f"{run.tensorboard_folder}: cannot be written. Is the disk full?") from None


def _is_ours(events: Path) -> bool:
    with events.open("rb") as file:
        return bool(_FIRST_TAGS.search(file.read(512)))
