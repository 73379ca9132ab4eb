"""How the project compiles its hot loops."""

import inspect
import os
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import is_jitted

# Idle OpenMP threads spin for milliseconds by default, on cores that the learner needs next.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that works on one world."""
    return _compile(function)


def inline_kernel(function: Function) -> Function:
    """Compile a function into its callers, so that their loops vectorise."""
    return _compile(function, forceinline=True)


def batch_kernel(function: Function) -> Function:
    """Compile a function whose `numba.prange` loop spreads worlds over the cores."""
    return _compile(function, parallel=True)


def _compile(function: Function, **options: bool) -> Function:
    # Numba's disk cache misses edits to a callee in another file. It files entries by name,
    # so the name gets a checksum of this source file and of every kernel that the file imports.
    checksum = zlib.crc32(Path(inspect.getfile(function)).read_bytes())
    for value in function.__globals__.values():
        if is_jitted(value):
            checksum = zlib.crc32(value.__qualname__.encode(), checksum)
    function.__qualname__ += f"_{checksum:08x}"

    keeps_nan_and_inf = {"contract", "arcp", "nsz"}
    compiler = numba.njit(
        cache=True, nogil=True, error_model="numpy", fastmath=keeps_nan_and_inf, **options
    )
    return cast(Function, compiler(function))
