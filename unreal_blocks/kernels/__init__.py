"""How the project compiles its hot loops."""

import functools
import inspect
import os
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import overload

from unreal_blocks.kernels.cache import cached
from unreal_blocks.kernels.threads import spread

FEW_WORLDS = 4
CHECKS_BOUNDS = os.environ.get("NUMBA_BOUNDSCHECK", "0").strip() not in ("", "0")
# Looser arithmetic would round differently in each caller, and so in each size of batch.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"nsz"}}
_OWN_CHECKSUM = zlib.crc32(
    b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))
)

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that works on one world."""
    return _kernel(function, forceinline=False)


def inline_kernel(function: Function) -> Function:
    """Compile a function into its callers, so that their loops vectorise."""
    return _kernel(function, forceinline=True)


def batch_kernel(function: Function) -> Function:
    """Compile a function whose `numba.prange` loop spreads worlds over the cores.

    Its first argument is an array over the worlds. A few are not worth waking a thread for.
    """
    twin: Any = FunctionType(function.__code__, function.__globals__, function.__name__)
    twin.__qualname__ += "_serial"  # The disk cache tells the two apart by name.
    serial, parallel = _compiled(twin), _compiled(function, parallel=True)

    def run(worlds: np.ndarray, *others: Any) -> None:
        # Numba's threads may swallow an IndexError.
        if len(worlds) <= FEW_WORLDS or CHECKS_BOUNDS:
            serial(worlds, *others)
        else:
            spread(parallel, serial, worlds, *others)

    return cast(Function, run)


def _kernel(function: Function, forceinline: bool) -> Function:
    """A function that both Python and other kernels can call."""
    run = functools.update_wrapper(_compiled(function), function)

    @overload(run, jit_options=_OPTIONS | {"forceinline": forceinline})
    @functools.wraps(function)  # Numba wants the same parameters.
    def inside_kernels(*_: Any, **__: Any) -> Function:
        return function

    return cast(Function, run)


def _compiled(function: Function, **options: bool) -> Callable[..., Any]:
    """The function as Python calls it."""
    # Numba's disk cache misses edits to a callee in another file. It files entries by name,
    # so the name gets a checksum of this source file, and of the kernels and constants it has.
    checksum = zlib.crc32(Path(inspect.getfile(function)).read_bytes(), _OWN_CHECKSUM)
    for value in function.__globals__.values():
        if isinstance(value, FunctionType):
            checksum = zlib.crc32(value.__qualname__.encode(), checksum)
        elif isinstance(value, np.ndarray):
            checksum = zlib.crc32(value.tobytes(), checksum)
        elif isinstance(value, int | float | tuple | np.dtype):
            checksum = zlib.crc32(repr(value).encode(), checksum)
    name = re.sub("[<>]", "", function.__qualname__)  # No file's name has those.
    if CHECKS_BOUNDS:  # Nor does that cache tell code with checks from code without.
        name += "_checked"
    function.__qualname__ = f"{name}_{checksum:08x}"

    def make(cache: bool) -> Any:
        compiler = numba.njit(cache=cache, nogil=True, no_cfunc_wrapper=True, **_OPTIONS, **options)
        return compiler(function)

    return cached(make, function.__qualname__)
