"""Keeping compiled kernels on disk, where files get damaged and folders fill up.

Numba trusts its cache: a file that a power cut has spoilt raises an error, or is run as machine
code. So each kernel's files have a checksum beside them, and are deleted unless they match it.
"""

import logging
import os
import pickle
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

_warned = False  # in this process


def cached(make: Callable[[bool], Any], name: str) -> Callable[..., Any]:
    """A function that runs a kernel, whatever state the cache is in.

    `make(cache)` gives Numba's dispatcher. Few kernels are ever called from Python, so that waits
    for the first call. `name` is the one that Numba files the kernel under.
    """
    dispatcher: Any = None
    known = 0  # how many of its signatures have been compiled or loaded

    def run(*arguments: Any) -> Any:
        nonlocal dispatcher, known
        if dispatcher is None:
            dispatcher = _opened(make, name)
        used = dispatcher  # Another thread may replace it.
        try:
            result = used(*arguments)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            folder = _folder(used)
            if folder is None or not _is_about_a_file(error):
                raise
            # Kernels touch no files. So this came from the cache, and the kernel has not run.
            _warn(f"{folder}: {error}")
            if len(used.overloads) == known:  # It could not read. Otherwise it could not write.
                dispatcher = make(False)
            known = len(dispatcher.overloads)
            return run(*arguments)
        if len(used.overloads) != known:  # `signatures` would hash every type in each call.
            known = len(used.overloads)
            _seal(used, name)
        return result

    return run


def _is_about_a_file(error: Exception) -> bool:
    """A TimeoutError that a user's alarm raises is an OSError too, but has no number."""
    return not isinstance(error, OSError) or error.errno is not None


def _opened(make: Callable[[bool], Any], name: str) -> Any:
    """A dispatcher whose cache holds nothing damaged, or else one without a cache."""
    try:
        dispatcher = make(True)
    except RuntimeError:  # Numba has tried each of its places.
        _warn("no folder for it can be written to")
        return make(False)
    folder = _folder(dispatcher)
    try:
        if folder and not _is_sealed(folder, name):
            for file in _files(folder, name):
                file.unlink(missing_ok=True)
    except OSError as error:
        _warn(str(error))
        return make(False)
    return dispatcher


def _folder(dispatcher: Any) -> Path | None:
    """Where Numba keeps this kernel's files, if anywhere.

    Numba's manual gives no way to ask. If this public attribute goes, kernels still run and are
    still kept, but without checksums.
    """
    path = getattr(getattr(dispatcher, "stats", None), "cache_path", None)
    return None if path is None else Path(path)


def _files(folder: Path, name: str) -> list[Path]:
    """The kernel's index, and its machine code for each signature."""
    own = (it for it in os.listdir(folder) if f".{name}-" in it)  # noqa: PTH208 - quicker
    return [folder / it for it in sorted(own) if it.endswith((".nbi", ".nbc"))]


def _checksum(folder: Path, name: str) -> bytes:
    checksum = 0
    for file in _files(folder, name):
        checksum = zlib.crc32(file.read_bytes(), checksum)
    return b"%08x" % checksum


def _is_sealed(folder: Path, name: str) -> bool:
    try:
        return (folder / f"{name}.crc").read_bytes() == _checksum(folder, name)
    except OSError:
        return False


def _seal(dispatcher: Any, name: str) -> None:
    """Vouch for the files as Numba has just left them."""
    folder = _folder(dispatcher)
    if folder is None:
        return
    try:
        if not _is_sealed(folder, name):
            seal = folder / f"{name}.crc"
            seal.unlink(missing_ok=True)  # It may be another user's.
            seal.write_bytes(_checksum(folder, name))
    except FileNotFoundError:  # Another process is clearing them, and will seal its own.
        pass
    except OSError as error:
        _warn(f"{folder}: {error}")


def _warn(cause: str) -> None:
    global _warned
    if not _warned:
        _warned = True
        logging.getLogger(__name__).warning(
            f"Compiled code cannot be kept ({cause}), so the next start will compile it again. "
            "Set NUMBA_CACHE_DIR to a folder that you can write to, on a disk with room."
        )
