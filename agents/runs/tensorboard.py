"""The log once more, for TensorBoard."""

import contextlib
import math
import shutil
from collections.abc import Callable, Iterator

from agents.framework import tf
from agents.runs.run import Row, Run


@contextlib.contextmanager
def tensorboard(run: Run, earlier: list[Row]) -> Iterator[Callable[[Row], None]]:
    """Starts over from the `earlier` rows, to have each epoch once. Yields a way to add a row."""

    def add(row: Row) -> None:
        with writer.as_default(step=int(row["epoch"])):
            for name, value in row.items():
                if name != "epoch" and not math.isnan(value):
                    tf.summary.scalar(name, value)
        writer.flush()

    shutil.rmtree(run.tensorboard_folder, ignore_errors=True)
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
