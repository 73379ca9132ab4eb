"""A run folder: configuration, log and policies. docs/files.md describes the files."""

import contextlib
import csv
import math
import re
from collections.abc import Iterator
from pathlib import Path

import filelock
import numpy as np

from agents.errors import DamagedError, RunError
from agents.parts import Arrays
from agents.runs.files import DRAFT, drafted_name, replacing, write_whole

FORMAT = 1  # of policies and checkpoints
LOCK = ".lock"
CHECKPOINT_NAME = re.compile(r"epoch-\d{7}\.npz")

Row = dict[str, float]  # one epoch of the log; NaN where nothing was measured


def check_unused(folder: Path) -> None:
    contents = (path for path in folder.glob("*") if not path.name.startswith((LOCK, DRAFT)))
    if folder.is_file() or any(contents):
        resume = ", or add --resume" if Run(folder).config_file.exists() else ""
        raise RunError(f"{folder}: already exists. Choose another folder{resume}.")


class Run:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.config_file = self.folder / "config.toml"
        self.log_file = self.folder / "log.csv"
        self.best_file = self.folder / "best.npz"
        self.latest_file = self.folder / "latest.npz"
        self.checkpoint_folder = self.folder / "checkpoints"
        self.tensorboard_folder = self.folder / "tensorboard"

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    def __fspath__(self) -> str:
        return str(self.folder)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Be the run's only writer. The lock ends with the process, however that dies."""
        self.folder.mkdir(parents=True, exist_ok=True)
        self._check_links()
        lock = filelock.FileLock(self.folder / LOCK, timeout=0)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise RunError(f"{self.folder}: is being trained. Stop that process first.") from None
        try:
            self._remove_drafts()
            yield
        finally:
            lock.release()

    def _remove_drafts(self) -> None:
        """Those of the run's own files, which a kill has left. Others may be in use."""
        own = self.config_file, self.log_file, self.best_file, self.latest_file
        for path in filter(Path.is_file, self.folder.glob("*")):
            if drafted_name(path) in (file.name for file in own):
                path.unlink()
        for path in filter(Path.is_file, self.checkpoint_folder.glob("*")):
            if CHECKPOINT_NAME.fullmatch(drafted_name(path)):
                path.unlink()

    def _check_links(self) -> None:
        """A link to a file is only ever replaced. Any other would be written through."""
        inside = self.folder.resolve()
        for path in self.folder.rglob("*"):
            replaced = path.is_file() and not path.name.startswith(".")
            if not replaced and not path.resolve().is_relative_to(inside):
                raise RunError(
                    f"{path}: is a link out of {self.folder}, and we write only inside that. "
                    "Remove the link, or put a copy in its place."
                )

    def start(self, configuration: str) -> None:
        """Begin a run in an unused folder. `configuration` is stored, never read."""
        check_unused(self.folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        write_whole(self.config_file, configuration.encode())

    def read_log(self, *columns: str) -> dict[str, np.ndarray]:
        """These columns of the log, or else all of them, with NaN for empty cells."""
        if not self.log_file.is_file():
            raise RunError(f"{self.folder}: has no log.csv. Name a folder that `train` wrote.")
        try:
            with self.log_file.open(encoding="utf-8-sig", newline="") as file:
                rows = list(csv.DictReader(file))
            names = columns or rows[0] if rows else ()
            log = {name: np.array([float(row[name] or "nan") for row in rows]) for name in names}
        except (ValueError, TypeError, KeyError, csv.Error) as error:
            raise RunError(
                f"{self.log_file}: is not as `train` wrote it ({error!r}). Restore the original."
            ) from None
        if not log:
            raise RunError(f"{self.log_file}: holds no epoch yet. Train for one at least.")
        return log


def log_lines(row: Row, header: bool) -> bytes:
    """The row as a line of log.csv, after the columns' names if `header` is set."""

    def cell(value: float) -> str:
        return str(value) if isinstance(value, int) else "" if math.isnan(value) else f"{value:.6g}"

    lines = [*[row] * header, map(cell, row.values())]
    return "".join(",".join(line) + "\n" for line in lines).encode()


def save_arrays(path: Path, arrays: Arrays, epoch: int) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, format=FORMAT, epoch=epoch, **arrays)


def load_arrays(path: Path) -> tuple[Arrays, int]:
    """What `save_arrays` was given. The archive's checksums catch any damage."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        version, epoch = int(arrays.pop("format")), int(arrays.pop("epoch"))
    except FileNotFoundError:
        raise RunError(f"{path}: not found. Train for one epoch at least.") from None
    except PermissionError:
        raise
    except Exception:  # What a broken archive raises depends on where it is broken.
        raise DamagedError(f"{path}: is damaged, or not ours. Copy it again, or retrain.") from None
    if version > FORMAT:
        raise RunError(f"{path}: format {version} is newer than this version reads. Upgrade.")
    return arrays, epoch
