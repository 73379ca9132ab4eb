"""Keeping a run's files in step with its learner, so that it can go on after any stop."""

import contextlib
import csv
import functools
import logging
import math
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from agents.errors import DamagedError, RunError
from agents.runs.files import unused, write_whole
from agents.algorithms.learner import Learner
from agents.parts import Arrays
from agents.runs.run import CHECKPOINT_NAME, Row, Run, load_arrays, log_lines, save_arrays

CHECKPOINTS = 2  # kept
OVERHEAD = 0.05  # of the training time, at most: a replay buffer takes a while to write
BEST = "best."
PROGRESS = "progress"  # the name of an array that only a checkpoint has


class Checkpointer:
    """Opening it takes the learner and the run's files back to the newest whole checkpoint.

    A checkpoint holds the log and the best policy too, so it alone decides what has happened.
    """

    def __init__(self, run: Run, learner: Learner) -> None:
        self._run, self._learner = run, learner
        self.epoch, self.seconds = 0, 0.0
        self._best: Arrays = {}
        self._best_score, self._best_epoch = -math.inf, 0
        self._log = bytearray()
        self._logged: int | None = None  # how many of its bytes log.csv has, if that is known
        self._unwritten: dict[Path, Callable[[], None]] = {}  # how to bring each file up to date
        if checkpoint := self._newest_checkpoint():
            self._restore(*checkpoint)
        else:
            self._save_checkpoint()
        self._unwritten[run.log_file] = self._write_log
        self._write_files()
        self._next_checkpoint = 0.0

    def rows(self) -> list[Row]:
        """The log so far."""
        lines = csv.DictReader(self._log.decode().splitlines())
        return [{name: float(cell or "nan") for name, cell in line.items()} for line in lines]

    def add(self, row: Row, last: bool) -> None:
        self.epoch, self.seconds = int(row["epoch"]), row["seconds"]
        weights = self._learner.weights()
        self._keep(self._run.latest_file, weights, self.epoch)
        if (score := row["validation_score"]) >= self._best_score:
            self._best, self._best_score, self._best_epoch = weights, score, self.epoch
            self._keep(self._run.best_file, weights, self.epoch)
        if self._log:  # A resumed log keeps the columns that it began with.
            names = self._log[: self._log.index(b"\n")].decode().split(",")
            row = {name: row.get(name, math.nan) for name in names}
        self._log += log_lines(row, header=not self._log)
        self._unwritten[self._run.log_file] = self._write_log
        self._write_files()
        if last or time.perf_counter() >= self._next_checkpoint:
            self._save_checkpoint()
        for path in self._unwritten if last else ():
            logging.getLogger(__name__).warning(
                f"{path} is out of date, as another program holds it. Close that program, and "
                "resume the run: its checkpoint has everything."
            )

    def _keep(self, path: Path, weights: Arrays, epoch: int) -> None:
        self._unwritten[path] = functools.partial(save_arrays, path, weights, epoch)

    def _write_log(self) -> None:
        if self._logged is None:
            write_whole(self._run.log_file, bytes(self._log))
        else:
            with self._run.log_file.open("ab") as file:
                file.write(self._log[self._logged :])
        self._logged = len(self._log)

    def _write_files(self) -> None:
        """On Windows, a file that a reader holds cannot be written. It waits for the next epoch."""
        for path, write in list(self._unwritten.items()):
            with contextlib.suppress(PermissionError):
                write()
                del self._unwritten[path]

    def _checkpoints(self) -> list[Path]:
        """Oldest first."""
        files = self._run.checkpoint_folder.glob("*")
        return sorted(file for file in files if CHECKPOINT_NAME.fullmatch(file.name))

    def _save_checkpoint(self) -> None:
        began = time.perf_counter()
        state = self._learner.state() | {BEST + name: it for name, it in self._best.items()}
        state["log"] = np.frombuffer(bytes(self._log), np.uint8)
        state[PROGRESS] = np.array([self.seconds, self._best_score, self._best_epoch])
        self._run.checkpoint_folder.mkdir(exist_ok=True)
        save_arrays(self._run.checkpoint_folder / f"epoch-{self.epoch:07}.npz", state, self.epoch)
        for old in list(filter(_is_checkpoint, self._checkpoints()))[:-CHECKPOINTS]:
            with contextlib.suppress(PermissionError):
                old.unlink()
        self._next_checkpoint = began + (time.perf_counter() - began) / OVERHEAD

    def _newest_checkpoint(self) -> tuple[Arrays, int] | None:
        damaged: list[Path] = []
        for file in reversed(self._checkpoints()):
            try:
                checkpoint = load_arrays(file)
            except DamagedError:
                checkpoint = None
            if checkpoint is None or PROGRESS not in checkpoint[0]:
                damaged.append(file)
                continue
            for bad in damaged:
                logging.getLogger(__name__).warning(f"{bad} is damaged. Going on from {file.name}.")
                bad.rename(unused(bad.with_suffix(".damaged")))
            return checkpoint
        # These come after the first checkpoint. Starting over would overwrite them.
        results = self._run.log_file, self._run.best_file, self._run.latest_file
        if damaged or any(file.exists() and file.stat().st_size for file in results):
            raise RunError(
                f"{self._run.checkpoint_folder}: holds no whole checkpoint. Copy the run again, "
                "or start a new one from its policy with --from."
            )
        return None

    def _restore(self, state: Arrays, epoch: int) -> None:
        run, self.epoch = self._run, epoch
        self._learner.set_state(state)
        self.seconds, self._best_score, best_epoch = state[PROGRESS].tolist()
        self._best_epoch = int(best_epoch)
        self._best = {n.removeprefix(BEST): it for n, it in state.items() if n.startswith(BEST)}
        self._log += state["log"].tobytes()
        self._keep(run.latest_file, self._learner.weights(), epoch)
        if self._best:
            self._keep(run.best_file, self._best, self._best_epoch)


def _is_checkpoint(file: Path) -> bool:
    """By its content, since a name proves nothing."""
    try:
        with zipfile.ZipFile(file) as archive:
            return f"{PROGRESS}.npy" in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False
