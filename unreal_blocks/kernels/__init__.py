"""How the project compiles its hot loops."""

import inspect
import os
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic, is_jitted

# Idle OpenMP threads spin for about 10 ms by default, on cores that the learner needs next.
os.environ.setdefault("GOMP_SPINCOUNT", "100000")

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


@intrinsic
def _fetch_and_add_one(_: Any, counter: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(counter)(context, builder, values[0]).data
        return builder.atomic_rmw("add", data, context.get_constant(counter.dtype, 1), "monotonic")

    return counter.dtype(counter), generate


def _compile(function: Function, **options: bool) -> Function:
    # Numba's disk cache misses edits to a callee in another file. It files entries by name,
    # so the name gets a checksum of this source file, and of the kernels and constants it has.
    checksum = zlib.crc32(Path(inspect.getfile(function)).read_bytes())
    for value in function.__globals__.values():
        if is_jitted(value):
            checksum = zlib.crc32(value.__qualname__.encode(), checksum)
        elif isinstance(value, np.ndarray):
            checksum = zlib.crc32(value.tobytes(), checksum)
        elif isinstance(value, int | float | tuple | np.dtype):
            checksum = zlib.crc32(repr(value).encode(), checksum)
    function.__qualname__ += f"_{checksum:08x}"

    keeps_nan_and_inf = {"contract", "arcp", "nsz"}
    compiler = numba.njit(
        cache=True, nogil=True, error_model="numpy", fastmath=keeps_nan_and_inf, **options
    )
    return cast(Function, compiler(function))


@kernel
def new_counter() -> np.ndarray:
    return np.zeros(1, np.int64)


@kernel
def claim(counter: np.ndarray) -> int:
    """Add 1 to `counter[0]` atomically, and return what it was.

    Threads that claim one world at a time finish together even if their cores are unequal,
    which `prange`'s fixed shares do not.
    """
    return _fetch_and_add_one(counter)
