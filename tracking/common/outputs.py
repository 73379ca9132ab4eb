"""Where results go."""

import atexit
import contextlib
import itertools
from pathlib import Path

from agents.runs.files import write_whole
from unreal_blocks.inputs import InputError

DEFAULT_FOLDER = Path("runs")

_reserved: list[Path] = []


def output_path(given: str | Path | None, stem: str, suffix: str = "") -> Path:
    """The user's choice, or else the first of runs/stem-1, runs/stem-2, ... that is free."""
    if given is None:
        _check_folder(DEFAULT_FOLDER)
        paths = (DEFAULT_FOLDER / f"{stem}-{number}{suffix}" for number in itertools.count(1))
        return next(path for path in paths if _reserve(path))
    path = Path(given)
    if suffix and path.is_dir():
        raise InputError(f"{path}: is a folder. Name a file, such as {path / (stem + suffix)}.")
    _check_folder(path.parent if suffix else path)
    return path


def _check_folder(folder: Path) -> None:
    if blocking := [place for place in (folder, *folder.parents) if place.is_file()]:
        raise InputError(f"{blocking[0]}: is a file, but a folder is needed. Choose another path.")


def _reserve(path: Path) -> bool:
    """Create it empty, so that a command that runs beside this one takes another name."""
    with contextlib.suppress(FileExistsError):
        path.parent.mkdir()
        _reserved.append(path.parent.resolve())
    try:
        path.touch(exist_ok=False) if path.suffix else path.mkdir()
    except FileExistsError:
        return False
    _reserved.append(path.resolve())
    return True


@atexit.register
def release_unused() -> None:
    """Remove what was reserved and stayed empty."""
    while _reserved:
        path = _reserved.pop()
        with contextlib.suppress(OSError):  # It is gone, or not empty.
            path.unlink() if path.is_file() and not path.stat().st_size else path.rmdir()


def file_kind(path: Path, kinds: tuple[str, ...]) -> str:
    """The file's ending, in lower case and without the dot."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in kinds:
        raise InputError(f"{path}: unknown kind of file. End its name in .{' or .'.join(kinds)}.")
    return kind


def save(path: Path, content: bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, content)
    return path


def inert(cell: str) -> str:
    """Text for a CSV file, kept from being run as a formula by a spreadsheet."""
    return f"'{cell}" if cell.startswith(tuple("=+-@\t\r")) else cell
