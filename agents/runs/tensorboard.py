"""The log once more, for TensorBoard."""

import contextlib
import math
import shutil
from collections.abc import Callable, Iterator

from agents.framework import tf
from agents.runs.run import Row, Run


@contextlib.contextmanager
def tensorboard(run: Run) -> Iterator[Callable[[Row], None]]:
    """Starts over from log.csv, so that it has each epoch once. Yields a function to add a row."""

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
            log = run.read_log() if run.log_file.stat().st_size else {}
            for values in zip(*log.values(), strict=True):
                add(dict(zip(log, values, strict=True)))
            yield add
    except tf.errors.OpError as error:
        if "tensorboard" not in error.message:
            raise
        raise OSError(f"{run.tensorboard_folder}: cannot be written. Is the disk full?") from None
