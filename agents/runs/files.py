"""Writing a file whole or not at all, and never over a stranger."""

import contextlib
import itertools
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

DRAFT = ".draft-"


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write in place of `path`, so that a crash leaves the old content or the new."""
    draft = path.with_name(f"{DRAFT}{os.getpid()}-{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def drafts_in(folder: Path) -> Iterator[Path]:
    """A new folder within `folder`, to move finished files out of. The rest goes with it."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=DRAFT, dir=folder) as drafts:
        yield Path(drafts)


def drafted_name(path: Path) -> str:
    """The name of the file that `replacing` made this draft for. It is empty for other files."""
    match = re.fullmatch(rf"{re.escape(DRAFT)}\d+-(.+)", path.name)
    return match[1] if match else ""


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def numbered(path: Path) -> Iterator[Path]:
    """The path itself, and then the same with -2, -3 and so on before its suffix."""
    yield path
    for number in itertools.count(2):
        yield path.with_stem(f"{path.stem}-{number}")


def unused(path: Path) -> Path:
    """The first of `numbered` at which there is nothing yet."""
    return next(it for it in numbered(path) if not os.path.lexists(it))
