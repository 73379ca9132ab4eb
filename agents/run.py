"""A run folder: configuration, log and policies. docs/training.md describes the files."""

import contextlib
import csv
import io
import math
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

FORMAT = 1  # of the policy files

Row = dict[str, float]  # one epoch of the log; NaN where nothing was measured


class RunError(ValueError):
    """A run folder cannot be used as asked. The message names the cause and the remedy."""


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write in place of `path`, so that a crash leaves the old content or the new."""
    draft = path.with_name(f".draft-{os.getpid()}-{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def check_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise RunError(f"{folder}: already exists. Choose another folder, or delete this one.")


class Run:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.config_file = self.folder / "config.toml"
        self.log_file = self.folder / "log.csv"
        self.best_file = self.folder / "best.npz"
        self.latest_file = self.folder / "latest.npz"
        self.tensorboard_folder = self.folder / "tensorboard"

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    def __fspath__(self) -> str:
        return str(self.folder)

    @classmethod
    def create(cls, folder: str | Path, configuration: str) -> "Run":
        """Start a run in a new or empty folder. `configuration` is stored, never read."""
        run = cls(folder)
        check_unused(run.folder)
        run.folder.mkdir(parents=True, exist_ok=True)
        run.log_file.touch(exist_ok=False)  # Of two racing processes, one fails here.
        write_whole(run.config_file, configuration.encode())
        return run

    def append_log(self, row: Row) -> None:
        with self.log_file.open("a", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            if file.tell() == 0:
                writer.writerow(row)
            writer.writerow(_cell(value) for value in row.values())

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


def _cell(value: float) -> str:
    if isinstance(value, int):
        return str(value)
    return "" if math.isnan(value) else f"{value:.6g}"


def save_weights(path: Path, weights: dict[str, np.ndarray], epoch: int) -> None:
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, format=FORMAT, epoch=epoch, **weights)
    write_whole(path, content.getvalue())


def load_weights(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            weights = dict(archive)
        version, _ = weights.pop("format"), weights.pop("epoch")
    except FileNotFoundError:
        raise RunError(f"{path}: not found. Train for one epoch at least.") from None
    except (ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile):
        raise RunError(f"{path}: is damaged, or not a policy. Copy it again, or retrain.") from None
    if version > FORMAT:
        raise RunError(f"{path}: format {version} is newer than this version reads. Upgrade.")
    return weights
