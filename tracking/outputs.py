"""Where results go."""

import itertools
from pathlib import Path

from agents.run import write_whole
from unreal_blocks.inputs import InputError

DEFAULT_FOLDER = Path("runs")


def output_path(given: str | Path | None, stem: str, suffix: str = "") -> Path:
    """The user's choice, or else the first of runs/stem-1, runs/stem-2, ... that is free."""
    if given is None:
        paths = (DEFAULT_FOLDER / f"{stem}-{number}{suffix}" for number in itertools.count(1))
        path = next(path for path in paths if not path.exists())
    else:
        path = Path(given)
    if suffix and path.is_dir():
        raise InputError(f"{path}: is a folder. Name a file, such as {path / (stem + suffix)}.")
    folder = path.parent if suffix else path
    if blocking := [place for place in (folder, *folder.parents) if place.is_file()]:
        raise InputError(f"{blocking[0]}: is a file, but a folder is needed. Choose another path.")
    return path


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
