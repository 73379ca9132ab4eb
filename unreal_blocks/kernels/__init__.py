"""How the project compiles its hot loops."""

import functools
import gc
import inspect
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np

from unreal_blocks.kernels.cache import cached
from unreal_blocks.kernels.parts import call_as_part
from unreal_blocks.kernels.threads import spread

FEW_WORLDS = 4
# Looser arithmetic would round differently in each caller, and so in each size of batch.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"nsz"}}
_OWN_CHECKSUM = zlib.crc32(
    b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))
)

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that works on one world."""
    return _kernel(function)


def inline_kernel(function: Function) -> Function:
    """Compile a function into its callers, so that their loops vectorise.

    It counts no references, as each count is an atomic operation. So neither it nor what it calls
    can make an array, return one, or loop over one except by index.
    """
    return _kernel(function, forceinline=True, _nrt=False)


def batch_kernel(function: Function) -> Function:
    """Compile a function whose `numba.prange` loop spreads worlds over the cores.

    Its first argument is an array over the worlds. A few are not worth waking a thread for.
    """
    twin: Any = FunctionType(function.__code__, function.__globals__, function.__name__)
    twin.__qualname__ += "_serial"  # The disk cache tells the two apart by name.
    serial, parallel = _compiled(twin), _compiled(function, parallel=True)

    def run(worlds: np.ndarray, *others: Any) -> None:
        if len(worlds) <= FEW_WORLDS:
            serial(worlds, *others)
        else:
            spread(parallel, serial, worlds, *others)

    return cast(Function, run)


def _kernel(function: Function, **options: bool) -> Function:
    run = functools.update_wrapper(_compiled(function), function)
    call_as_part(run, function, **_OPTIONS, **options)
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
    function.__qualname__ = f"{name}_{checksum:08x}"

    def make(cache: bool) -> Any:
        compiler = numba.njit(cache=cache, nogil=True, no_cfunc_wrapper=True, **_OPTIONS, **options)
        made = compiler(function)
        made.compile = functools.partial(_without_pauses, made)
        return made

    return cached(make, function.__qualname__)


def _without_pauses(dispatcher: Any, signature: Any) -> Any:
    """Compile. Numba makes millions of objects, which Python would keep searching for garbage."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        return type(dispatcher).compile(dispatcher, signature)
    finally:
        if collecting:
            gc.enable()


# From 3.11, Python takes its stack from the system in 16 kB pieces, and gives each back at once.
# Numba's deep calls spend a sixth of their time on that. A frame of 1 MB gets a piece of 2 MB,
# in which they all fit.
_without_pauses.__code__ = _without_pauses.__code__.replace(co_stacksize=2**17)
