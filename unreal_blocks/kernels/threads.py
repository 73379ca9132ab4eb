"""Numba's threads: which library runs them, and who may use them when."""

import ctypes
import functools
import importlib.metadata
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

import numba

from unreal_blocks.inputs import InputError

# Numba prefers TBB's threads, which survive a fork and never wait for one that has no core.
# pip puts that library off the loader's path. It exists only for x86 processors: elsewhere Numba
# may take OpenMP, whose idle threads must not spin on a core that another program holds.
for _package in importlib.metadata.distributions(name="tbb"):
    for _file in _package.files or []:
        if _file.name in ("libtbb.so.12", "tbb12.dll"):
            ctypes.CDLL(str(_file.locate()))
os.environ.setdefault("GOMP_SPINCOUNT", "0")

_turn = threading.Lock()
_threads_lost = False  # in a fork


def spread(parallel: Callable[..., Any], serial: Callable[..., Any], *arguments: Any) -> None:
    """Run a kernel on all cores, in a way that Numba's threads can bear, or else on this one."""
    if _threads_lost:
        serial(*arguments)
    elif _layer() == "workqueue":  # Numba's last resort aborts if two threads use it at once.
        with _turn:
            parallel(*arguments)
    else:
        parallel(*arguments)


@functools.cache
def _layer() -> str:
    try:
        numba.get_num_threads()  # It makes Numba choose.
    except ValueError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"NUMBA_THREADING_LAYER: {cause} Unset that variable.") from None
    return numba.threading_layer()


def _after_fork() -> None:
    global _turn, _threads_lost
    _turn = threading.Lock()  # The thread that held it is gone.
    try:
        # GNU's OpenMP cannot start its threads again, and Numba would end the process.
        _threads_lost = sys.platform == "linux" and numba.threading_layer() == "omp"
    except ValueError:  # None had been started.
        _threads_lost = False


if hasattr(os, "register_at_fork"):  # Windows never forks.
    os.register_at_fork(after_in_child=_after_fork)
