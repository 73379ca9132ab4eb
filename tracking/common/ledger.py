"""Replacing a command's earlier results in a folder, and no file that it did not write."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

import msgspec

from agents.runs.files import drafts_in, write_whole
from tracking.common.interrupts import uninterrupted
from unreal_blocks.inputs import InputError

Content = bytes | Iterator[bytes] | Path  # A path is that of a draft, which is moved.
Checksums = dict[str, list[str]]  # by a file's name: one, or two while it is being replaced


class Ledger:
    """The files that one `kind` of result has in `folder`, listed there with their checksums.

    A name proves nothing: a file is ours only while its content is what we wrote. In a folder
    without the list, as version 0.2 left them, `recognise` names our files by their content.
    Names are relative to the folder, with forward slashes.
    """

    def __init__(self, folder: Path, kind: str, recognise: Callable[[Path], Iterable[str]]) -> None:
        self._folder, self._kind, self._recognise = folder, kind, recognise
        self._file = folder / f".{kind}-files.json"

    def names(self, subfolder: str = ".") -> list[str]:
        """The listed files that are still there. Their content is not checked."""
        return [name for name in self._read() if str(PurePosixPath(name).parent) == subfolder]

    def in_the_way(self, names: Iterable[str]) -> list[Path]:
        """What is not ours, and would be lost if these files were written."""
        listed, paths = self._read(), {name: self._folder / name for name in names}
        parents = {self._folder, *(path.parent for path in paths.values())}
        found = [it for it in sorted(parents) if os.path.lexists(it) and not it.is_dir()]
        for name, path in paths.items():
            if os.path.lexists(path) and not self._is_ours(name, listed):
                found.append(path)
        return found

    def check(self, names: Iterable[str]) -> None:
        if found := self.in_the_way(names):
            more = f" The same goes for {len(found) - 1} more." if len(found) > 1 else ""
            raise InputError(
                f"{found[0]}: the {self._kind} would overwrite it, but did not write it, or it "
                f"has been changed since.{more} Move it away, or choose another --out."
            )

    def replace(self, files: Mapping[str, Content], earlier: Sequence[str]) -> None:
        """Write `files` in place of the `earlier` ones. If one cannot be written, none is.

        The last file is absent while the others are moved into place, so it marks a whole set.
        """
        with drafts_in(self._folder) as scratch:
            drafts = {
                name: _draft(content, scratch / str(number))
                for number, (name, content) in enumerate(files.items())
            }
            new = {name: [_checksum(draft)] for name, draft in drafts.items()}
            self.check(files)
            listed = self._read()
            stale = [it for it in earlier if it not in files and self._is_ours(it, listed)]
            with uninterrupted():
                # After a kill from here on, the old files and the new are both known as ours.
                self._write(listed | {name: listed.get(name, []) + new[name] for name in new})
                self._move(drafts, stale)
                self._write({name: listed[name] for name in listed.keys() - set(earlier)} | new)

    def _move(self, drafts: Mapping[str, Path], stale: Iterable[str]) -> None:
        *_, last = drafts
        for name in last, *stale:
            (self._folder / name).unlink(missing_ok=True)
        for name, draft in drafts.items():
            (self._folder / name).parent.mkdir(exist_ok=True)
            shutil.move(draft, self._folder / name)  # A subfolder may be a link to another disk.

    def _is_ours(self, name: str, listed: Checksums) -> bool:
        return name in listed and _checksum(self._folder / name) in listed[name]

    def _read(self) -> Checksums:
        try:
            listed: Checksums = msgspec.json.decode(self._file.read_bytes(), type=Checksums)
        except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
            return {it: [_checksum(self._folder / it)] for it in self._recognise(self._folder)}
        return {name: it for name, it in listed.items() if (self._folder / name).is_file()}

    def _write(self, listed: Checksums) -> None:
        write_whole(self._file, json.dumps(listed, indent=2, sort_keys=True).encode() + b"\n")


def _draft(content: Content, path: Path) -> Path:
    if isinstance(content, Path):
        return content
    with path.open("wb") as file:
        file.writelines([content] if isinstance(content, bytes) else content)
    return path


def _checksum(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
